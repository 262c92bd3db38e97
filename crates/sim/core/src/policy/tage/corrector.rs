//! The statistical corrector: a sum of counters that overrules TAGE on branches that are only
//! biased, or that follow their own history.

use crate::policy::counter::Counter;

const INDEX_BITS: u32 = 10;
const GLOBAL_LENGTHS: [u32; 4] = [4, 10, 20, 40];
const LOCAL_LENGTHS: [u32; 3] = [3, 7, 12];
/// Two more are chosen by what TAGE said.
const TABLES: usize = 2 + GLOBAL_LENGTHS.len() + LOCAL_LENGTHS.len();
const LOCAL_HISTORIES: usize = 256;
const FIRST_THRESHOLD: i32 = 35;
/// The threshold moves in steps of this fraction.
const THRESHOLD_SCALE: i32 = 8;

pub(super) struct Corrector {
    tables: Vec<[Counter<6>; 1 << INDEX_BITS]>,
    global: u64,
    local: [u16; LOCAL_HISTORIES],
    /// A sum that is right but smaller than this still trains the counters.
    scaled_threshold: i32,
    indices: [usize; TABLES],
    sum: i32,
}

impl Corrector {
    pub fn new() -> Self {
        // Alternating signs, so that untrained counters cancel.
        let table = |number: usize| [Counter::weakly(number.is_multiple_of(2)); 1 << INDEX_BITS];
        Self {
            tables: (0..TABLES).map(table).collect(),
            global: 0,
            local: [0; _],
            scaled_threshold: FIRST_THRESHOLD * THRESHOLD_SCALE,
            indices: [0; _],
            sum: 0,
        }
    }

    /// `confidence` is 1, 3, 5 or 7.
    #[inline]
    pub fn predict(&mut self, pc: u64, tage_says: bool, confidence: i32) -> bool {
        let local = u64::from(self.local[local_index(pc)]);
        let mut contexts = [u64::from(tage_says); TABLES];
        contexts[1] |= (confidence as u64) << 1;
        let (global_contexts, local_contexts) = contexts[2..].split_at_mut(GLOBAL_LENGTHS.len());
        for (context, length) in global_contexts.iter_mut().zip(GLOBAL_LENGTHS) {
            *context |= (self.global % (1 << length)) << 1;
        }
        for (context, length) in local_contexts.iter_mut().zip(LOCAL_LENGTHS) {
            *context = local % (1 << length);
        }

        // TAGE has a vote of its own, which the counters must learn to outweigh.
        self.sum = if tage_says { 1 } else { -1 } * (confidence + 1) * TABLES as i32 / 2;
        let address = pc.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        for ((table, index), context) in self.tables.iter().zip(&mut self.indices).zip(contexts) {
            *index = ((address ^ context).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> (64 - INDEX_BITS))
                as usize;
            self.sum += table[*index].vote();
        }
        self.sum >= 0
    }

    #[inline]
    pub fn train(&mut self, pc: u64, taken: bool) {
        let wrong = (self.sum >= 0) != taken;
        if wrong || self.sum.abs() < self.scaled_threshold / THRESHOLD_SCALE {
            self.scaled_threshold =
                (self.scaled_threshold + if wrong { 1 } else { -1 }).clamp(0, 1 << 12);
            for (table, index) in self.tables.iter_mut().zip(self.indices) {
                table[index].train(taken);
            }
        }
        self.follow(pc, taken);
    }

    #[inline]
    pub fn follow(&mut self, pc: u64, taken: bool) {
        self.global = self.global << 1 | u64::from(taken);
        let local = &mut self.local[local_index(pc)];
        *local = *local << 1 | u16::from(taken);
    }
}

fn local_index(pc: u64) -> usize {
    (pc ^ pc >> 8) as usize % LOCAL_HISTORIES
}
