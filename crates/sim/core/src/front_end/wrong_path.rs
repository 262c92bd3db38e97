//! The code that the wrong path may fetch.
//!
//! It holds only instructions that the predictor has passed, however far the trace has been read,
//! and no data addresses. So the wrong path knows nothing of the future.

use crate::address_map::AddressMap;
use crate::path::{CodeId, Record};

/// The length given to instructions that have never run.
const UNKNOWN_LENGTH: u8 = 4;

pub(super) struct SeenCode {
    by_address: AddressMap<CodeId>,
    /// By code, its length, or 0 if it is not in the map.
    lengths: Vec<u8>,
}

impl SeenCode {
    pub fn new() -> Self {
        Self {
            by_address: AddressMap::new(),
            lengths: vec![UNKNOWN_LENGTH],
        }
    }

    #[inline]
    pub fn note(&mut self, record: &Record) {
        if self.lengths.get(record.code.index()) != Some(&record.length) {
            self.list(record);
        }
    }

    #[cold]
    fn list(&mut self, record: &Record) {
        let replaced = self.by_address.replace(record.pc, record.code);
        if replaced != CodeId::UNKNOWN {
            self.lengths[replaced.index()] = 0;
        }
        self.lengths
            .resize(self.lengths.len().max(record.code.index() + 1), 0);
        self.lengths[record.code.index()] = record.length;
    }

    /// The instruction at `pc`, and its length.
    #[inline]
    pub fn at(&mut self, pc: u64) -> (CodeId, u8) {
        let code = self.by_address.get(pc);
        (code, self.lengths[code.index()])
    }
}
