//! What the collector of tensors records.

use wakeline_calls::named;

use crate::{ElementType, NameId, ProcessId};

named! {
    /// When a tensor was taken, in relation to its task.
    Stage {
        /// Before the task ran.
        Before = "before",
        /// After it.
        After = "after",
    }
}

named! {
    /// What was kept of a tensor's elements. Its statistics are kept in every case.
    Content {
        /// All of them.
        Whole = "whole",
        /// None, as the program asked.
        Statistics = "statistics",
        /// None, because they would have passed the budget.
        OverBudget = "over_budget",
        /// Not all: the recorder had no room for some, or the log lost them.
        Lost = "lost",
    }
}

/// A named array, as it was at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    /// The process.
    pub process: ProcessId,
    /// The thread that dumped it.
    pub tid: u32,
    /// See [`Task::series`](crate::Task::series).
    pub series: u64,
    /// Its identity within the series. A tensor dumped later has a higher number.
    pub number: u64,
    /// What the program called it.
    pub name: NameId,
    /// When it was dumped, from the start of the run.
    pub time_ns: u64,
    /// The number of its task.
    pub task: Option<(u64, Stage)>,
    /// That task's series.
    pub task_series: u64,
    /// The type of its elements.
    pub element: ElementType,
    /// The length of each dimension; empty for a scalar.
    pub shape: Vec<u64>,
    /// The bytes between neighbours in each dimension, in the program's memory.
    pub strides: Vec<i64>,
    /// What its [`TensorPiece`]s hold.
    pub content: Content,
    /// The most bytes of elements that the process and its forks were to record.
    pub budget: u64,
    /// Of all its elements.
    pub statistics: TensorStatistics,
}

impl Tensor {
    /// The size of its elements when packed; `None` if that is more than 64 bits can hold.
    pub fn bytes(&self) -> Option<u64> {
        let mut lengths = self.shape.iter();
        if self.shape.contains(&0) {
            return Some(0);
        }
        lengths.try_fold(self.element.bytes() as u64, |size, &n| size.checked_mul(n))
    }
}

/// A summary of a tensor's numbers. A complex element counts as two.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TensorStatistics {
    /// The least finite number.
    pub min: Option<f64>,
    /// The greatest.
    pub max: Option<f64>,
    /// The mean of the finite numbers.
    pub mean: Option<f64>,
    /// How many are NaN.
    pub nans: u64,
    /// How many are infinite.
    pub infinities: u64,
    /// The first element with a NaN, in row-major order.
    pub first_nan: Option<u64>,
    /// The CRC-32 of the packed elements.
    pub checksum: u32,
}

/// Part of a [`Tensor`]'s elements, packed in row-major order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TensorPiece {
    /// The process.
    pub process: ProcessId,
    /// The thread.
    pub tid: u32,
    /// The tensor's series.
    pub series: u64,
    /// The tensor's number.
    pub number: u64,
    /// When it was copied, from the start of the run.
    pub time_ns: u64,
    /// How many of the tensor's bytes come before these.
    pub offset: u64,
    /// The bytes.
    pub bytes: Vec<u8>,
}
