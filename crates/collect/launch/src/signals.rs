//! Signal masks and dispositions, by direct system calls.
//!
//! glibc's wrappers hide signals 32 and 33, whose state it changes when the first thread starts.
//! The command must get those back too. Everything here is async-signal-safe.

use std::ffi::c_int;
use std::ptr;
use std::time::Duration;

/// The size of the kernel's signal set.
const SET_BYTES: usize = size_of::<u64>();

/// Every signal number.
pub(crate) const ALL: std::ops::RangeInclusive<c_int> = 1..=64;

/// A set of signals, laid out as the kernel's.
#[derive(Clone, Copy, Debug, Default)]
#[repr(transparent)]
pub(crate) struct SignalSet(u64);

/// A signal taken from the queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Received(libc::siginfo_t);

impl Received {
    pub fn signal(&self) -> c_int {
        self.0.si_signo
    }

    /// The process that sent it, or `None` if the kernel did.
    pub fn sender(&self) -> Option<libc::pid_t> {
        let is_sent = [libc::SI_USER, libc::SI_QUEUE, libc::SI_TKILL].contains(&self.0.si_code);
        // SAFETY: these three codes select the union member that holds a pid.
        is_sent.then(|| unsafe { self.0.si_pid() })
    }

    /// Whether it came from `kill`, the one call that can signal many processes.
    pub fn is_from_kill(&self) -> bool {
        self.0.si_code == libc::SI_USER
    }

    /// Whether a POSIX timer sent it. Those do not survive `exec`, so it is this process's own.
    pub fn is_from_timer(&self) -> bool {
        self.0.si_code == libc::SI_TIMER
    }

    /// Sends it to `pid`, with its value and its sender if it came from `sigqueue`.
    pub fn forward(&self, pid: libc::pid_t) {
        if self.0.si_code != libc::SI_QUEUE {
            return send(pid, self.signal());
        }
        // SAFETY: the pointer is to a live `siginfo_t`, which the kernel only reads.
        unsafe { libc::syscall(libc::SYS_rt_sigqueueinfo, pid, self.signal(), &self.0) };
    }
}

impl FromIterator<c_int> for SignalSet {
    fn from_iter<I: IntoIterator<Item = c_int>>(signals: I) -> Self {
        Self(signals.into_iter().fold(0, |set, n| set | 1 << (n - 1)))
    }
}

impl SignalSet {
    pub fn contains(self, signal: c_int) -> bool {
        self.0 >> (signal - 1) & 1 == 1
    }

    /// Every signal for which a program can have a handler. glibc keeps 32 and 33 for itself.
    pub fn catchable() -> Self {
        ALL.filter(|signal| ![libc::SIGKILL, libc::SIGSTOP, 32, 33].contains(signal))
            .collect()
    }

    /// The calling thread's mask.
    pub fn blocked() -> Self {
        Self::default().change_mask(libc::SIG_BLOCK)
    }

    /// The blocked signals that are waiting to be taken.
    pub fn pending() -> Self {
        let mut set = Self::default();
        // SAFETY: the pointer is to a live set of the size given.
        unsafe { libc::syscall(libc::SYS_rt_sigpending, &mut set, SET_BYTES) };
        set
    }

    /// The signals that this process ignores.
    pub fn ignored() -> Self {
        ALL.filter(|&signal| swap_action(signal, None).handler == libc::SIG_IGN)
            .collect()
    }

    pub fn block(self) {
        self.change_mask(libc::SIG_BLOCK);
    }

    pub fn unblock(self) {
        self.change_mask(libc::SIG_UNBLOCK);
    }

    pub fn block_exactly(self) {
        self.change_mask(libc::SIG_SETMASK);
    }

    fn change_mask(self, how: c_int) -> Self {
        let mut old = Self::default();
        // SAFETY: both pointers are to live sets of the size given.
        unsafe { libc::syscall(libc::SYS_rt_sigprocmask, how, &self, &mut old, SET_BYTES) };
        old
    }

    /// Takes one of these signals, which must be blocked. Gives `None` when `timeout` passes, and
    /// also when the process is stopped and continued.
    pub fn take(self, timeout: Option<Duration>) -> Option<Received> {
        let timeout = timeout.map(|timeout| libc::timespec {
            tv_sec: timeout.as_secs().try_into().unwrap_or(libc::time_t::MAX),
            tv_nsec: timeout.subsec_nanos().into(),
        });
        let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
        // SAFETY: `siginfo_t` is plain integers, for which zero is valid.
        let mut info: libc::siginfo_t = unsafe { std::mem::zeroed() };
        // SAFETY: the set and `info` are live, and `timeout` is live or null.
        let taken = unsafe {
            libc::syscall(
                libc::SYS_rt_sigtimedwait,
                &self,
                &mut info,
                timeout,
                SET_BYTES,
            )
        };
        (taken > 0).then_some(Received(info))
    }

    /// Takes those of these signals that are waiting.
    pub fn take_waiting(self) -> impl Iterator<Item = Received> {
        std::iter::from_fn(move || self.take(Some(Duration::ZERO)))
    }
}

/// The kernel's `struct sigaction`.
#[derive(Default)]
#[repr(C)]
struct Action {
    handler: libc::sighandler_t,
    flags: u64,
    restorer: usize,
    mask: SignalSet,
}

fn swap_action(signal: c_int, handler: Option<libc::sighandler_t>) -> Action {
    let new = handler.map(|handler| Action {
        handler,
        ..Action::default()
    });
    let new = new.as_ref().map_or(ptr::null(), ptr::from_ref);
    let mut old = Action::default();
    // SAFETY: `old` is live, and `new` is live or null. Callers pass only `SIG_IGN` or `SIG_DFL`,
    // so no code is installed. The kernel refuses, harmlessly, to change `SIGKILL` and `SIGSTOP`.
    unsafe { libc::syscall(libc::SYS_rt_sigaction, signal, new, &mut old, SET_BYTES) };
    old
}

pub(crate) fn ignore(signal: c_int) {
    swap_action(signal, Some(libc::SIG_IGN));
}

pub(crate) fn use_default(signal: c_int) {
    swap_action(signal, Some(libc::SIG_DFL));
}

/// Sends `signal` to a process. One that is gone, or now belongs to another user, is not an error
/// that anyone could act on.
pub(crate) fn send(pid: libc::pid_t, signal: c_int) {
    // SAFETY: `kill` touches no memory.
    unsafe { libc::kill(pid, signal) };
}

/// Takes the default action of `signal` now. Returns if that action lets the process go on.
pub(crate) fn take_default_action(signal: c_int) {
    use_default(signal);
    // SAFETY: none of these calls touches memory.
    unsafe {
        // glibc has had a function for this only since 2.30.
        let thread = libc::syscall(libc::SYS_gettid);
        libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, signal)
    };
    // Unblocked only now: a copy that was already waiting would otherwise stop the process twice.
    let mask = SignalSet::from_iter([signal]).change_mask(libc::SIG_UNBLOCK);
    mask.block_exactly();
}
