//! Matches the ranks' collective MPI-IO calls, to tell waiting for a rank from moving data.
//!
//! A file's calls are matched in order. Under HDF5 or PnetCDF, a rank arrives when it calls that
//! library. The other rules see only the time that is not waiting.

use std::collections::BTreeMap;
use std::sync::Mutex;

use rustc_hash::FxHashMap;
use wakeline_model::{
    Arguments, CallId, Catalog, Detail, Event, Layer, Op, PathId, Properties, StackId,
};
use wakeline_summary::{into_inner, lock};

use super::Gatherer;
use super::sums::Key;
use super::traffic::hosts_a_rank;
use crate::library_use::MpiUse;

/// Past so many calls, only those of the start of the run are kept.
const MAX_CALLS: usize = 500_000;

#[derive(Clone, Copy)]
enum What {
    Open {
        ranks: u32,
        /// The hints in effect are known, and none is ROMIO's.
        hints_lack_romio: bool,
    },
    /// With the size of its pieces, if it has holes.
    View(Option<u32>),
    Transfer(u64),
    Close,
    Other,
}

#[derive(Clone, Copy)]
struct Collective {
    path: PathId,
    rank: u32,
    start_ns: u64,
    ns: u64,
    key: Key,
    /// The program's own call, and when that began. A library may let its ranks meet before MPI-IO does.
    outer: (CallId, u64),
    stack: Option<StackId>,
    what: What,
}

impl Collective {
    /// The time in the outer call before this one.
    fn lead_ns(&self) -> u64 {
        self.start_ns - self.outer.1
    }

    fn whole_ns(&self) -> u64 {
        self.ns.saturating_add(self.lead_ns())
    }
}

#[derive(Default)]
struct Kept {
    calls: Vec<Collective>,
    /// Those that began at `u64::MAX >> halvings` or later are left out, in whatever order they came.
    halvings: u32,
    /// Of those too.
    all_ns: u64,
}

#[derive(Default)]
pub(super) struct Collectives(Mutex<Kept>);

/// One function's collective calls from one place.
#[derive(Clone, Copy, Default)]
pub(super) struct AtLine {
    ns: f64,
    /// The part of that before the last rank had arrived.
    pub(super) waiting_ns: f64,
    bytes: f64,
    pieces: f64,
    /// Those of the longest wait.
    pub(super) longest: (u64, Option<StackId>, PathId),
}

impl AtLine {
    pub(super) fn waiting_share(&self) -> f64 {
        self.waiting_ns / self.ns.max(1.0)
    }

    pub(super) fn pieces_a_byte(&self) -> f64 {
        self.pieces / self.bytes.max(1.0)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct OfRank {
    /// How long others waited for it, summed over them.
    pub(super) caused_ns: f64,
    /// How long the first of them waited, and in how many calls.
    pub(super) late_ns: f64,
    pub(super) arrivals: f64,
    /// How long it waited itself.
    pub(super) waiting_ns: f64,
}

#[derive(Default)]
pub(super) struct Matched {
    /// A close counts with its open, as in the groups.
    pub(super) lines: BTreeMap<Key, AtLine>,
    /// The waits by the call that the program made.
    pub(super) waits: BTreeMap<Key, AtLine>,
    pub(super) ranks: BTreeMap<u32, OfRank>,
    pub(super) files: FxHashMap<PathId, MpiUse>,
    /// All the calls' time, and that of those kept.
    pub(super) all_ns: f64,
    pub(super) kept_ns: f64,
}

impl Collectives {
    /// Takes a block as it was recorded.
    pub(super) fn observe(&self, shared: &Gatherer<'_>, events: &[Event]) {
        let mut outer_starts = FxHashMap::default();
        for event in events.iter().filter(|_| shared.objects.is_some()) {
            if let Some((layer, outer)) = event.parents.iter().last()
                && layer.has_objects()
                && outer.call == event.call
            {
                outer_starts.insert((layer, outer.number), event.start_ns);
            }
        }
        let calls = events.iter();
        let calls = Vec::from_iter(calls.filter_map(|it| collective(shared, it, &outer_starts)));
        let kept = &mut *lock(&self.0);
        kept.all_ns = (calls.iter()).fold(kept.all_ns, |sum, it| sum.saturating_add(it.ns));
        let is_early = |it: &Collective, halvings: u32| {
            it.start_ns < u64::MAX.checked_shr(halvings).unwrap_or(0)
        };
        let halvings = kept.halvings;
        (kept.calls).extend(calls.into_iter().filter(|it| is_early(it, halvings)));
        while kept.calls.len() > MAX_CALLS {
            kept.halvings += 1;
            kept.calls.retain(|it| is_early(it, kept.halvings));
        }
    }

    pub(super) fn finish(self, catalog: &Catalog) -> Matched {
        let Kept {
            mut calls, all_ns, ..
        } = into_inner(self.0);
        calls.sort_unstable_by_key(|it| (it.path, it.rank, it.start_ns, it.ns, it.key));
        // Of several in one outer call, each begins where the last ended.
        let mut last = None;
        for call in &mut calls {
            let end_ns = call.start_ns.saturating_add(call.ns);
            let earlier = last.replace(((call.path, call.rank), end_ns));
            let earlier = earlier.filter(|it| it.0 == (call.path, call.rank));
            call.outer.1 = (call.outer.1.max(earlier.map_or(0, |it| it.1))).min(call.start_ns);
        }
        let lead_ns: f64 = calls.iter().map(|it| it.lead_ns() as f64).sum();
        let own_ns: f64 = calls.iter().map(|it| it.ns as f64).sum();
        let kept_ns = own_ns + lead_ns;
        let mut matched = Matched {
            all_ns: kept_ns * (all_ns as f64 / own_ns.max(1.0)),
            kept_ns,
            ..Matched::default()
        };
        // Open MPI 4 hides ROMIO's hints, but has it in a library of its own.
        let is_romio = |path: &[u8]| path.windows(12).any(|it| it == b"mca_io_romio");
        let has_romio = catalog.modules.iter().any(|it| is_romio(&it.path));
        let ranks_a_host = hosts_a_rank(catalog).recip();
        for on_file in calls.chunk_by(|a, b| a.path == b.path) {
            let mut file = MpiUse {
                ranks_a_host,
                ..MpiUse::default()
            };
            for call in on_file {
                match call.what {
                    What::Open {
                        ranks,
                        hints_lack_romio,
                    } if ranks >= file.ranks => {
                        (file.ranks, file.is_ompio) = (ranks, hints_lack_romio && !has_romio);
                    }
                    What::View(Some(piece)) => {
                        file.piece_bytes = file.piece_bytes.into_iter().chain([piece.into()]).min();
                    }
                    _ => {}
                }
            }
            matched.add_file(file, on_file);
        }
        matched
    }
}

fn collective(
    shared: &Gatherer<'_>,
    event: &Event,
    outer_starts: &FxHashMap<(Layer, u32), u64>,
) -> Option<Collective> {
    let (catalog, call) = (shared.catalog, &shared.catalog.calls[event.call.index()]);
    if call.layer != Layer::MpiIo
        || !call.has(Properties::COLLECTIVE)
        || !shared.selection.keeps_event(event)
    {
        return None;
    }
    let what = match (call.op, event.detail) {
        (Op::Open, Some(Detail::MpiOpen { ranks, .. })) => {
            let hints_lack_romio = match event.arguments.map(|id| &catalog.arguments[id.index()]) {
                Some(Arguments::Hints { in_effect, .. }) => {
                    !in_effect.iter().any(|it| it.0.starts_with("romio_"))
                }
                _ => false,
            };
            What::Open {
                ranks,
                hints_lack_romio,
            }
        }
        (Op::View, Some(Detail::MpiView { shape, .. })) => {
            let with_holes = shape.filter(|it| it.extent > it.bytes.get());
            What::View(with_holes.and_then(|it| it.piece_bytes.max(1).try_into().ok()))
        }
        (Op::Read | Op::Write, _) => What::Transfer(event.bytes.unwrap_or(0)),
        (Op::Close, _) => What::Close,
        _ => What::Other,
    };
    let position = shared.places.position(event.stack, None);
    let outer =
        event.parents.iter().last().and_then(|(layer, outer)| {
            Some((outer.call, *outer_starts.get(&(layer, outer.number))?))
        });
    Some(Collective {
        outer: outer.unwrap_or((event.call, event.start_ns)),
        path: event.path,
        rank: catalog.processes[event.process.index()].rank?,
        start_ns: event.start_ns,
        ns: match call.has(Properties::ASYNCHRONOUS) {
            true => 0,
            false => event.duration_ns?,
        },
        key: Key {
            place: shared.places.place(position, event.path),
            call: event.call,
        },
        stack: event.stack,
        what,
    })
}

impl Matched {
    /// The calls that were kept stand for so many times their time.
    pub(super) fn scale(&self) -> f64 {
        self.all_ns / self.kept_ns.max(1.0)
    }

    /// Takes a file's calls, by rank and then by time.
    fn add_file(&mut self, file: MpiUse, calls: &[Collective]) {
        self.files.insert(calls[0].path, file);

        // For each rank: the calls that it made with all the others, each with the line that it counts for.
        let mut sequences = Vec::new();
        for own in calls.chunk_by(|a, b| a.rank == b.rank) {
            let (mut sequence, mut open, mut piece) = (Vec::new(), None, None);
            for call in own {
                match call.what {
                    What::Open { ranks, .. } => {
                        (open, piece) = ((ranks == file.ranks).then_some(call.key), None);
                    }
                    What::View(view) => piece = view,
                    _ => {}
                }
                let is_close = matches!(call.what, What::Close);
                let key = open.filter(|_| is_close).unwrap_or(call.key);
                let line = self.lines.entry(key).or_default();
                line.ns += call.ns as f64;
                if let What::Transfer(bytes) = call.what {
                    line.bytes += bytes as f64;
                    line.pieces += piece.map_or(0.0, |it| bytes as f64 / f64::from(it));
                }
                sequence.extend(open.map(|_| (call, key)));
                open = open.filter(|_| !is_close);
            }
            sequences.extend(Some(sequence).filter(|it| !it.is_empty()));
        }
        // With more, several communicators have the file. With fewer, the latest may be missing.
        if sequences.len() == file.ranks as usize {
            for number in 0..sequences.iter().map(Vec::len).min().unwrap_or(0) {
                self.add_meeting(sequences.iter().map(|it| it[number]));
            }
        }
    }

    /// Takes the ranks' parts in one collective call.
    fn add_meeting<'a>(&mut self, parts: impl Iterator<Item = (&'a Collective, Key)> + Clone) {
        let Some((last, _)) = parts.clone().max_by_key(|it| it.0.outer.1) else {
            return;
        };
        let (mut caused_ns, mut late_ns) = (0, 0);
        for (call, key) in parts {
            // Hosts' clocks may differ, so it must both have come earlier and stayed longer. One
            // that left before the last came was waiting for something else.
            let early_ns = last.outer.1 - call.outer.1;
            let ns = early_ns.min(call.whole_ns().saturating_sub(last.whole_ns()));
            if ns < early_ns / 2 || ns == 0 || call.key.call != last.key.call {
                continue;
            }
            self.lines.entry(key).or_default().waiting_ns +=
                ns.saturating_sub(call.lead_ns()) as f64;
            let (place, made) = (call.key.place, call.outer.0);
            let wait = self.waits.entry(Key { place, call: made }).or_default();
            wait.waiting_ns += ns as f64;
            wait.longest = wait.longest.max((ns, call.stack, call.path));
            self.ranks.entry(call.rank).or_default().waiting_ns += ns as f64;
            (caused_ns, late_ns) = (ns.saturating_add(caused_ns), ns.max(late_ns));
        }
        // A wait that is slight beside the call is no late arrival.
        let rank = self.ranks.entry(last.rank).or_default();
        rank.caused_ns += caused_ns as f64;
        rank.late_ns += late_ns as f64;
        rank.arrivals += f64::from(late_ns > last.whole_ns());
    }
}
