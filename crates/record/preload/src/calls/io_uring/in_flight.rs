//! A ring's requests that have no result yet.
//!
//! A result names its request only by a word of the program's, which need not be unique.

use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use wakeline_hash::mix;
use wakeline_unwind::heap;

/// What is kept of a request.
#[derive(Clone, Copy)]
pub struct Request {
    /// 0 if it is not recorded.
    pub ticket: u64,
    /// Its result if all goes well, where that is known.
    pub expected: Option<u32>,
    /// What is still to be done at its end, in the caller's own code.
    pub rest: u32,
}

const FREE: u64 = 0;
const BUSY: u64 = 1;

struct Entry {
    /// One of those, or a number that grows with each request.
    order: AtomicU64,
    name: AtomicU64,
    ticket: AtomicU64,
    /// One more than the expected result, or 0, and `rest` above it.
    details: AtomicU64,
}

/// Zero bytes are a table with no room.
pub struct InFlight {
    entries: AtomicPtr<Entry>,
    length: AtomicUsize,
    /// No entry has been put further than this from its hash.
    longest_search: AtomicUsize,
    last_order: AtomicU64,
    /// How many it holds that are not recorded, and how many that are.
    counts: [AtomicUsize; 2],
}

impl InFlight {
    /// Empties the table, which nobody else uses yet, for a ring with room for this many results.
    pub fn prepare(&self, results: usize) -> Option<()> {
        let length = (4 * results).max(1024);
        self.all()
            .iter()
            .for_each(|entry| entry.order.store(FREE, Relaxed));
        if self.length.load(Relaxed) < length {
            self.entries
                .store(heap::allocate(length)?.as_ptr(), Relaxed);
            self.length.store(length, Release);
        }
        self.longest_search.store(0, Relaxed);
        self.counts.iter().for_each(|count| count.store(0, Relaxed));
        Some(())
    }

    fn count(&self, request: &Request) -> &AtomicUsize {
        &self.counts[usize::from(request.ticket != 0)]
    }

    /// Whether a wait for this many results is one for recorded requests: it cannot outlast them.
    pub fn ends_with_recorded(&self, results: u32) -> bool {
        let [others, recorded] = self.counts.each_ref().map(|count| count.load(Relaxed));
        recorded > 0 && (others == 0 || recorded >= results as usize)
    }

    fn all(&self) -> &[Entry] {
        match self.length.load(Acquire) {
            0 => &[],
            // SAFETY: that many were allocated, as zero bytes, and are never freed.
            length => unsafe { core::slice::from_raw_parts(self.entries.load(Relaxed), length) },
        }
    }

    fn starting_at(&self, name: u64) -> impl Iterator<Item = &Entry> {
        let all = self.all();
        let (before, after) = all.split_at((mix(0, name) >> 32) as usize % all.len().max(1));
        after.iter().chain(before)
    }

    pub fn insert(&self, name: u64, request: Request) -> Option<()> {
        let claim = |(_, entry): &(usize, &Entry)| {
            entry.order.load(Relaxed) == FREE
                && entry
                    .order
                    .compare_exchange(FREE, BUSY, Acquire, Relaxed)
                    .is_ok()
        };
        let (distance, entry) = self.starting_at(name).enumerate().find(claim)?;
        let expected = request.expected.map_or(0, |bytes| bytes.wrapping_add(1));
        entry.name.store(name, Relaxed);
        entry.ticket.store(request.ticket, Relaxed);
        (entry.details).store(u64::from(request.rest) << 32 | u64::from(expected), Relaxed);
        self.count(&request).fetch_add(1, Relaxed);
        self.longest_search.fetch_max(distance, Release);
        (entry.order).store(self.last_order.fetch_add(1, Relaxed) + BUSY + 1, Release);
        Some(())
    }

    /// Takes out the request that has `result`, and says whether that is more than a guess. Of several
    /// with one name, it is the oldest that expects it.
    pub fn remove(&self, name: u64, result: i32) -> Option<(Request, bool)> {
        loop {
            let (mut best, mut count, mut is_recorded) = (None, 0, false);
            for entry in self
                .starting_at(name)
                .take(self.longest_search.load(Acquire) + 1)
            {
                let order = entry.order.load(Acquire);
                if order <= BUSY || entry.name.load(Relaxed) != name {
                    continue;
                }
                let details = entry.details.load(Relaxed);
                let request = Request {
                    ticket: entry.ticket.load(Relaxed),
                    expected: (details as u32).checked_sub(1),
                    rest: (details >> 32) as u32,
                };
                let rank = (request.expected != Some(result as u32), order);
                (count, is_recorded) = (count + 1, is_recorded || request.ticket != 0);
                if best.is_none_or(|(other, _, _)| rank < other) {
                    best = Some((rank, entry, request));
                }
            }
            let ((is_unexpected, order), entry, request) = best?;
            if entry
                .order
                .compare_exchange(order, FREE, AcqRel, Relaxed)
                .is_ok()
            {
                self.count(&request).fetch_sub(1, Relaxed);
                return Some((request, count == 1 || !is_unexpected || !is_recorded));
            }
        }
    }
}

#[cfg(all(test, not(miri)))]
mod tests {
    use super::*;

    #[test]
    fn requests_of_one_name_are_told_apart_by_their_results_and_then_by_age() {
        // SAFETY: zero bytes are a valid table.
        let table: InFlight = unsafe { core::mem::zeroed() };
        table.prepare(1).unwrap();
        for (ticket, bytes) in [(1, 10), (2, 20), (3, 20), (4, 30)] {
            table
                .insert(
                    0,
                    Request {
                        ticket,
                        expected: Some(bytes),
                        rest: 0,
                    },
                )
                .unwrap();
        }
        let taken =
            [20, 5, 30, -1, 0].map(|result| table.remove(0, result).map(|it| (it.0.ticket, it.1)));
        assert_eq!(
            taken,
            [
                Some((2, true)),
                Some((1, false)),
                Some((4, true)),
                Some((3, true)),
                None
            ]
        );
    }
}
