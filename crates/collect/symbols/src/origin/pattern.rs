//! The pattern language of the rule tables.

/// The fewest digits that `%` takes for a hash.
const MIN_HASH_DIGITS: usize = 8;

pub(super) fn matches_any(patterns: &[&str], text: &str) -> bool {
    (patterns.iter()).any(|pattern| matches(pattern.as_bytes(), text.as_bytes()))
}

fn matches(pattern: &[u8], text: &[u8]) -> bool {
    let run = |is_in: fn(&u8) -> bool| text.iter().take_while(|byte| is_in(byte)).count();
    let (rest, mut lengths) = match (pattern, text.first()) {
        ([], first) => return first.is_none(),
        ([b'*', b'*'], _) => return true,
        ([b'*', b'*', rest @ ..], _) => (rest, 0..=text.len()),
        ([b'*', rest @ ..], _) => (rest, 0..=run(|byte| *byte != b'/')),
        ([b'%', rest @ ..], _) => (rest, MIN_HASH_DIGITS..=run(u8::is_ascii_hexdigit)),
        ([b'#', rest @ ..], Some(b'0'..=b'9')) => (rest, 1..=1),
        ([b'^', rest @ ..], Some(b'A'..=b'Z')) => (rest, 1..=1),
        ([b'#' | b'^', ..], _) => return false,
        ([literal, rest @ ..], Some(first)) if literal == first => (rest, 1..=1),
        _ => return false,
    };
    lengths.any(|length| matches(rest, &text[length..]))
}
