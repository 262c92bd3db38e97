//! Each thread's readings, from the start of a span to its end.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::sample::{Basis, Sample};
use super::set::Set;
use super::{READING, choice, keeping_errno, notify, refusal};
use crate::collectors::emit;
use crate::collectors::open::{self, Open};
use crate::transport::{self, DropCause, Kind};
use crate::{Name, OwnedName};

/// What each event has counted.
type Counts = Vec<(Name<'static>, Basis, u64)>;

/// A reading, apart from the stretch that is being counted.
pub(crate) struct Paused {
    span: u64,
    name: OwnedName,
    ticks: u64,
    /// From the earlier stretches, if a [`Flow`](crate::Flow) has suspended it.
    counts: Option<Counts>,
}

struct Started {
    reading: Paused,
    set: Rc<Set>,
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
    count(Paused {
        span,
        name: name.into(),
        ticks: 0,
        counts: None,
    });
}

/// Begins a stretch of a reading.
fn count(mut reading: Paused) {
    let span = reading.span;
    open::begin(&STARTED, Kind::Counters, |started| {
        let sampled = || {
            let set = current_set().ok_or(DropCause::Teardown)?;
            let ticks = transport::ticks();
            let samples = sample(&set).ok_or(DropCause::Invalid)?;
            Ok((set, ticks, samples))
        };
        match keeping_errno(|| sampled().or_else(|_| sampled())) {
            Ok((set, ticks, samples)) => {
                ANY_STARTED.set(true);
                if reading.counts.is_none() {
                    reading.ticks = ticks;
                }
                let item = Started {
                    reading,
                    set,
                    samples,
                };
                started.items.push((span, item));
            }
            Err(cause) => transport::count_drop(Kind::Counters, cause),
        }
        span
    });
}

/// Stops counting for the readings above `height`, and moves them to `lifted`.
pub(crate) fn lift(height: usize, lifted: &mut Vec<Paused>) {
    let mut started = Vec::new();
    open::lift(&STARTED, height, &mut started);
    keeping_errno(|| lifted.extend(started.into_iter().filter_map(|(_, it)| pause(it))));
}

/// Goes on with those, and gives the height beneath them.
pub(crate) fn restore(lifted: &mut Vec<Paused>) -> usize {
    let height = open::items(&STARTED, |items| items.len());
    lifted.drain(..).for_each(count);
    height
}

pub(super) fn stop(span: u64) {
    if !ANY_STARTED.get() {
        return;
    }
    keeping_errno(|| {
        open::with(&STARTED, Kind::Counters, |started| {
            if let Some(position) = started.items.iter().rposition(|item| item.0 == span) {
                pause(started.items.remove(position).1)
                    .into_iter()
                    .for_each(record);
            }
            ANY_STARTED.set(!started.items.is_empty());
        })
    });
}

/// Adds the stretch that ends now to its reading.
fn pause(mut started: Started) -> Option<Paused> {
    let Some(samples) = sample(&started.set) else {
        transport::count_drop(Kind::Counters, DropCause::Invalid);
        return None;
    };
    let earlier = started.reading.counts.take();
    let pairs = samples.into_iter().zip(started.samples);
    let counts = pairs
        .zip(&started.set.names)
        .filter_map(|((end, start), &event)| {
            let (basis, count) = end.since(start);
            let Some(earlier) = &earlier else {
                return Some((event, basis, count));
            };
            // An event that another thread could not count has no whole sum.
            let &(_, before, sum) = earlier.iter().find(|it| it.0 == event)?;
            let basis = if basis == before {
                basis
            } else {
                Basis::Scaled
            };
            Some((event, basis, sum.saturating_add(count)))
        });
    started.reading.counts = Some(counts.collect());
    Some(started.reading)
}

fn record(reading: Paused) {
    let (ticks, counts) = ([reading.ticks, transport::ticks()], reading.counts);
    let counts = counts.iter().flatten();
    let events = counts.clone().map(|&(event, ..)| event);
    let names = Vec::from_iter([reading.name.name()].into_iter().chain(events));
    let counts = Vec::from_iter(counts.map(|&(_, basis, count)| (basis as u8, count)));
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
