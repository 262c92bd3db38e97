//! Text logs, whose `[STRACE]` markers become spans.

mod spans;
mod store;

use std::fs::{File, FileType};
use std::io::{self, Read};
use std::os::unix::fs::FileTypeExt;

use wakeline_markers::Tally;
use wakeline_model::{Accounting, Block, Catalog, Event, Gap, Record, RecordBlock, Source, Span};

use crate::error::ErrorKind;
use crate::format::Opened;
use crate::recognise;
use spans::Spans;
use store::{Store, Stored};

/// Takes a span, and the catalog so far.
pub type VisitSpan<'a> = &'a mut dyn FnMut(&Catalog, &Span);

/// How to open an input if it is a text log, which is read to its end in doing so.
#[derive(Default)]
pub struct TextOptions<'a> {
    /// Called with each count of bytes read.
    pub progress: Option<&'a dyn Fn(u64)>,
    /// Takes the spans in the text's order, in place of the opened input, which then has no blocks
    /// and needs no temporary file. They have no attributes, and start on the markers' own clock.
    pub visit: Option<VisitSpan<'a>>,
}

#[derive(Debug)]
pub(crate) struct TextLog {
    catalog: Catalog,
    stored: Stored,
    pub size_bytes: u64,
}

/// Whether something that is in no other format is worth searching for markers.
pub(crate) fn may_be_log(prefix: &[u8], file: FileType) -> bool {
    // A log that was truncated under its writer starts with zeroes. So may an endless pipe.
    let has_holes = || {
        file.is_file()
            && prefix
                .iter()
                .all(|it| *it >= b' ' || b"\0\t\n\r".contains(it))
    };
    !prefix.is_empty()
        && !file.is_char_device()
        && !recognise::is_known_mistake(prefix)
        && (wakeline_markers::looks_like_text(prefix) || has_holes())
}

/// What to call something that [`may_be_log`] accepted.
pub(crate) fn kind(prefix: &[u8]) -> &'static str {
    match prefix {
        _ if is_gzip(prefix) => "gzip data",
        _ if wakeline_markers::is_text(prefix) => "text",
        _ => recognise::UNKNOWN,
    }
}

fn is_gzip(prefix: &[u8]) -> bool {
    prefix.starts_with(b"\x1f\x8b")
}

/// `prefix` has already been read from `file`.
pub(crate) fn open(
    prefix: &[u8],
    file: File,
    options: &mut TextOptions<'_>,
) -> Result<TextLog, ErrorKind> {
    let mut input = Counted {
        input: prefix.chain(file),
        bytes: 0,
        progress: options.progress,
    };
    let (mut spans, mut store) = (Spans::default(), Store::new());
    let tally = wakeline_markers::read(&mut input, |marker| {
        let mut span = spans.convert(marker);
        match &mut options.visit {
            Some(visit) => visit(&spans.catalog, &span),
            None => {
                spans.add_attributes(marker, &mut span);
                store.add(span);
            }
        }
    });
    // A torn record does not make a log, since a library that writes markers holds one.
    if tally.markers == 0 && tally.error.is_none() && kind(prefix) == recognise::UNKNOWN {
        return Err(ErrorKind::Unrecognised {
            what: recognise::UNKNOWN,
            advice: recognise::MAKE_ONE,
        });
    }
    if tally.markers + tally.torn + tally.other_versions == 0 {
        return Err(match tally.error {
            Some(error) if error.raw_os_error().is_some() => error.into(),
            Some(error) => ErrorKind::BrokenGzip(error),
            None if is_gzip(prefix) => ErrorKind::GzipWithoutMarkers,
            None => ErrorKind::NoMarkers,
        });
    }
    let (mut catalog, origin_ns) = spans.finish();
    let failed = ErrorKind::temporary("keeping its spans in");
    let stored = store.finish(origin_ns).map_err(failed)?;
    account(&mut catalog, &tally);
    Ok(TextLog {
        catalog,
        stored,
        size_bytes: input.bytes,
    })
}

fn account(catalog: &mut Catalog, tally: &Tally) {
    let mut accounting = Accounting {
        kind: "span".to_owned(),
        recorded: tally.markers,
        ..Accounting::default()
    };
    let mut drop = |cause: &str, count: u64, kind: &str, rest: &str| {
        let (ending, verb) = if count == 1 { ("", "is") } else { ("s", "are") };
        let detail = format!("{count} {kind} record{ending} {verb} left out{rest}");
        accounting.dropped.insert(cause.to_owned(), count);
        catalog.gaps.push(Gap::new(cause, detail));
    };
    if let Some(line) = tally.first_torn_line {
        let advice = match tally.torn_in_json {
            0 => "each record is written in one call",
            _ => "the JSON around its records is valid; `jq -r` unwraps a string of over 256 KiB",
        };
        let rest = format!(
            ", starting at line {line}; check that the log is complete, and that {advice}."
        );
        drop("torn", tally.torn, "torn", &rest);
    }
    if tally.other_versions > 0 {
        let rest = " for not being of version 1; try a newer Wakeline.";
        drop("other_version", tally.other_versions, "marker", rest);
    }
    if let Some(error) = &tally.error {
        let detail = format!("Only the start of the text can be read ({error}); copy it again.");
        catalog.gaps.push(Gap::new("damaged", detail));
    }
    catalog.accounting.push(accounting);
}

struct Counted<'a, R> {
    input: R,
    bytes: u64,
    progress: Option<&'a dyn Fn(u64)>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(out)?;
        self.bytes += count as u64;
        self.progress.inspect(|progress| progress(count as u64));
        Ok(count)
    }
}

impl Source for TextLog {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn blocks(&self) -> &[Block] {
        &[]
    }

    fn read_block(&self, _index: usize, events: &mut Vec<Event>) -> Result<(), Gap> {
        events.clear();
        Ok(())
    }

    fn record_blocks(&self) -> &[RecordBlock] {
        &self.stored.blocks
    }

    fn read_records(&self, index: usize, records: &mut Vec<Record>) -> Result<(), Gap> {
        records.clear();
        self.stored.read(index, records).map_err(|error| {
            records.clear();
            let detail = format!(
                "Spans cannot be read back from a temporary file ({error}); \
                 set TMPDIR to another folder."
            );
            Gap::new("damaged", detail)
        })
    }
}

impl Opened for TextLog {
    fn source(&self) -> &dyn Source {
        self
    }

    fn format(&self) -> &'static str {
        "markers"
    }

    fn format_version(&self) -> u32 {
        wakeline_markers::VERSION
    }

    fn is_whole(&self) -> bool {
        self.catalog.gaps.is_empty()
    }
}
