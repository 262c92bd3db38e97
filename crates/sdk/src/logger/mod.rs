//! A levelled logger for standard error that is safe across threads and forks.
//!
//! A record is formatted on the stack and leaves in one `write`. There is no lock, buffer or
//! background thread, so a forked child can log at once and a crash loses nothing. The variable
//! `WAKELINE_LOG` sets the level; at [`Level::Timing`], each span that ends is written as a marker
//! that `wakeline spans` reads.
//!
//! ```
//! wakeline_sdk::info!("read {} rows", 12);
//! ```

mod backend;
mod identity;
mod level;
mod macros;
mod output;
mod prefix;

pub(crate) use identity::rank;

use std::fmt::{self, Display, Write};
use std::io;

use wakeline_markers::{Line, NewMarker, Numbers};

pub use backend::install;
pub use level::{Level, enabled};
#[doc(hidden)]
pub use macros::enclosing_function;
pub use output::lost_records;

/// Where in a program a message comes from. An empty text is left out of the record.
#[derive(Clone, Copy, Debug, Default)]
pub struct Place<'a> {
    /// The source file, of which only the last component is written.
    pub file: &'a str,
    /// The line in it.
    pub line: u32,
    /// The function or module.
    pub function: &'a str,
}

/// A span, as [`write_span`] takes it.
#[derive(Clone, Copy, Default)]
pub struct EndedSpan<'a> {
    /// Its name.
    pub name: &'a str,
    /// How many spans are around it.
    pub depth: u32,
    /// The round that it, or a span around it, was given.
    pub round: Option<u64>,
    /// When it began: by [`monotonic_ns`], or else on `clock`.
    pub start_ns: u64,
    /// How long it lasted.
    pub duration_ns: u64,
    /// Another clock, such as a device's.
    pub clock: Option<&'a str>,
    /// Its keys and values.
    pub attributes: &'a [(&'a str, &'a dyn Display)],
}

/// Overrides `WAKELINE_LOG`. `None` turns the logger off.
pub fn set_level(level: Option<Level>) {
    level::set_threshold(level);
    crate::mode::set(crate::mode::MARKERS, enabled(Level::Timing));
    backend::follow_level();
}

/// The time on the clock that markers use.
pub fn monotonic_ns() -> u64 {
    let now = prefix::now(libc::CLOCK_MONOTONIC);
    now.tv_sec as u64 * 1_000_000_000 + now.tv_nsec as u64
}

/// Writes a message as one line, if its level is enabled.
///
/// # Errors
///
/// Standard error did not take all of it. [`lost_records`] counts these.
pub fn write(level: Level, at: &Place<'_>, message: fmt::Arguments<'_>) -> io::Result<()> {
    if enabled(level) {
        write_message(level, at, message)
    } else {
        Ok(())
    }
}

fn write_message(level: Level, at: &Place<'_>, message: fmt::Arguments<'_>) -> io::Result<()> {
    let mut line = Line::new();
    prefix::push(&mut line, identity::current().tid, level);
    if !at.function.is_empty() {
        push_escaped(&mut line, at.function);
        line.push(b": ");
    }
    if !at.file.is_empty() {
        let name_start = at.file.bytes().rposition(|byte| byte == b'/');
        line.push(b"[");
        push_escaped(
            &mut line,
            &at.file[name_start.map_or(0, |slash| slash + 1)..],
        );
        line.push(b":");
        line.push_number(at.line.into());
        line.push(b"] ");
    }
    let mut text = Message {
        line: &mut line,
        has_line_end: false,
    };
    // A value that fails to format ends the message early, which is better than no message.
    let _ = text.write_fmt(message);
    line.push(b"\n");
    output::send(&line)
}

/// Writes a span as a marker, if [`Level::Timing`] is enabled.
///
/// # Errors
///
/// As for [`write()`].
pub fn write_span(span: &EndedSpan<'_>) -> io::Result<()> {
    if !enabled(Level::Timing) {
        return Ok(());
    }
    let me = identity::current();
    let mut line = Line::new();
    prefix::push(&mut line, me.tid, Level::Timing);
    line.finish_with_marker(&NewMarker {
        numbers: Numbers {
            pid: me.pid,
            tid: me.tid.into(),
            inv: span.round.unwrap_or(0),
            depth: span.depth,
            start_ns: span.start_ns,
            duration_ns: span.duration_ns,
        },
        hid: 0,
        name: span.name,
        clock: span.clock,
        rank: me.rank,
        in_round_zero: span.round == Some(0),
        attributes: span.attributes,
    });
    output::send(&line)
}

/// Escapes a message, and drops the line end that C programs put after one.
struct Message<'a> {
    line: &'a mut Line,
    /// One is held back until more text follows it.
    has_line_end: bool,
}

impl Write for Message<'_> {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if text.is_empty() {
            return Ok(());
        }
        let before_line_end = text.strip_suffix('\n');
        if std::mem::replace(&mut self.has_line_end, before_line_end.is_some()) {
            self.line.push(b"\\n");
        }
        push_escaped(self.line, before_line_end.unwrap_or(text));
        Ok(())
    }
}

/// Keeps a record on one line, and its text from steering a terminal.
#[inline]
fn push_escaped(line: &mut Line, text: &str) {
    let is_plain = |all, byte| all & (b' '..=b'~').contains(&byte);
    if text.bytes().fold(true, is_plain) {
        return line.push(text.as_bytes());
    }
    for character in text.chars() {
        let _ = match character.is_control() && character != '\t' {
            true => write!(line, "{}", character.escape_default()),
            false => line.write_char(character),
        };
    }
}
