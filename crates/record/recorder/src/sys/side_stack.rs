//! Slow work, kept off the program's stack, which may have little room left.
//!
//! No handler may run on a side stack: it might need more room, a garbage collector would scan from
//! there, and the kernel would take an alternate signal stack that the thread has left for unused.
//! So signals are blocked first, and the work must never wait for another party.

use core::mem::{ManuallyDrop, MaybeUninit};

use wakeline_arch::call_on_stack;
use wakeline_unwind::heap::{self, Lease, Pool};
use wakeline_unwind::valgrind;

use super::{allowed, raw_syscall};

/// Our deepest work takes under a third of this. The rest is for a sandbox's handler of `SIGSYS`.
const STACK_BYTES: usize = 32 << 10;

/// A sandbox may answer our system calls with `SIGSYS`, which kills if it is blocked.
static BLOCKED: u64 = !(1 << (libc::SIGSYS - 1));

static STACKS: Pool<u8> = Pool::new();

/// Runs `work` on a side stack, where no signal handler can interrupt it, fork inside it or jump
/// out of it. With no memory for one, it runs on the caller's.
#[inline(always)]
pub fn without_signals<T, F: FnOnce() -> T>(work: F) -> T {
    /// The two share their room, as this is on the program's stack.
    union Exchange<F, T> {
        work: ManuallyDrop<F>,
        result: ManuallyDrop<T>,
    }
    #[inline(never)]
    unsafe extern "C" fn run<T, F: FnOnce() -> T>(data: *mut ()) {
        // SAFETY: it is called once, with the exchange below.
        unsafe {
            let exchange = &mut *data.cast::<Exchange<F, T>>();
            exchange.result = ManuallyDrop::new(ManuallyDrop::take(&mut exchange.work)());
        }
    }
    let work = ManuallyDrop::new(work);
    let mut exchange = Exchange::<F, T> { work };
    // SAFETY: `run` replaces the work with its result.
    unsafe {
        switch((&raw mut exchange).cast(), run::<T, F>);
        ManuallyDrop::into_inner(exchange.result)
    }
}

/// # Safety
///
/// `work` accepts `data`.
#[inline(never)]
unsafe fn switch(data: *mut (), work: unsafe extern "C" fn(*mut ())) {
    // Made directly, because the mask must be restored even if calls are forbidden meanwhile.
    let change_mask = |how: i32, mask: *const u64, before: *mut u64| {
        let arguments = [how as usize, mask as usize, before as usize, 8, 0, 0];
        // SAFETY: both sets have the kernel's size, 8 bytes.
        unsafe { raw_syscall(libc::SYS_rt_sigprocmask, arguments) };
    };
    // SAFETY: the caller's promise. A leased stack is unused, and aligned at both ends.
    unsafe {
        if !allowed() {
            return work(data);
        }
        let mut before = MaybeUninit::<u64>::uninit();
        // Only side stacks are in the heap, and on one, signals are blocked already.
        let is_nested = heap::regions().any(|region| region.contains(&before.as_ptr().addr()));
        if !is_nested {
            change_mask(libc::SIG_BLOCK, &BLOCKED, before.as_mut_ptr());
        }
        match STACKS.spare().or_else(add_stack) {
            Some(stack) => call_on_stack(data, work, stack.block().as_ptr().add(STACK_BYTES)),
            None => work(data),
        }
        if !is_nested {
            change_mask(libc::SIG_SETMASK, before.as_ptr(), core::ptr::null_mut());
        }
    }
}

/// Valgrind gets none. It would take a switch for one huge frame, and DRD aborts if it is told of a
/// second stack.
#[inline(always)]
fn add_stack() -> Option<Lease<'static, u8>> {
    #[inline(never)]
    fn is_under_valgrind() -> bool {
        valgrind::is_running()
    }
    (!is_under_valgrind()).then(|| STACKS.add(STACK_BYTES))?
}

#[cfg(all(test, not(miri)))]
mod tests {
    use super::without_signals;

    fn is_blocked(signal: i32) -> bool {
        // SAFETY: zero bytes are a valid set, and the mask is only read.
        unsafe {
            let mut mask = core::mem::zeroed();
            libc::pthread_sigmask(libc::SIG_BLOCK, core::ptr::null(), &mut mask);
            libc::sigismember(&mask, signal) == 1
        }
    }

    #[test]
    fn signals_are_blocked_until_the_outermost_work_is_done() {
        let state = || [libc::SIGUSR1, libc::SIGSYS].map(is_blocked);
        let states = without_signals(|| [state(), without_signals(state), state()]);
        assert_eq!(states, [[true, false]; 3]);
        assert_eq!(state(), [false; 2]);
    }
}
