//! The variable-length numbers of the spool and the log: unsigned LEB128, and zigzag differences.

#![no_std]
#![forbid(unsafe_code)]

/// The most bytes that a number takes.
pub const MAX_BYTES: usize = 10;

/// Why bytes are not a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    /// They end before it does.
    Truncated,
    /// It has more than 64 bits.
    TooLarge,
}

/// Gives `put` each byte of `value`: at most [`MAX_BYTES`], which unsafe code relies on.
#[inline(always)]
pub fn encode(mut value: u64, mut put: impl FnMut(u8)) {
    while value >= 0x80 {
        put(value as u8 | 0x80);
        value >>= 7;
    }
    put(value as u8);
}

/// Takes a number off the front of `bytes`.
#[inline(always)]
pub fn decode(bytes: &mut &[u8]) -> Result<u64, Error> {
    let (mut value, mut shift) = (0, 0);
    loop {
        let byte = *bytes.split_off_first().ok_or(Error::Truncated)?;
        if shift == 63 && byte > 1 {
            return Err(Error::TooLarge);
        }
        value |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Ok(value);
        }
        shift += 7;
    }
}

/// `value - expected` in zigzag form, so that a near miss on either side is a small number.
#[inline(always)]
pub fn difference(value: u64, expected: u64) -> u64 {
    let signed = value.wrapping_sub(expected) as i64;
    ((signed << 1) ^ (signed >> 63)) as u64
}

/// The inverse of [`difference`].
#[inline(always)]
pub fn apply(difference: u64, expected: u64) -> u64 {
    expected.wrapping_add((difference >> 1) ^ (difference & 1).wrapping_neg())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_come_back_and_no_part_of_one_does() {
        for value in (0..64).flat_map(|bit| [1 << bit, u64::MAX >> bit, u64::MAX << bit]) {
            let (mut bytes, mut length) = ([0; MAX_BYTES], 0);
            encode(value, |byte| (bytes[length], length) = (byte, length + 1));
            assert_eq!(decode(&mut &bytes[..length]), Ok(value));
            assert_eq!(decode(&mut &bytes[..length - 1]), Err(Error::Truncated));
            assert_eq!(apply(difference(value, 77), 77), value);
        }
        assert_eq!(decode(&mut &[0xff; 11][..]), Err(Error::TooLarge));
    }
}
