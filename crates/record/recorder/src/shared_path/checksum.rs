//! Bytes in atomic words, of which a reader checks its copy against a hash.
//!
//! Unlike a sequence number, that needs no fence and no turns among writers. The tests compile this
//! file again over `loom`'s primitives, which is why those come from the parent module.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use wakeline_spool_format::address_key;

use super::{AtomicU64, AtomicUsize};

/// The low bits of a key count up, so that the keys in use do not collide in a segment's table.
const SERIAL_MASK: u64 = 0xffff;

#[derive(Default)]
#[repr(C)]
pub(super) struct Checksum {
    key: AtomicU64,
    length: AtomicUsize,
}

impl Checksum {
    #[inline(always)]
    pub fn key(&self) -> u64 {
        self.key.load(Acquire)
    }

    /// `key` stands for the bytes that were last written.
    #[inline(always)]
    pub fn set_key(&self, key: u64) {
        self.key.store(key, Release);
    }

    /// Stores as many of the bytes as fit. Only if they differ from the last does the key change.
    #[inline(always)]
    pub fn write(&self, words: &[AtomicU64], bytes: &[u8], serial: impl FnOnce() -> u64) {
        let bytes = &bytes[..bytes.len().min(8 * words.len())];
        let mut hash = bytes.len() as u64;
        let mut store = |place: &AtomicU64, word| {
            place.store(word, Relaxed);
            hash = address_key(hash, word);
        };
        let (whole, rest) = bytes.as_chunks();
        (words.iter().zip(whole)).for_each(|(place, word)| store(place, u64::from_le_bytes(*word)));
        if !rest.is_empty() {
            let word = rest
                .iter()
                .rfold(0, |word, byte| word << 8 | u64::from(*byte));
            store(&words[whole.len()], word);
        }
        self.length.store(bytes.len(), Relaxed);
        if self.key() ^ hash > SERIAL_MASK {
            self.set_key(hash & !SERIAL_MASK | serial() & SERIAL_MASK);
        }
    }

    /// Copies the bytes from the `words` for their length, and gives that and the key. `None` if
    /// they were being replaced.
    #[inline(always)]
    pub fn read<'a>(
        &self,
        words: impl FnOnce(usize) -> &'a [AtomicU64],
        room: &mut [u64],
    ) -> Option<(usize, u64)> {
        let (key, length) = (self.key(), self.length.load(Relaxed));
        let mut hash = length as u64;
        for (place, copy) in words(length).get(..length.div_ceil(8))?.iter().zip(room) {
            let word = place.load(Relaxed);
            (*copy, hash) = (word.to_le(), address_key(hash, word));
        }
        (key ^ hash <= SERIAL_MASK).then_some((length, key))
    }
}
