//! The global history, folded to the width of each table's index and tag.

use super::{HISTORY_LENGTHS, INDEX_BITS, TABLES, TAG_BITS};
use crate::BranchKind;
use crate::policy::Branch;

const KEPT_BITS: usize = 2048;
const PATH_BITS: usize = 16;
/// The tables, rounded up to whole vector registers.
const LANES: usize = TABLES.next_multiple_of(8);

/// For each table, the exclusive or of its history's pieces of `WIDTH` bits.
struct Folded<const WIDTH: u32>([u16; LANES]);

impl<const WIDTH: u32> Folded<WIDTH> {
    /// Where the oldest bit of each table's history lies.
    const OLDEST: [u16; LANES] = {
        let (mut bits, mut table) = ([0; LANES], 0);
        while table < TABLES {
            bits[table] = 1 << (HISTORY_LENGTHS[table] % WIDTH as usize);
            table += 1;
        }
        bits
    };

    #[inline]
    fn push(&mut self, entering: u16, leaving: &[u16; LANES]) {
        for (table, oldest) in Self::OLDEST.into_iter().enumerate() {
            let leaving_bit = leaving[table] & oldest;
            let shifted = (self.0[table] << 1 | entering) ^ leaving_bit;
            self.0[table] = (shifted ^ shifted >> WIDTH) % (1 << WIDTH);
        }
    }
}

pub(super) struct History {
    /// Each is all zeros or all ones.
    bits: Box<[u16; KEPT_BITS]>,
    count: usize,
    /// A bit of the address of each recent branch.
    path: u64,
    index: Folded<INDEX_BITS>,
    tag: Folded<TAG_BITS>,
    /// A second width keeps histories that fold alike at the first apart.
    short_tag: Folded<{ INDEX_BITS - 1 }>,
}

impl History {
    pub fn new() -> Self {
        Self {
            bits: Box::new([0; _]),
            count: 0,
            path: 0,
            index: Folded([0; _]),
            tag: Folded([0; _]),
            short_tag: Folded([0; _]),
        }
    }

    #[inline]
    pub fn hash(&self, pc: u64, indices: &mut [usize; TABLES], tags: &mut [u16; TABLES]) {
        let address = (pc ^ pc >> INDEX_BITS) as u16;
        let address_tag = (pc ^ pc >> 5 ^ pc >> (2 * INDEX_BITS)) as u16;
        for table in 0..TABLES {
            let path = (self.path % (1 << HISTORY_LENGTHS[table].min(PATH_BITS))) as u16;
            // Shifted, so that a branch's bit of path does not cancel its bit of history.
            let path = path << 3 ^ path >> (INDEX_BITS - 3);
            indices[table] = usize::from(address ^ self.index.0[table] ^ path);
            let tag = address_tag ^ self.tag.0[table] ^ self.short_tag.0[table] << 1;
            tags[table] = (tag % (1 << TAG_BITS)) | 1 << TAG_BITS;
        }
    }

    pub fn push(&mut self, branch: Branch) {
        let parity = |address: u64| address.count_ones() % 2 == 1;
        self.path = self.path << 1 | u64::from(parity(branch.pc));
        match branch.kind {
            BranchKind::Conditional => self.push_bit(branch.taken),
            BranchKind::Jump | BranchKind::Call => self.push_bit(parity(branch.pc >> 2)),
            // Where these went says more than one bit can.
            BranchKind::IndirectJump | BranchKind::IndirectCall | BranchKind::Return => {
                self.push_bit(parity(branch.next_pc & 0x5555_5555));
                self.push_bit(parity(branch.next_pc & 0xaaaa_aaaa));
            }
        }
    }

    #[inline]
    fn push_bit(&mut self, bit: bool) {
        self.count = self.count.wrapping_add(1);
        self.bits[self.count % KEPT_BITS] = u16::from(bit).wrapping_neg();
        let leaving = std::array::from_fn(|table| {
            let bit = |length: &usize| self.bits[self.count.wrapping_sub(*length) % KEPT_BITS];
            HISTORY_LENGTHS.get(table).map_or(0, bit)
        });
        self.index.push(u16::from(bit), &leaving);
        self.tag.push(u16::from(bit), &leaving);
        self.short_tag.push(u16::from(bit), &leaving);
    }
}
