//! Darshan's HDF5 and PnetCDF records, and its Lustre layouts, in the model's terms.

use wakeline_darshan::counters::{h5d, h5f, pnetcdf_file, pnetcdf_var};
use wakeline_darshan::{self as darshan, CounterRecord, Extra, Module};
use wakeline_model::{
    FileCounters, Layer, LibraryCounters, Object, PathId, Selection, Slab, StripeComponent,
    Striping,
};

use super::tables::Tables;
use super::values::{Values, add_common};

/// How many dimensions Darshan keeps of a selection or a chunk.
const DIMENSIONS: usize = 5;
/// A common access is its size, a length for each dimension, and a stride for each.
const ACCESS_COUNTERS: usize = 1 + 2 * DIMENSIONS;

/// `None` for the other modules.
pub(super) fn of(record: &CounterRecord, tables: &mut Tables<'_>) -> Option<LibraryCounters> {
    let layer = match record.module {
        Module::H5f | Module::H5d => Layer::Hdf5,
        Module::PnetcdfFile | Module::PnetcdfVar => Layer::PnetCdf,
        _ => return None,
    };
    let (path, name) = match record.extra {
        Extra::File(file) => tables.file_and_object(file, record.id),
        _ => (tables.path(record.id), String::new()),
    };
    let mut counters = LibraryCounters {
        object: None,
        elements: 0,
        is_queued: false,
        calls: FileCounters::new(path, tables.process(record.rank), layer),
        other_calls: 0,
        selections: Vec::new(),
    };
    let values = &Values(record);
    let object = match record.module {
        Module::H5d => add_dataset(&mut counters, values, name),
        Module::PnetcdfVar => add_variable(&mut counters, values, name),
        Module::H5f => return Some(with_hdf5_file(counters, values)),
        _ => return Some(with_pnetcdf_file(counters, values)),
    };
    counters.object = Some(tables.object(record.id, object));
    Some(counters)
}

fn with_hdf5_file(mut counters: LibraryCounters, values: &Values<'_>) -> LibraryCounters {
    use h5f::*;
    let file = &mut counters.calls;
    (file.opens, file.syncs) = (values.sum(&[OPENS]), values.count(FLUSHES));
    file.metadata_ns = values.time(F_META_TIME);
    file.period_ns = values.period(F_OPEN_START_TIMESTAMP..F_META_TIME);
    counters
}

/// Its bytes are those of its variables again.
fn with_pnetcdf_file(mut counters: LibraryCounters, values: &Values<'_>) -> LibraryCounters {
    use pnetcdf_file::*;
    let file = &mut counters.calls;
    (file.opens, file.syncs) = (values.sum(&[CREATES, OPENS]), values.count(SYNCS));
    file.metadata_ns = (values.time(F_META_TIME)).saturating_add(values.time(F_WAIT_TIME));
    file.period_ns = values.period(F_OPEN_START_TIMESTAMP..F_META_TIME);
    counters.other_calls = values.sum(&[REDEFS, INDEP_WAITS, COLL_WAITS]);
    counters
}

fn add_dataset(counters: &mut LibraryCounters, values: &Values<'_>, name: String) -> Object {
    use h5d::*;
    let file = &mut counters.calls;
    add_common!(file, values, h5d, [READS], [WRITES]);
    (file.opens, file.syncs) = (values.sum(&[OPENS]), values.count(FLUSHES));
    values.add_sizes(&mut file.reads, SIZE_READ_AGG_0_100);
    values.add_sizes(&mut file.writes, SIZE_WRITE_AGG_0_100);
    let [dimensions, elements, element_bytes] =
        [DATASPACE_NDIMS, DATASPACE_NPOINTS, DATATYPE_SIZE].map(|at| values.sum(&[at]));
    let mut object = object(file, name, element_bytes);
    object.shape.extend((dimensions == 1).then_some(elements));
    counters.elements = elements;
    let dimensions = kept(dimensions);
    // Both lists run backwards, but a selection's ends in the fifth place.
    let chunk = (0..dimensions).rev().map(|at| CHUNK_SIZE_D1 + at);
    object.chunk = lengths(values, chunk).unwrap_or_default();
    let places = (DIMENSIONS - dimensions..DIMENSIONS).rev();
    counters.selections = selections(values, ACCESS1_ACCESS, places, |bytes, slabs| {
        if bytes == elements.saturating_mul(element_bytes) {
            return Some(Selection::All);
        }
        // A length is the count times the block. It is one block if the stride equals it, or if so
        // many strides would not fit in the dataset.
        let mut slabs = slabs?;
        let span = |it: &Slab| ((it.count - 1) as f64).mul_add(it.stride as f64, it.block as f64);
        let fits = slabs.iter().map(span).product::<f64>() <= elements as f64;
        for it in slabs.iter_mut().filter(|it| it.count > 1) {
            if !fits || it.count == it.stride {
                *it = slab(it.count, 1);
            }
        }
        Some(Selection::Regular(slabs))
    });
    object
}

fn add_variable(counters: &mut LibraryCounters, values: &Values<'_>, name: String) -> Object {
    use pnetcdf_var::*;
    let file = &mut counters.calls;
    // Each counter of writes follows that of reads.
    let reads = [INDEP_READS, COLL_READS, NB_READS];
    add_common!(file, values, pnetcdf_var, reads, reads.map(|at| at + 1));
    file.opens = values.sum(&[OPENS]);
    values.add_sizes(&mut file.reads, SIZE_READ_AGG_0_100);
    values.add_sizes(&mut file.writes, SIZE_WRITE_AGG_0_100);
    let [dimensions, elements, element_bytes, has_records] =
        [NDIMS, NPOINTS, DATATYPE_SIZE, IS_RECORD_VAR].map(|at| values.sum(&[at]));
    let mut object = object(file, name, element_bytes);
    object.is_unlimited = has_records > 0;
    (counters.elements, counters.is_queued) = (elements, values.sum(&[NB_READS, NB_WRITES]) > 0);
    // The elements of a record variable are those of one record.
    (object.shape).extend((dimensions == 1 && has_records == 0).then_some(elements));
    counters.selections = selections(values, ACCESS1_ACCESS, 0..kept(dimensions), |_, slabs| {
        slabs.map(Selection::Regular)
    });
    object
}

/// Darshan keeps neither filters nor a cache's size, and of a shape only the number of elements.
fn object(file: &FileCounters, name: String, element_bytes: u64) -> Object {
    Object {
        layer: file.layer,
        path: file.path,
        name,
        element_bytes,
        shape: Vec::new(),
        chunk: Vec::new(),
        filters: Vec::new(),
        cache_bytes: 0,
        is_unlimited: false,
    }
}

/// With more dimensions than Darshan keeps, none is of use.
fn kept(dimensions: u64) -> usize {
    Some(dimensions as usize)
        .filter(|it| *it <= DIMENSIONS)
        .unwrap_or(0)
}

/// `None` if there are none, or one was not recorded.
fn lengths(values: &Values<'_>, positions: impl Iterator<Item = usize>) -> Option<Vec<u64>> {
    let lengths = positions.map(|at| values.count(at).filter(|it| *it > 0));
    lengths
        .collect::<Option<Vec<_>>>()
        .filter(|it| !it.is_empty())
}

fn slab(length: u64, stride: u64) -> Slab {
    match length > 1 && stride > 1 {
        true => Slab {
            count: length,
            stride,
            block: 1,
        },
        false => Slab {
            count: 1,
            stride: length,
            block: length,
        },
    }
}

/// The four commonest accesses, from position `first`. `places` has each dimension's place in one.
fn selections(
    values: &Values<'_>,
    first: usize,
    places: impl Iterator<Item = usize> + Clone,
    interpret: impl Fn(u64, Option<Vec<Slab>>) -> Option<Selection>,
) -> Vec<(Selection, u64)> {
    let selection = |nth: usize| {
        let calls = values
            .count(first + 4 * ACCESS_COUNTERS + nth)
            .filter(|it| *it > 0)?;
        let size = first + nth * ACCESS_COUNTERS;
        let positions = places.clone().map(|place| size + 1 + place);
        let slabs = lengths(values, positions.clone()).map(|lengths| {
            let strides = positions.map(|at| values.sum(&[at + DIMENSIONS]));
            Vec::from_iter(lengths.into_iter().zip(strides).map(|it| slab(it.0, it.1)))
        });
        Some((interpret(values.count(size)?, slabs)?, calls))
    };
    (0..4).filter_map(selection).collect()
}

pub(super) fn striping(layout: &darshan::Striping, path: PathId) -> Striping {
    let component = |it: &darshan::Component| StripeComponent {
        // An end of -1 is that of the file.
        extent: it.start.max(0).cast_unsigned()..it.end.cast_unsigned(),
        stripe_bytes: it.stripe_size.max(0).cast_unsigned(),
        stripes: it.targets.len() as u64,
        targets: Vec::from_iter(it.targets.iter().filter_map(|&it| it.try_into().ok())),
    };
    let components = layout.components.iter().map(component).collect();
    Striping { path, components }
}
