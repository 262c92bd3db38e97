//! The helper's life: its stack, its start, its work and its end.

use core::ffi::{CStr, c_int};
use core::mem::{MaybeUninit, zeroed};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};

use crate::image::Image;
use crate::tracee::{Stop, Tracee};
use crate::{call, checked, conditions};

const STACK_BYTES: usize = 64 << 10;

/// The start of a helper's stack. After an `exec` by a `vfork` child nobody is left to free one, so
/// the kernel marks it unused as the helper ends, and it is kept for the next.
struct Stack {
    is_used: AtomicU32,
    next: AtomicPtr<Stack>,
}

impl Stack {
    fn claim() -> Option<*mut Self> {
        static FIRST: AtomicPtr<Stack> = AtomicPtr::new(null_mut());
        let mut link = &FIRST;
        // SAFETY: a stack is never unmapped, and zero bytes are an unused one.
        unsafe {
            while let Some(stack) = link.load(Acquire).as_ref() {
                if stack.is_used.swap(1, Acquire) == 0 {
                    return Some(link.load(Relaxed));
                }
                link = &stack.next;
            }
            let access = (libc::PROT_READ | libc::PROT_WRITE) as usize;
            let flags = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS) as usize;
            let fresh = call(libc::SYS_mmap, [0, STACK_BYTES, access, flags]).ok()? as *mut Self;
            (*fresh).is_used.store(1, Relaxed);
            _ = FIRST.fetch_update(Release, Relaxed, |first| {
                (*fresh).next.store(first, Relaxed);
                Some(fresh)
            });
            Some(fresh)
        }
    }
}

const UNANSWERED: u32 = 0;
const HOLDING: u32 = 1;
const REFUSED: u32 = 2;

/// What a thread asks of its helper. Unless it is `for_child`, it may vanish once it is answered.
pub(crate) struct Request<'a> {
    library: &'a CStr,
    for_child: bool,
    thread: usize,
    answer: AtomicU32,
    has_child: AtomicBool,
}

impl<'a> Request<'a> {
    pub fn new(library: &'a CStr, for_child: bool) -> Self {
        Self {
            library,
            for_child,
            // SAFETY: no arguments.
            thread: unsafe { call(libc::SYS_gettid, []) }.unwrap_or(0),
            answer: AtomicU32::new(UNANSWERED),
            has_child: AtomicBool::new(false),
        }
    }

    /// Whether the helper has gone over to a child of the thread.
    pub fn has_child(&self) -> bool {
        self.has_child.load(Acquire)
    }
}

/// A helper that holds the calling thread.
pub(crate) struct Helper(usize);

impl Helper {
    pub fn start(request: &Request) -> Option<Self> {
        conditions::are_met().then_some(())?;
        Self::try_starting(request).or_else(|| {
            // Yama lets only ancestors attach, and the descendants of a process that is named. Naming
            // one undoes the program's own choice, so it is the last resort.
            // SAFETY: the calls take no pointer.
            unsafe {
                let name = |pid| call(libc::SYS_prctl, [libc::PR_SET_PTRACER as usize, pid]).ok();
                name(call(libc::SYS_getpid, []).ok()?)?;
                let helper = Self::try_starting(request);
                name(0);
                helper
            }
        })
    }

    fn try_starting(request: &Request) -> Option<Self> {
        let stack = Stack::claim()?;
        let flags = (libc::CLONE_VM | libc::CLONE_CHILD_CLEARTID | libc::CLONE_UNTRACED) as usize;
        request.answer.store(UNANSWERED, Relaxed);
        // SAFETY: the stack is ours, and the request stays until it is answered or the helper is dead.
        let pid = unsafe {
            // The helper keeps them blocked, so it runs none of the program's handlers.
            let mask = set_signal_mask(u64::MAX);
            let (top, word) = (
                stack.cast::<u8>().add(STACK_BYTES),
                (*stack).is_used.as_ptr(),
            );
            let data = core::ptr::from_ref(request).cast();
            let pid = checked(wakeline_arch::clone_onto_stack(
                flags,
                top,
                word,
                (help, data),
            ));
            set_signal_mask(mask);
            pid.inspect_err(|_| (*stack).is_used.store(0, Release))
                .ok()?
        };
        while request.answer.load(Acquire) == UNANSWERED {
            let patience = libc::timespec {
                tv_sec: 0,
                tv_nsec: 100_000_000,
            };
            let (word, wait) = (request.answer.as_ptr() as usize, libc::FUTEX_WAIT as usize);
            // SAFETY: both pointers are valid.
            let waited = unsafe {
                call(
                    libc::SYS_futex,
                    [word, wait, 0, &raw const patience as usize],
                )
            };
            if waited == Err(libc::ETIMEDOUT) && ended(libc::P_PID, pid, libc::WNOHANG) != Ok(false)
            {
                return None;
            }
        }
        if request.answer.load(Acquire) == REFUSED {
            Self(pid).finish(false);
            return None;
        }
        Some(Self(pid))
    }

    /// Waits for its end. It `is_idle` if what it waits for will never come.
    pub fn finish(self, is_idle: bool) {
        if is_idle {
            // SAFETY: the pid is that of our own child.
            let _ = unsafe { call(libc::SYS_tgkill, [self.0, self.0, libc::SIGKILL as usize]) };
        }
        while ended(libc::P_PID, self.0, 0) == Err(libc::EINTR) {}
    }
}

fn set_signal_mask(mask: u64) -> u64 {
    let mut before = 0u64;
    let (new, old) = (&raw const mask as usize, &raw mut before as usize);
    // SAFETY: both sets have the kernel's size.
    let _ = unsafe {
        call(
            libc::SYS_rt_sigprocmask,
            [libc::SIG_SETMASK as usize, new, old, 8],
        )
    };
    before
}

/// Whether `waitid` finds such a child.
fn ended(kind: libc::idtype_t, pid: usize, options: c_int) -> Result<bool, c_int> {
    let options = (options | libc::WEXITED | libc::__WALL) as usize;
    // SAFETY: zero bytes are a valid `siginfo_t`, which the kernel fills.
    unsafe {
        let mut info: libc::siginfo_t = zeroed();
        call(
            libc::SYS_waitid,
            [kind as usize, pid, &raw mut info as usize, options],
        )?;
        Ok(info.si_pid() != 0)
    }
}

/// In the new program: removes every trace of its helper, which is its child unless this is 0.
pub fn reap(helper: usize) {
    if helper == 0 {
        return;
    }
    Helper(helper).finish(false);
    // The parent's `exec` made the helper send `SIGCHLD` after all. It stays if it is blocked.
    let (set, no_time) = (1u64 << (libc::SIGCHLD - 1), [0usize; 2]);
    let mut info = MaybeUninit::<libc::siginfo_t>::uninit();
    let place = info.as_mut_ptr() as usize;
    // SAFETY: the pointers are valid, and the kernel fills `info` on success.
    unsafe {
        let arguments = [
            &raw const set as usize,
            place,
            &raw const no_time as usize,
            8,
        ];
        if call(libc::SYS_rt_sigtimedwait, arguments).is_ok()
            // Another child's signal may have been merged with it.
            && (info.assume_init_ref().si_pid() as usize != helper
                || ended(libc::P_ALL, 0, libc::WNOHANG | libc::WNOWAIT) == Ok(true))
            && let Ok(own) = call(libc::SYS_getpid, [])
        {
            let _ = call(
                libc::SYS_rt_sigqueueinfo,
                [own, libc::SIGCHLD as usize, place],
            );
        }
    }
}

/// The helper itself. As it ends, the kernel lets go of whatever it still holds.
///
/// # Safety
///
/// `request` is a [`Request`], which stays for as long as that says.
unsafe extern "C" fn help(request: *const ()) {
    // Its copies would keep files busy after the `exec` has closed the thread's.
    // SAFETY: the helper has a table of its own, and uses nothing in it.
    let _ = unsafe { call(libc::SYS_close_range, [0, u32::MAX as usize]) };
    let request = request.cast::<Request>();
    // SAFETY: the caller's promise.
    let (library, for_child, thread) =
        unsafe { ((*request).library, (*request).for_child, (*request).thread) };
    let image = Image::read(library).filter(|_| Tracee(thread).seize(for_child).is_some());
    // SAFETY: the caller's promise. A wake does not touch the word.
    unsafe {
        let word = (*request).answer.as_ptr() as usize;
        (*request)
            .answer
            .store(if image.is_some() { HOLDING } else { REFUSED }, Release);
        let _ = call(libc::SYS_futex, [word, libc::FUTEX_WAKE as usize, 1]);
    }
    let Some(image) = image else { return };
    while let Some((tracee, stop)) = Tracee::next_stop() {
        if for_child && (stop == Stop::Forked || tracee.0 != thread) {
            // SAFETY: the thread waits for the helper before it drops such a request.
            unsafe { (*request).has_child.store(true, Release) };
        }
        match stop {
            Stop::Forked if tracee.0 == thread => tracee.detach(),
            Stop::Executed => {
                // SAFETY: no arguments.
                let own = unsafe { call(libc::SYS_getpid, []) }.unwrap_or(0);
                image.load(tracee, if for_child { 0 } else { own });
                return tracee.detach();
            }
            _ => tracee.resume(libc::PTRACE_CONT, stop),
        }
    }
}
