//! Finds the files whose MPI-IO transfers never reached the kernel, whose bytes are then counted at that layer.
//!
//! The answer must not depend on the filter. A rank that hands its data to an aggregator has no
//! kernel-level transfer of its own, and its bytes are already counted at the aggregator.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

use wakeline_model::{Call, Catalog, Event, Layer, Op, PathId, Source};

use crate::filter::{Filter, Selection};

const MPI_IO: u8 = 1;
const KERNEL: u8 = 2;

pub(crate) struct FallbackFiles {
    /// By call: the level at which it transfers, or 0.
    levels: Vec<u8>,
    /// By path: the levels seen. Empty if the input has no MPI-IO transfer.
    seen: Vec<AtomicU8>,
    /// Paths seen at the MPI-IO level only. It can wrap for a moment while both levels are noted.
    count: AtomicUsize,
}

impl FallbackFiles {
    /// `counted` are the files that reached the kernel by the input's counters.
    pub(super) fn new(catalog: &Catalog, counted: impl Iterator<Item = PathId>) -> Self {
        let level = |call: &Call| match (call.op, call.layer) {
            (Op::Read | Op::Write, Layer::MpiIo) => MPI_IO,
            (Op::Read | Op::Write, layer) if !layer.is_library() => KERNEL,
            _ => 0,
        };
        let levels: Vec<_> = catalog.calls.iter().map(level).collect();
        let mut seen = Vec::new();
        if levels.contains(&MPI_IO) {
            seen.resize_with(catalog.paths.len(), AtomicU8::default);
            counted.for_each(|path| seen[path.index()].store(KERNEL, Relaxed));
        }
        let count = AtomicUsize::new(0);
        Self {
            levels,
            seen,
            count,
        }
    }

    /// Those of a whole input, which is read only if it has MPI-IO transfers.
    pub(crate) fn find(source: &dyn Source) -> Self {
        let fallbacks = Self::new(source.catalog(), super::reach_the_kernel(source.counters()));
        let mut events = Vec::new();
        let everything = Selection::new(&Filter::default(), source.catalog());
        for index in (0..source.blocks().len()).filter(|_| !fallbacks.seen.is_empty()) {
            if source.read_block(index, &mut events).is_ok() {
                fallbacks.note(&events, Some(&everything));
            }
        }
        fallbacks
    }

    /// Notes all kernel-level transfers, and the MPI-IO ones that `selection` keeps.
    pub(super) fn note(&self, events: &[Event], selection: Option<&Selection<'_>>) {
        if self.seen.is_empty() {
            return;
        }
        for event in events {
            let (level, seen) = (self.level(event), &self.seen[event.path.index()]);
            let is_wanted = || level == KERNEL || selection.is_some_and(|it| it.keeps_event(event));
            if level & !seen.load(Relaxed) != 0 && is_wanted() {
                match (seen.fetch_or(level, Relaxed), level) {
                    (0, MPI_IO) => _ = self.count.fetch_add(1, Relaxed),
                    (MPI_IO, KERNEL) => _ = self.count.fetch_sub(1, Relaxed),
                    _ => {}
                }
            }
        }
    }

    /// Whether, by the events noted so far, any transfer is a fallback.
    pub(crate) fn any(&self) -> bool {
        self.count.load(Relaxed) > 0
    }

    /// Whether this event is. Only to be asked if `any` is.
    pub(crate) fn includes(&self, event: &Event) -> bool {
        self.level(event) == MPI_IO && self.seen[event.path.index()].load(Relaxed) == MPI_IO
    }

    fn level(&self, event: &Event) -> u8 {
        self.levels[event.call.index()]
    }
}
