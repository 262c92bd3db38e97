//! Sums the calls of HDF5, netCDF and PnetCDF by line and by the layout of their objects.
//!
//! Objects of one shape, chunk and cache are judged together. Each call's selection gives the
//! chunks and pieces that it touches, and the calls beneath it give what was really moved.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Mutex;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{
    Arguments, ArgumentsId, CallId, Catalog, Event, Layer, ObjectId, Op, PathId, ProcessId,
    Selection,
};
use wakeline_summary::{into_inner, lock};

use super::file_sample::{FileSample, scatter};
use super::history::History;
use super::sums::{ClassSums, GroupSums, Key, WaitedShare};
use super::{Gatherer, files, plain_group};
use crate::caller::Caller;
use crate::geometry::{self, footprint};
use crate::group::{CallGroup, Class};
use crate::library_use::{LibraryUse, ObjectUse};

/// The first of some objects that are laid out alike; `None` for a call on a whole file.
type Layout = Option<ObjectId>;

#[derive(Default)]
struct Sums {
    /// Its classes hold only [`Class::Library`], and `distinct` counts objects.
    group: GroupSums,
    /// Reads, then writes.
    kernel: [ClassSums; 2],
    uses_mpiio: bool,
    pieces: u64,
    chunks: u64,
    span_bytes: u64,
    returns: u64,
    first_chunks: FileSample,
    /// Each with the bytes of its largest call.
    selections: FxHashMap<ArgumentsId, (u64, u64)>,
}

impl Sums {
    fn merge(&mut self, other: &Self) {
        self.group.merge(&other.group);
        (self.kernel.iter_mut().zip(&other.kernel)).for_each(|(sum, more)| sum.merge(more));
        self.uses_mpiio |= other.uses_mpiio;
        self.pieces = self.pieces.saturating_add(other.pieces);
        self.chunks = self.chunks.saturating_add(other.chunks);
        self.span_bytes = self.span_bytes.saturating_add(other.span_bytes);
        self.returns += other.returns;
        self.first_chunks.merge(&other.first_chunks);
        for (id, &(calls, bytes)) in &other.selections {
            let sum = self.selections.entry(*id).or_default();
            *sum = (sum.0 + calls, sum.1.max(bytes));
        }
    }
}

#[derive(Default)]
struct Found {
    /// The key has the outermost call.
    groups: FxHashMap<(Key, Layout), Sums>,
    opens: FxHashMap<ObjectId, u64>,
}

pub(super) struct Objects {
    /// By object.
    layouts: Vec<ObjectId>,
    /// One for each thread that has been at work at once.
    idle: Mutex<Vec<Found>>,
}

impl Objects {
    pub(super) fn new(catalog: &Catalog) -> Self {
        let mut known = FxHashMap::default();
        let layouts = (0..).map(ObjectId).zip(&catalog.objects).map(|(id, it)| {
            let layout = (&it.shape, &it.chunk, &it.filters, it.element_bytes);
            *(known.entry((it.layer, layout, it.cache_bytes))).or_insert(id)
        });
        Self {
            layouts: layouts.collect(),
            idle: Mutex::default(),
        }
    }

    /// Takes a block as it was recorded.
    pub(super) fn observe(&self, shared: &Gatherer<'_>, events: &[Event]) {
        let mut found = lock(&self.idle).pop().unwrap_or_default();
        let mut last_chunks = FxHashMap::default();
        for event in events {
            let outermost = event.parents.iter().last();
            let (Some((outer_layer, outer)), Some(ns)) = (outermost, event.duration_ns) else {
                continue;
            };
            if outer_layer.has_objects() && shared.selection.keeps_event(event) {
                self.add(shared, &mut found, &mut last_chunks, event, outer.call, ns);
            }
        }
        lock(&self.idle).push(found);
    }

    fn add(
        &self,
        shared: &Gatherer<'_>,
        found: &mut Found,
        last_chunks: &mut FxHashMap<(u32, ObjectId), u64>,
        event: &Event,
        call: CallId,
        ns: u64,
    ) {
        let (catalog, own) = (shared.catalog, shared.calls[event.call.index()]);
        let (share, waiting_at, _) = shared.weigh(event, ns, own.is_asynchronous);
        let (waited, bytes) = (WaitedShare::new(share), event.bytes.unwrap_or(0));
        let position = shared.places.position(event.stack, waiting_at);
        let place = shared.places.place(position, event.path);
        let object = event.object;
        let op = shared.calls[call.index()].op;
        let is_transfer = matches!(op, Op::Read | Op::Write);

        let layout = object.map(|id| self.layouts[id.index()]);
        if let Some(layout) = layout.filter(|_| own.op == Op::Open && own.layer.has_objects()) {
            *found.opens.entry(layout).or_default() += 1;
        }
        // Closing ends define mode too. HDF5 has no header of that kind.
        let ends_definitions = matches!(op, Op::Define | Op::Close)
            && object.is_none()
            && event.parents.get(Layer::Hdf5).is_none();
        if !(ends_definitions || is_transfer && object.is_some()) {
            return;
        }
        let sums = (found.groups.entry((Key { place, call }, layout))).or_default();
        match own.layer {
            Layer::MpiIo => sums.uses_mpiio = true,
            Layer::Posix | Layer::Stdio | Layer::IoUring if bytes > 0 => {
                sums.kernel[usize::from(own.op == Op::Write)].add(1, bytes, ns, waited);
            }
            layer if layer.has_objects() && own.op == op && event.errno == 0 => {
                let group = &mut sums.group;
                group.classes[Class::Library as usize].add(1, bytes, ns, waited);
                group.add_stack(position, ns);
                group.add_process(event.process);
                group.files.add(event.path, ns.max(1));
                if let Some(id) = object {
                    add_selection(catalog, sums, last_chunks, event, id);
                }
            }
            _ => {}
        }
    }

    pub(super) fn finish(self, catalog: &Catalog, history: &History<'_>) -> Vec<CallGroup> {
        let (mut by_key, mut opens) = (BTreeMap::<_, Sums>::new(), FxHashMap::default());
        for found in into_inner(self.idle) {
            for (key, sums) in &found.groups {
                by_key.entry(*key).or_default().merge(sums);
            }
            for (layout, count) in found.opens {
                *opens.entry(layout).or_insert(0) += count;
            }
        }
        // A netCDF-4 variable is judged as the dataset that it is.
        let is_dataset = |layout: Layout| {
            layout.is_some_and(|id| catalog.objects[id.index()].layer == Layer::Hdf5)
        };
        let on_datasets = by_key.keys().filter(|it| is_dataset(it.1)).map(|it| it.0);
        let on_datasets = FxHashSet::from_iter(on_datasets);
        by_key.retain(|(key, layout), _| is_dataset(*layout) || !on_datasets.contains(key));

        let groups = by_key.into_iter().filter_map(|((key, layout), sums)| {
            let call = catalog.calls[key.call.index()].clone();
            let position = sums.group.costliest_stack();
            let process: ProcessId = sums.group.processes?.0;
            let library = match layout {
                Some(id) => {
                    let opens = opens.get(&id).map_or(0.0, |it| *it as f64);
                    let used = object_use(catalog, &sums, (call.layer, call.op), opens)?;
                    LibraryUse::Objects(Box::new(used))
                }
                None => LibraryUse::Definitions(sums.kernel.map(|it| it.load().bytes)),
            };
            let files = files(&sums.group.files, history, call.op);
            Some(CallGroup {
                place: Some(key.place),
                position,
                process: Some(process),
                caller: Caller::of(catalog, position, Some(process), call.layer),
                library,
                ..plain_group(call, sums.group.loads(None), files)
            })
        });
        groups.collect()
    }
}

fn add_selection(
    catalog: &Catalog,
    sums: &mut Sums,
    last_chunks: &mut FxHashMap<(u32, ObjectId), u64>,
    event: &Event,
    id: ObjectId,
) {
    let (Some(arguments), Some(bytes @ 1..)) = (event.arguments, event.bytes) else {
        return;
    };
    let Arguments::Selection(selection) = &catalog.arguments[arguments.index()] else {
        return;
    };
    let object = &catalog.objects[id.index()];
    let touched = footprint(object, selection, event.offset.unwrap_or(0), bytes);
    sums.pieces = sums.pieces.saturating_add(touched.pieces);
    sums.chunks = sums.chunks.saturating_add(touched.chunks);
    sums.span_bytes = sums.span_bytes.saturating_add(touched.span_bytes);
    let last = last_chunks.insert((event.tid, id), touched.first_chunk);
    sums.returns += u64::from(last == Some(touched.first_chunk));
    // A sample counts any numbers, not only those of paths.
    let chunk = scatter(touched.first_chunk ^ scatter(id.0.into())) as u32;
    sums.first_chunks.add_for(event.process, PathId(chunk), 0);
    let ns = event.duration_ns.unwrap_or(0);
    sums.group.distinct.add_for(event.process, PathId(id.0), ns);
    let commonest = sums.selections.entry(arguments).or_default();
    *commonest = (commonest.0 + 1, commonest.1.max(bytes));
}

/// `None` if no call has a selection.
fn object_use(
    catalog: &Catalog,
    sums: &Sums,
    (layer, op): (Layer, Op),
    opens: f64,
) -> Option<ObjectUse> {
    let object = &catalog.objects[sums.group.distinct.paths().first()?.0.index()];
    let commonest = sums.selections.iter();
    let (id, &(_, bytes)) = commonest.max_by_key(|(id, it)| (**it, Reverse(id.index())))?;
    let Arguments::Selection(selection) = &catalog.arguments[id.index()] else {
        return None;
    };
    let slabs = (0..object.shape.len()).map(|at| geometry::slab(object, selection, bytes, at));
    let calls = sums.selections.values().map(|it| it.0 as f64).sum::<f64>();
    let first_chunks = (sums.first_chunks.count().value() as f64).min(calls);
    let objects = sums.group.distinct.count().value() as f64;
    let along = object.shape.iter().zip(&object.chunk);
    let grid = geometry::product(along.map(|(length, chunk)| length.div_ceil(*chunk.max(&1))));
    Some(ObjectUse {
        object: object.clone(),
        layer,
        objects,
        opens,
        moved_box: slabs.clone().map(geometry::reach).collect(),
        is_box: slabs.clone().all(|it| it.count == 1)
            && !matches!(selection, Selection::Irregular { .. }),
        pieces: sums.pieces as f64,
        chunks: sums.chunks as f64,
        span_bytes: sums.span_bytes as f64,
        distinct_chunks: (sums.chunks as f64 * first_chunks / calls).min(objects * grid as f64),
        returns: sums.returns as f64,
        kernel: sums.kernel[usize::from(op == Op::Write)].load(),
        uses_mpiio: sums.uses_mpiio,
        is_selected: *selection != Selection::All,
        is_counted: false,
    })
}
