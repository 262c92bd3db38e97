//! Darshan's POSIX, MPI-IO and STDIO records as the model's counters.

use std::collections::HashMap;

use wakeline_darshan::counters::{mpiio, posix, stdio};
use wakeline_darshan::{CounterRecord, Direction, Module};
use wakeline_model::{CallSums, FileCounters, Layer, PathId, RankBalance, RankShare, Transfers};

use super::tables::{Tables, nanoseconds};
use super::traces::Piece;

/// Reads counters by position. What is negative was not measured.
struct Values<'a>(&'a CounterRecord);

impl Values<'_> {
    fn count(&self, at: usize) -> Option<u64> {
        self.0.integers[at].try_into().ok()
    }

    fn sum(&self, positions: &[usize]) -> u64 {
        let counts = positions.iter().filter_map(|&at| self.count(at));
        counts.fold(0, u64::saturating_add)
    }

    fn time(&self, at: usize) -> u64 {
        nanoseconds(self.0.floats[at])
    }

    /// From the earliest to the latest of some timestamps. 0 means never.
    fn period(&self, positions: impl IntoIterator<Item = usize>) -> Option<(u64, u64)> {
        let times = positions.into_iter().map(|at| self.time(at));
        let points = times.filter(|&ns| ns > 0).map(|ns| (ns, ns));
        points.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
    }

    fn transfers(&self, calls: &[usize], [bytes, time, start, end]: [usize; 4]) -> Transfers {
        Transfers {
            all: CallSums {
                calls: self.sum(calls),
                bytes: self.sum(&[bytes]),
                duration_ns: self.time(time),
            },
            period_ns: self.period([start, end]),
            ..Transfers::default()
        }
    }

    fn add_extent(&self, transfers: &mut Transfers, last_byte: usize) {
        let has_bytes = transfers.all.bytes > 0;
        transfers.extent = self
            .count(last_byte)
            .map(|last| last + u64::from(has_bytes));
    }

    fn add_sizes(&self, transfers: &mut Transfers, first_class: usize) {
        transfers.sizes = Some(std::array::from_fn(|class| {
            self.sum(&[first_class + class])
        }));
    }

    /// In every module the rest follow the fastest rank, and its time, in the same order.
    fn balance(&self, fastest: usize, fastest_time: usize) -> Option<RankBalance> {
        let share = |nth: usize| {
            Some(RankShare {
                rank: self.count(fastest + 2 * nth)?.try_into().ok()?,
                bytes: self.count(fastest + 2 * nth + 1)?,
                duration_ns: self.time(fastest_time + nth),
            })
        };
        Some(RankBalance {
            fastest: share(0)?,
            slowest: share(1)?,
        })
    }
}

/// What the three modules measure under the same names, at different positions.
macro_rules! add_common {
    ($file:ident, $values:ident, $module:ident, $reads:expr, $writes:expr) => {{
        use $module::*;
        let reading = [
            BYTES_READ,
            F_READ_TIME,
            F_READ_START_TIMESTAMP,
            F_READ_END_TIMESTAMP,
        ];
        let writing = [
            BYTES_WRITTEN,
            F_WRITE_TIME,
            F_WRITE_START_TIMESTAMP,
            F_WRITE_END_TIMESTAMP,
        ];
        $file.reads = $values.transfers(&$reads, reading);
        $file.writes = $values.transfers(&$writes, writing);
        $file.metadata_ns = $values.time(F_META_TIME);
        // The eight timestamps are together, and this one is the first.
        $file.period_ns = $values.period(F_OPEN_START_TIMESTAMP..F_OPEN_START_TIMESTAMP + 8);
        if $file.process.is_none() {
            $file.balance = $values.balance(FASTEST_RANK, F_FASTEST_RANK_TIME);
        }
    }};
}

/// `None` for the other modules. HDF5's and PnetCDF's bytes are in these three again.
pub(super) fn of(record: &CounterRecord, tables: &mut Tables<'_>) -> Option<FileCounters> {
    let (layer, add): (_, fn(&mut FileCounters, &Values<'_>)) = match record.module {
        Module::Posix => (Layer::Posix, add_posix),
        Module::MpiIo => (Layer::MpiIo, add_mpiio),
        Module::Stdio => (Layer::Stdio, add_stdio),
        _ => return None,
    };
    let mut file = FileCounters::new(tables.path(record.id), tables.process(record.rank), layer);
    add(&mut file, &Values(record));
    Some(file)
}

fn add_posix(file: &mut FileCounters, values: &Values<'_>) {
    use posix::*;
    add_common!(file, values, posix, [READS], [WRITES]);
    file.opens = values
        .sum(&[OPENS])
        .saturating_sub(values.sum(&[DUPS, FILENOS]));
    file.dups = values.count(DUPS);
    file.seeks = values.count(SEEKS);
    file.stats = values.count(STATS);
    file.syncs = Some(values.sum(&[FSYNCS, FDSYNCS]));
    file.maps = values.count(MMAPS);
    file.renames = values.count(RENAME_SOURCES);
    file.alignment_bytes = values.count(FILE_ALIGNMENT).filter(|&bytes| bytes > 0);
    file.misaligned = file.alignment_bytes.and(values.count(FILE_NOT_ALIGNED));
    // Each counter of writes follows that of reads.
    for (nth, transfers) in [&mut file.reads, &mut file.writes].into_iter().enumerate() {
        values.add_sizes(transfers, SIZE_READ_0_100 + 10 * nth);
        values.add_extent(transfers, MAX_BYTE_READ + nth);
        transfers.sequential = values.count(SEQ_READS + nth);
        transfers.consecutive = values.count(CONSEC_READS + nth);
    }
}

fn add_mpiio(file: &mut FileCounters, values: &Values<'_>) {
    use mpiio::*;
    // Each counter of writes follows that of reads.
    let reads = [INDEP_READS, COLL_READS, SPLIT_READS, NB_READS];
    add_common!(file, values, mpiio, reads, reads.map(|at| at + 1));
    file.opens = values.sum(&[INDEP_OPENS, COLL_OPENS]);
    file.syncs = values.count(SYNCS);
    file.views = values.count(VIEWS);
    for (nth, transfers) in [&mut file.reads, &mut file.writes].into_iter().enumerate() {
        values.add_sizes(transfers, SIZE_READ_AGG_0_100 + 10 * nth);
        transfers.collective = Some(values.sum(&[COLL_READS + nth, SPLIT_READS + nth]));
    }
}

fn add_stdio(file: &mut FileCounters, values: &Values<'_>) {
    add_common!(file, values, stdio, [READS], [WRITES]);
    file.opens = values.sum(&[stdio::OPENS]);
    file.seeks = values.count(stdio::SEEKS);
    file.syncs = values.count(stdio::FLUSHES);
    values.add_extent(&mut file.reads, stdio::MAX_BYTE_READ);
    values.add_extent(&mut file.writes, stdio::MAX_BYTE_WRITTEN);
}

/// Notes which calls are events too. Those whose record was dropped or damaged get a new one.
pub(super) fn add_traced(counters: &mut Vec<FileCounters>, pieces: &[Piece]) {
    if pieces.is_empty() {
        return;
    }
    let keys = counters.iter().map(|it| (it.path, it.process, it.layer));
    let mut rows: HashMap<_, usize> = keys.zip(0..).collect();
    for piece in pieces {
        let (path, process, layer) = (piece.path, Some(piece.process), piece.layer);
        let known = [process, None]
            .into_iter()
            .find_map(|who| rows.get(&(path, who, layer)));
        let row = known.copied().unwrap_or_else(|| {
            rows.insert((path, process, layer), counters.len());
            counters.push(FileCounters::new(path, process, layer));
            counters.len() - 1
        });
        let Transfers { all, traced, .. } = match piece.direction {
            Direction::Read => &mut counters[row].reads,
            Direction::Write => &mut counters[row].writes,
        };
        traced.add(piece.tally);
        all.calls = all.calls.max(traced.calls);
        all.bytes = all.bytes.max(traced.bytes);
        all.duration_ns = all.duration_ns.max(traced.duration_ns);
    }
}

/// Marks the POSIX calls that carried out MPI-IO calls, which Darshan does not record.
///
/// They are those on a file that has MPI-IO records, unless they took more than twice as long as
/// those. Then most were direct, and hiding their time would be the greater error.
pub(super) fn mark_layers(counters: &mut [FileCounters]) {
    let mut times = HashMap::<PathId, [u128; 2]>::new();
    for file in counters.iter().filter(|file| file.layer == Layer::MpiIo) {
        times.entry(file.path).or_default()[0] += u128::from(file.duration_ns());
    }
    for file in counters.iter().filter(|file| file.layer == Layer::Posix) {
        if let Some([_, posix]) = times.get_mut(&file.path) {
            *posix += u128::from(file.duration_ns());
        }
    }
    for file in counters
        .iter_mut()
        .filter(|file| file.layer == Layer::Posix)
    {
        let times = times.get(&file.path);
        file.beneath_mpiio = times.is_some_and(|&[mpiio, posix]| posix <= 2 * mpiio);
    }
}
