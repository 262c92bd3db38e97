//! Darshan's POSIX, MPI-IO and STDIO records as the model's counters.

use std::collections::HashMap;

use wakeline_darshan::counters::{mpiio, posix, stdio};
use wakeline_darshan::{CounterRecord, Direction, Module};
use wakeline_model::{FileCounters, Layer, PathId, Transfers};

use super::tables::Tables;
use super::traces::Piece;
use super::values::{Values, add_common};

/// `None` for the other modules.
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
        transfers.longest_ns = Some(values.time(F_MAX_READ_TIME + nth));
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
        transfers.longest_ns = Some(values.time(F_MAX_READ_TIME + nth));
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
