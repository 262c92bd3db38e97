//! Programs that confine themselves with seccomp.
//!
//! A filter may kill the program for a system call that only the recorder makes. Each filter is
//! read before it is installed, and recording stops unless it allows all of those.

mod filter;

use core::ffi::{c_int, c_uint};
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

use wakeline_arch::OPTIONAL_CALLS;
use wakeline_recorder::{
    Scratch, clock, forbid_loading, forbid_optional_calls, stop_for_sandbox, sys, with_writer,
};

use crate::{memory, processes, sampling};

/// To be called with the arguments of a `prctl`.
pub fn before_prctl(option: c_int, mode: usize, program: usize) {
    match (option, mode as c_uint) {
        (libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_STRICT) => stop_recording(),
        (libc::PR_SET_SECCOMP, libc::SECCOMP_MODE_FILTER) => before_filter(0, program),
        (libc::PR_SET_TSC, mode) if mode == libc::PR_TSC_SIGSEGV as c_uint => clock::guard(),
        _ => {}
    }
}

/// To be called with the arguments of a `seccomp`. libseccomp probes the kernel with invalid ones,
/// which install nothing.
pub fn before_seccomp(operation: c_uint, flags: c_uint, program: usize) {
    match operation {
        libc::SECCOMP_SET_MODE_STRICT if flags == 0 && program == 0 => stop_recording(),
        libc::SECCOMP_SET_MODE_FILTER => before_filter(flags, program),
        _ => {}
    }
}

fn before_filter(flags: c_uint, program: usize) {
    // SAFETY: any bytes are a valid length and raw pointer.
    let program = unsafe { memory::read(program as *const libc::sock_fprog) };
    let code = program.and_then(|program| {
        let length = usize::from(program.len) * filter::INSTRUCTION_BYTES;
        // SAFETY: it is an argument of the call in progress.
        unsafe { memory::bytes(program.filter.cast(), length) }
    });
    let Some(code) = code.filter(|code| !code.is_empty()) else {
        return;
    };
    ALLOWS_ANY_CALL.store(1, Relaxed);
    let allows = |call| filter::always_allows(code, call as u32);
    let for_the_clock = clock::is_guarded().then_some(libc::SYS_prctl);
    let calls = || sys::OWN_CALLS.iter().copied().chain(for_the_clock);
    let optional = || {
        OPTIONAL_CALLS
            .iter()
            .copied()
            .chain([libc::SYS_rt_sigreturn])
    };
    if !sys::without_signals(|| wakeline_loader::CALLS.iter().copied().all(allows)) {
        forbid_loading();
    }
    match sys::without_signals(|| (calls().all(allows), optional().all(allows))) {
        (true, true) => return,
        (true, false) => stop_sampling(),
        (false, _) => stop_recording(),
    }
    if flags & libc::SECCOMP_FILTER_FLAG_TSYNC as c_uint != 0 {
        // The filter will bind other threads too, and one may be just past its check.
        let pause = libc::timespec {
            tv_sec: 0,
            tv_nsec: 10_000_000,
        };
        let arguments = [&raw const pause as usize, 0, 0, 0, 0, 0];
        // SAFETY: the pointer is valid, and any earlier filter was found to allow the call.
        unsafe { sys::raw_syscall(libc::SYS_nanosleep, arguments) };
    }
}

/// Whether the kernel says that no filter binds this thread, not even an inherited one.
pub fn is_unconfined() -> bool {
    let ask = |scratch: &mut Scratch| {
        let status = scratch.path.truncate(0);
        status.fill(|room| sys::read_file(c"/proc/thread-self/status", room));
        (status.as_bytes().array_windows()).any(|line| line == b"\nSeccomp:\t0")
    };
    with_writer(|writer| writer.with_scratch(|_, scratch| ask(scratch))) == Some(true)
}

/// What [`allows_any_call`] has found: 0 if it has not looked, and otherwise 1 for no.
static ALLOWS_ANY_CALL: AtomicU8 = AtomicU8::new(0);

/// Whether the recorder may make a system call that is not among those that filters are checked for.
pub fn allows_any_call() -> bool {
    if ALLOWS_ANY_CALL.load(Relaxed) == 0 {
        _ = ALLOWS_ANY_CALL.compare_exchange(0, 1 + u8::from(is_unconfined()), Relaxed, Relaxed);
    }
    ALLOWS_ANY_CALL.load(Relaxed) > 1 && sys::allowed()
}

fn stop_sampling() {
    forbid_optional_calls();
    sampling::before_sandbox();
}

fn stop_recording() {
    sampling::before_sandbox();
    processes::withdraw_from_environ();
    stop_for_sandbox();
}

interpose! {
    prctl (option: c_int, a: usize, b: usize, c: usize, d: usize) -> c_int = |next| {
        before_prctl(option, a, b);
        next(option, a, b, c, d)
    };
}
