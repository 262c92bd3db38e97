//! Cache lines, named so that address spaces stay apart.

use crate::config::{Config, LINE_BYTES};

/// Bits of a line's number. They leave out only an address's top bit, which repeats the next.
const NUMBER_BITS: u32 = 57;
const LINES_PER_PAGE: u64 = 4096 / LINE_BYTES;

/// An address space, numbered from 0 in the order of the cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Space(pub u8);

/// A cache line of one address space.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Line(u64);

impl Line {
    /// Equal to no real line.
    pub(crate) const NONE: Self = Self(u64::MAX);

    pub(crate) fn containing(space: Space, address: u64) -> Self {
        let number = (address / LINE_BYTES) & ((1 << NUMBER_BITS) - 1);
        Self(u64::from(space.0) << NUMBER_BITS | number)
    }

    /// The virtual address of its first byte.
    pub fn address(self) -> u64 {
        (((self.0 << (64 - NUMBER_BITS)) as i64) >> 1) as u64
    }

    /// The line that lies this many lines further on.
    pub fn offset(self, lines: i64) -> Self {
        let bytes = lines.wrapping_mul(LINE_BYTES as i64);
        Self::containing(self.space(), self.address().wrapping_add_signed(bytes))
    }

    /// How many lines this one lies after `other`, which is in the same address space.
    pub fn distance_from(self, other: Self) -> i64 {
        self.0.wrapping_sub(other.0) as i64
    }

    pub(crate) fn space(self) -> Space {
        Space((self.0 >> NUMBER_BITS) as u8)
    }

    /// Its number in physical memory. Lines are compared by name, so two may share a place.
    #[inline]
    pub(crate) fn place(self, pages: Pages) -> u64 {
        let Pages::Scattered(key) = pages else {
            return self.0;
        };
        (scramble((self.0 / LINES_PER_PAGE) ^ key) >> 24) * LINES_PER_PAGE + self.0 % LINES_PER_PAGE
    }
}

/// Where pages lie in physical memory.
#[derive(Clone, Copy)]
pub(crate) enum Pages {
    Virtual,
    /// Hashed with this key.
    Scattered(u64),
}

impl Pages {
    pub fn physical(config: &Config) -> Self {
        match config.dram.scatter_pages {
            true => Self::Scattered(scramble(config.run.seed)),
            false => Self::Virtual,
        }
    }
}

/// The finaliser of SplitMix64: each bit of the result depends on every bit of `value`.
#[inline]
pub(crate) fn scramble(value: u64) -> u64 {
    let value = (value ^ (value >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let value = (value ^ (value >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    value ^ (value >> 31)
}

/// `value % divisor`, without a division for a power of two.
#[inline]
pub(crate) fn reduce(value: u64, divisor: usize) -> usize {
    if divisor.is_power_of_two() {
        value as usize & (divisor - 1)
    } else {
        (value % divisor as u64) as usize
    }
}
