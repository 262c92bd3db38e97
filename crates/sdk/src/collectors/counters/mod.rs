//! Performance counters, read around chosen spans, for `wakeline inspect counters`.
//!
//! A thread opens its events at its first reading. Where hardware events are missing or forbidden,
//! the software events are still counted, and the log says which are absent and why.
//!
//! ```
//! let _span = wakeline_sdk::counters::measure("multiply");
//! ```

pub(crate) mod choice;
mod descriptor;
mod event;
mod group;
mod page;
pub(crate) mod readings;
mod refusal;
mod sample;
mod set;
mod usage;

use super::{CollectorError, emit, now, refuse, token_and_guard};
use crate::transport::{self, Kind};
use crate::{Name, mode};
use readings::{current_set, start, stop};

const READING: u8 = 0;
const NOTICE: u8 = 1;

token_and_guard!("measured span");

/// Begins a span and counts this thread's events in it, until the guard is dropped.
pub fn measure<'a>(name: impl Into<Name<'a>>) -> Guard {
    Guard::new(begin(name))
}

/// Begins a span and counts this thread's events in it, until [`end`].
pub fn begin<'a>(name: impl Into<Name<'a>>) -> Token {
    let name = name.into();
    if transport::is_recording() {
        // Opening the events can take milliseconds, which should not be the span's.
        keeping_errno(current_set);
    }
    let span = crate::begin(name).to_bits();
    // A chosen span has started its reading already.
    if transport::is_recording() && !choice::is_chosen(name.as_str()) {
        start(name, span);
    }
    Token(span)
}

/// Ends a measured span. They can end in any order.
///
/// # Errors
///
/// The token is not open on this thread.
pub fn end(token: Token) -> Result<(), CollectorError> {
    stop(token.0);
    crate::end(crate::Token::from_bits(token.0)).map_err(|_| CollectorError::Unbalanced)
}

/// Also measures the ordinary spans whose names match, in place of `WAKELINE_COUNTER_SPANS`.
/// Patterns are globs, separated by commas.
pub fn choose_spans(patterns: &str) {
    choice::SPANS.set(patterns);
    mode::set(mode::COUNTERS, choice::wants_spans());
}

/// Counts these events, separated by commas, in place of `WAKELINE_COUNTERS`. With none, counts
/// the default ones.
///
/// # Errors
///
/// A name is not known, and nothing has changed.
pub fn choose_events(names: &str) -> Result<(), CollectorError> {
    if choice::words(names).any(|name| event::Code::of(name).is_none()) {
        return Err(refuse(Kind::Counters, CollectorError::UnknownEvent));
    }
    choice::EVENTS.set(names);
    Ok(())
}

fn notify(event: Name<'_>, is_absent: bool, reason: &str) {
    emit(
        Kind::Counters,
        now(),
        &[event],
        &(NOTICE, is_absent, reason),
    );
}

/// A span may end between a failed call and the program's look at `errno`.
fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the address is this thread's own, and valid for as long as the thread lives.
    let (errno, saved) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    let result = work();
    // SAFETY: as above.
    unsafe { *errno = saved };
    result
}
