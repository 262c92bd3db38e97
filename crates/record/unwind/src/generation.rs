//! Telling every cache that an address may now hold different code.
//!
//! Counting only before and after `dlclose` leaves a race. Between the loader's unlock and the
//! second count, another thread can load a library at the freed address and call through it, and
//! would match paths remembered since the first count. So the state also says how many unloads are
//! under way, and no path or rule is trusted while there is one.

use core::sync::atomic::{AtomicU64, Ordering};

use crate::python::loan;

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
    pub(crate) const UNSETTLED: Self = Self(2);

    #[inline]
    pub(crate) fn current() -> Self {
        Self(STATE.0.load(Ordering::Acquire))
    }

    pub(crate) fn is_unloading(self) -> bool {
        self.0 & UNLOADS != 0
    }
}

/// Call before the real `dlclose`. Until the matching [`end_unload`], every capture is a full walk.
pub fn begin_unload() {
    STATE
        .0
        .fetch_add(ONE_GENERATION + ONE_UNLOAD, Ordering::SeqCst);
    loan::await_borrowers();
}

/// Call after the real `dlclose`.
pub fn end_unload() {
    // The count is already zero if a destructor forked and this is the child.
    advance(|unloads| unloads.saturating_sub(ONE_UNLOAD));
}

/// Call in a forked child: unloads that other threads had begun will never end there.
pub fn after_fork() {
    loan::write_off();
    crate::listed::after_fork();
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
    STATE.0.update(Ordering::SeqCst, Ordering::SeqCst, |state| {
        (state & !UNLOADS).wrapping_add(ONE_GENERATION) | unloads(state & UNLOADS)
    });
}
