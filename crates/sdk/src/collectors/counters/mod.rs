//! Performance counters, read around chosen spans, for `wakeline inspect counters`.
//!
//! A thread opens its events at its first reading. Where hardware events are missing or forbidden,
//! the software events are still counted, and the log says which are absent and why.
//!
//! ```
//! let _span = wakeline_sdk::counters::measure("multiply");
//! ```

mod choice;
mod descriptor;
mod event;
mod group;
mod page;
mod refusal;
mod sample;
mod set;
mod usage;
mod x86_64;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::open::{self, Open};
use super::{CollectorError, emit, now, refuse, token_and_guard};
use crate::transport::{self, DropCause, Kind};
use crate::{Name, OwnedName, mode};
use sample::Sample;
use set::Set;

const READING: u8 = 0;
const NOTICE: u8 = 1;

struct Started {
    name: OwnedName,
    set: Rc<Set>,
    ticks: u64,
    samples: Vec<Sample>,
}

thread_local! {
    /// Each with the token of its span.
    static STARTED: RefCell<Open<Started>> = const { Open::new() };
    /// Outlives them, so that in a thread's teardown only a reading that began counts as lost.
    static ANY_STARTED: Cell<bool> = const { Cell::new(false) };
    /// With the generation that opened it.
    static SET: RefCell<Option<(u32, Rc<Set>)>> = const { RefCell::new(None) };
}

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
    mode::set(mode::COUNTERS, wants_spans());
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

/// Whether [`span_began`] and [`span_ending`] need to be called.
pub(crate) fn wants_spans() -> bool {
    !choice::SPANS.get().is_empty()
}

pub(crate) fn span_began(name: &str, token: u64) {
    if choice::is_chosen(name) {
        start(name.into(), token);
    }
}

pub(crate) fn span_ending(name: &str, token: u64) {
    if choice::is_chosen(name) {
        stop(token);
    }
}

fn start(name: Name<'_>, span: u64) {
    open::begin(&STARTED, Kind::Counters, |started| {
        let name = name.into();
        let sampled = || {
            let set = current_set().ok_or(DropCause::Teardown)?;
            let ticks = transport::ticks();
            let samples = sample(&set).ok_or(DropCause::Invalid)?;
            Ok((set, ticks, samples))
        };
        match keeping_errno(|| sampled().or_else(|_| sampled())) {
            Ok((set, ticks, samples)) => {
                ANY_STARTED.set(true);
                started.items.push((
                    span,
                    Started {
                        name,
                        set,
                        ticks,
                        samples,
                    },
                ));
            }
            Err(cause) => transport::count_drop(Kind::Counters, cause),
        }
        span
    });
}

fn stop(span: u64) {
    if !ANY_STARTED.get() {
        return;
    }
    keeping_errno(|| {
        open::with(&STARTED, Kind::Counters, |started| {
            if let Some(position) = started.items.iter().rposition(|item| item.0 == span) {
                record(&started.items.remove(position).1);
            }
            ANY_STARTED.set(!started.items.is_empty());
        })
    });
}

fn record(started: &Started) {
    let Some(samples) = sample(&started.set) else {
        return transport::count_drop(Kind::Counters, DropCause::Invalid);
    };
    let ticks = [started.ticks, transport::ticks()];
    let pairs = samples.into_iter().zip(&started.samples);
    let counts = pairs.map(|(end, start)| end.since(*start));
    let counts: Vec<_> = counts.map(|(basis, count)| (basis as u8, count)).collect();
    let names = [&[started.name.name()], &started.set.names[..]].concat();
    emit(Kind::Counters, ticks, &names, &(READING, counts));
}

/// This thread's events, opened afresh after a fork, in a new session, or for a new choice.
fn current_set() -> Option<Rc<Set>> {
    let (generation, chosen) = (transport::generation(), choice::EVENTS.get());
    let get = |slot: &RefCell<Option<(u32, Rc<Set>)>>| {
        let kept =
            (slot.take()).filter(|it| it.0 == generation && std::ptr::eq(it.1.chosen, chosen));
        let set = kept.map_or_else(|| Rc::new(Set::open(chosen)), |it| it.1);
        slot.replace(Some((generation, set.clone())));
        set
    };
    SET.try_with(get).ok()
}

/// A set that has lost a descriptor is given up, so that the next reading opens another.
fn sample(set: &Rc<Set>) -> Option<Vec<Sample>> {
    let samples = set.sample();
    let give_up = |slot: &RefCell<Option<(u32, Rc<Set>)>>| {
        slot.borrow_mut()
            .take_if(|it| Rc::ptr_eq(&it.1, set))
            .is_some()
    };
    if samples.is_none() && SET.try_with(give_up) == Ok(true) {
        (set.names.iter()).for_each(|&name| notify(name, false, refusal::CLOSED));
    }
    samples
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
