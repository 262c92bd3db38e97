//! Removing terminal escape sequences. None reaches past a line end, so a broken one hides no
//! later record.

use memchr::memchr;

pub(super) const ESCAPE: u8 = 0x1b;
const BELL: u8 = 7;

/// Closes up `text` over its escape sequences, and gives its new length.
pub(super) fn strip(text: &mut [u8]) -> usize {
    let Some(first) = memchr(ESCAPE, text) else {
        return text.len();
    };
    let (mut kept, mut at) = (first, first);
    while at < text.len() {
        at += 1 + sequence_length(&text[at + 1..]);
        let plain = memchr(ESCAPE, &text[at..]).unwrap_or(text.len() - at);
        text.copy_within(at..at + plain, kept);
        kept += plain;
        at += plain;
    }
    kept
}

/// How many of the bytes after an escape belong to it, by the classes of ECMA-48.
fn sequence_length(rest: &[u8]) -> usize {
    let through_final = |start: usize, first_final: u8| {
        let is_inner = |byte: &&u8| (b' '..first_final).contains(byte);
        let end = start + rest[start..].iter().take_while(is_inner).count();
        end + usize::from(rest.get(end).is_some_and(u8::is_ascii_graphic))
    };
    match rest.first() {
        Some(b'[') => through_final(1, b'@'),
        // A title or a link. Its other terminator is itself an escape sequence.
        Some(b']') => match rest.iter().position(u8::is_ascii_control) {
            Some(end) if rest[end] == BELL => end + 1,
            Some(end) if rest[end..].starts_with(&[ESCAPE, b'\\']) => end,
            _ => 1,
        },
        _ => through_final(0, b'0'),
    }
}
