//! Starting and ending with each thread.

use core::cell::Cell;
use core::ffi::{c_int, c_void};
use core::ptr::NonNull;

use wakeline_recorder::{active, at_thread_exit, in_vfork_child, sys};
use wakeline_unwind::heap::Pool;

use super::timers::{self, Timer};
use super::{actions, conditions, sample, signal, stacks};
use crate::arch::ThreadStart;

wakeline_recorder::zeroed_thread_local! {
    /// The calling thread's timer, if it has one.
    pub(super) fn own_timer() -> Cell<Option<&'static Timer>> = unsafe "wakeline_sample_timer"
}

/// Called from the library's constructor.
pub fn start() {
    timers::allow(conditions::most_threads());
    begin(false);
    if timers::has_stacks() {
        actions::adapt_all();
    }
}

/// To be called before a filter forbids the calls of sampling. None is made afterwards.
pub fn before_sandbox() {
    if !in_vfork_child() {
        actions::expect_program_stacks();
        sys::without_signals(end);
        timers::stop();
    }
}

/// To be called in the child of a fork.
pub fn after_fork() {
    if active() && timers::reset_after_fork(own_timer().get()) {
        sys::without_signals(|| begin(true));
    }
}

fn begin(is_new: bool) {
    if !timers::is_on() || try_beginning(is_new).is_none() {
        timers::note_lack();
    }
}

fn try_beginning(is_new: bool) -> Option<()> {
    signal::install()?;
    let timer = own_timer().get().or_else(Timer::claim)?;
    own_timer().set(Some(timer));
    // A timer that outlived its thread would count against the user's limit.
    (at_thread_exit(end) || sys::tid() == sys::pid()).then_some(())?;
    timer.create()?;
    sample::begin(is_new);
    stacks::resume(timer);
    Some(())
}

fn end() {
    if let Some(timer) = own_timer().get().filter(|_| timers::are_ours()) {
        timer.delete();
        sample::finish_thread();
        if stacks::remove(timer) {
            own_timer().take();
            timer.release();
        }
    }
}

/// To be called after libc may have started its first thread, and so have taken the signal.
pub fn reclaim_signal() {
    if timers::is_on()
        && signal::install() == Some(true)
        && let Some(timer) = own_timer().get()
    {
        sys::without_signals(|| stacks::resume(timer));
    }
}

static STARTS: Pool<ThreadStart> = Pool::new();

/// Runs first in a new thread, and gives the function that takes the place of its frame.
unsafe extern "C" fn starting(start: NonNull<ThreadStart>) -> ThreadStart {
    // SAFETY: `creating` kept the block, and handed it to this thread.
    let start = unsafe { (start.read(), STARTS.give_back(start)).0 };
    begin(true);
    start
}

/// `real` makes a thread with the function and argument that it is given, and returns 0 if it has.
#[inline(always)]
fn creating(start: ThreadStart, real: impl FnOnce(usize, usize) -> c_int) -> c_int {
    let Some(block) = timers::is_on().then(|| STARTS.take(1)).flatten() else {
        return real(start.function, start.argument);
    };
    let block = block.keep();
    // SAFETY: the block is ours until the thread has it.
    unsafe { block.write(start) };
    let error = real(through!(starting), block.as_ptr() as usize);
    if error != 0 {
        // SAFETY: no thread has it.
        unsafe { STARTS.give_back(block) };
    }
    reclaim_signal();
    error
}

interpose! {
    pthread_create (thread: *mut c_void, attributes: *const c_void, function: usize, argument: usize) -> c_int
        = |next| creating(ThreadStart { function, argument }, |function, argument| next(thread, attributes, function, argument));
    thrd_create (thread: *mut c_void, function: usize, argument: usize) -> c_int
        = |next| creating(ThreadStart { function, argument }, |function, argument| next(thread, function, argument));
}
