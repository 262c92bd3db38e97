//! Using the process's interpreter from a stack that was cut before it reached that module.
//!
//! A frame on the stack keeps a module loaded. Without one, another thread could unload the
//! interpreter in mid-use, so it is borrowed, and an unload lets the borrowers finish first.

use core::sync::atomic::{AtomicU32, AtomicU64, Ordering, fence};

use crate::generation::CodeState;

/// How long an unload waits for a borrower, which may have jumped out of a signal handler.
const PAUSES: u32 = 10_000;
const PAUSE_NS: i64 = 100_000;

/// An address in the interpreter that was recognised last; 0 if there is none.
static INTERPRETER: AtomicU64 = AtomicU64::new(0);
static BORROWERS: AtomicU32 = AtomicU32::new(0);

/// Says that an interpreter's module starts at `address`.
pub(crate) fn offer(address: u64) {
    INTERPRETER.store(address, Ordering::Relaxed);
}

/// Says that none is there any longer.
pub(crate) fn withdraw(address: u64) {
    let _ = INTERPRETER.compare_exchange(address, 0, Ordering::Relaxed, Ordering::Relaxed);
}

/// Whether there may be an interpreter to borrow.
#[inline]
pub(crate) fn is_offered() -> bool {
    INTERPRETER.load(Ordering::Relaxed) != 0
}

/// While it lives, no module is unloaded.
pub(crate) struct Loan {
    /// Where the interpreter was last seen.
    pub(crate) address: u64,
}

impl Loan {
    /// `None` if there is no interpreter, or code has been unloaded since `state`.
    #[inline]
    pub(crate) fn take(state: CodeState) -> Option<Self> {
        let address = Some(INTERPRETER.load(Ordering::Relaxed)).filter(|at| *at != 0)?;
        (CodeState::current() == state).then_some(())?;
        BORROWERS.fetch_add(1, Ordering::SeqCst);
        let loan = Self { address };
        fence(Ordering::SeqCst);
        (CodeState::current() == state).then_some(loan)
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        // The count is zero already if the loan was written off.
        BORROWERS.update(Ordering::SeqCst, Ordering::Relaxed, |count| {
            count.saturating_sub(1)
        });
    }
}

/// To be called once the code state has changed, so that no new loan is granted.
pub(crate) fn await_borrowers() {
    for _ in 0..PAUSES {
        if BORROWERS.load(Ordering::SeqCst) == 0 {
            return;
        }
        let _ = rustix::thread::nanosleep(&rustix::thread::Timespec {
            tv_sec: 0,
            tv_nsec: PAUSE_NS,
        });
    }
    write_off();
}

/// Forgets loans that will never be returned, as those of other threads after a fork.
pub(crate) fn write_off() {
    BORROWERS.store(0, Ordering::SeqCst);
}
