//! The layers and objects of an input that counts its calls.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use wakeline_model::{FileCounters, Layer, LibraryCounters, ObjectId, PathId, Source};

use super::{LAYERS, Libraries, Merged, Moved, object_key};
use crate::filter::Selection;
use crate::sums::Sums;

fn bytes(file: &FileCounters) -> u64 {
    file.reads.all.bytes.saturating_add(file.writes.all.bytes)
}

pub(crate) fn library_sums(record: &LibraryCounters) -> Sums {
    let file = &record.calls;
    let (reads, writes) = (file.reads.all, file.writes.all);
    let calls = [
        reads.calls,
        writes.calls,
        file.opens,
        file.syncs.unwrap_or(0),
    ];
    Sums {
        calls: calls
            .into_iter()
            .fold(record.other_calls, u64::saturating_add),
        reads: reads.calls,
        writes: writes.calls,
        bytes_read: reads.bytes,
        bytes_written: writes.bytes,
        duration_ns: file.duration_ns(),
        ..Sums::default()
    }
}

impl Libraries {
    /// Counters do not say which call caused which. So all that was moved in a file is taken to be
    /// for the highest layer that moved any of it, and for an object only if it is the file's one.
    pub(crate) fn add_counted(&mut self, source: &dyn Source, selection: &Selection<'_>) {
        let catalog = source.catalog();
        let is_kept = |file: &FileCounters| selection.keeps_counters(file) == Some(true);
        let libraries = || {
            source
                .library_counters()
                .iter()
                .filter(|it| selection.keeps_library_counters(it))
        };
        let files = source.counters().iter().filter(|it| is_kept(it));
        let mut by_file = FxHashMap::<PathId, [u64; LAYERS]>::default();
        for file in libraries().map(|it| &it.calls).chain(files) {
            let sum = &mut by_file.entry(file.path).or_default()[file.layer as usize];
            *sum = sum.saturating_add(bytes(file));
        }
        for moved in by_file.values() {
            let is_used = |layer: &&Layer| moved[**layer as usize] > 0;
            let Some(called) = Layer::LIBRARIES
                .iter()
                .rfind(is_used)
                .map(|it| *it as usize)
            else {
                continue;
            };
            let mut file = Moved::default();
            (file.iter_mut().zip(moved)).for_each(|(all, bytes)| all[called] = *bytes);
            self.add_moved(&file);
        }

        let mut by_object = BTreeMap::<ObjectId, Vec<&LibraryCounters>>::new();
        for record in libraries() {
            self.by_layer[record.calls.layer as usize].add(&library_sums(record));
            record
                .object
                .inspect(|id| by_object.entry(*id).or_default().push(record));
        }
        for (id, records) in by_object {
            let object = &catalog.objects[id.index()];
            let key = object_key(catalog, object);
            let all = self
                .objects
                .entry(key)
                .or_insert_with(|| Merged::new(object));
            let mut own_bytes = 0u64;
            for record in records {
                all.own.add(&library_sums(record));
                all.is_queued |= record.is_queued;
                own_bytes = own_bytes.saturating_add(bytes(&record.calls));
                for (selection, calls) in &record.selections {
                    let sum = all.selections.entry(selection.clone()).or_default();
                    *sum = sum.saturating_add(*calls);
                }
            }
            let moved = by_file.get(&object.path);
            if let Some(moved) =
                moved.filter(|it| own_bytes > 0 && it[object.layer as usize] == own_bytes)
            {
                all.kernel_bytes = all
                    .kernel_bytes
                    .saturating_add(moved[Layer::Posix as usize]);
            }
        }
    }
}
