//! Finds the micro-ops whose sources are ready, without looking at those that wait.
//!
//! A micro-op hangs on its producers' lists until all their times are known, then in a calendar
//! until the latest of them, then in the set of ready micro-ops until a port takes it.

use super::links::{Handle, Links, List};
use super::rob::{Entry, Rob};
use crate::{Cycle, NEVER};

/// The calendar's reach.
const DAYS: u64 = u64::BITS as u64;
const WORD: u64 = u64::BITS as u64;

/// What a micro-op that is about to enter the buffer waits for.
pub(super) struct Sources {
    pub consumer: Handle,
    pub unknown: u32,
    pub ready: Cycle,
}

/// A set of micro-ops has a bit for each position, modulo a power of two that the reorder buffer
/// fits in.
pub(super) struct WakeUp {
    links: Links,
    ready: Vec<u64>,
    pub ready_count: u32,
    /// A set for each day, one after the other.
    calendar: Vec<u64>,
    day_counts: [u32; DAYS as usize],
    /// A bit for each day that may have a micro-op.
    booked: u64,
    /// Micro-ops beyond the calendar's reach, and when the first of them is ready.
    distant: List,
    first_distant: Cycle,
}

impl WakeUp {
    pub fn new(rob_entries: u32) -> Self {
        let words = rob_entries.div_ceil(u64::BITS).next_power_of_two() as usize;
        Self {
            links: Links::new(),
            ready: vec![0; words],
            ready_count: 0,
            calendar: vec![0; words * DAYS as usize],
            day_counts: [0; _],
            booked: 0,
            distant: List::EMPTY,
            first_distant: NEVER,
        }
    }

    /// Adds the micro-op at `producer` to `sources`.
    #[inline]
    pub fn depend(&mut self, rob: &mut Rob, sources: &mut Sources, producer: u64) {
        if !rob.holds(producer) {
            return;
        }
        let producer = &mut rob[producer];
        if producer.done == NEVER {
            sources.unknown += 1;
            self.links.push(&mut producer.consumers, sources.consumer);
        } else {
            sources.ready = sources.ready.max(producer.done);
        }
    }

    /// Settles when a micro-op is done, and tells its consumers.
    #[inline]
    pub fn complete(&mut self, rob: &mut Rob, position: u64, done: Cycle, now: Cycle) {
        let producer = &mut rob[position];
        producer.done = done;
        let mut consumers = std::mem::replace(&mut producer.consumers, List::EMPTY);
        while let Some(handle) = self.links.pop(&mut consumers) {
            if let Some(consumer) = find(rob, handle) {
                consumer.ready = consumer.ready.max(done);
                consumer.unknown_sources -= 1;
                if consumer.unknown_sources == 0 {
                    self.wake_at(handle, consumer.ready, now);
                }
            }
        }
    }

    /// A micro-op that is ready now must come before this cycle's [`Self::wake_due`].
    #[inline]
    pub fn wake_at(&mut self, handle: Handle, ready: Cycle, now: Cycle) {
        if ready - now >= DAYS {
            self.links.push(&mut self.distant, handle);
            self.first_distant = self.first_distant.min(ready);
            return;
        }
        let day = (ready % DAYS) as usize;
        let word = day * self.ready.len() + self.word(handle.position);
        self.calendar[word] |= 1 << (handle.position % WORD);
        self.day_counts[day] += 1;
        self.booked |= 1 << day;
    }

    /// Must be called in each cycle that [`Self::next_cycle`] names.
    #[inline]
    pub fn wake_due(&mut self, rob: &mut Rob, now: Cycle) {
        if now >= self.first_distant {
            self.sort_distant(rob, now);
        }
        let day = (now % DAYS) as usize;
        if self.booked >> day & 1 == 0 {
            return;
        }
        self.booked ^= 1 << day;
        self.ready_count += std::mem::take(&mut self.day_counts[day]);
        let due = &mut self.calendar[day * self.ready.len()..];
        for (ready, due) in self.ready.iter_mut().zip(due) {
            *ready |= std::mem::take(due);
        }
    }

    #[cold]
    fn sort_distant(&mut self, rob: &mut Rob, now: Cycle) {
        let mut distant = std::mem::replace(&mut self.distant, List::EMPTY);
        self.first_distant = NEVER;
        while let Some(handle) = self.links.pop(&mut distant) {
            if let Some(entry) = find(rob, handle) {
                self.wake_at(handle, entry.ready, now);
            }
        }
    }

    /// The first ready micro-op from `position` on. There must be one.
    #[inline]
    pub fn first_ready(&self, mut position: u64) -> u64 {
        loop {
            let bits = self.ready[self.word(position)] >> (position % WORD);
            if bits != 0 {
                return position + u64::from(bits.trailing_zeros());
            }
            position += WORD - position % WORD;
        }
    }

    /// Takes a micro-op out of the ready set, if it is there.
    #[inline]
    pub fn remove(&mut self, position: u64) {
        let word = self.word(position);
        self.ready_count -= take_bit(&mut self.ready[word], position);
    }

    #[inline]
    pub fn squash(&mut self, position: u64, entry: &Entry) {
        self.remove(position);
        let day = (entry.ready % DAYS) as usize;
        let word = day * self.ready.len() + self.word(position);
        self.day_counts[day] -= take_bit(&mut self.calendar[word], position);
        let mut consumers = entry.consumers;
        while self.links.pop(&mut consumers).is_some() {}
    }

    pub fn next_cycle(&self, now: Cycle) -> Cycle {
        if self.ready_count > 0 {
            return now + 1;
        }
        match self.booked.rotate_right(((now + 1) % DAYS) as u32) {
            0 => self.first_distant,
            days => self
                .first_distant
                .min(now + 1 + u64::from(days.trailing_zeros())),
        }
    }

    #[inline]
    fn word(&self, position: u64) -> usize {
        (position / WORD) as usize & (self.ready.len() - 1)
    }
}

/// Clears a position's bit, and returns what it was.
#[inline]
fn take_bit(word: &mut u64, position: u64) -> u32 {
    let bit = position % WORD;
    let was = (*word >> bit) as u32 & 1;
    *word &= !(1 << bit);
    was
}

#[inline]
fn find(rob: &mut Rob, handle: Handle) -> Option<&mut Entry> {
    if !rob.holds(handle.position) {
        return None;
    }
    Some(&mut rob[handle.position]).filter(|entry| entry.stamp == handle.stamp)
}
