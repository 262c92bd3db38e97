//! Finds the C library's semaphores, whose count both ends change by compare-and-swap.
//!
//! A trace has no values, so a semaphore starts at the least count that the traced run needed. That
//! is its true count if the run waited for it.

use std::collections::BTreeMap;

use super::WaitKind;
use super::locks::Section;
use super::order::Edge;
use super::scan::{Action, Event, History};

/// A compare-and-swap that failed is tried again within so many instructions.
const LONGEST_RETRY: u64 = 8;

#[derive(Default)]
pub(super) struct Semaphore<'a> {
    /// Each thread's changes of the count, by thread and then in order.
    changes: Vec<(usize, &'a Event)>,
    was_waited_for: bool,
    /// Whether its word was used as no semaphore's is.
    is_other: bool,
}

pub(super) fn find(histories: &[History]) -> BTreeMap<u64, Semaphore<'_>> {
    let mut found = BTreeMap::<_, Semaphore>::new();
    for (thread, history) in histories.iter().enumerate() {
        for event in &history.events {
            let it = found.entry(event.word).or_default();
            it.was_waited_for |= event.action == Action::Wait;
            it.is_other |= event.action == Action::Exchange;
            if event.action == Action::CompareAndSwap {
                it.is_other |= event.claims;
                it.changes.pop_if(|(other, failed)| {
                    (*other, failed.pc) == (thread, event.pc)
                        && event.position - failed.position < LONGEST_RETRY
                });
                it.changes.push((thread, event));
            }
        }
    }
    found.retain(|_, it| {
        let first = |posts| Some(it.changes.iter().find(|it| it.1.posts() == posts)?.1.pc);
        let is_shared = it.changes.iter().any(|change| change.0 != it.changes[0].0);
        is_shared
            && !it.is_other
            && first(true)
                .zip(first(false))
                .is_some_and(|(post, take)| post != take)
    });
    found
}

impl<'a> Semaphore<'a> {
    fn in_order(&self) -> Vec<(usize, &'a Event)> {
        let mut changes = self.changes.clone();
        changes.sort_by_key(|change| change.1.since);
        changes
    }

    fn first_count(&self) -> usize {
        let owed = self
            .in_order()
            .into_iter()
            .scan(0_isize, |owed, (_, event)| {
                *owed += if event.posts() { -1 } else { 1 };
                Some(*owed)
            });
        owed.fold(0, isize::max) as usize
    }

    /// The count that it is taken to start at, if the true one may be higher.
    pub fn guessed_count(&self) -> Option<usize> {
        Some(self.first_count()).filter(|&count| count > 0 && !self.was_waited_for)
    }

    /// Its holdings, if it serves as a lock: each thread posts just what it took.
    pub fn sections(&self) -> Option<Vec<Section<'a>>> {
        let room = self.first_count().try_into().unwrap_or(u8::MAX);
        let mut sections = Vec::new();
        let threads = self.changes.chunk_by(|it, next| it.0 == next.0);
        for pair in threads.flat_map(|changes| changes.chunks(2)) {
            match *pair {
                [(thread, taken), (_, freed)] if !taken.posts() && freed.posts() => {
                    sections.push(Section {
                        thread,
                        taken,
                        freed,
                        room,
                    });
                }
                // The trace ends while it is held.
                [(_, taken)] if !taken.posts() => {}
                _ => return None,
            }
        }
        Some(sections)
    }

    /// Otherwise each taking waits for the post that made up its count in the traced run.
    pub fn edges(&self) -> impl Iterator<Item = Edge> {
        let (posts, takes): (Vec<_>, Vec<_>) =
            self.in_order().into_iter().partition(|it| it.1.posts());
        let pairs = takes.into_iter().skip(self.first_count()).zip(posts);
        pairs
            .filter(|(take, post)| take.0 != post.0)
            .map(|(take, post)| Edge {
                waiter: (take.0, take.1.position),
                awaited: (post.0, post.1.position),
                kind: WaitKind::Condition,
                stack: take.1.stack,
            })
    }
}
