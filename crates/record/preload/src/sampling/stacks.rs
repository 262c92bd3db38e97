//! The alternate stack that a thread's samples arrive on, so that its own may be as small as it likes.
//!
//! It is ours, of which the program is not told, until the program has such stacks itself. Those are
//! often shared, or freed while registered, as no signal is expected. So only one kind is written to:
//! a mapping that the thread has just made as a stack, to report crashes on, as Rust's runtime does.

use core::cell::Cell;
use core::ops::Range;
use core::ptr::{self, null};
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::SeqCst;

use libc::stack_t;
use wakeline_recorder::sys;

use super::timers::Timer;
use super::{actions, sample};
use crate::arch::signal_frame_bytes;

pub const NONE: stack_t = stack_t {
    ss_sp: ptr::null_mut(),
    ss_flags: libc::SS_DISABLE,
    ss_size: 0,
};

/// The size that C has long promised to be enough for a handler.
const USUAL_BYTES: usize = 8192;

static HAS_BORROWED: AtomicBool = AtomicBool::new(false);

wakeline_recorder::zeroed_thread_local! {
    /// The start and end of the latest mapping that the thread made as a stack, while that lasts.
    fn mapped() -> Cell<(usize, usize)> = unsafe "wakeline_stack_mapping"
}

/// To be called once the calling thread has mapped `range` with `MAP_STACK`.
pub fn note_stack_mapping(range: Range<usize>) {
    mapped().set((range.start, range.end));
}

/// Forgets that mapping if `range` overlaps it, and says whether it does.
#[inline(always)]
pub fn forget_mapping(range: &Range<usize>) -> bool {
    let (start, end) = mapped().get();
    start < range.end && range.start < end && mapped().take().1 != 0
}

/// Whether samples have ever been sent to a stack of the program's.
pub fn has_borrowed() -> bool {
    HAS_BORROWED.load(SeqCst)
}

/// Sets the calling thread's stack if one is given, and returns the one before.
fn exchange(new: Option<&stack_t>) -> Option<stack_t> {
    let (new, mut old) = (new.map_or(null(), ptr::from_ref), NONE);
    // SAFETY: both pointers are valid, and a stack that is set is ours.
    unsafe { sys::call(libc::SYS_sigaltstack, [new as usize, &raw mut old as usize]) }.ok()?;
    Some(old)
}

/// Sets the calling thread's timer if its signal has a safe place to arrive, and else unsets it.
pub fn resume(timer: &Timer) {
    let is_safe = exchange(None).is_some_and(|present| match present.ss_size {
        // The program's handlers would run on it.
        0 => !actions::has_program_stacks() && exchange(Some(&timer.stack())).is_some(),
        _ => present.ss_sp == timer.stack().ss_sp || borrow(&present),
    });
    timer.set(if is_safe { sample::period_ns() } else { 0 });
}

fn borrow(stack: &stack_t) -> bool {
    let ((start, end), first) = (mapped().get(), stack.ss_sp.addr());
    let is_fit = (start..end).contains(&first)
        && (USUAL_BYTES.max(signal_frame_bytes())..=end - first).contains(&stack.ss_size)
        && stack.ss_flags == 0;
    // Set first, for a thread that is installing another handler.
    HAS_BORROWED.fetch_or(is_fit && actions::are_all_for_crashes(), SeqCst);
    is_fit && actions::are_all_for_crashes()
}

/// Takes our stack away from the calling thread, and says whether it is out of use.
pub fn remove(timer: &Timer) -> bool {
    let is_ours = |stack: stack_t| stack.ss_sp == timer.stack().ss_sp;
    exchange(None).is_some_and(|present| !is_ours(present) || exchange(Some(&NONE)).is_some())
}
