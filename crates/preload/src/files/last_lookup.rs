//! Many programs look a file up just before they open it. What they learnt spares the recorder a
//! system call to learn it again.

use core::cell::Cell;

use wakeline_recorder::clock;

use super::Kind;

/// About a tenth of a millisecond on either clock. Later, the name may be another file's.
const FRESH_TICKS: u64 = 1 << 17;

wakeline_recorder::zeroed_thread_local! {
    /// The digest of the path that the thread's last call on a path found to have a position, and
    /// when.
    fn last() -> &Cell<(u64, u64)> = "wakeline_last_lookup"
}

/// Stands for an absolute path.
pub fn digest(path: &[u8]) -> u64 {
    let mix = |digest: u64, word: u64| {
        let product = u128::from(digest ^ word) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    };
    let (words, rest) = path.as_chunks();
    let rest = (rest.iter()).fold(0, |word, byte| word << 8 | u64::from(*byte));
    let words = words.iter().map(|word| u64::from_le_bytes(*word));
    mix(words.fold(path.len() as u64, mix), rest)
}

/// Notes that a lookup which began at `ticks` found a file with this mode.
pub fn found(digest: u64, mode: u32, ticks: u64) {
    if matches!(mode & libc::S_IFMT, libc::S_IFREG | libc::S_IFDIR) {
        last().set((digest, ticks));
    }
}

/// To be called before any call that may give that name to another file.
pub fn forget() {
    last().take();
}

/// The kind of the file at `path`, if it has just been looked up.
pub fn take_kind(path: &[u8]) -> Option<Kind> {
    let (found, ticks) = last().take();
    let is_same = ticks != 0 && found == digest(path);
    (is_same && clock::ticks().wrapping_sub(ticks) < FRESH_TICKS).then_some(Kind::Positioned)
}
