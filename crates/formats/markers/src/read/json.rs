//! Finding the JSON value that holds a marker, as log drivers, journals and notebooks wrap them.
//!
//! Only the value's own line is looked at, so any schema, prefix or layout around it will do.

use std::ops::Range;

use memchr::{memchr, memchr2_iter, memrchr, memrchr2_iter};

/// `journalctl` writes a message with colour or invalid UTF-8 as an array of bytes. This is the tag
/// there, with `-o json` and with `-o json-pretty`.
pub(super) const TAGS_IN_ARRAYS: [&[u8]; 2] = [
    b"91,83,84,82,65,67,69,93",
    b"91,\n\t\t83,\n\t\t84,\n\t\t82,\n\t\t65,\n\t\t67,\n\t\t69,\n\t\t93",
];

pub(super) enum Wrapped {
    /// The decoded value, and where it ends.
    Whole(Vec<u8>, usize),
    /// The value is cut short or invalid.
    Broken,
}

/// The string around `text[at]`, if there is one.
pub(super) fn string_around(text: &[u8], at: usize) -> Option<Wrapped> {
    let start = opening_quote(&text[..at])?;
    let is_last = |end: &usize| {
        (text.get(end + 1)).is_none_or(|next| next.is_ascii_whitespace() || b",}]".contains(next))
    };
    let ahead = memchr2_iter(b'"', b'\n', &text[at..]).map(|found| at + found);
    let end = first_quote(text, ahead).filter(is_last);
    let decode = |range: Range<usize>| {
        let string: String =
            serde_json::from_str(&String::from_utf8_lossy(&text[range.clone()])).ok()?;
        Some(Wrapped::Whole(string.into_bytes(), range.end))
    };
    // A quote in prose need not be closed, but one after a key must be. So must one at which an
    // endless line was split.
    let key = text[..start].trim_ascii_end().strip_suffix(b":");
    let follows_key = key.is_some_and(|key| key.trim_ascii_end().ends_with(b"\""));
    match end {
        Some(end) => decode(start..end + 1).or(Some(Wrapped::Broken)),
        None => (follows_key || start == 0).then_some(Wrapped::Broken),
    }
}

/// The array of bytes around `text[at]`.
pub(super) fn array_around(text: &[u8], at: usize) -> Wrapped {
    let decode = || {
        let (start, end) = (
            memrchr(b'[', &text[..at])?,
            at + memchr(b']', &text[at..])? + 1,
        );
        Some(Wrapped::Whole(
            serde_json::from_slice(&text[start..end]).ok()?,
            end,
        ))
    };
    decode().unwrap_or(Wrapped::Broken)
}

/// Where the string starts that is open at the end of `text`.
pub(super) fn opening_quote(text: &[u8]) -> Option<usize> {
    let quote = first_quote(text, memrchr2_iter(b'"', b'\n', text))?;
    let may_precede = |byte: &u8| byte.is_ascii_whitespace() || b":,[=".contains(byte);
    text[..quote]
        .last()
        .is_none_or(may_precede)
        .then_some(quote)
}

/// Of the positions of quotes and line ends, the first quote that is not escaped, within the line.
fn first_quote(text: &[u8], positions: impl Iterator<Item = usize>) -> Option<usize> {
    let backslashes = |at: usize| {
        text[..at]
            .iter()
            .rev()
            .take_while(|it| **it == b'\\')
            .count()
    };
    (positions.take_while(|at| text[*at] == b'"')).find(|at| backslashes(*at) % 2 == 0)
}
