//! Sums over the events of one [`Role`], from which totals that mix layers are made.

use wakeline_model::{Event, Layer, Op};

/// Adds the fields of [`Sums`], or those named, from one value to another.
macro_rules! add_sums {
    ($sum:ident, $more:ident) => {
        add_sums!($sum, $more: calls failed unfinished reads writes bytes_read bytes_written buffered_calls duration_ns)
    };
    ($sum:ident, $more:ident: $($field:ident)*) => {{
        $($sum.$field = $sum.$field.saturating_add($more.$field);)*
    }};
}
pub(crate) use add_sums;

/// An event's place among the layers, which decides what of it counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Role {
    /// A kernel-level call outside any MPI-IO call.
    #[default]
    Direct,
    /// A kernel-level call that an MPI-IO call caused.
    Nested,
    /// An MPI-IO call.
    MpiIo,
    /// An MPI-IO transfer met for the second time, in place of kernel-level ones.
    Fallback,
}

impl Role {
    pub(crate) const ALL: [Self; 4] = [Self::Direct, Self::Nested, Self::MpiIo, Self::Fallback];

    /// Those of calls that an input has only as sums. `is_counted_below` says that a library's
    /// bytes are those of kernel-level calls too.
    pub(crate) fn of_sums(
        layer: Layer,
        beneath_mpiio: bool,
        is_counted_below: bool,
    ) -> &'static [Self] {
        match (layer.is_library(), beneath_mpiio) {
            (true, _) if is_counted_below => &[Self::MpiIo],
            (true, _) => &[Self::MpiIo, Self::Fallback],
            (false, true) => &[Self::Nested],
            (false, false) => &[Self::Direct],
        }
    }

    #[inline]
    pub(crate) fn is_outermost(self) -> bool {
        matches!(self, Self::Direct | Self::MpiIo)
    }
}

/// Plain, saturating sums over events of one role.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Sums {
    pub(crate) calls: u64,
    pub(crate) failed: u64,
    pub(crate) unfinished: u64,
    pub(crate) reads: u64,
    pub(crate) writes: u64,
    pub(crate) bytes_read: u64,
    pub(crate) bytes_written: u64,
    pub(crate) buffered_calls: u64,
    pub(crate) duration_ns: u64,
}

impl Sums {
    #[inline]
    pub(crate) fn of(event: &Event, op: Op) -> Self {
        let bytes = event.bytes.unwrap_or(0);
        let (reads, writes) = (u64::from(op == Op::Read), u64::from(op == Op::Write));
        Self {
            calls: 1,
            failed: u64::from(event.errno != 0 && event.duration_ns.is_some()),
            unfinished: u64::from(event.duration_ns.is_none()),
            reads,
            writes,
            bytes_read: bytes * reads,
            bytes_written: bytes * writes,
            buffered_calls: event.buffered_calls,
            duration_ns: event.duration_ns.unwrap_or(0),
        }
    }

    #[inline(always)]
    pub(crate) fn add_event(&mut self, event: &Event, op: Op) {
        self.add(&Self::of(event, op));
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, other: &Self) {
        add_sums!(self, other);
    }
}
