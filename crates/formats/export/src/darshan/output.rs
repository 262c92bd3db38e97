//! From the states to the log's regions.

use std::io::{self, Seek, Write};

use wakeline_darshan::{CounterRecord, DxtHead, Module, Writer, record_id};
use wakeline_model::PathId;
use wakeline_summary::GapRow;

use super::job;
use super::names::legible;
use super::ranks::Ranks;
use super::reduce::Reducer;
use super::state::{Files, State};

pub fn write(
    mut state: State,
    uid: u32,
    is_partial: bool,
    gaps: &[GapRow],
    out: impl Write + Seek,
) -> io::Result<()> {
    let (catalog, ranks) = (state.catalog, state.ranks);
    let keys = (state.posix.keys().chain(state.mpiio.keys())).chain(state.stdio.keys());
    let mut is_named = vec![false; catalog.paths.len()];
    for &(path, _) in keys {
        is_named[path.index()] = true;
        // Also enters the mounts of the files that have no POSIX record.
        state.mounts.block_bytes(&catalog.paths[path.index()]);
    }
    let ids = Vec::from_iter(catalog.paths.iter().map(|path| record_id(path)));
    let named = (0..ids.len()).filter(|at| is_named[*at]);
    let names = named.map(|at| (ids[at], legible(&catalog.paths[at])));
    let names = names.chain(state.heatmaps.names().map(|(id, name)| (id, name.into())));

    let mounts = state.mounts.into_used();
    let job = job::describe(&catalog.run, ranks, uid, state.duration_ns, mounts);
    let mut log = Log {
        writer: Writer::new(out, &job, names)?,
        ranks,
        ids,
        is_partial,
    };
    log.counters(Module::Posix, state.posix, |file, _, it| file.store(it))?;
    log.counters(Module::MpiIo, state.mpiio, |file, shared, it| {
        file.store(shared, it)
    })?;
    log.counters(Module::Stdio, state.stdio, |file, _, it| file.store(it))?;

    for (key, [writes, reads]) in state.segments.traces() {
        let head = DxtHead {
            id: log.ids[key.path.index()],
            rank: key.rank.into(),
            host: legible(ranks.host(key.rank).as_bytes()).into(),
            writes: writes.count(),
            reads: reads.count(),
        };
        log.enter(key.module);
        log.writer.dxt_head(key.module, &head)?;
        for track in [writes, reads] {
            state.segments.each(track, |segment, stack| {
                if let Some(stacks) = &mut state.stacks {
                    stacks.add_segment(key.module, stack);
                }
                log.writer.segment(segment)
            })?;
        }
    }
    drop(state.segments);
    (state.heatmaps.into_records()).try_for_each(|map| log.writer.heatmap(&map))?;
    let trailer = state.stacks.map(|stacks| stacks.finish(is_named, gaps));
    log.writer.finish(trailer.as_ref()).map(drop)
}

struct Log<'a, W> {
    writer: Writer<W>,
    ranks: &'a Ranks<'a>,
    /// By path.
    ids: Vec<u64>,
    is_partial: bool,
}

impl<W: Write + Seek> Log<'_, W> {
    /// Which module the lost calls belonged to is not known, so each one that has data is marked.
    fn enter(&mut self, module: Module) {
        if self.is_partial {
            self.writer.mark_partial(module);
        }
    }

    /// Writes a module's records as Darshan orders them: the reduced ones, and then rank by rank.
    /// `store` is also told whether other ranks of a parallel job have a record of the file.
    fn counters<T>(
        &mut self,
        module: Module,
        files: Files<T>,
        store: impl Fn(&T, bool, &mut CounterRecord),
    ) -> io::Result<()> {
        let Some(names) = module.counter_names().filter(|_| !files.is_empty()) else {
            return Ok(());
        };
        self.enter(module);
        let record = |&((path, rank), ref file): &((PathId, u32), Box<T>), is_shared: bool| {
            let mut record = CounterRecord::new(module, self.ids[path.index()], rank.into());
            store(file, is_shared, &mut record);
            record
        };
        let mut files = Vec::from_iter(files);
        files.sort_unstable_by_key(|(key, _)| *key);

        let (reducer, mut apart) = (Reducer::new(names), Vec::new());
        for users in files.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let is_shared = self.ranks.are_parallel && users.len() > 1;
            let is_everyones = self.ranks.are_parallel && users.len() as u64 == self.ranks.count;
            // From the highest rank down, as a linear `MPI_Reduce` goes.
            let records = users.iter().rev().map(|user| record(user, is_shared));
            match is_everyones.then(|| reducer.reduce(records)).flatten() {
                Some(reduced) => self.writer.counters(&reduced)?,
                None => apart.extend(users.iter().map(|user| (user, is_shared))),
            }
        }
        apart.sort_by_key(|(((_, rank), _), _)| *rank);
        (apart.into_iter())
            .try_for_each(|(user, is_shared)| self.writer.counters(&record(user, is_shared)))
    }
}
