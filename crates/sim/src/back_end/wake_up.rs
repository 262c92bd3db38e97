//! Finds the micro-ops whose sources are ready, without looking at those that wait.
//!
//! A micro-op hangs on its producers' lists until all their times are known, then in a calendar
//! until the latest of them, then in the set of ready micro-ops until a port takes it.

use super::links::{Handle, Links, List};
use super::rob::{Entry, Rob};
use crate::{Cycle, NEVER};

/// The calendar's reach. A longer wait goes round more than once.
const DAYS: u64 = u64::BITS as u64;
const WORD: u64 = u64::BITS as u64;

pub(super) struct WakeUp {
    links: Links,
    calendar: [List; DAYS as usize],
    /// A bit for each day that has a list.
    booked: u64,
    /// A bit for each position, modulo a power of two that the reorder buffer fits in.
    ready: Vec<u64>,
    pub ready_count: u32,
}

impl WakeUp {
    pub fn new(rob_entries: u32) -> Self {
        Self {
            links: Links::new(),
            calendar: [List::EMPTY; _],
            booked: 0,
            ready: vec![0; rob_entries.div_ceil(u64::BITS).next_power_of_two() as usize],
            ready_count: 0,
        }
    }

    /// Makes `consumer`, which is about to enter the buffer, wait for the micro-op at `producer`.
    #[inline]
    pub fn depend(&mut self, rob: &mut Rob, consumer: &mut Entry, producer: u64) {
        if producer < rob.head() {
            return;
        }
        let handle = Handle {
            position: rob.tail(),
            stamp: consumer.stamp,
        };
        let producer = &mut rob[producer];
        if producer.done == NEVER {
            consumer.unknown_sources += 1;
            self.links.push(&mut producer.consumers, handle);
        } else {
            consumer.ready = consumer.ready.max(producer.done);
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

    #[inline]
    pub fn wake_at(&mut self, handle: Handle, ready: Cycle, now: Cycle) {
        if ready <= now {
            *self.word(handle.position) |= 1 << (handle.position % WORD);
            self.ready_count += 1;
        } else {
            let day = ready.min(now + DAYS - 1) % DAYS;
            self.links.push(&mut self.calendar[day as usize], handle);
            self.booked |= 1 << day;
        }
    }

    /// Must be called in each cycle that [`Self::next_cycle`] names.
    #[inline]
    pub fn wake_due(&mut self, rob: &mut Rob, now: Cycle) {
        let day = now % DAYS;
        let mut due = std::mem::replace(&mut self.calendar[day as usize], List::EMPTY);
        self.booked &= !(1 << day);
        while let Some(handle) = self.links.pop(&mut due) {
            if let Some(entry) = find(rob, handle) {
                self.wake_at(handle, entry.ready, now);
            }
        }
    }

    /// The first ready micro-op from `position` on. There must be one.
    #[inline]
    pub fn first_ready(&mut self, mut position: u64) -> u64 {
        loop {
            let bits = *self.word(position) >> (position % WORD);
            if bits != 0 {
                return position + u64::from(bits.trailing_zeros());
            }
            position += WORD - position % WORD;
        }
    }

    #[inline]
    pub fn remove(&mut self, position: u64) {
        let (word, bit) = (self.word(position), position % WORD);
        let was_ready = (*word >> bit) as u32 & 1;
        *word &= !(1 << bit);
        self.ready_count -= was_ready;
    }

    #[inline]
    pub fn squash(&mut self, position: u64, mut consumers: List) {
        self.remove(position);
        while self.links.pop(&mut consumers).is_some() {}
    }

    pub fn next_cycle(&self, now: Cycle) -> Cycle {
        if self.ready_count > 0 {
            return now + 1;
        }
        match self.booked.rotate_right(((now + 1) % DAYS) as u32) {
            0 => NEVER,
            days => now + 1 + u64::from(days.trailing_zeros()),
        }
    }

    #[inline]
    fn word(&mut self, position: u64) -> &mut u64 {
        let mask = self.ready.len() - 1;
        &mut self.ready[(position / WORD) as usize & mask]
    }
}

#[inline]
fn find(rob: &mut Rob, handle: Handle) -> Option<&mut Entry> {
    if !(rob.head()..rob.tail()).contains(&handle.position) {
        return None;
    }
    Some(&mut rob[handle.position]).filter(|entry| entry.stamp == handle.stamp)
}
