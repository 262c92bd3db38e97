//! A column of 64-bit numbers, stored as one plane of bytes for each byte position that varies.
//!
//! Planes keep the noisy low byte of a time away from its quiet high bytes, so that each gets its
//! own entropy code, and neither direction branches on a value.

use super::row::TIME_TAGS;
use crate::container::compression::FrameBreak;
use crate::error::{Fault, ensure};
use crate::wire::{Cursor, Put};

#[derive(Default)]
pub(crate) struct ColumnWriter {
    rows: usize,
    first: u64,
    /// The bits in which some value differs from the first.
    varying: u64,
    planes: [Vec<u8>; 8],
}

impl ColumnWriter {
    /// Appends the values at `tag` of one or more rows, which differ only in the `changed` bits.
    pub fn extend<const N: usize>(&mut self, rows: &[[u64; N]], tag: usize, changed: u64) {
        if self.rows == 0 {
            self.first = rows[0][tag];
        }
        self.varying |= changed | (rows[0][tag] ^ self.first);
        for (byte, plane) in self.planes.iter_mut().enumerate() {
            let part = |value: u64| (value >> (8 * byte)) as u8;
            if part(self.varying) == 0 {
                continue;
            }
            // A plane that only now varies has held the first value's byte so far.
            plane.resize(self.rows, part(self.first));
            if part(changed) == 0 {
                plane.resize(self.rows + rows.len(), part(rows[0][tag]));
            } else {
                plane.extend(rows.iter().map(|row| part(row[tag])));
            }
        }
        self.rows += rows.len();
    }

    /// Appends the column to `out` unless it is all zeros, and becomes empty.
    pub fn finish(&mut self, tag: usize, out: &mut Vec<u8>, breaks: &mut Vec<FrameBreak>) {
        let (mut base, mut stored) = (self.first, 0_u8);
        for byte in (0..8).filter(|&byte| !self.planes[byte].is_empty()) {
            base &= !(0xff << (8 * byte));
            stored |= 1 << byte;
        }
        if base != 0 || stored != 0 {
            let base_bytes = (base | 1).ilog2() as usize / 7 + 1;
            out.count(tag);
            out.count(1 + base_bytes + stored.count_ones() as usize * self.rows);
            out.push(stored);
            out.number(base);
            for plane in self.planes.iter_mut().filter(|plane| !plane.is_empty()) {
                out.append(plane);
                breaks.push(FrameBreak {
                    end: out.len(),
                    is_noise: TIME_TAGS.contains(&tag),
                });
            }
        }
        (self.rows, self.varying) = (0, 0);
    }
}

/// By default, a column of zeros.
#[derive(Clone, Copy, Default)]
pub(crate) struct ColumnReader<'a> {
    base: u64,
    /// Bit `n` says that byte `n` has a plane.
    stored: u8,
    rows: usize,
    planes: &'a [u8],
}

impl<'a> ColumnReader<'a> {
    pub fn parse(body: &'a [u8], rows: usize) -> Result<Self, Fault> {
        let mut from = Cursor::new(body);
        let stored = from.take(1)?[0];
        let base = from.number()?;
        let planes = from.take(stored.count_ones() as usize * rows)?;
        ensure(from.is_empty(), "a column is longer than the block")?;
        Ok(Self {
            base,
            stored,
            rows,
            planes,
        })
    }

    pub fn is_constant(&self) -> bool {
        self.stored == 0
    }

    pub fn is_all_zeros(&self) -> bool {
        self.is_constant() && self.base == 0
    }

    /// Fills `values` from row `first` on.
    pub fn fill(&self, first: usize, values: &mut [u64]) {
        values.fill(self.base);
        let stored_bytes = (0..8).filter(|byte| self.stored & (1 << byte) != 0);
        for (position, byte) in stored_bytes.enumerate() {
            let plane = &self.planes[position * self.rows + first..];
            for (value, part) in values.iter_mut().zip(plane) {
                *value |= u64::from(*part) << (8 * byte);
            }
        }
    }
}
