//! What the counters of HDF5 and PnetCDF say of objects, and of the files that hold them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Call, Layer, LibraryCounters, Object, Op, PathId, Selection};

use super::classes::load;
use super::clock::Clock;
use super::records::{Records, transfers};
use super::stacks::Stacks;
use crate::caller::Caller;
use crate::gather::file_sample::FileSample;
use crate::gather::history::History;
use crate::gather::places::Places;
use crate::gather::{files, plain_group};
use crate::geometry::{self, footprint, product, reach};
use crate::group::{CallGroup, Class};
use crate::library_use::{LibraryUse, ObjectUse};
use crate::load::Load;
use crate::position::Position;

/// The calls in one direction on objects that are laid out and selected alike.
struct Sum {
    used: ObjectUse,
    load: Load,
    clock: Clock,
    files: FileSample,
}

impl Records<'_> {
    pub(super) fn object_groups(
        &self,
        stacks: &Stacks,
        places: &Places<'_>,
        history: &History<'_>,
    ) -> Vec<CallGroup> {
        // By file and direction: the objects' bytes, and the kernel's transfers.
        let mut by_file = FxHashMap::<(PathId, Op), (f64, Load)>::default();
        let mut through_mpiio = FxHashSet::default();
        for op in [Op::Read, Op::Write] {
            for record in &self.libraries {
                let bytes = transfers(&record.calls, op).all.bytes as f64;
                by_file.entry((record.calls.path, op)).or_default().0 += bytes;
            }
            for record in &self.files {
                match (record.layer, by_file.get_mut(&(record.path, op))) {
                    (Layer::Posix, Some((_, sum))) => *sum = *sum + load(transfers(record, op).all),
                    (Layer::MpiIo, Some(_)) => _ = through_mpiio.insert(record.path),
                    _ => {}
                }
            }
        }
        let mut sums = BTreeMap::<_, Sum>::new();
        for (record, op) in (self.libraries.iter()).flat_map(|it| [(it, Op::Read), (it, Op::Write)])
        {
            let (file, own) = (&record.calls, transfers(&record.calls, op));
            let (all, ranks) = (load(own.all), self.ranks_of(file));
            let Some(mut used) = self.object_use(record, all) else {
                continue;
            };
            // The file's system calls are shared among its objects by their bytes.
            let (bytes, kernel) = by_file[&(file.path, op)];
            used.kernel = kernel.times(all.bytes / bytes.max(1.0));
            used.uses_mpiio = through_mpiio.contains(&file.path);
            let layout = (
                used.object.shape.clone(),
                used.object.chunk.clone(),
                used.moved_box.clone(),
            );
            let key = (places.family(file.path), file.layer, op, layout);
            let sum = match sums.entry(key) {
                Entry::Vacant(entry) => entry.insert(Sum {
                    used,
                    load: Load::default(),
                    clock: Clock::default(),
                    files: FileSample::default(),
                }),
                Entry::Occupied(entry) => {
                    let sum = entry.into_mut();
                    add(&mut sum.used, &used);
                    sum
                }
            };
            sum.load = sum.load + all;
            sum.clock.add(file, ranks, all.ns, Some((own, false)));
            sum.files.add(file.path, own.all.duration_ns.max(1));
        }
        let group = |((family, layer, op, _), sum): ((u32, Layer, Op, _), Sum)| {
            let name = match (layer, op) {
                (Layer::Hdf5, Op::Write) => "H5Dwrite",
                (Layer::Hdf5, _) => "H5Dread",
                (_, Op::Write) => "ncmpi_put_var",
                _ => "ncmpi_get_var",
            };
            let mut loads = [Load::default(); Class::COUNT];
            loads[Class::Library as usize] = Load {
                waited_ns: sum.clock.elapsed_ns(),
                ..sum.load
            };
            let beneath = if sum.used.uses_mpiio {
                Layer::MpiIo
            } else {
                Layer::Posix
            };
            let position = stacks.costliest((family, beneath, op), sum.used.kernel.mean_bytes());
            CallGroup {
                place: Some(family),
                position,
                caller: Caller::of(self.catalog, Position::default(), None, layer),
                library: LibraryUse::Objects(Box::new(sum.used)),
                ..plain_group(
                    Call::new(name, layer, op),
                    loads,
                    files(&sum.files, history, op),
                )
            }
        };
        sums.into_iter().map(group).collect()
    }

    /// Takes all calls to be like the commonest. `None` unless that is most of them, in bytes too.
    fn object_use(&self, record: &LibraryCounters, all: Load) -> Option<ObjectUse> {
        let (file, known) = (&record.calls, &self.catalog.objects[record.object?.index()]);
        let size = |it: &Selection| {
            let elements = match it {
                Selection::Regular(slabs) => {
                    product(slabs.iter().flat_map(|it| [it.count, it.block]))
                }
                _ => record.elements,
            };
            elements.saturating_mul(known.element_bytes)
        };
        // Reads and writes share the list, and differ in size if they differ at all.
        let is_alike = |it: &&(Selection, u64)| {
            let bytes = size(&it.0) as f64;
            it.1 as f64 * 2.0 > all.calls
                && bytes <= all.mean_bytes() * 2.0
                && all.mean_bytes() <= bytes * 2.0
        };
        let (selection, _) = record.selections.iter().find(is_alike)?;
        if record.is_queued || all.bytes == 0.0 {
            return None;
        }
        let (object, bytes) = (
            with_least_shape(known, selection, record.elements),
            size(selection),
        );
        let touched = footprint(&object, selection, 0, bytes);
        let slabs = (0..object.shape.len()).map(|at| geometry::slab(&object, selection, bytes, at));
        let chunks = touched.chunks as f64 * all.calls;
        let in_object =
            (record.elements as f64 / product(object.chunk.iter().copied()) as f64).ceil();
        let objects = self.ranks_of(file);
        Some(ObjectUse {
            layer: file.layer,
            objects,
            opens: file.opens as f64,
            moved_box: slabs.clone().map(reach).collect(),
            is_box: slabs.clone().all(|it| it.count == 1),
            pieces: touched.pieces as f64 * all.calls,
            chunks,
            span_bytes: touched.span_bytes as f64 * all.calls,
            distinct_chunks: chunks.min(in_object * objects),
            // Nothing gives the order of the calls, so the cache is asked to hold every chunk.
            returns: 0.0,
            kernel: Load::default(),
            uses_mpiio: false,
            is_counted: true,
            is_selected: *selection != Selection::All,
            object,
        })
    }
}

/// Counters keep the number of elements, and no shape. Each dimension is at least as long as the
/// selection and the chunk, and the first is given the rest. So no selection is taken for more
/// pieces than it has.
fn with_least_shape(object: &Object, selection: &Selection, elements: u64) -> Object {
    let mut shape = match selection {
        Selection::Regular(slabs) => Vec::from_iter(slabs.iter().copied().map(reach)),
        _ => vec![1; object.chunk.len().max(1)],
    };
    (shape.iter_mut().zip(&object.chunk)).for_each(|(length, chunk)| *length = *chunk.max(length));
    if let [first, rest @ ..] = &mut shape[..] {
        *first = (elements / product(rest.iter().copied()).max(1)).max(*first);
    }
    Object {
        shape,
        ..object.clone()
    }
}

fn add(sum: &mut ObjectUse, more: &ObjectUse) {
    sum.objects += more.objects;
    sum.opens += more.opens;
    sum.pieces += more.pieces;
    sum.chunks += more.chunks;
    sum.span_bytes += more.span_bytes;
    sum.distinct_chunks += more.distinct_chunks;
    sum.kernel = sum.kernel + more.kernel;
}
