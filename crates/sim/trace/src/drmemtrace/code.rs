//! The bytes of the instructions that a trace has shown.

use rustc_hash::FxHashMap;

/// Enough for any processor's instruction, and for a synthetic one with 15 + 15 registers.
const MAX_BYTES: usize = 39;

#[derive(Clone, Copy)]
pub(crate) struct Code {
    bytes: [u8; MAX_BYTES],
    length: u8,
}

impl Code {
    pub const EMPTY: Self = Self {
        bytes: [0; MAX_BYTES],
        length: 0,
    };

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    /// `None` if there is no room.
    pub fn append(&mut self, more: &[u8]) -> Option<()> {
        let room = self.bytes.get_mut(self.length.into()..)?;
        room.get_mut(..more.len())?.copy_from_slice(more);
        self.length += more.len() as u8;
        Some(())
    }
}

/// The latest bytes at each address.
pub(crate) type CodeMap = FxHashMap<u64, Code>;
