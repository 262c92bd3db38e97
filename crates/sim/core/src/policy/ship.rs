//! Signature-based hit prediction (Wu and others, 2011), as SHiP-PC over SRRIP: a line is the
//! first to go if the lines that its instruction brought before were not used again.

use super::srrip::{DISTANT, LONG, Srrip};
use super::{Counters, Geometry, Kind, Line, Lookahead, Parameters, Reference, Replacement};
use crate::ConfigError;
use crate::line::scramble;

#[derive(Clone, Copy)]
struct History {
    signature: u32,
    reused: bool,
}

pub(super) struct Ship {
    rrip: Srrip,
    ways: usize,
    lines: Vec<Option<History>>,
    /// The signature history counter table.
    table: Vec<u8>,
    counter_limit: u8,
    distant_fills: u64,
    unused_evictions: u64,
}

impl Ship {
    pub fn new(geometry: Geometry) -> Self {
        Self {
            rrip: Srrip::new(geometry),
            ways: geometry.ways,
            lines: vec![None; geometry.sets * geometry.ways],
            table: Vec::new(),
            counter_limit: 0,
            distant_fills: 0,
            unused_evictions: 0,
        }
    }
}

impl Replacement for Ship {
    fn configure(&mut self, parameters: &mut Parameters) -> Result<(), ConfigError> {
        self.table = vec![1; 1 << parameters.get("signature_bits", 14, 1..=24)?];
        self.counter_limit = u8::MAX >> (8 - parameters.get("counter_bits", 3, 1..=8)?);
        Ok(())
    }

    fn hit(&mut self, set: usize, way: usize) {
        self.rrip.hit(set, way);
        if let Some(history) = &mut self.lines[set * self.ways + way] {
            history.reused = true;
            let counter = &mut self.table[history.signature as usize];
            *counter = counter.saturating_add(1).min(self.counter_limit);
        }
    }

    fn fill_by(&mut self, set: usize, way: usize, reference: &Reference) {
        let line = &mut self.lines[set * self.ways + way];
        if let Some(old) = line.take().filter(|old| !old.reused) {
            let counter = &mut self.table[old.signature as usize];
            *counter = counter.saturating_sub(1);
            self.unused_evictions += 1;
        }
        // A write-back has no instruction. What an instruction prefetches has a history of its own.
        let source = (reference.core as u64) << 1 | u64::from(reference.kind == Kind::Prefetch);
        let signature = scramble(reference.pc ^ source << 56) as usize % self.table.len();
        *line = (reference.kind != Kind::WriteBack).then_some(History {
            signature: signature as u32,
            reused: false,
        });
        let is_distant = line.is_some() && self.table[signature] == 0;
        self.distant_fills += u64::from(is_distant);
        self.rrip
            .predict(set, way, if is_distant { DISTANT } else { LONG });
    }

    fn victim(&mut self, set: usize, lines: &[Line], lookaheads: &[Lookahead]) -> usize {
        self.rrip.victim(set, lines, lookaheads)
    }

    fn counters(&self) -> Counters {
        vec![
            ("distant_fills", self.distant_fills),
            ("unused_evictions", self.unused_evictions),
        ]
    }
}
