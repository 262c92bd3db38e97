//! The kinds by which records are counted.

/// What a record describes. SDKs pass these numbers to the recorder, so they never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RecordKind {
    /// An I/O call.
    Io,
    /// A [`ProcessEvent`](crate::ProcessEvent), or a call that is only counted.
    ProcessEvent,
    /// A span.
    Span,
    /// The end or an attribute of a span that was recorded.
    SpanDetail,
    /// A reading of performance counters.
    Counters,
    /// A task, or its execution.
    Task,
    /// A tensor.
    Tensor,
    /// A visit to a scope.
    Scope,
    /// Some of a tensor's elements.
    TensorData,
}

impl RecordKind {
    /// Every kind, in the order of their numbers.
    pub const ALL: [Self; 9] = [
        Self::Io,
        Self::ProcessEvent,
        Self::Span,
        Self::SpanDetail,
        Self::Counters,
        Self::Task,
        Self::Tensor,
        Self::Scope,
        Self::TensorData,
    ];
}
