//! The code that the wrong path may fetch.
//!
//! It holds only instructions that the predictor has passed, however far the trace has been read,
//! and no data addresses. So the wrong path knows nothing of the future.

use rustc_hash::FxHashMap;

use crate::path::{CodeId, Record};

/// The length given to instructions that have never run.
const UNKNOWN_LENGTH: u8 = 4;

#[derive(Default)]
pub(super) struct SeenCode {
    by_address: FxHashMap<u64, (CodeId, u8)>,
    /// By code, the length that it has in the map, or 0. This saves a lookup an instruction.
    listed: Vec<u8>,
}

impl SeenCode {
    #[inline]
    pub fn note(&mut self, record: &Record) {
        if self.listed.get(record.code.index()) != Some(&record.length) {
            self.list(record);
        }
    }

    #[cold]
    fn list(&mut self, record: &Record) {
        if let Some((replaced, _)) = self
            .by_address
            .insert(record.pc, (record.code, record.length))
        {
            self.listed[replaced.index()] = 0;
        }
        self.listed
            .resize(self.listed.len().max(record.code.index() + 1), 0);
        self.listed[record.code.index()] = record.length;
    }

    /// The instruction at `pc`, and its length.
    #[inline]
    pub fn at(&self, pc: u64) -> (CodeId, u8) {
        self.by_address
            .get(&pc)
            .copied()
            .unwrap_or((CodeId::UNKNOWN, UNKNOWN_LENGTH))
    }
}
