//! Each thread's readings, from the start of a span to its end.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::sample::Sample;
use super::set::Set;
use super::{READING, choice, keeping_errno, notify, refusal};
use crate::collectors::emit;
use crate::collectors::open::{self, Open};
use crate::transport::{self, DropCause, Kind};
use crate::{Name, OwnedName};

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

pub(super) fn start(name: Name<'_>, span: u64) {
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

pub(super) fn stop(span: u64) {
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
pub(super) fn current_set() -> Option<Rc<Set>> {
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
