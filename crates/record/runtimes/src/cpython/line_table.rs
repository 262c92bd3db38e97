//! The formats of `co_lnotab` and `co_linetable`.
//!
//! Each function takes the index of a two-byte instruction, and returns its line if it has one.

/// In 3.9: pairs of a distance in bytes and the signed step in lines that is taken there.
pub(super) fn in_steps(table: &[u8], first_line: i32, instruction: i32) -> Option<u32> {
    let (mut line, mut start) = (first_line, 0);
    for &[distance, step] in table.as_chunks().0 {
        start += i64::from(distance);
        if start > 2 * i64::from(instruction) {
            break;
        }
        line = line.wrapping_add((step as i8).into());
    }
    positive(line)
}

/// In 3.10: pairs of a length in bytes and a signed step in lines.
pub(super) fn in_pairs(table: &[u8], first_line: i32, instruction: i32) -> Option<u32> {
    const NO_LINE: i8 = i8::MIN;
    let (mut line, mut end) = (first_line, 0);
    if instruction < 0 {
        return positive(line);
    }
    for &[length, step] in table.as_chunks().0 {
        let step = Some(step as i8).filter(|step| *step != NO_LINE);
        line = line.wrapping_add(step.unwrap_or(0).into());
        end += i64::from(length);
        if end > 2 * i64::from(instruction) {
            return step.and(positive(line));
        }
    }
    None
}

/// From 3.11: entries of varying length, of which only the first byte has its top bit set. That
/// byte holds the entry's form and how many instructions it covers.
pub(super) fn in_locations(table: &[u8], first_line: i32, instruction: i32) -> Option<u32> {
    const NO_LINE: u8 = 15;
    let (mut line, mut end) = (first_line, 0);
    if instruction < 0 {
        return positive(line);
    }
    for entry in table.chunk_by(|_, next| next & 0x80 == 0) {
        let [first, rest @ ..] = entry else { break };
        let form = first >> 3 & 15;
        line = line.wrapping_add(match form {
            10..=12 => i32::from(form - 10),
            13 | 14 => signed_number(rest),
            _ => 0,
        });
        end += i64::from(first & 7) + 1;
        if end > i64::from(instruction) {
            return positive(line).filter(|_| form != NO_LINE);
        }
    }
    None
}

/// Six bits a byte, low ones first; the lowest of all is the sign.
fn signed_number(bytes: &[u8]) -> i32 {
    let mut value = 0u64;
    for (shift, byte) in (0..36).step_by(6).zip(bytes) {
        value |= u64::from(byte & 63) << shift;
        if byte & 64 == 0 {
            break;
        }
    }
    let magnitude = (value >> 1) as i32;
    match value & 1 {
        0 => magnitude,
        _ => magnitude.wrapping_neg(),
    }
}

fn positive(line: i32) -> Option<u32> {
    u32::try_from(line).ok().filter(|line| *line != 0)
}
