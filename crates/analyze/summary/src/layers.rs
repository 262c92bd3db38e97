//! Each layer's own totals, and those of the objects that libraries keep in files.
//!
//! The calls of HDF5, netCDF and PnetCDF count here alone. The pass takes them out of each block, so
//! every other total is that of the calls beneath them.

mod counted;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;
use wakeline_model::{
    self as model, Arguments, ArgumentsId, Catalog, Event, Layer, Object, ObjectId, Op, Parents,
    PathId, Properties,
};

use crate::file_setup::{FoundSetups, Setups};
use crate::filter::Selection;
use crate::sums::{Role, Sums};
use crate::totals::Totals;
pub(crate) use counted::library_sums;

const LAYERS: usize = Layer::ALL.len();

/// The bytes of each layer in one file, by the layer that the program called.
type Moved = [[u64; LAYERS]; LAYERS];

/// A name can be given to another object. The size of an element, the rank and the chunk never change.
type ObjectKey = (Arc<[u8]>, Layer, String, (u64, usize, Vec<u64>));

fn object_key(catalog: &Catalog, object: &Object) -> ObjectKey {
    let layout = (
        object.element_bytes,
        object.shape.len(),
        object.chunk.clone(),
    );
    let path = catalog.paths[object.path.index()][..].into();
    (path, object.layer, object.name.clone(), layout)
}

/// The calls of one layer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LayerRow {
    /// The layer.
    pub layer: Layer,
    /// Their own time and bytes, which the layers beneath count again.
    pub totals: Totals,
    /// The bytes that it moved for the libraries above it.
    pub bytes_for_libraries: u64,
    /// The bytes that the program asked of those.
    pub bytes_asked: u64,
}

impl LayerRow {
    /// The bytes that it moved for each that the program asked of a library above it.
    pub fn amplification(&self) -> Option<f64> {
        (self.bytes_asked > 0).then(|| self.bytes_for_libraries as f64 / self.bytes_asked as f64)
    }

    /// Its bytes over the time in all its calls, added up over threads.
    pub fn bytes_per_second(&self) -> Option<f64> {
        rate(&self.totals)
    }
}

fn rate(totals: &Totals) -> Option<f64> {
    let ns = (totals.measured_ns()).filter(|ns| *ns > 0 && totals.bytes() > 0)?;
    Some(totals.bytes() as f64 * 1e9 / ns as f64)
}

/// The calls on one dataset or variable.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ObjectRow {
    /// Its file.
    pub path: Arc<[u8]>,
    /// The object, as its busiest opening had it, with the longest first dimension that was seen. Its own
    /// `path` is an id of one input.
    pub object: Object,
    /// Those of its own layer.
    pub totals: Totals,
    /// The bytes that reached the kernel during those calls; `None` if they count for another object,
    /// as a netCDF-4 variable's do for its dataset, or if there were none.
    pub kernel_bytes: Option<u64>,
    /// The selection of most of its reads and writes, with how many had it.
    pub selection: Option<(model::Selection, u64)>,
    /// Whether some of those only queued their data, for a call on the file to move.
    pub is_queued: bool,
}

impl ObjectRow {
    /// Its bytes over the time in its calls; `None` if other calls moved some of them.
    pub fn bytes_per_second(&self) -> Option<f64> {
        rate(&self.totals).filter(|_| !self.is_queued)
    }

    /// The bytes that reached the kernel during its calls, for each that they asked for. What a flush of
    /// the file writes later is not in it.
    pub fn amplification(&self) -> Option<f64> {
        let asked = Some(self.totals.bytes()).filter(|bytes| *bytes > 0 && !self.is_queued)?;
        Some(self.kernel_bytes? as f64 / asked as f64)
    }
}

#[derive(Default)]
struct OfObject {
    own: Sums,
    kernel_bytes: u64,
    selections: FxHashMap<ArgumentsId, u64>,
    is_queued: bool,
}

#[derive(Default)]
struct Found {
    by_layer: [Sums; LAYERS],
    moved: FxHashMap<PathId, Moved>,
    objects: FxHashMap<ObjectId, OfObject>,
    setups: FoundSetups,
}

/// One input's pass.
pub(crate) struct LibraryPass<'a> {
    catalog: &'a Catalog,
    selection: &'a Selection<'a>,
    has_libraries: bool,
    /// One for each thread that has been at work at once.
    idle: Mutex<Vec<Found>>,
}

impl<'a> LibraryPass<'a> {
    pub(crate) fn new(catalog: &'a Catalog, selection: &'a Selection<'a>) -> Self {
        let has_libraries = catalog.calls.iter().any(|call| call.layer.is_library());
        Self {
            catalog,
            selection,
            has_libraries,
            idle: Mutex::default(),
        }
    }

    /// Counts a block, and leaves it as it would be without the layers that have objects.
    pub(crate) fn take(&self, events: &mut Vec<Event>) {
        if !self.has_libraries {
            return;
        }
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let mut found = idle().pop().unwrap_or_default();
        events.retain_mut(|event| {
            let call = &self.catalog.calls[event.call.index()];
            if !event.parents.is_empty() && self.selection.keeps_event(event) {
                found.add(self.catalog, event, call.layer, call.op);
            }
            event.parents = Parents::default().with(Layer::MpiIo, event.parents.get(Layer::MpiIo));
            !call.layer.has_objects()
        });
        idle().push(found);
    }
}

impl Found {
    #[inline]
    fn add(&mut self, catalog: &Catalog, event: &Event, layer: Layer, op: Op) {
        let bytes = event
            .bytes
            .filter(|_| matches!(op, Op::Read | Op::Write))
            .unwrap_or(0);
        let called = event
            .parents
            .iter()
            .last()
            .map_or(layer, |(outermost, _)| outermost);
        if bytes > 0 {
            let moved =
                &mut self.moved.entry(event.path).or_default()[layer as usize][called as usize];
            *moved = moved.saturating_add(bytes);
        }
        if layer.has_objects() {
            self.by_layer[layer as usize].add_event(event, op);
        } else if layer == Layer::MpiIo {
            self.setups.add(event);
        }
        let Some(id) = event.object else { return };
        let object = self.objects.entry(id).or_default();
        if catalog.objects[id.index()].layer == layer {
            object.own.add_event(event, op);
            object.is_queued |= catalog.calls[event.call.index()].has(Properties::QUEUES);
            event
                .arguments
                .inspect(|id| *object.selections.entry(*id).or_default() += 1);
        } else if !layer.is_library() {
            object.kernel_bytes = object.kernel_bytes.saturating_add(bytes);
        }
    }
}

struct Merged {
    object: Object,
    calls_of_that: u64,
    own: Sums,
    kernel_bytes: u64,
    selections: BTreeMap<model::Selection, u64>,
    is_queued: bool,
}

impl Merged {
    fn new(object: &Object) -> Self {
        Self {
            object: object.clone(),
            calls_of_that: 0,
            own: Sums::default(),
            kernel_bytes: 0,
            selections: BTreeMap::new(),
            is_queued: false,
        }
    }
}

/// The sums of all inputs so far.
#[derive(Default)]
pub(crate) struct Libraries {
    by_layer: [Sums; LAYERS],
    /// By layer: the bytes that it moved for the libraries above, and those asked of them.
    for_libraries: [(u64, u64); LAYERS],
    objects: BTreeMap<ObjectKey, Merged>,
    pub(crate) setups: Setups,
}

impl Libraries {
    /// A layer is compared only with what was asked of the files that went through it.
    fn add_moved(&mut self, file: &Moved) {
        for (layer, (own, asked)) in self.for_libraries.iter_mut().enumerate() {
            for called in (layer + 1..LAYERS).filter(|it| file[layer][*it] > 0) {
                *own = own.saturating_add(file[layer][called]);
                *asked = asked.saturating_add(file[called][called]);
            }
        }
    }

    /// `is_whole` says that the input lists every call, so that layers can be compared.
    pub(crate) fn add(&mut self, pass: LibraryPass<'_>, is_whole: bool) {
        let (catalog, mut objects) = (pass.catalog, BTreeMap::<ObjectId, Vec<OfObject>>::new());
        let (mut setups, mut moved) = (Vec::new(), FxHashMap::<PathId, Moved>::default());
        for found in pass
            .idle
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner)
        {
            (self.by_layer.iter_mut().zip(&found.by_layer)).for_each(|(all, own)| all.add(own));
            for (path, own) in found.moved.iter().filter(|_| is_whole) {
                let all = moved.entry(*path).or_default().as_flattened_mut();
                (all.iter_mut().zip(own.as_flattened()))
                    .for_each(|(all, own)| *all = all.saturating_add(*own));
            }
            (found.objects.into_iter())
                .for_each(|(id, it)| objects.entry(id).or_default().push(it));
            setups.push(found.setups);
        }
        moved.values().for_each(|file| self.add_moved(file));
        self.setups.add(catalog, pass.selection, setups);
        for (id, parts) in objects {
            let object = &catalog.objects[id.index()];
            let key = object_key(catalog, object);
            let all = self
                .objects
                .entry(key)
                .or_insert_with(|| Merged::new(object));
            let length = object
                .shape
                .first()
                .max(all.object.shape.first())
                .map_or(0, |it| *it);
            let calls = parts.iter().map(|it| it.own.calls).sum();
            if calls > all.calls_of_that {
                (all.object, all.calls_of_that) = (object.clone(), calls);
            }
            all.object = all.object.clone().with_length(length);
            for part in parts {
                all.own.add(&part.own);
                all.is_queued |= part.is_queued;
                all.kernel_bytes = all.kernel_bytes.saturating_add(part.kernel_bytes);
                for (id, calls) in part.selections {
                    if let Arguments::Selection(selection) = &catalog.arguments[id.index()] {
                        *all.selections.entry(selection.clone()).or_default() += calls;
                    }
                }
            }
        }
    }

    /// The layers from the highest down, and the objects by time. `calls` are the totals of every other
    /// layer's functions.
    pub(crate) fn finish<'a>(
        self,
        calls: impl Iterator<Item = (Layer, &'a Totals)>,
    ) -> (Vec<LayerRow>, Vec<ObjectRow>) {
        let mut totals = self
            .by_layer
            .map(|sums| Totals::within_layer(Role::Direct, &sums));
        calls.for_each(|(layer, own)| totals[layer as usize].add(own));
        let row = |&layer: &Layer| {
            let (bytes_for_libraries, bytes_asked) = self.for_libraries[layer as usize];
            LayerRow {
                layer,
                totals: totals[layer as usize],
                bytes_for_libraries,
                bytes_asked,
            }
        };
        let layers = Layer::ALL
            .iter()
            .rev()
            .map(row)
            .filter(|row| row.totals.calls > 0)
            .collect();
        let objects = self.objects.into_iter().filter(|(_, it)| it.own.calls > 0);
        let mut objects = Vec::from_iter(objects.map(|((path, ..), it)| ObjectRow {
            path,
            object: it.object,
            totals: Totals::within_layer(Role::Direct, &it.own),
            kernel_bytes: Some(it.kernel_bytes).filter(|bytes| *bytes > 0),
            selection: it.selections.into_iter().max_by_key(|(_, calls)| *calls),
            is_queued: it.is_queued,
        }));
        objects.sort_by_key(|row| Reverse(row.totals.cost()));
        (layers, objects)
    }
}
