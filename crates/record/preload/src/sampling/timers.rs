//! Each sampled thread's timer, and the stack that its signal arrives on.

use core::ffi::c_int;
use core::ptr::{NonNull, null_mut};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64, AtomicUsize};

use wakeline_arch::thread_pointer;
use wakeline_recorder::{clock, in_vfork_child, note, sys};
use wakeline_spool_format::{ProcessEvent, Sample, SampleKind};
use wakeline_unwind::{heap, page_size};

/// glibc's `SIGSETXID`. No program can catch, ignore, block or wait for it through libc.
pub const SIGNAL: c_int = 33;

pub const MAX_THREADS: usize = 1024;

/// A sample needs a few pages. The rest is for the handlers of a program that gets alternate stacks
/// after this thread has started, but none for it. Go's runtime adopts it, and needs half.
pub const STACK_BYTES: usize = 64 << 10;

/// What one sampled thread holds.
pub struct Timer {
    /// Its thread pointer; 0 if the place is free.
    thread: AtomicU64,
    /// One more than the kernel's id; 0 if there is none.
    id: AtomicUsize,
    is_set: AtomicBool,
    /// Kept for the next thread.
    stack: AtomicPtr<u8>,
}

static TIMERS: [Timer; MAX_THREADS] = [const {
    Timer {
        thread: AtomicU64::new(0),
        id: AtomicUsize::new(0),
        is_set: AtomicBool::new(false),
        stack: AtomicPtr::new(null_mut()),
    }
}; _];

/// How many of [`TIMERS`] may be used; 0 before sampling starts, and once it has stopped.
static USABLE: AtomicUsize = AtomicUsize::new(0);
/// How many have been.
static USED: AtomicUsize = AtomicUsize::new(0);
/// The process that made them. In the child of a fork that was not seen, the ids mean other timers.
static OWNER: AtomicU32 = AtomicU32::new(0);
static IS_LACK_NOTED: AtomicBool = AtomicBool::new(false);

fn used() -> &'static [Timer] {
    TIMERS.get(..USED.load(SeqCst)).unwrap_or_default()
}

/// Allows timers for this many threads.
pub fn allow(threads: usize) {
    OWNER.store(sys::pid(), Relaxed);
    USABLE.store(threads, SeqCst);
}

#[inline(always)]
pub fn is_on() -> bool {
    USABLE.load(SeqCst) != 0
}

/// Whether any thread has been given a stack.
pub fn has_stacks() -> bool {
    USED.load(SeqCst) != 0
}

/// The same as [`is_on`], and the timers are the calling process's.
pub fn are_ours() -> bool {
    is_on() && OWNER.load(Relaxed) == sys::pid()
}

/// Says, once for each process, that some of its time is not sampled.
#[inline(never)]
pub fn note_lack() {
    if !in_vfork_child() && !IS_LACK_NOTED.swap(true, Relaxed) {
        let sample = Sample::new(SampleKind::Unsampled, clock::ticks(), 0);
        note(&ProcessEvent::Sampled(sample));
    }
}

/// Whether another thread's signal has no safe place to arrive.
pub fn is_another_unset() -> bool {
    let is_unset = |timer: &Timer| timer.id.load(Relaxed) != 0 && !timer.is_set.load(Relaxed);
    (used().iter()).any(|timer| timer.thread() != thread_pointer() && is_unset(timer))
}

/// Ends sampling in this process and its later forks. The stacks stay where they are.
#[inline(never)]
pub fn stop() {
    if are_ours() {
        USABLE.store(0, SeqCst);
        used().iter().for_each(Timer::delete);
        note_lack();
    }
}

/// A forked child has no timers, and of the stacks only that of the thread that `forked`. Returns
/// `false` if it has been told already.
pub fn reset_after_fork(forked: Option<&Timer>) -> bool {
    let pid = sys::pid();
    if OWNER.swap(pid, Relaxed) == pid {
        return false;
    }
    IS_LACK_NOTED.store(false, Relaxed);
    for timer in used() {
        timer.id.store(0, Relaxed);
        if !forked.is_some_and(|forked| core::ptr::eq(forked, timer)) {
            timer.thread.store(0, Relaxed);
        }
    }
    true
}

impl Timer {
    /// A free place, with a stack and no timer yet, for the calling thread.
    pub fn claim() -> Option<&'static Self> {
        let index = TIMERS.iter().take(USABLE.load(SeqCst)).position(|timer| {
            timer.thread.load(Relaxed) == 0
                && (timer.thread)
                    .compare_exchange(0, thread_pointer(), Acquire, Relaxed)
                    .is_ok()
        })?;
        USED.fetch_max(index + 1, SeqCst);
        let timer = &TIMERS[index];
        if timer.stack.load(Relaxed).is_null() {
            let Some(stack) = new_stack(index) else {
                timer.release();
                return None;
            };
            timer.stack.store(stack.as_ptr(), Relaxed);
        }
        Some(timer)
    }

    /// The one whose signal carries this value.
    pub fn named(value: usize) -> Option<&'static Self> {
        TIMERS.get(value.wrapping_sub(TIMERS.as_ptr().addr()) / size_of::<Self>())
    }

    pub fn thread(&self) -> u64 {
        self.thread.load(Relaxed)
    }

    pub fn stack(&self) -> libc::stack_t {
        libc::stack_t {
            ss_sp: self.stack.load(Relaxed).cast(),
            ss_flags: 0,
            ss_size: STACK_BYTES,
        }
    }

    /// Makes the kernel's timer, for the calling thread.
    pub fn create(&self) -> Option<()> {
        // SAFETY: zero bytes are a valid `sigevent`.
        let mut event: libc::sigevent = unsafe { core::mem::zeroed() };
        event.sigev_value.sival_ptr = core::ptr::from_ref(self).cast_mut().cast();
        (event.sigev_signo, event.sigev_notify) = (SIGNAL, libc::SIGEV_THREAD_ID);
        event.sigev_notify_thread_id = sys::tid() as c_int;
        let (clock, mut id) = (libc::CLOCK_THREAD_CPUTIME_ID as usize, 0 as c_int);
        let arguments = [clock, &raw const event as usize, &raw mut id as usize];
        // SAFETY: both pointers are valid.
        unsafe { sys::call(libc::SYS_timer_create, arguments) }.ok()?;
        self.id.store(id as usize + 1, SeqCst);
        // `stop` may have passed this place just before.
        if !is_on() {
            self.delete();
        }
        Some(())
    }

    /// Has the signal come once, after the thread has run for `ns`; with 0, not at all. A timer that
    /// does not repeat also ends by itself if something else takes the signal over.
    pub fn set(&self, ns: u64) {
        const SECOND: u64 = 1_000_000_000;
        self.is_set.store(ns != 0, Relaxed);
        let times = [0, 0, ns / SECOND, ns % SECOND];
        if let Some(id) = self.id.load(SeqCst).checked_sub(1) {
            // SAFETY: an `itimerspec` is four such numbers.
            let _ =
                unsafe { sys::call(libc::SYS_timer_settime, [id, 0, times.as_ptr() as usize, 0]) };
        }
    }

    pub fn delete(&self) {
        if let Some(id) = self.id.swap(0, SeqCst).checked_sub(1) {
            // SAFETY: the timer is ours.
            let _ = unsafe { sys::call(libc::SYS_timer_delete, [id]) };
        }
    }

    /// The timer must be deleted, and the stack out of use.
    pub fn release(&self) {
        self.thread.store(0, Release);
    }
}

/// The stack after `index` others, unless they take enough of the program's limits on memory. It is
/// cut from the heap, which `mlockall` is kept from.
fn new_stack(index: usize) -> Option<NonNull<u8>> {
    /// From Linux 6.13. Unlike `mprotect`, it adds no mapping.
    const MADV_GUARD_INSTALL: usize = 102;
    let limit = sys::limit(libc::RLIMIT_AS).min(sys::limit(libc::RLIMIT_DATA));
    (((index + 1) * STACK_BYTES) as u64 <= limit / 256).then_some(())?;
    let page = page_size();
    let block = heap::allocate::<u8>(STACK_BYTES + 2 * page)?;
    // SAFETY: the guard page and the stack above it lie within the block.
    unsafe {
        let guard = block.add(block.addr().get().wrapping_neg() % page);
        let _ = sys::call(
            libc::SYS_madvise,
            [guard.addr().get(), page, MADV_GUARD_INSTALL],
        );
        Some(guard.add(page))
    }
}
