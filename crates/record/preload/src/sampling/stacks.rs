//! The alternate stack that a thread's samples arrive on, so that its own may be as small as it likes.
//!
//! It is the program's if the thread has one, and otherwise ours, of which the program is not told.

use core::cell::Cell;
use core::ffi::c_int;
use core::ops::Range;
use core::ptr::{self, null};
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::SeqCst;

use libc::stack_t;
use wakeline_arch::thread_pointer;
use wakeline_recorder::{initial, sys};

use super::sample;
use super::timers::{self, Timer};
use crate::arch::signal_frame_bytes;

pub const NONE: stack_t = stack_t {
    ss_sp: ptr::null_mut(),
    ss_flags: libc::SS_DISABLE,
    ss_size: 0,
};

/// The size that C has long promised to be enough for a handler.
const USUAL_BYTES: usize = 8192;

const SS_AUTODISARM: c_int = 1 << 31;

/// What is known of the stack that the program gave a thread.
struct ProgramStack {
    /// Its start and end, while samples arrive on it.
    borrowed: Cell<(usize, usize)>,
    /// Its start, if it is an array in a function. That stays registered when the function returns.
    among_frames: Cell<usize>,
}

wakeline_recorder::zeroed_thread_local! {
    fn program_stack() -> ProgramStack = unsafe "wakeline_program_stack"
}

/// To be called, on the thread's own stack, once the program has set one that starts at `start`.
#[inline(always)]
pub fn note_set(start: usize) {
    // A thread's own data lie just above its stack, and the main thread's arguments.
    let (here, data) = ((&raw const start).addr(), thread_pointer() as usize);
    let top = if here < data {
        data
    } else {
        initial::arguments().addr()
    };
    (program_stack().among_frames).set(if (here..top).contains(&start) {
        start
    } else {
        0
    });
}

/// Two things that are harmless apart. Together, a sample could overflow a stack.
#[derive(Clone, Copy)]
pub enum Hazard {
    /// A stack of the program's has room for a sample or a handler, but perhaps not for both.
    SmallStack = 1,
    /// A handler of the program's can be interrupted by a sample.
    OpenHandler = 2,
}

impl Hazard {
    pub fn arises(self) {
        static SEEN: AtomicU8 = AtomicU8::new(0);
        let both = Self::SmallStack as u8 | Self::OpenHandler as u8;
        if SEEN.fetch_or(self as u8, SeqCst) | self as u8 == both {
            timers::stop();
        }
    }
}

/// Sets the calling thread's stack if one is given, and returns the one before.
pub fn exchange(new: Option<&stack_t>) -> Option<stack_t> {
    let (new, mut old) = (new.map_or(null(), ptr::from_ref), NONE);
    // SAFETY: both pointers are valid, and a stack that is set is ours or was set before.
    unsafe { sys::call(libc::SYS_sigaltstack, [new as usize, &raw mut old as usize]) }.ok()?;
    Some(old)
}

/// Sets the calling thread's timer if its signal has a safe place to arrive, and else leaves it unset.
///
/// A whole period passes first. Coroutine libraries that make stacks from handlers' frames have
/// taken theirs away again long before.
pub fn resume(timer: &Timer) {
    program_stack().borrowed.take();
    let is_safe = exchange(None).is_some_and(|present| match present.ss_size {
        0 => exchange(Some(&timer.stack())).is_some(),
        _ => present.ss_sp == timer.stack().ss_sp || borrow(&present),
    });
    match is_safe {
        true => timer.set(sample::period_ns()),
        false => timers::note_lack(),
    }
}

fn borrow(stack: &stack_t) -> bool {
    let (start, frame_bytes) = (stack.ss_sp.addr(), signal_frame_bytes());
    if start == program_stack().among_frames.get()
        || stack.ss_flags & SS_AUTODISARM != 0
        || stack.ss_size < USUAL_BYTES.max(frame_bytes)
    {
        return false;
    }
    if stack.ss_size < USUAL_BYTES + 2 * frame_bytes {
        Hazard::SmallStack.arises();
    }
    program_stack()
        .borrowed
        .set((start, start.saturating_add(stack.ss_size)));
    true
}

/// Whether samples arrive somewhere in `range`.
#[inline(always)]
pub fn is_borrowing(range: &Range<usize>) -> bool {
    let (start, end) = program_stack().borrowed.get();
    start < range.end && range.start < end
}

/// Takes our stack away from the calling thread, and says whether it is out of use.
pub fn remove(timer: &Timer) -> bool {
    let is_ours = |stack: stack_t| stack.ss_sp == timer.stack().ss_sp;
    exchange(None).is_some_and(|present| !is_ours(present) || exchange(Some(&NONE)).is_some())
}
