//! Outlasting this process's own failure, so that it still ends as the command does.
//!
//! Running out of memory and panicking both abort, and a timer aborts just before the limit on CPU
//! time would kill. The handler then executes this program afresh, with the same arguments. It is
//! still the command's parent, and its first argument tells it how far the command has got.

use std::ffi::{c_int, c_void};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicI32, Ordering};

use rustix::process::{Resource, getrlimit};

use crate::inherited::Inherited;
use crate::string_array::StringArray;

const NAME: &str = "wakeline-restarted";
const NOT_STARTED: i32 = 0;
/// Between the decision to fork and its result.
pub(crate) const STARTING: i32 = -1;
const NOT_ENDED: i32 = -1;

/// The CPU time that is kept for waiting, in nanoseconds.
const CPU_RESERVE_NS: i64 = 300_000_000;

/// The command's process id.
pub(crate) static PID: AtomicI32 = AtomicI32::new(NOT_STARTED);
/// Its wait status.
pub(crate) static STATUS: AtomicI32 = AtomicI32::new(NOT_ENDED);
static ARGUMENTS: OnceLock<StringArray> = OnceLock::new();

/// How far the command had got when this process failed.
#[derive(Clone, Copy, Debug)]
pub enum Restart {
    /// It had not started.
    Before,
    /// It was running, with this process id.
    During(u32),
    /// It had ended.
    After(ExitStatus),
}

impl Restart {
    /// `None` unless this process has failed and started afresh.
    pub fn of_this_process() -> Option<Self> {
        let name = std::env::args_os().next()?.into_string().ok()?;
        let (pid, status) = name.strip_prefix(NAME)?.trim_start().split_once(' ')?;
        Some(match (pid.parse().ok()?, status.parse().ok()?) {
            (NOT_STARTED, _) => Self::Before,
            (pid, NOT_ENDED) => Self::During(pid.cast_unsigned()),
            (_, status) => Self::After(ExitStatus::from_raw(status)),
        })
    }
}

/// From here on, a failure of this process restarts it.
pub(crate) fn arm() {
    let arguments = std::env::args_os().map(std::ffi::OsString::into_encoded_bytes);
    let Ok(arguments) = StringArray::new(arguments) else {
        return;
    };
    ARGUMENTS.get_or_init(|| arguments);
    // Unwinding would remove the spool.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::abort();
    }));
    // SAFETY: zeroes are a valid `sigaction`, and the handler has the form that the flag asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        action.sa_sigaction = on_abort as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
        libc::sigaction(libc::SIGABRT, &action, std::ptr::null_mut());
    }
    if let Some(seconds @ 1..) = getrlimit(Resource::Cpu).maximum {
        abort_before(seconds);
    }
}

fn abort_before(cpu_seconds: u64) {
    // SAFETY: zeroes are a valid `sigevent` and `itimerspec`, and every pointer is to a live value.
    unsafe {
        let mut event: libc::sigevent = std::mem::zeroed();
        (event.sigev_notify, event.sigev_signo) = (libc::SIGEV_SIGNAL, libc::SIGABRT);
        let mut time: libc::itimerspec = std::mem::zeroed();
        time.it_value.tv_sec = (cpu_seconds - 1).try_into().unwrap_or(libc::time_t::MAX);
        time.it_value.tv_nsec = 1_000_000_000 - CPU_RESERVE_NS;
        let mut timer = std::ptr::null_mut();
        if libc::timer_create(libc::CLOCK_PROCESS_CPUTIME_ID, &mut event, &mut timer) == 0 {
            libc::timer_settime(timer, libc::TIMER_ABSTIME, &time, std::ptr::null_mut());
        }
    }
}

extern "C" fn on_abort(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the kernel passes a live `siginfo_t`.
    let is_own = ![libc::SI_USER, libc::SI_QUEUE].contains(&unsafe { (*info).si_code });
    let (true, Some(arguments)) = (is_own, ARGUMENTS.get()) else {
        return;
    };
    while PID.load(Ordering::SeqCst) == STARTING {
        std::thread::yield_now();
    }
    let (pid, status) = (PID.load(Ordering::SeqCst), STATUS.load(Ordering::SeqCst));
    let mut name = [0; 64];
    let _ = write!(&mut name[..], "{NAME} {pid} {status}");
    // SAFETY: this ends in `exec`, or else the abort goes on. The name ends in a zero byte.
    unsafe {
        if pid == NOT_STARTED {
            Inherited::get().restore();
        }
        arguments.set_first(name.as_ptr().cast());
        libc::execv(c"/proc/self/exe".as_ptr(), arguments.as_ptr());
    }
}
