//! Sizes as users type them.

/// Text that is not a size.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a whole number of bytes below 2^64, such as 65536, 64K, 10M, 10MiB or 1G")]
pub struct SizeError;

/// Parses a number of bytes with an optional unit. `K`, `KB` and `KiB` all mean 1024, in any case.
pub fn parse_size(text: &str) -> Result<u64, SizeError> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let number: u64 = text[..text.len() - unit.len()].parse().or(Err(SizeError))?;
    let shift = match unit.trim_start().to_ascii_lowercase().as_str() {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        "t" | "tb" | "tib" => 40,
        _ => return Err(SizeError),
    };
    number.checked_mul(1 << shift).ok_or(SizeError)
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
            ("1G", 1 << 30),
            ("2 TB", 2 << 40),
        ] {
            assert_eq!(parse_size(text), Ok(bytes), "{text}");
        }
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "K", "-1", "1.5G", "1X", "1é", "99999999999T"] {
            assert_eq!(parse_size(text), Err(SizeError), "{text}");
        }
    }
}
