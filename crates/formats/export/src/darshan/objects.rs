//! What the records of datasets and of variables have in common.

use rustc_hash::FxHashMap;
use wakeline_darshan::record_id;
use wakeline_model::{Arguments, Catalog, Event, Object, ObjectId, Selection, Slab};

use super::common::DIMENSIONS;
use super::signed;

/// By object, the last one of its layer with its file and name. The log has an object for each shape
/// and cache that a dataset had, where Darshan has one record.
pub fn latest_namesakes(catalog: &Catalog) -> Vec<ObjectId> {
    fn key(object: &Object) -> impl Eq + std::hash::Hash {
        (object.layer, object.path, &object.name)
    }
    let ids = (0..).map(ObjectId);
    let latest = FxHashMap::from_iter(catalog.objects.iter().map(key).zip(ids));
    catalog.objects.iter().map(|it| latest[&key(it)]).collect()
}

/// The name of its record, as `FILE:OBJECT`.
pub fn name(catalog: &Catalog, object: &Object) -> Vec<u8> {
    [
        &catalog.paths[object.path.index()][..],
        object.name.as_bytes(),
    ]
    .join(&b':')
}

/// The id of its file's record.
pub fn file_id(catalog: &Catalog, object: &Object) -> u64 {
    record_id(&catalog.paths[object.path.index()])
}

pub fn elements(lengths: &[u64]) -> i64 {
    signed(lengths.iter().fold(1, |all, it| it.saturating_mul(all)))
}

pub fn selection<'a>(catalog: &'a Catalog, event: &Event) -> Option<&'a Selection> {
    match &catalog.arguments[event.arguments?.index()] {
        Arguments::Selection(selection) => Some(selection),
        _ => None,
    }
}

/// The lengths and then the strides of the first few slabs. The log makes one block of those that
/// adjoin, whose stride was nearly always given as 1.
pub fn lengths_and_strides(slabs: &[Slab]) -> [[i64; DIMENSIONS]; 2] {
    let [mut lengths, mut strides] = [[0; DIMENSIONS]; 2];
    for (at, slab) in slabs.iter().take(DIMENSIONS).enumerate() {
        lengths[at] = signed(slab.count.saturating_mul(slab.block));
        strides[at] = if slab.count > 1 {
            signed(slab.stride)
        } else {
            1
        };
    }
    [lengths, strides]
}
