//! What a library says of an object, and of one call's arguments. Both travel as bytes that the
//! recorder's core does not look into: an object after its file's path and a zero byte, so that it is
//! defined once in a segment as any file is, and arguments in an [`Exit`](crate::Exit).

use core::mem::MaybeUninit;

use wakeline_calls::Layer;
use wakeline_varint::{MAX_BYTES, decode, encode};

/// HDF5's limit on dimensions and on filters. A netCDF variable with more has no shape here.
pub const MAX_RANK: usize = 32;

/// Up to [`MAX_RANK`] numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Numbers {
    /// How many there are.
    pub count: usize,
    /// Starts with them.
    pub values: [u64; MAX_RANK],
}

impl core::ops::Deref for Numbers {
    type Target = [u64];

    fn deref(&self) -> &[u64] {
        &self.values[..self.count.min(MAX_RANK)]
    }
}

impl FromIterator<u64> for Numbers {
    fn from_iter<I: IntoIterator<Item = u64>>(values: I) -> Self {
        let mut all = Self::default();
        for (place, value) in all.values.iter_mut().zip(values) {
            (*place, all.count) = (value, all.count + 1);
        }
        all
    }
}

impl Numbers {
    /// Takes a count and that many numbers off the front of `bytes`.
    pub fn decode(bytes: &mut &[u8]) -> Option<Self> {
        let count = decode(bytes).ok().filter(|it| *it <= MAX_RANK as u64)?;
        (0..count).map(|_| decode(bytes).ok()).collect()
    }
}

/// How the name begins of an object that has none yet.
pub const ANONYMOUS: &[u8] = b"(anonymous ";

/// Whether a name is such a stand-in. Every real one of HDF5's starts with a slash.
pub fn is_anonymous(name: &[u8]) -> bool {
    name.starts_with(ANONYMOUS)
}

/// A dataset or variable, or with no `element_bytes`, a group or file that has such.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectDescription<'a> {
    /// Its library.
    pub layer: Layer,
    /// Its name in the file.
    pub name: &'a [u8],
    /// The size of an element as the file has it.
    pub element_bytes: u64,
    /// The size of its chunk cache.
    pub cache_bytes: u64,
    /// Whether its first dimension can grow without limit.
    pub is_unlimited: bool,
    /// The length of each dimension.
    pub shape: Numbers,
    /// The same for a chunk; empty if it has none.
    pub chunk: Numbers,
    /// HDF5's numbers for its filters.
    pub filters: Numbers,
}

impl<'a> ObjectDescription<'a> {
    /// One of which only the name is known.
    pub fn named(layer: Layer, name: &'a [u8]) -> Self {
        let none = Numbers::default();
        Self {
            layer,
            name,
            element_bytes: 0,
            cache_bytes: 0,
            is_unlimited: false,
            shape: none,
            chunk: none,
            filters: none,
        }
    }

    /// Gives `put` the bytes that follow the file's path.
    pub fn encode(&self, mut put: impl FnMut(u8)) {
        let head = [0, self.layer as u64, self.element_bytes, self.cache_bytes];
        head.into_iter().for_each(|number| encode(number, &mut put));
        put(self.is_unlimited.into());
        for list in [&self.shape, &self.chunk, &self.filters] {
            encode(list.len() as u64, &mut put);
            list.iter().for_each(|number| encode(*number, &mut put));
        }
        self.name.iter().copied().for_each(put);
    }

    /// Splits the definition of a file into its path and what follows that.
    #[inline]
    pub fn split(file: &[u8]) -> (&[u8], &[u8]) {
        let path = core::ffi::CStr::from_bytes_until_nul(file);
        file.split_at(path.map_or(file.len(), core::ffi::CStr::count_bytes))
    }

    /// The inverse of [`Self::encode`].
    pub fn decode(bytes: &'a [u8]) -> Option<Self> {
        let bytes = &mut bytes.strip_prefix(&[0])?;
        Some(Self {
            layer: *Layer::ALL.get(decode(bytes).ok()? as usize)?,
            element_bytes: decode(bytes).ok()?,
            cache_bytes: decode(bytes).ok()?,
            is_unlimited: decode(bytes).ok()? != 0,
            shape: Numbers::decode(bytes)?,
            chunk: Numbers::decode(bytes)?,
            filters: Numbers::decode(bytes)?,
            name: bytes,
        })
    }
}

/// Arguments are the corner at which a selection starts, as [`Numbers`], then one of these kinds, and
/// then what the kind has. So calls that differ only in where they start end with the same bytes.
pub mod argument_kind {
    /// The whole object.
    pub const ALL: u8 = 0;
    /// For each dimension: the count of blocks, the stride and the length of a block.
    pub const REGULAR: u8 = 1;
    /// The count of pieces, and the length of the box around them in each dimension.
    pub const IRREGULAR: u8 = 2;
    /// For each hint: [`GIVEN`] or [`IN_EFFECT`], then `KEY=VALUE` and a zero byte.
    pub const HINTS: u8 = 3;
    /// The program passed the hint.
    pub const GIVEN: u8 = b'g';
    /// The library reports it.
    pub const IN_EFFECT: u8 = b'e';
}

/// A selection, as the arguments of a call. Its memory is not cleared, which would cost as much as
/// filling it.
pub struct PackedSelection {
    length: usize,
    bytes: [MaybeUninit<u8>; (4 * MAX_RANK + 3) * MAX_BYTES],
}

impl Default for PackedSelection {
    #[inline(always)]
    fn default() -> Self {
        Self {
            length: 0,
            bytes: [const { MaybeUninit::uninit() }; _],
        }
    }
}

impl PackedSelection {
    #[inline(always)]
    fn push(&mut self, number: u64) {
        encode(number, |byte| {
            if let Some(place) = self.bytes.get_mut(self.length) {
                place.write(byte);
                self.length += 1;
            }
        });
    }

    #[inline(always)]
    fn start(&mut self, rank: usize, corner: impl Fn(usize) -> u64, kind: u8) {
        self.length = 0;
        self.push(rank as u64);
        (0..rank).for_each(|at| self.push(corner(at)));
        self.push(kind.into());
    }

    /// The whole object.
    #[inline]
    pub fn all(&mut self) {
        self.start(0, |_| 0, argument_kind::ALL);
    }

    /// Blocks at regular steps. `slab` gives a dimension's start, count, stride and block. Returns the
    /// count of elements.
    #[inline(always)]
    pub fn regular(&mut self, rank: usize, slab: impl Fn(usize) -> [u64; 4]) -> u64 {
        self.start(rank, |at| slab(at)[0], argument_kind::REGULAR);
        (0..rank).fold(1, |elements: u64, at| {
            let [_, count, stride, block] = slab(at);
            [count, stride, block]
                .into_iter()
                .for_each(|it| self.push(it));
            elements.saturating_mul(count).saturating_mul(block)
        })
    }

    /// Any other, by its count of pieces and the first and last elements of the box around them.
    pub fn irregular(&mut self, pieces: u64, first: &[u64], last: &[u64]) {
        self.start(first.len(), |at| first[at], argument_kind::IRREGULAR);
        self.push(pieces);
        for (first, last) in first.iter().zip(last) {
            self.push(last.wrapping_sub(*first).wrapping_add(1));
        }
    }

    /// Empty until a selection has been set.
    #[inline(always)]
    pub fn as_bytes(&self) -> &[u8] {
        // SAFETY: `push` has written that many.
        unsafe { self.bytes[..self.length].assume_init_ref() }
    }
}
