//! The table of functions, frame sizes and lines that every Go program carries, stripped or not.
//!
//! It reads the formats of Go 1.18 and later for 64-bit, little-endian processors, from memory or from
//! a file, and allocates nothing. Damage gives `None`.

#![no_std]
#![forbid(unsafe_code)]

mod function;
mod layout;

pub use function::{Function, SourceFrame};
pub use layout::{Layout, Table};

fn u32_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}

fn u64_at(bytes: &[u8], offset: usize) -> Option<u64> {
    Some(u64::from_le_bytes(*bytes.get(offset..)?.first_chunk()?))
}
