//! From the order in which calls start to the order in which Darshan records them.

use std::collections::BTreeMap;
use std::iter::Peekable;

use wakeline_model::Event;

use super::calls::{Form, Kind, MpiIo};

/// Holds each event back until no earlier end can follow, and so holds only calls that overlap.
pub struct ByCompletion<'a, I: Iterator> {
    by_start: Peekable<I>,
    kinds: &'a [Kind],
    /// By the time of recording, and then by arrival.
    running: BTreeMap<(u64, u64), Event>,
    arrivals: u64,
}

impl<'a, I: Iterator<Item = Event>> ByCompletion<'a, I> {
    pub fn new(by_start: I, kinds: &'a [Kind]) -> Self {
        Self {
            by_start: by_start.peekable(),
            kinds,
            running: BTreeMap::new(),
            arrivals: 0,
        }
    }

    fn recorded_ns(&self, event: &Event) -> u64 {
        match self.kinds[event.call.index()] {
            Kind::MpiIo(MpiIo::Transfer(_, Form::Split | Form::Nonblocking)) => event.start_ns,
            _ => (event.start_ns).saturating_add(event.duration_ns.unwrap_or(0)),
        }
    }

    fn is_due(&mut self, recorded_ns: u64) -> bool {
        (self.by_start.peek()).is_none_or(|next| recorded_ns <= next.start_ns)
    }
}

impl<I: Iterator<Item = Event>> Iterator for ByCompletion<'_, I> {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        loop {
            let earliest = self.running.first_key_value().map(|((ns, _), _)| *ns);
            if earliest.is_some_and(|ns| self.is_due(ns)) {
                return self.running.pop_first().map(|(_, event)| event);
            }
            let event = self.by_start.next()?;
            let ns = self.recorded_ns(&event);
            if earliest.is_none_or(|earliest| ns < earliest) && self.is_due(ns) {
                return Some(event);
            }
            self.arrivals += 1;
            self.running.insert((ns, self.arrivals), event);
        }
    }
}
