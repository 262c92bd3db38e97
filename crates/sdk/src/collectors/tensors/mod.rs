//! Named arrays, whole or as statistics, for `wakeline inspect tensors`.
//!
//! ```
//! use wakeline_sdk::tensors::{self, View};
//!
//! let matrix = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
//! tensors::dump("matrix", &View::new(&matrix, &[2, 3]))?;
//! let transposed = View::new(&matrix, &[3, 2]).strided(0, &[4, 12]);
//! tensors::Builder::new("transposed").statistics_only().dump(&transposed)?;
//! # Ok::<(), wakeline_sdk::CollectorError>(())
//! ```

mod budget;
mod layout;
mod readable;
mod statistics;
mod view;

use std::sync::atomic::AtomicU64;

use serde::{Serialize, Serializer};
pub use wakeline_model::ElementType;
use wakeline_model::{Content, Stage};

#[cfg(feature = "session")]
pub(crate) use budget::renew_budget;
pub use budget::set_budget;
pub use view::{Element, View};

use super::tasks::Task;
use super::{CollectorError, emit, now, refuse, series, shared_count};
use crate::Name;
use crate::transport::{self, DropCause, Kind};
use statistics::Statistics;

const FORM: u8 = 0;

/// A multiple of every element's size that fits the smallest slot of the spool.
const PIECE_BYTES: usize = 4096;

static DUMPS: AtomicU64 = AtomicU64::new(0);

/// Records an array whole, or only its statistics once the [budget](set_budget) is spent.
///
/// # Errors
///
/// The view's pointer, shape or strides are impossible.
pub fn dump<'a>(name: impl Into<Name<'a>>, view: &View<'_>) -> Result<(), CollectorError> {
    Builder::new(name).dump(view)
}

/// How to record an array.
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is recorded until it is dumped"]
pub struct Builder<'a> {
    name: Name<'a>,
    task: Option<(Task, Stage)>,
    whole: bool,
}

impl<'a> Builder<'a> {
    /// Whole, and of no task.
    pub fn new(name: impl Into<Name<'a>>) -> Self {
        Self {
            name: name.into(),
            task: None,
            whole: true,
        }
    }

    /// The array is as this task finds it.
    pub fn before(mut self, task: Task) -> Self {
        self.task = Some((task, Stage::Before));
        self
    }

    /// The array is as this task leaves it.
    pub fn after(mut self, task: Task) -> Self {
        self.task = Some((task, Stage::After));
        self
    }

    /// Keeps none of the elements, and so spends none of the budget.
    pub fn statistics_only(mut self) -> Self {
        self.whole = false;
        self
    }

    /// Records the array as it is now.
    ///
    /// # Errors
    ///
    /// The view's pointer, shape or strides are impossible.
    pub fn dump(self, view: &View<'_>) -> Result<(), CollectorError> {
        self.record(view)
            .map_err(|error| refuse(Kind::Tensor, error))
    }

    fn record(self, view: &View<'_>) -> Result<(), CollectorError> {
        let layout = view.layout()?;
        if !transport::is_recording() {
            return Ok(());
        }
        let elements = view.elements(&layout)?;
        let ticks = now();
        let handle = shared_count::add(&DUMPS, transport::generation, 1, u64::MAX).unwrap_or(0);
        let identity = (series::own(), shared_count::count_of(handle));
        let budget = budget::get();
        let mut content = match self.whole {
            true if budget::spend(layout.bytes, budget) => Content::Whole,
            true => Content::OverBudget,
            false => Content::Statistics,
        };
        let (mut statistics, mut offset) = (Statistics::new(view.element), 0u64);
        elements.pack(&mut vec![0; PIECE_BYTES], |piece| {
            statistics.add(piece);
            match content {
                Content::Statistics => {}
                Content::OverBudget => transport::count_drop(Kind::TensorData, DropCause::Budget),
                // The rest of a tensor that lost a piece would only crowd out other records.
                Content::Lost => transport::count_drop(Kind::TensorData, DropCause::SpoolLimit),
                Content::Whole => {
                    if !emit(
                        Kind::TensorData,
                        ticks,
                        &[],
                        &(FORM, identity, offset, Bytes(piece)),
                    ) {
                        content = Content::Lost;
                    }
                }
            }
            offset += piece.len() as u64;
        });
        let task = self.task.filter(|(task, _)| task.is_of_this_log());
        let task_series = task.map(|(task, _)| task.series());
        let task = task.map(|(task, stage)| (task.number(), stage.name()));
        let form = (view.element.name(), view.shape, &layout.strides);
        let payload = (
            FORM,
            identity,
            task,
            form,
            content.name(),
            budget,
            statistics.finish(),
            task_series,
        );
        emit(Kind::Tensor, ticks, &[self.name], &payload);
        Ok(())
    }
}

/// Copied in one go, where a slice would be serialised byte by byte.
struct Bytes<'a>(&'a [u8]);

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.0)
    }
}
