//! The records that are not calls: those that a program makes on purpose, and its time slices.

use crate::{
    CounterNotice, CounterReading, ProcessId, ScopeVisit, Span, Task, TaskRun, Tensor, TensorPiece,
    TimeSlice,
};

/// One record that is not a call.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Record {
    /// Of [`RecordKind::Span`].
    Span(Span),
    /// Of [`RecordKind::Counters`].
    Counters(CounterReading),
    /// Of [`RecordKind::Task`].
    Task(Task),
    /// Of [`RecordKind::Task`].
    TaskRun(TaskRun),
    /// Of [`RecordKind::Scope`].
    Scope(ScopeVisit),
    /// Of [`RecordKind::Counters`].
    CounterNotice(CounterNotice),
    /// Of [`RecordKind::Tensor`].
    Tensor(Box<Tensor>),
    /// Of [`RecordKind::TensorData`].
    TensorPiece(TensorPiece),
    /// Of [`RecordKind::Task`]: a run has begun. If it ends there is a [`Self::TaskRun`] as well.
    TaskStart(TaskRun),
    /// Of [`RecordKind::Scope`]: a visit has begun. If it ends there is a [`Self::Scope`] as well.
    ScopeEntry(ScopeVisit),
    /// Of [`RecordKind::Time`].
    Time(TimeSlice),
}

/// What a block of records holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum RecordKind {
    /// Spans.
    Span,
    /// Readings of performance counters.
    Counters,
    /// Tasks and their executions.
    Task,
    /// Tensors.
    Tensor,
    /// Visits to scopes.
    Scope,
    /// The elements of tensors.
    TensorData,
    /// Time slices.
    Time,
}

/// What is known of a block of records without reading it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RecordBlock {
    /// What all its records are.
    pub kind: RecordKind,
    /// The process that they all belong to.
    pub process: ProcessId,
    /// How many it holds.
    pub records: u64,
    /// The earliest start in it, on the run's clock.
    pub first_start_ns: u64,
    /// The latest.
    pub last_start_ns: u64,
}
