//! The hash for values that must never change: the keys of names, which SDKs of several releases
//! share, and the choice of a sample. Every bit of its result depends on every bit of its input.
//!
//! No hashing library offers a `const fn` that is also quick on short text at run time. A table in
//! memory needs none of this, and uses `rustc-hash`.

#![no_std]

/// Adds a word to a hash. It is one-to-one in each argument, so texts of one length that differ in
/// one word never collide.
#[inline]
pub const fn mix(hash: u64, word: u64) -> u64 {
    let product = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let product = (product ^ product >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
    product ^ product >> 32
}

/// The hash of some bytes. Never 0.
#[inline]
pub const fn hash_bytes(mut bytes: &[u8]) -> u64 {
    let mut hash = mix(1 << 63, bytes.len() as u64);
    while let Some((word, rest)) = bytes.split_first_chunk() {
        (hash, bytes) = (mix(hash, u64::from_le_bytes(*word)), rest);
    }
    let mut last = 0;
    while let [byte, rest @ ..] = bytes {
        (last, bytes) = (last << 8 | *byte as u64, rest);
    }
    match mix(hash, last) {
        0 => 1,
        key => key,
    }
}
