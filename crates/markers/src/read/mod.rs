//! Streaming the markers out of a text.

mod colour;
mod decode;
mod marker;
mod parse;

use std::io::{self, Read};

use memchr::{memchr_iter, memmem, memrchr_iter, memrchr2};

pub use decode::looks_like_text;
pub use marker::{Marker, Text};
use parse::Parsed;

const TAG: &[u8] = b"[STRACE]";
/// Small enough to stay in the processor's cache. It is also the longest record that is read whole.
const BUFFER_BYTES: usize = 256 << 10;

/// What [`read`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Tally {
    /// Whole markers.
    pub markers: u64,
    /// Heads that lack a valid fixed field.
    pub torn: u64,
    /// The line of the first of them, counted from 1.
    pub first_torn_line: Option<u64>,
    /// Records of a version that this crate does not read.
    pub other_versions: u64,
    /// Why reading stopped before the end, as in a gzip file that is cut short.
    pub error: Option<io::Error>,
}

/// Calls `visit` with each whole marker of a text, in order and in constant memory.
///
/// The text may be gzipped, in UTF-16, coloured, or not valid in any encoding. After an error, all
/// that came before it has been visited.
///
/// ```
/// let text = "note: [STRACE] v=1 pid=7 tid=7 inv=1 hid=0 depth=0 name=a%20b ts=5 dur=20\n";
/// let mut names = Vec::new();
/// let tally = wakeline_markers::read(text.as_bytes(), |marker| {
///     names.push(marker.name.decoded().into_owned());
/// });
/// assert_eq!((names, tally.torn), (vec!["a b".to_owned()], 0));
/// ```
pub fn read(input: impl Read, mut visit: impl FnMut(&Marker<'_>)) -> Tally {
    let mut scanner = Scanner {
        tag: memmem::Finder::new(TAG),
        lines_before: 0,
        tally: Tally::default(),
    };
    let error = match decode::to_utf8(Box::new(input)) {
        Ok(mut text) => scanner.scan_all(&mut text, &mut visit),
        Err(error) => Some(error),
    };
    Tally {
        error,
        ..scanner.tally
    }
}

struct Scanner {
    tag: memmem::Finder<'static>,
    /// Kept only until the first torn record.
    lines_before: u64,
    tally: Tally,
}

impl Scanner {
    fn scan_all(
        &mut self,
        text: &mut dyn Read,
        visit: &mut impl FnMut(&Marker<'_>),
    ) -> Option<io::Error> {
        let mut buffer = vec![0; BUFFER_BYTES];
        let mut filled = 0;
        loop {
            let error = decode::fill(text, &mut buffer, &mut filled).err();
            let is_last = filled < buffer.len();
            let boundary = (!is_last).then(|| boundary(&buffer)).flatten();
            let end = boundary.unwrap_or(filled);
            let length = colour::strip(&mut buffer[..end]);
            self.scan(&buffer[..length], boundary.is_none(), visit);
            if is_last {
                return error;
            }
            buffer.copy_within(end.., 0);
            filled -= end;
        }
    }

    /// `may_be_cut` says that the end of `text` need not be the end of a record.
    fn scan(&mut self, text: &[u8], may_be_cut: bool, visit: &mut impl FnMut(&Marker<'_>)) {
        let tally = &mut self.tally;
        let lines = |text| memchr_iter(b'\n', text).count() as u64;
        let mut at = 0;
        while let Some(found) = self.tag.find(&text[at..]) {
            at += found + TAG.len();
            match parse::after_tag(&text[at..], may_be_cut) {
                Parsed::Whole(marker, length) => {
                    tally.markers += 1;
                    at += length;
                    visit(&marker);
                }
                Parsed::Torn => {
                    tally.torn += 1;
                    let line = || self.lines_before + lines(&text[..at]) + 1;
                    tally.first_torn_line.get_or_insert_with(line);
                }
                Parsed::OtherVersion => tally.other_versions += 1,
                Parsed::Prose => {}
            }
        }
        if tally.first_torn_line.is_none() {
            self.lines_before += lines(text);
        }
    }
}

/// The last place where no record is under way: a line end or, in an endless line, a bracket.
fn boundary(buffer: &[u8]) -> Option<usize> {
    let is_outside_escape = |&at: &usize| at > 0 && buffer[at - 1] != colour::ESCAPE;
    let line_end = memrchr2(b'\n', b'\r', buffer).map(|at| at + 1);
    line_end.or_else(|| memrchr_iter(b'[', buffer).find(is_outside_escape))
}
