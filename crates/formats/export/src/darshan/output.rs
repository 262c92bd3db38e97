//! From the states to the log's regions.

use std::collections::BTreeSet;
use std::io::{self, Seek, Write};

use wakeline_darshan::{CounterRecord, DxtHead, Module, Writer, record_id};
use wakeline_model::{ObjectId, PathId};
use wakeline_summary::GapRow;

use super::names::legible;
use super::ranks::Ranks;
use super::reduce::Reducer;
use super::state::{Files, State};
use super::{job, lustre, objects};

pub fn write(
    mut state: State,
    uid: u32,
    is_partial: bool,
    gaps: &[GapRow],
    out: impl Write + Seek,
) -> io::Result<()> {
    let (catalog, ranks) = (state.catalog, state.ranks);
    let keys = (state.posix.keys().chain(state.mpiio.keys())).chain(state.stdio.keys());
    let keys = keys.chain(state.hdf5.keys()).chain(state.pnetcdf.keys());
    let mut is_named = vec![false; catalog.paths.len()];
    for &(path, _) in keys {
        is_named[path.index()] = true;
        // Also enters the mounts of the files that have no POSIX record.
        state.mounts.block_bytes(&catalog.paths[path.index()]);
    }
    let ids = Vec::from_iter(catalog.paths.iter().map(record_id));
    let named = (0..ids.len()).filter(|at| is_named[*at]);
    let names = named.map(|at| (ids[at], legible(&catalog.paths[at])));
    let used = state.datasets.keys().chain(state.variables.keys());
    let object_names = BTreeSet::from_iter(used.map(|(id, _)| *id)).into_iter();
    let object_name = |id: ObjectId| objects::name(catalog, &catalog.objects[id.index()]);
    let object_names = object_names.map(object_name);
    let names =
        names.chain(object_names.map(|it| (record_id(&it), legible(&it).into_owned().into())));
    let names = names.chain(state.heatmaps.names().map(|(id, name)| (id, name.into())));

    let stripes = lustre::records(&state);
    let mounts = state.mounts.into_used();
    let job = job::describe(&catalog.run, ranks, uid, state.duration_ns, mounts);
    let mut log = Log {
        writer: Writer::new(out, &job, names)?,
        ranks,
        is_partial,
    };
    let file = |path: PathId| ids[path.index()];
    let object = |id: ObjectId| record_id(&object_name(id));
    log.counters(Module::Posix, state.posix, file, |it, _, _, to| {
        it.store(to)
    })?;
    log.counters(Module::MpiIo, state.mpiio, file, |it, _, shared, to| {
        it.store(shared, to)
    })?;
    log.counters(Module::H5f, state.hdf5, file, |it, _, _, to| it.store(to))?;
    log.counters(Module::H5d, state.datasets, object, |it, id, _, to| {
        it.store(catalog, &catalog.objects[id.index()], to);
    })?;
    log.counters(Module::PnetcdfFile, state.pnetcdf, file, |it, _, _, to| {
        it.store(to)
    })?;
    log.counters(
        Module::PnetcdfVar,
        state.variables,
        object,
        |it, id, _, to| {
            it.store(catalog, &catalog.objects[id.index()], to);
        },
    )?;
    for striping in stripes {
        log.enter(Module::Lustre);
        log.writer.striping(&striping)?;
    }
    log.counters(Module::Stdio, state.stdio, file, |it, _, _, to| {
        it.store(to)
    })?;

    let (traces, mut segments) = state.segments.finish();
    for (key, [writes, reads]) in traces {
        let head = DxtHead {
            id: ids[key.path.index()],
            rank: key.rank.into(),
            host: legible(ranks.host(key.rank).as_bytes()).into(),
            writes: writes.count,
            reads: reads.count,
        };
        log.enter(key.module);
        log.writer.dxt_head(key.module, &head)?;
        for track in [writes, reads] {
            segments.each(track, |segment, stack| {
                if let Some(stacks) = &mut state.stacks {
                    stacks.add_segment(key.module, stack);
                }
                log.writer.segment(segment)
            })?;
        }
    }
    drop(segments);
    (state.heatmaps.into_records()).try_for_each(|map| log.writer.heatmap(&map))?;
    let trailer = state.stacks.map(|stacks| stacks.finish(is_named, gaps));
    log.writer.finish(trailer.as_ref()).map(drop)
}

struct Log<'a, W> {
    writer: Writer<W>,
    ranks: &'a Ranks<'a>,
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
    fn counters<T, Id: Copy + Ord>(
        &mut self,
        module: Module,
        files: Files<T, Id>,
        record_id: impl Fn(Id) -> u64,
        store: impl Fn(&T, Id, bool, &mut CounterRecord),
    ) -> io::Result<()> {
        let Some(names) = module.counter_names().filter(|_| !files.is_empty()) else {
            return Ok(());
        };
        self.enter(module);
        let record = |&((id, rank), ref file): &((Id, u32), Box<T>), is_shared: bool| {
            let mut record = CounterRecord::new(module, record_id(id), rank.into());
            store(file, id, is_shared, &mut record);
            record
        };
        let mut files = Vec::from_iter(files);
        files.sort_unstable_by_key(|(key, _)| *key);

        let (reducer, mut apart) = (Reducer::new(names), Vec::new());
        for users in files.chunk_by(|(a, _), (b, _)| a.0 == b.0) {
            let is_shared = self.ranks.are_parallel && users.len() > 1;
            let is_everyones = self.ranks.are_all(users.len());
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
