//! Why a collector refused a call.

/// A call that could not be right. While recording, it is also counted as a dropped record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum CollectorError {
    /// The token is not open on this thread.
    #[error("the token is not open on this thread; end each one once, on the thread that began it")]
    Unbalanced,
    /// A tensor with elements is at address 0.
    #[error("the tensor's pointer is null; pass the address of its first element")]
    NullPointer,
    /// No tensor can have this shape and these strides, for the reason given.
    #[error("impossible shape: {0}; check the shape, and that the strides are in bytes")]
    ImpossibleShape(&'static str),
    /// A task's range leaves the address space.
    #[error("the range leaves the address space; check its length, stride and count")]
    ImpossibleRange,
    /// Part of a tensor is not readable memory.
    #[error(
        "part of the tensor is not readable memory; check its shape, and copy a device's array \
         to the host first"
    )]
    Unreadable,
    /// A counter's name is not known.
    #[error(
        "unknown event; use a name such as cycles, instructions, cache-misses or page-faults, \
         or a raw code such as r01c2"
    )]
    UnknownEvent,
    /// The table of gauges is full.
    #[error(
        "the process and its forks already have 256 gauges; reuse a name, which gives the same gauge"
    )]
    TooManyGauges,
}
