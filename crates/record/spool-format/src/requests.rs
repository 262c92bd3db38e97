//! What recorders ask of the sealer, and how each side wakes the other.
//!
//! A sleeper reads its futex, looks for what it wants, and sleeps only while the futex stays as it
//! was. The tests compile this file again over `loom`'s primitives, which is why those come from the
//! parent module.

use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::{AtomicU32, AtomicU64};

/// A futex that counts events.
#[derive(Default)]
#[repr(transparent)]
pub struct EventCount(AtomicU32);

impl EventCount {
    /// The count. All that led to those events can be seen from now on.
    #[inline]
    pub fn get(&self) -> u32 {
        self.0.load(Acquire)
    }

    /// Counts some more. The caller then wakes the sleepers.
    #[inline]
    pub fn add(&self, events: u32) {
        self.0.fetch_add(events, Release);
    }

    /// The word to sleep on.
    #[inline]
    pub fn futex(&self) -> &AtomicU32 {
        &self.0
    }
}

/// The part of the control area that holds all this.
#[derive(Default)]
#[repr(C)]
pub struct Requests {
    /// Recorders add to it when the sealer has something to do.
    pub doorbell: EventCount,
    /// Counts the slots that the sealer has freed. A recorder that finds none sleeps on it.
    pub releases: EventCount,
    /// Counts the recorders' requests to put everything into the log at once.
    flushes_asked: AtomicU32,
    /// How many of those the sealer has met.
    flushes_done: AtomicU32,
    is_wanted: AtomicU32,
    /// One more than `releases` was when waiting was last found to be in vain.
    given_up_at: AtomicU64,
}

impl Requests {
    /// Asks for a slot, again and again while none comes. Says whether the doorbell must be rung.
    pub fn want_slot(&self) -> bool {
        self.is_wanted.swap(1, Release) == 0
    }

    /// Whether a slot has been asked for since the last call. The askers' last segments are closed.
    pub fn take_want(&self) -> bool {
        self.is_wanted.swap(0, Acquire) != 0
    }

    /// Tells recorders to drop what finds no slot, until the sealer frees more than `releases`.
    pub fn give_up_waiting(&self, releases: u32) {
        self.given_up_at.store(u64::from(releases) + 1, Relaxed);
    }

    /// Whether they have been told so.
    pub fn has_given_up(&self, releases: u32) -> bool {
        self.given_up_at.load(Relaxed) == u64::from(releases) + 1
    }

    /// Asks for all records so far to be put into the log. The result says whether they have been.
    pub fn ask_flush(&self) -> impl Fn() -> bool {
        let request = self.flushes_asked.fetch_add(1, Release);
        move || self.flushes_done.load(Acquire) > request
    }

    /// Runs `flush` if that has been asked for.
    pub fn serve_flushes(&self, flush: impl FnOnce()) {
        let asked = self.flushes_asked.load(Acquire);
        if asked != self.flushes_done.load(Relaxed) {
            flush();
            self.flushes_done.store(asked, Release);
        }
    }
}
