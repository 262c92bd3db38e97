//! Numbers for people.

/// Gives `put` a number's decimal digits, in words of which so many first bytes count.
///
/// For listings of millions of lines: whole words are stored in one step, and need no copying.
#[inline(always)]
pub fn digits(number: u64, mut put: impl FnMut([u8; 8], usize)) {
    const WORD: u64 = 100_000_000;
    // Splits a word's halves, quarters and eighths side by side, dividing by multiplication.
    let spread = |number: u64| {
        let halves = (number / 10_000) | (number % 10_000) << 32;
        let hundreds = ((halves * 10_486) >> 20) & 0x0000_007f_0000_007f;
        let quarters = hundreds | (halves - 100 * hundreds) << 16;
        let tens = ((quarters * 103) >> 10) & 0x000f_000f_000f_000f;
        tens | (quarters - 10 * tens) << 8
    };
    let mut word = |number: u64, is_first: bool| {
        let digits = spread(number);
        let zeros = if is_first {
            (digits | 1 << 56).trailing_zeros() / 8
        } else {
            0
        };
        let text = (digits | u64::from_le_bytes([b'0'; 8])) >> (8 * zeros);
        put(text.to_le_bytes(), 8 - zeros as usize);
    };
    if number >= WORD {
        if number >= WORD * WORD {
            word(number / (WORD * WORD), true);
        }
        word(number / WORD % WORD, number < WORD * WORD);
    }
    word(number % WORD, number < WORD);
}

/// `1,234,567`.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let mut out = String::new();
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            out.push(',');
        }
        out.push(digit);
    }
    out
}

/// `1 file`, `2 files`, `3 processes`.
pub fn counted(number: u64, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

/// `512 B`, `1.50 KiB`.
pub fn bytes(bytes: u64) -> String {
    let units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
    scaled(bytes, 1024.0, &units)
}

/// `850 ns`, `12.3 ms`, `4000 s`.
pub fn duration(ns: u64) -> String {
    scaled(ns, 1000.0, &["ns", "µs", "ms", "s"])
}

/// As [`duration`], or a dash for what was not measured.
pub fn measured(ns: Option<u64>) -> String {
    ns.map_or_else(|| "-".to_owned(), duration)
}

/// `68%`. A part is never rounded to nothing or to everything.
pub fn share(part: Option<u64>, whole: u64) -> String {
    let Some(part) = part.filter(|_| whole > 0) else {
        return "-".to_owned();
    };
    match (part as f64 / whole as f64 * 100.0).round() {
        0.0 if part > 0 => "<1%".to_owned(),
        100.0 if part < whole => ">99%".to_owned(),
        percent => format!("{percent}%"),
    }
}

/// `1.25×`, `340×`.
pub fn ratio(ratio: f64) -> String {
    format!("{ratio:.*}×", decimals(ratio))
}

/// `2025-03-01T12:00:00Z`.
pub fn date(unix_ns: u64) -> String {
    let time = std::time::UNIX_EPOCH + std::time::Duration::from_nanos(unix_ns);
    humantime::format_rfc3339_seconds(time).to_string()
}

/// Three significant digits in the largest unit that fits; the first unit is exact.
fn scaled(number: u64, step: f64, units: &[&str]) -> String {
    let (mut value, mut unit) = (number as f64, 0);
    while value.round() >= step && unit + 1 < units.len() {
        value /= step;
        unit += 1;
    }
    let decimals = if unit == 0 { 0 } else { decimals(value) };
    format!("{value:.decimals$} {}", units[unit])
}

/// The decimals that give three significant digits.
fn decimals(value: f64) -> usize {
    match value {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_those_of_the_standard_library() {
        let powers = (0..20).map(|power| 10u64.pow(power));
        let edges = powers.flat_map(|it| [it - 1, it, it + 1, u64::MAX / it]);
        for number in edges.chain((0..10_000).map(|it| it * 10_001)) {
            let mut text = Vec::<u8>::new();
            digits(number, |word, used| text.extend(&word[..used]));
            assert_eq!(text, number.to_string().as_bytes());
        }
    }

    #[test]
    fn rounding_carries_into_the_next_unit() {
        assert_eq!(duration(999), "999 ns");
        assert_eq!(duration(9_996), "10.0 µs");
        assert_eq!(duration(999_600), "1.00 ms");
        assert_eq!(duration(4_000_000_000_000), "4000 s");
        assert_eq!(bytes(1023), "1023 B");
        assert_eq!(bytes((1 << 20) - 1), "1.00 MiB");
        assert_eq!(bytes(u64::MAX), "16.0 EiB");
        assert_eq!(count(1_234_567), "1,234,567");
    }

    #[test]
    fn shares_keep_small_parts_visible() {
        let shares = [Some(0), Some(1), Some(999), Some(1000), None].map(|it| share(it, 1000));
        assert_eq!(shares, ["0%", "<1%", ">99%", "100%", "-"]);
        assert_eq!(share(Some(0), 0), "-");
    }
}
