//! An input as a list of byte strings. They are parted by a mark and carry no lengths, so that
//! adding bytes to one leaves the others as they were.

const MARK: &[u8] = b"\xfe-cut-\xfd";

pub fn join(pieces: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    Vec::from_iter(pieces).join(MARK)
}

/// There is always at least one.
pub fn split(input: &[u8]) -> Vec<&[u8]> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(input, MARK) {
        pieces.push(&input[start..at]);
        start = at + MARK.len();
    }
    pieces.push(&input[start..]);
    pieces
}
