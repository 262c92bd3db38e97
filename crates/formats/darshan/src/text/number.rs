//! Numbers as C's `printf` writes them.

use std::fmt;

/// `%.Nf`, padded by the formatter's width.
pub(super) struct Fixed<const N: usize>(pub f64);

impl<const N: usize> fmt::Display for Fixed<N> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (value, width) = (self.0, formatter.width().unwrap_or(0));
        match (value.is_nan(), value.is_sign_negative()) {
            (true, true) => write!(formatter, "{:>width$}", "-nan"),
            (true, false) => write!(formatter, "{:>width$}", "nan"),
            _ => write!(formatter, "{value:width$.N$}"),
        }
    }
}

/// The numbers below 10,000 as four digits each.
static DIGITS: [[u8; 4]; 10_000] = {
    let mut table = [[0; 4]; 10_000];
    let mut n = 0;
    while n < 10_000 {
        let digits = [n / 1000, n / 100 % 10, n / 10 % 10, n % 10];
        let word = digits[0] | digits[1] << 8 | digits[2] << 16 | digits[3] << 24;
        table[n] = (word as u32 | 0x3030_3030).to_le_bytes();
        n += 1;
    }
    table
};

/// Eight digits as the bytes of a little-endian word.
#[inline]
fn eight_digits(value: u32) -> u64 {
    let half = |n: u32| u64::from(u32::from_le_bytes(DIGITS[n as usize]));
    half(value / 10_000) | half(value % 10_000) << 32
}

/// `%8d` of a value below 10⁸.
#[inline]
pub(super) fn eight_wide(value: u32) -> [u8; 8] {
    let digits = eight_digits(value);
    // The first digit is the lowest byte, and the last is never a leading zero.
    let first_kept = (digits & 0x0f0f_0f0f_0f0f_0f0f | 1 << 56).trailing_zeros() & !7;
    // A zero becomes a space by losing one bit.
    (digits ^ 0x1010_1010_1010_1010 & ((1 << first_kept) - 1)).to_le_bytes()
}

/// `%16d`; `None` if the value is negative or wider.
#[inline]
pub(super) fn sixteen_wide(value: i64) -> Option<[[u8; 8]; 2]> {
    const HALF: i64 = 100_000_000;
    if (0..HALF).contains(&value) {
        return Some([[b' '; 8], eight_wide(value as u32)]);
    }
    (HALF..HALF * HALF).contains(&value).then(|| {
        let low = eight_digits((value % HALF) as u32);
        [eight_wide((value / HALF) as u32), low.to_le_bytes()]
    })
}

/// `%12.4f`; `None` if the value is negative, wider, or too near a tie to round after scaling.
#[inline]
pub(super) fn seconds(value: f64) -> Option<[u8; 12]> {
    if value.is_sign_negative() || !(0.0..9_999_999.0).contains(&value) {
        return None;
    }
    // Below 2³⁷, so the two roundings err by less than 2⁻¹⁵.
    let scaled = value * 1e4 + 0.5;
    let rounded = scaled as i64;
    if !(1e-4..1.0 - 1e-4).contains(&(scaled - rounded as f64)) {
        return None;
    }
    let mut text = [b'.'; 12];
    text[..7].copy_from_slice(&eight_wide((rounded / 10_000) as u32)[1..]);
    text[8..].copy_from_slice(&DIGITS[(rounded % 10_000) as usize]);
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_forms_equal_the_general_ones() {
        let (mut state, mut quick) = (1u64, 0);
        for round in 0..20_000 {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            let integer = state.cast_signed() >> (round % 64);
            if let Some(text) = sixteen_wide(integer) {
                assert_eq!(text.as_flattened(), format!("{integer:16}").as_bytes());
            }
            // A tenth of these are as near a tie as a float can be.
            let time = integer as f64 / 1e5;
            if let Some(text) = seconds(time) {
                assert_eq!(text, format!("{:12}", Fixed::<4>(time)).as_bytes());
                quick += 1;
            }
        }
        assert!(quick > 3000, "{quick}");
        assert_eq!([-0.0, f64::NAN, 0.03125].map(seconds), [None; 3]);
        assert_eq!(
            format!("{:5}{}", Fixed::<4>(f64::NAN), Fixed::<4>(0.03125)),
            "  nan0.0312"
        );
    }
}
