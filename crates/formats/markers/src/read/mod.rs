//! Streaming the markers out of a text.

mod colour;
mod decode;
mod json;
mod marker;
mod parse;

use std::io::{self, Read};

use memchr::{memchr, memchr_iter, memmem, memrchr_iter, memrchr2_iter};

pub use decode::{is_text, looks_like_text};
use json::Wrapped;
pub use marker::{Marker, Text};
use parse::Parsed;

const TAG: &[u8] = b"[STRACE]";
/// Small enough to stay in the processor's cache. It is also the longest record that is read whole.
const BUFFER_BYTES: usize = 256 << 10;
/// Docker splits a line of this length among JSON lines, and the journal a longer one.
const SPLIT_LINE_BYTES: usize = 16 << 10;

/// What [`read`] found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Tally {
    /// Whole markers.
    pub markers: u64,
    /// Heads that lack a valid fixed field, or break off.
    pub torn: u64,
    /// The line of the first of them, counted from 1.
    pub first_torn_line: Option<u64>,
    /// How many of them are in a JSON value that is cut short, invalid or too long.
    pub torn_in_json: u64,
    /// Records of a version that this crate does not read.
    pub other_versions: u64,
    /// Why reading stopped before the end, as in a gzip file that is cut short.
    pub error: Option<io::Error>,
}

/// Calls `visit` with each whole marker of a text, in order and in constant memory.
///
/// The text may be gzipped, in UTF-16, coloured, wrapped in JSON, or not valid in any encoding. After an error, all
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
        tags_in_arrays: json::TAGS_IN_ARRAYS.map(memmem::Finder::new),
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
    tags_in_arrays: [memmem::Finder<'static>; 2],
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
            let first_torn = self.scan(&buffer[..length], boundary.is_none(), visit);
            if self.tally.first_torn_line.is_none() {
                let before = &buffer[..first_torn.unwrap_or(length)];
                self.lines_before += memchr_iter(b'\n', before).count() as u64;
                self.tally.first_torn_line = first_torn.map(|_| self.lines_before + 1);
            }
            if is_last {
                return error;
            }
            buffer.copy_within(end.., 0);
            filled -= end;
        }
    }

    /// Gives the position of the first torn record. `may_be_cut` says that the end of `text` need
    /// not be the end of a record.
    fn scan(
        &mut self,
        text: &[u8],
        may_be_cut: bool,
        visit: &mut impl FnMut(&Marker<'_>),
    ) -> Option<usize> {
        let has_quotes = memchr(b'"', text).is_some();
        let (mut at, mut first_torn) = (0, None);
        let find = |tag: &memmem::Finder<'_>, at: usize| tag.find(&text[at..]).map(|it| at + it);
        let mut tag = find(&self.tag, 0);
        let mut arrays = self
            .tags_in_arrays
            .each_ref()
            .map(|tag| has_quotes.then(|| find(tag, 0))?);
        let first = |a: Option<usize>, b: Option<usize>| a.min(b).or(a).or(b);
        while let Some(found) = first(tag, first(arrays[0], arrays[1])) {
            let is_in_array = Some(found) != tag;
            // What is before `at` belongs to another record, whose quotes mean nothing.
            let (unread, offset, torn) = (&text[at..], found - at, self.tally.torn);
            let wrapped = if is_in_array {
                Some(json::array_around(unread, offset))
            } else if has_quotes {
                json::string_around(unread, offset)
            } else {
                None
            };
            let after_tag = found + TAG.len();
            at = match wrapped {
                None => after_tag + self.record(&text[after_tag..], may_be_cut, visit),
                Some(Wrapped::Whole(mut value, end)) => {
                    let may_be_cut = value.len() >= SPLIT_LINE_BYTES;
                    let length = colour::strip(&mut value);
                    self.scan(&value[..length], may_be_cut, visit);
                    at + end
                }
                Some(Wrapped::Broken) => {
                    let parsed = parse::after_tag(&text[after_tag..], true);
                    let is_record = is_in_array || !matches!(parsed, Parsed::Prose);
                    self.tally.torn += u64::from(is_record);
                    self.tally.torn_in_json += u64::from(is_record);
                    after_tag
                }
            };
            if self.tally.torn > torn {
                first_torn.get_or_insert(found);
            }
            let next = |last: Option<usize>, tag| if last? < at { find(tag, at) } else { last };
            tag = next(tag, &self.tag);
            if arrays != [None; 2] {
                arrays = [0, 1].map(|index| next(arrays[index], &self.tags_in_arrays[index]));
            }
        }
        first_torn
    }

    /// Reads what follows a tag, and gives the length that it took.
    #[inline]
    fn record(
        &mut self,
        text: &[u8],
        may_be_cut: bool,
        visit: &mut impl FnMut(&Marker<'_>),
    ) -> usize {
        match parse::after_tag(text, may_be_cut) {
            Parsed::Whole(marker, length) => {
                self.tally.markers += 1;
                visit(&marker);
                return length;
            }
            Parsed::Torn => self.tally.torn += 1,
            Parsed::OtherVersion => self.tally.other_versions += 1,
            Parsed::Prose => {}
        }
        0
    }
}

/// The last place where no record is under way: a line end or, in an endless line, a bracket or the
/// start of the JSON string around it.
fn boundary(buffer: &[u8]) -> Option<usize> {
    let is_outside_escape = |&at: &usize| at > 0 && buffer[at - 1] != colour::ESCAPE;
    let mut line_ends = memrchr2_iter(b'\n', b'\r', buffer).map(|at| at + 1);
    // An indented line may go on with an array.
    let line_end = line_ends.find(|at| buffer.get(*at).is_some_and(|next| *next != b'\t'));
    line_end.or_else(|| {
        let bracket = memrchr_iter(b'[', buffer).find(is_outside_escape)?;
        let quote = json::opening_quote(&buffer[..bracket]);
        Some(quote.filter(|at| *at > 0).unwrap_or(bracket))
    })
}
