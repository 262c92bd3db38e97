//! Telling every cache that an address may now hold different code.
//!
//! Counting only before and after `dlclose` leaves a race. Between the loader's unlock and the
//! second count, another thread can load a library at the freed address and call through it, and
//! would match paths remembered since the first count. So the state also says how many unloads are
//! under way, and no path or rule is trusted while there is one.

use core::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};

use rustix::thread::{Timespec, nanosleep};

const ONE_GENERATION: u64 = 1 << 32;
const ONE_UNLOAD: u64 = 2;
const UNLOADS: u64 = ONE_GENERATION - ONE_UNLOAD;

/// On a cache line of its own, because every capture in every thread reads it.
#[repr(align(64))]
struct Shared(AtomicU64);

static STATE: Shared = Shared(AtomicU64::new(1));

/// The generation and the number of unloads under way, in one word.
///
/// A real state is odd, so the two constants never equal one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct CodeState(u64);

impl CodeState {
    /// Marks a cache whose contents must not be used.
    pub(crate) const NEVER: Self = Self(0);
    /// Marks a cache that was filled during an unload.
    pub(crate) const UNLOADING: Self = Self(2);

    #[inline]
    pub(crate) fn current() -> Self {
        Self(STATE.0.load(Ordering::Acquire))
    }

    pub(crate) fn is_unloading(self) -> bool {
        self.0 & UNLOADS != 0
    }
}

/// How long an unload waits for a guard, whose holder may have jumped out of a signal handler.
const PAUSES: u32 = 10_000;
const PAUSE: Timespec = Timespec {
    tv_sec: 0,
    tv_nsec: 100_000,
};

static GUARDS: AtomicU32 = AtomicU32::new(0);

/// While it lives, no module is unloaded. One with a frame on the stack needs no guard.
pub struct UnloadGuard(());

impl UnloadGuard {
    /// `None` if code has been unloaded since `state`.
    #[inline]
    pub(crate) fn take(state: CodeState) -> Option<Self> {
        (CodeState::current() == state).then_some(())?;
        GUARDS.fetch_add(1, Ordering::SeqCst);
        let guard = Self(());
        fence(Ordering::SeqCst);
        (CodeState::current() == state).then_some(guard)
    }
}

impl Drop for UnloadGuard {
    fn drop(&mut self) {
        // The count is zero already if an unload gave up waiting.
        _ = GUARDS.fetch_update(Ordering::SeqCst, Ordering::Relaxed, |count| {
            Some(count.saturating_sub(1))
        });
    }
}

/// Call before the real `dlclose`. Until the matching [`end_unload`], every capture is a full walk.
pub fn begin_unload() {
    STATE
        .0
        .fetch_add(ONE_GENERATION + ONE_UNLOAD, Ordering::SeqCst);
    await_guards();
}

/// Waits for the guards that were taken before the code state changed.
fn await_guards() {
    for _ in 0..PAUSES {
        if GUARDS.load(Ordering::SeqCst) == 0 {
            return;
        }
        let _ = nanosleep(&PAUSE);
    }
    GUARDS.store(0, Ordering::SeqCst);
}

/// Call after the real `dlclose`.
pub fn end_unload() {
    // The count is already zero if a destructor forked and this is the child.
    advance(|unloads| unloads.saturating_sub(ONE_UNLOAD));
}

/// Call in a forked child: the unloads and guards of other threads will never end there.
pub fn after_fork() {
    GUARDS.store(0, Ordering::SeqCst);
    crate::modules::after_fork();
    if CodeState::current().is_unloading() {
        advance(|_| 0);
    }
}

/// Makes every cache forget its paths and rules. For `dlclose`, use [`begin_unload`] instead.
pub fn forget_code() {
    STATE.0.fetch_add(ONE_GENERATION, Ordering::SeqCst);
}

/// A number that changes whenever an address may have come to hold different code.
///
/// Read it after the capture whose frames are to be matched with modules.
#[inline]
pub fn code_generation() -> u32 {
    (CodeState::current().0 / ONE_GENERATION) as u32
}

fn advance(unloads: impl Fn(u64) -> u64) {
    _ = STATE
        .0
        .fetch_update(Ordering::SeqCst, Ordering::SeqCst, |state| {
            Some((state & !UNLOADS).wrapping_add(ONE_GENERATION) | unloads(state & UNLOADS))
        });
}
