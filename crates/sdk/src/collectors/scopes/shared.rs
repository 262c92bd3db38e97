//! The gauges of a process and its forks, and the marks of all their threads.
//!
//! Any of those processes can be killed at any instruction, so nothing here is locked.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

use rustix::process::{Pid, test_kill_process};
use wakeline_recorder::table::MAX_NAME_BYTES;

use crate::family::{Shared, mapped_at_start};

pub(super) const MAX_GAUGES: usize = 256;

/// How many threads that have entered a scope there can be at once.
const MAX_WATCHERS: usize = 8192;

/// A gauge's state. All zeros is one that was never changed.
pub(super) struct Level {
    pub value: AtomicU64,
    /// The recorder's space at the last change. A gauge shows only in that one.
    pub space: AtomicU32,
    /// The capacity plus 1, or 0 if it has none.
    pub capacity: AtomicU64,
}

pub(super) struct Definition {
    /// Stands for its name and kind; 0 while the entry is vacant.
    pub key: AtomicU64,
    /// Of a gauge for each thread, only the capacity, for threads that did not give their own.
    pub level: Level,
    /// One more than the name's length, once the name is there.
    pub named: AtomicUsize,
    pub name: [AtomicU8; MAX_NAME_BYTES],
}

/// By the gauge's position.
pub(super) type Marks = [AtomicU64; MAX_GAUGES];

pub(super) struct Gauges {
    /// Filled from the start, and never emptied.
    pub definitions: [Definition; MAX_GAUGES],
    /// How many of the marks have ever had an owner.
    reached: AtomicUsize,
    /// The pid that has each of the marks, or 0.
    owners: [AtomicU32; MAX_WATCHERS],
    pub marks: [Marks; MAX_WATCHERS],
}

// SAFETY: it is made of atomic integers.
pub(super) static GAUGES: Shared<Gauges> = unsafe { Shared::new(mapped_at_start!(GAUGES)) };

impl Gauges {
    /// The marks of one gauge that have an owner. Nothing is read until the first is asked for.
    pub fn marks_of(&self, position: usize) -> impl Iterator<Item = &AtomicU64> {
        let reached = (0..MAX_WATCHERS).take_while(|at| *at < self.reached.load(Acquire));
        let owned = reached.filter(|at| self.owners[*at].load(Relaxed) != 0);
        owned.map(move |at| &self.marks[at][position])
    }

    /// Takes marks for the calling process, and gives their position.
    pub fn claim(&self) -> Option<usize> {
        let pid = std::process::id();
        let take = |at: usize, from| {
            let taken = self.owners[at].compare_exchange(from, pid, AcqRel, Acquire);
            taken.is_ok()
        };
        let find = || (0..MAX_WATCHERS).find(|at| take(*at, 0));
        // Each change raises all the marks, so those of the dead are freed whenever they double.
        let reached = self.reached.load(Relaxed);
        let is_full = || {
            self.owners
                .iter()
                .take(reached)
                .all(|it| it.load(Relaxed) != 0)
        };
        if reached >= 64 && reached.is_power_of_two() && is_full() {
            self.free_those_of_the_dead();
        }
        let at = find()?;
        self.reached.fetch_max(at + 1, AcqRel);
        Some(at)
    }

    pub fn release(&self, at: usize) {
        self.owners[at].store(0, Release);
    }

    fn free_those_of_the_dead(&self) {
        for owner in &self.owners {
            let pid = owner.load(Relaxed);
            let is_dead = |pid| test_kill_process(pid) == Err(rustix::io::Errno::SRCH);
            if Pid::from_raw(pid as i32).is_some_and(is_dead) {
                let _ = owner.compare_exchange(pid, 0, Relaxed, Relaxed);
            }
        }
    }
}
