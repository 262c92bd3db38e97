//! How a selection lies in an object and its chunks.

use wakeline_model::{Object, Selection, Slab};

/// HDF5's numbers for the filters that only reorder or check bytes.
const CHEAP_FILTERS: [u64; 2] = [2, 3];

pub(super) fn product(lengths: impl IntoIterator<Item = u64>) -> u64 {
    lengths.into_iter().fold(1, u64::saturating_mul)
}

/// The size of a box of an object's elements.
pub(super) fn bytes_of(object: &Object, lengths: &[u64]) -> f64 {
    object.element_bytes as f64 * product(lengths.iter().copied()) as f64
}

pub(super) fn is_compressed(object: &Object) -> bool {
    object.filters.iter().any(|it| !CHEAP_FILTERS.contains(it))
}

/// Such as `24×100000`.
pub(super) fn spelled(lengths: &[u64]) -> String {
    Vec::from_iter(lengths.iter().map(u64::to_string)).join("×")
}

/// What one call touches.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Footprint {
    /// The runs of elements that adjoin in row-major order. Only whole rows join the next.
    pub(super) pieces: u64,
    pub(super) chunks: u64,
    /// The row-major number of the first of those chunks.
    pub(super) first_chunk: u64,
    /// The bytes from its first element to its last, in row-major order.
    pub(super) span_bytes: u64,
}

/// A call's slab in one dimension. An irregular selection is taken as the box around it.
pub(super) fn slab(object: &Object, selection: &Selection, bytes: u64, dimension: usize) -> Slab {
    let whole = |length: u64| Slab {
        count: 1,
        stride: length,
        block: length,
    };
    let slab = match selection {
        Selection::Regular(slabs) => slabs.get(dimension).copied(),
        Selection::Irregular { bounds, .. } => bounds.get(dimension).copied().map(whole),
        // The object may have been shorter then.
        Selection::All if dimension == 0 => {
            let row_bytes = bytes_of(object, &object.shape[1..]).max(1.0);
            Some(whole((bytes as f64 / row_bytes) as u64))
        }
        Selection::All => Some(whole(object.shape[dimension])),
    };
    (slab.filter(|it| it.count > 0 && it.block > 0)).unwrap_or(whole(1))
}

/// From its first element to its last.
pub(super) fn reach(slab: Slab) -> u64 {
    ((slab.count - 1).saturating_mul(slab.stride)).saturating_add(slab.block)
}

/// `offset` is that of the first corner, as an event has it.
pub(super) fn footprint(
    object: &Object,
    selection: &Selection,
    offset: u64,
    bytes: u64,
) -> Footprint {
    let mut corner = offset / object.element_bytes.max(1);
    let (mut pieces, mut chunks, mut first_chunk, mut last_element) = (1u64, 1u64, 0u64, 0u64);
    // Of the dimensions after the current one.
    let (mut are_whole, mut elements, mut grid) = (true, 1u64, 1u64);
    for (dimension, &length) in object.shape.iter().enumerate().rev() {
        let (slab, length) = (slab(object, selection, bytes, dimension), length.max(1));
        let start = if dimension > 0 {
            corner % length
        } else {
            corner
        };
        corner /= length;
        let runs = if are_whole { 1 } else { slab.block };
        pieces = product([pieces, slab.count, runs]);
        are_whole &= slab.count == 1 && slab.block >= length;
        last_element = last_element.saturating_add(product([reach(slab) - 1, elements]));
        elements = product([elements, length]);
        if let Some(&chunk @ 1..) = object.chunk.get(dimension) {
            let spanned = (start % chunk).saturating_add(reach(slab)).div_ceil(chunk);
            let by_block = product([slab.count, (slab.block - 1).div_ceil(chunk) + 1]);
            chunks = product([chunks, spanned.min(by_block)]);
            first_chunk = first_chunk.wrapping_add((start / chunk).wrapping_mul(grid));
            grid = product([grid, length.div_ceil(chunk)]);
        }
    }
    if let Selection::Irregular { pieces: own, .. } = *selection {
        let filled = (bytes as f64 / bytes_of(object, &object.chunk).max(1.0)).ceil() as u64;
        (pieces, chunks) = (own, chunks.min(own.max(filled)));
    }
    Footprint {
        pieces,
        chunks: if object.chunk.is_empty() { 0 } else { chunks },
        first_chunk,
        span_bytes: product([last_element.saturating_add(1), object.element_bytes]),
    }
}

/// A chunk shaped like a box that calls move: large enough to be worth its entry in the index, and
/// small enough for HDF5's default cache.
pub(super) fn fitting_chunk(object: &Object, moved: &[u64]) -> Vec<u64> {
    const LEAST_BYTES: f64 = (32 << 10) as f64;
    const MOST_BYTES: f64 = (1 << 20) as f64;
    let mut chunk = moved.to_vec();
    while bytes_of(object, &chunk) > MOST_BYTES
        && let Some(longest @ 2..) = chunk.iter_mut().max()
    {
        *longest = longest.div_ceil(2);
    }
    for (dimension, &length) in object.shape.iter().enumerate().rev() {
        while bytes_of(object, &chunk) < LEAST_BYTES && chunk[dimension] < length {
            chunk[dimension] = length.min(chunk[dimension].saturating_mul(2));
        }
    }
    chunk
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use wakeline_model::{Layer, PathId};

    use super::*;

    fn object(shape: &[u64], chunk: &[u64]) -> Object {
        Object {
            layer: Layer::Hdf5,
            path: PathId(0),
            name: "v".into(),
            element_bytes: 8,
            shape: shape.into(),
            chunk: chunk.into(),
            filters: Vec::new(),
            cache_bytes: 0,
            is_unlimited: false,
        }
    }

    #[test]
    fn a_footprint_is_what_listing_the_elements_gives() {
        let object = object(&[12, 10], &[5, 3]);
        let slabs = [
            (0, 1, 10, 10),
            (2, 1, 1, 1),
            (4, 1, 5, 5),
            (1, 3, 2, 1),
            (0, 2, 8, 1),
        ];
        let indexes = |(start, count, stride, block): (u64, u64, u64, u64)| {
            (0..count).flat_map(move |n| (0..block).map(move |at| start + n * stride + at))
        };
        for (rows, columns) in slabs.iter().flat_map(|a| slabs.map(|b| (*a, b))) {
            let cells = indexes(rows).flat_map(|row| indexes(columns).map(move |it| (row, it)));
            let elements = Vec::from_iter(cells.clone().map(|(row, column)| row * 10 + column));
            let chunks = BTreeSet::from_iter(cells.map(|(row, column)| row / 5 * 4 + column / 3));
            let selection = [rows, columns].map(|(_, count, stride, block)| Slab {
                count,
                stride,
                block,
            });
            let found = footprint(
                &object,
                &Selection::Regular(selection.into()),
                elements[0] * 8,
                elements.len() as u64 * 8,
            );
            let listed = Footprint {
                pieces: elements.chunk_by(|a, b| a + 1 == *b).count() as u64,
                chunks: chunks.len() as u64,
                first_chunk: *chunks.first().unwrap(),
                span_bytes: (elements.last().unwrap() - elements[0] + 1) * 8,
            };
            assert_eq!(found, listed, "{rows:?} {columns:?}");
        }
    }

    #[test]
    fn a_fitting_chunk_follows_the_selection_within_the_bounds_of_size() {
        let object = object(&[4000, 300, 500], &[]);
        assert_eq!(fitting_chunk(&object, &[1, 300, 500]), [1, 300, 250]);
        assert_eq!(fitting_chunk(&object, &[4000, 1, 1]), [4000, 1, 2]);
        assert_eq!(fitting_chunk(&object, &[1, 1, 1]), [1, 16, 500]);
    }
}
