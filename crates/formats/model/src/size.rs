//! Sizes as users type them.

/// Parses a number of bytes with an optional unit. `K`, `KB` and `KiB` all mean 1024, in any case.
/// Gives `None` for other text, and for 2^64 or more.
pub fn parse_size(text: &str) -> Option<u64> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let number: f64 = text[..text.len() - unit.len()].parse().ok()?;
    let shift = match unit.trim().to_ascii_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        "t" | "tb" | "tib" => 40,
        _ => return None,
    };
    let bytes = number * (1u64 << shift) as f64;
    (bytes < u64::MAX as f64).then_some(bytes as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_are_powers_of_1024() {
        for (text, bytes) in [
            ("4096", 4096),
            ("64K", 64 << 10),
            ("10m", 10 << 20),
            ("10MiB", 10 << 20),
            ("1.5G", 3 << 29),
            ("2 TB", 2 << 40),
        ] {
            assert_eq!(parse_size(text), Some(bytes), "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "K", "-1", "1.5.1G", "1X", "1é", "99999999999T"] {
            assert_eq!(parse_size(text), None, "{text}");
        }
    }
}
