//! For how long the calls of an input that counts them held its run up.

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Activity, FileCounters, ProcessId, Source};

use crate::filter::Selection;

/// An open or a lookup that takes this long waits for something, such as a named pipe's other end.
const WAIT_NS: u64 = 10_000_000_000;
/// Fewer ranks can follow one another by chance.
const RANKS_IN_TURN: usize = 4;

/// The elapsed time of counted calls.
#[derive(Clone, Copy, Debug)]
pub struct CountedTime {
    /// That of the slowest rank, for which the others wait, and of the ranks that took turns.
    pub ns: u64,
    /// What HDF5's and PnetCDF's calls took beyond that; `None` if they were not counted.
    pub library_ns: Option<u64>,
    /// `None` unless the input has bytes over time, and those show turns.
    pub turns: Option<Turns>,
}

/// The stretches of a run in which ranks did their I/O one straight after another.
#[derive(Clone, Copy, Debug)]
pub struct Turns {
    /// The most ranks in one.
    pub ranks: u32,
    /// The time of all turns.
    pub ns: f64,
    /// The time of each stretch's longest turn.
    pub longest_ns: f64,
}

impl CountedTime {
    /// `None` if the input has no counters.
    pub fn of(source: &dyn Source, selection: &Selection<'_>) -> Option<Self> {
        let (run, all) = (&source.catalog().run, source.counters());
        let kept = all
            .iter()
            .filter(|it| selection.keeps_counters(it) == Some(true));
        let kept = Vec::from_iter(kept.filter(|it| !it.beneath_mpiio));
        let ranks = u64::from(run.ranks.unwrap_or(1).max(1));
        // Calls that add up to more than the run were made by several threads. One that waits in
        // an open then holds nothing up.
        let run_ns = run.duration_ns.unwrap_or(u64::MAX);
        let whole = Shares::of(&kept, ranks, FileCounters::duration_ns);
        let shares = match whole.own_ns.values().any(|ns| *ns / 2 > run_ns) {
            true => Shares::of(&kept, ranks, without_waits),
            false => whole,
        };
        // Of a file that all ranks used, the log has their sum and their slowest. A rank took at least
        // its time in all the files in which it was that one.
        let mut by_rank = FxHashMap::<u32, u64>::default();
        for slowest in kept.iter().filter_map(|it| Some(it.balance?.slowest)) {
            let sum = by_rank.entry(slowest.rank).or_default();
            *sum = sum.saturating_add(slowest.duration_ns);
        }
        let ns = by_rank.into_values().fold(shares.slowest_ns(), u64::max);

        let libraries = source.library_counters().iter().map(|it| &it.calls);
        let libraries =
            Vec::from_iter(libraries.filter(|it| selection.keeps_counters(it) == Some(true)));
        let paths = FxHashSet::from_iter(libraries.iter().map(|it| it.path));
        let beneath = Vec::from_iter(kept.iter().copied().filter(|it| paths.contains(&it.path)));
        let [above_ns, beneath_ns] = [&libraries, &beneath]
            .map(|it| Shares::of(it, ranks, FileCounters::duration_ns).slowest_ns());
        let library_ns = (above_ns > 0).then(|| above_ns.saturating_sub(beneath_ns));

        // Bytes over time are those of all files, and aggregators take turns by design.
        let is_collective =
            |it: &FileCounters| it.reads.collective.max(it.writes.collective) > Some(0);
        let can_tell = !all
            .iter()
            .any(|it| is_collective(it) || selection.keeps_counters(it) != Some(true));
        let turns = can_tell
            .then(|| turns(source.activity(), &Shares::of(&kept, ranks, transfer_ns)))
            .flatten();
        let waiting_ns = turns.map_or(0.0, |it| it.ns - it.longest_ns);
        (!all.is_empty()).then_some(Self {
            ns: ns.saturating_add(waiting_ns as u64),
            library_ns,
            turns,
        })
    }
}

fn transfer_ns(file: &FileCounters) -> u64 {
    (file.reads.all.duration_ns).saturating_add(file.writes.all.duration_ns)
}

fn without_waits(file: &FileCounters) -> u64 {
    let calls = file.opens.saturating_add(file.stats.unwrap_or(0));
    match file.metadata_ns / calls.max(1) >= WAIT_NS {
        true => transfer_ns(file),
        false => file.duration_ns(),
    }
}

/// Each process's time in its own records, and a rank's mean time in those of all ranks.
#[derive(Default)]
struct Shares {
    own_ns: FxHashMap<ProcessId, u64>,
    mean_ns: u64,
}

impl Shares {
    fn of(files: &[&FileCounters], ranks: u64, ns: fn(&FileCounters) -> u64) -> Self {
        let mut all = Self::default();
        for file in files {
            let (sum, ns) = match file.process {
                Some(id) => (all.own_ns.entry(id).or_default(), ns(file)),
                None => (&mut all.mean_ns, ns(file) / ranks),
            };
            *sum = sum.saturating_add(ns);
        }
        all
    }

    fn slowest_ns(&self) -> u64 {
        let own_ns = self.own_ns.values().max();
        self.mean_ns.saturating_add(*own_ns.unwrap_or(&0))
    }
}

/// Spreads each rank's time over the intervals as its bytes are. Ranks take turns in a stretch of
/// busy intervals if mostly one of them is at work, and nearly always there is one: with pauses
/// between them, none was waiting for the last.
fn turns(activity: &[Activity], shares: &Shares) -> Option<Turns> {
    let first = activity
        .first()
        .filter(|_| activity.len() >= RANKS_IN_TURN)?;
    let (interval_ns, intervals) = (first.interval_ns, first.bytes_read.len());
    let mut by_rank = FxHashMap::<ProcessId, Vec<f64>>::default();
    for series in activity
        .iter()
        .filter(|it| !it.layer.is_library() && it.interval_ns == interval_ns)
    {
        let sums = by_rank
            .entry(series.process)
            .or_insert_with(|| vec![0.0; intervals]);
        for (sum, (read, written)) in sums
            .iter_mut()
            .zip(series.bytes_read.iter().zip(&series.bytes_written))
        {
            *sum += *read as f64 + *written as f64;
        }
    }
    let mut busiest = vec![0.0f64; intervals];
    for (process, row) in &mut by_rank {
        let ns = shares.mean_ns as f64 + shares.own_ns.get(process).map_or(0.0, |ns| *ns as f64);
        let ns_a_byte = ns / row.iter().sum::<f64>().max(1.0);
        for (cell, most) in row.iter_mut().zip(&mut busiest) {
            *cell = (*cell * ns_a_byte).min(interval_ns as f64);
            *most = most.max(*cell);
        }
    }
    // A log line here and there does not make an interval busy.
    let is_busy = |ns: &f64| *ns * 10.0 >= interval_ns as f64;
    let (mut start, mut found) = (0, None::<Turns>);
    for stretch in busiest.chunk_by(|a, b| is_busy(a) == is_busy(b)) {
        let range = start..start + stretch.len();
        start = range.end;
        let ns: f64 = stretch.iter().sum();
        if !is_busy(&stretch[0]) {
            continue;
        }
        let own = Vec::from_iter(
            by_rank
                .values()
                .map(|row| row[range.clone()].iter().sum::<f64>()),
        );
        let (all_ns, longest_ns) = (
            own.iter().sum::<f64>(),
            own.iter().copied().fold(0.0, f64::max),
        );
        let ranks = own.iter().filter(|ns| **ns * 10.0 >= longest_ns).count();
        // The first interval and the last are filled only in part.
        let is_unbroken = all_ns >= 0.9 * (stretch.len() as f64 - 1.0) * interval_ns as f64;
        if is_unbroken && ranks >= RANKS_IN_TURN && ns * 2.0 >= all_ns && ns >= longest_ns * 2.0 {
            let sum = found.get_or_insert(Turns {
                ranks: 0,
                ns: 0.0,
                longest_ns: 0.0,
            });
            sum.ranks = sum.ranks.max(ranks as u32);
            // Two turns can share an interval.
            sum.ns += all_ns.min(stretch.len() as f64 * interval_ns as f64);
            sum.longest_ns += longest_ns;
        }
    }
    found
}
