//! An input's records that pass the filter.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use wakeline_model::{
    Catalog, FileCounters, Layer, LibraryCounters, Op, PathId, ProcessId, Source, Transfers,
};
use wakeline_summary::Selection;

use super::mixed;

pub(super) struct Records<'a> {
    pub(super) catalog: &'a Catalog,
    pub(super) files: Vec<&'a FileCounters>,
    pub(super) libraries: Vec<&'a LibraryCounters>,
    /// By file: its library, and how many reads and writes that made of its objects.
    by_library: FxHashMap<PathId, (Layer, f64)>,
}

pub(super) fn transfers(file: &FileCounters, op: Op) -> &Transfers {
    if op == Op::Write {
        &file.writes
    } else {
        &file.reads
    }
}

impl<'a> Records<'a> {
    pub(super) fn new(source: &'a dyn Source, selection: &Selection<'_>) -> Self {
        let is_kept = |file: &FileCounters| selection.keeps_counters(file) == Some(true);
        let libraries = Vec::from_iter(
            source
                .library_counters()
                .iter()
                .filter(|it| is_kept(&it.calls)),
        );
        let mut by_library = FxHashMap::default();
        for file in libraries.iter().map(|it| &it.calls) {
            let calls = file.reads.all.calls as f64 + file.writes.all.calls as f64;
            by_library.entry(file.path).or_insert((file.layer, 0.0)).1 += calls;
        }
        Self {
            catalog: source.catalog(),
            files: source.counters().iter().filter(|it| is_kept(it)).collect(),
            libraries,
            by_library,
        }
    }

    /// How many ranks a record sums.
    pub(super) fn ranks_of(&self, record: &FileCounters) -> f64 {
        let ranks = self.catalog.run.ranks.filter(|_| record.process.is_none());
        f64::from(ranks.unwrap_or(1).max(1))
    }

    /// The library that a file belongs to, by its records or else by its name.
    pub(super) fn library_of(&self, path: PathId) -> Option<Layer> {
        let name = &self.catalog.paths[path.index()];
        let ends_in = |endings: &[&str]| endings.iter().any(|it| name.ends_with(it.as_bytes()));
        (self.by_library.get(&path).map(|it| it.0))
            .or_else(|| ends_in(&[".h5", ".hdf5", ".he5"]).then_some(Layer::Hdf5))
            .or_else(|| ends_in(&[".nc", ".nc4"]).then_some(Layer::NetCdf))
    }

    /// How many reads and writes a library made of a file's objects; 0 if that is not known.
    pub(super) fn library_calls(&self, path: PathId) -> f64 {
        self.by_library.get(&path).map_or(0.0, |it| it.1)
    }

    /// The system calls beneath MPI-IO, by file and process. Darshan sums a layer only if every rank
    /// used it, so where only aggregators have a record, those are summed here.
    pub(super) fn beneath(&self) -> FxHashMap<(PathId, Option<ProcessId>), Cow<'a, FileCounters>> {
        let mut all = FxHashMap::default();
        for &record in self.files.iter().filter(|it| it.beneath_mpiio) {
            if record.process.is_some() {
                all.insert((record.path, record.process), Cow::Borrowed(record));
            }
            match all.entry((record.path, None)) {
                Entry::Vacant(entry) => _ = entry.insert(Cow::Borrowed(record)),
                Entry::Occupied(entry) => {
                    let sum = entry.into_mut().to_mut();
                    mixed::add(&mut sum.reads, &record.reads);
                    mixed::add(&mut sum.writes, &record.writes);
                    sum.misaligned =
                        (sum.misaligned.zip(record.misaligned)).map(|(a, b)| a.saturating_add(b));
                }
            }
        }
        all
    }
}
