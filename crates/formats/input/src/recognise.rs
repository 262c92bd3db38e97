//! Telling what a file is from its first bytes.

use crate::error::ErrorKind;

/// How much of a file is needed to recognise any format.
pub(crate) const PREFIX_BYTES: usize = wakeline_wake::PREFIX_BYTES;

/// The formats that can be opened.
pub(crate) enum Format {
    Wakeline,
    Darshan,
    /// Perhaps with markers. `start` has already been read from it.
    Text {
        start: Vec<u8>,
    },
}

pub(crate) const UNKNOWN: &str = "data of an unknown format";
pub(crate) const MAKE_ONE: &str = "name a log made by `wakeline run -o LOG -- COMMAND`";

/// What people pass by mistake: its first bytes, what it is, and what to do.
const MISTAKES: &[(&[u8], &str, &str)] = &[
    (
        b"\x28\xb5\x2f\xfd",
        "zstd data",
        "if it holds one, pass `<(zstdcat FILE)`",
    ),
    (
        b"\xfd7zXZ\0",
        "xz data",
        "if it holds one, pass `<(xzcat FILE)`",
    ),
    (
        b"BZh",
        "bzip2 data",
        "if it holds one, pass `<(bzcat FILE)`",
    ),
    (
        b"PK\x03\x04",
        "a zip archive",
        "if it holds one, unpack it first",
    ),
    (
        b"\x7fELF",
        "a program or library",
        "to trace a program, use `wakeline run -- PROGRAM`",
    ),
];

pub(crate) fn recognise(prefix: &[u8]) -> Result<Format, ErrorKind> {
    if prefix.is_empty() {
        return Err(ErrorKind::Empty);
    }
    if wakeline_wake::is_log(prefix) {
        return Ok(Format::Wakeline);
    }
    if wakeline_darshan::is_log(prefix) {
        return Ok(Format::Darshan);
    }
    let mistake = MISTAKES
        .iter()
        .find(|(magic, ..)| prefix.starts_with(magic));
    let (what, advice) = match mistake {
        Some(&(_, what, advice)) => (what, advice),
        None => (UNKNOWN, MAKE_ONE),
    };
    Err(ErrorKind::Unrecognised { what, advice })
}

pub(crate) fn is_known_mistake(prefix: &[u8]) -> bool {
    MISTAKES.iter().any(|(magic, ..)| prefix.starts_with(magic))
}
