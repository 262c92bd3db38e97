//! Handling the system call that a rewritten site is about to make.

use core::ffi::{c_int, c_long};

use wakeline_arch::{raw_syscall, syscalls};
use wakeline_recorder::{active, note, sys};
use wakeline_spool_format::{ProcessEvent, Unseen, Wait};

use super::handlers;
use super::threads::{self, Thread};
use crate::arch::{CLONE_THREAD_POINTER, StackChoice, SystemCall};
use crate::calls::syscall::{self, dispatch, dispatch_inline};
use crate::link::own_name;
use crate::sites::{NUMBERS, Wanted};
use crate::{files, memory, processes, waits};

static WANTED: Wanted = Wanted::none();

pub fn begin() {
    WANTED.set(is_wanted);
}

pub fn entry(is_go: bool) -> usize {
    match is_go {
        true => standalone_entry!(WANTED, NUMBERS, from_go, choose_stack),
        false => standalone_entry!(WANTED, NUMBERS, from_c),
    }
}

pub fn gap() -> Unseen {
    wakeline_unwind::go_table().map_or(Unseen::Static, |_| Unseen::Go)
}

fn stop() {
    note(&ProcessEvent::Unseen(gap()));
    WANTED.set(|_| false);
}

/// Whether an `mmap` loads this library, as an emulator does for its guest. The guest then records in
/// this process's name.
#[inline(never)]
fn loads_recorder(flags: c_int, fd: c_int) -> bool {
    let file = |directory, path| sys::stat_at(directory, path).map(|it| (it.st_dev, it.st_ino));
    let is_own =
        || file(fd, c"").is_some_and(|mapped| Some(mapped) == file(libc::AT_FDCWD, own_name()));
    flags & (libc::MAP_FIXED | libc::MAP_ANONYMOUS) == libc::MAP_FIXED
        && sys::without_signals(is_own)
}

pub fn makes_thread(number: c_long) -> bool {
    matches!(number, libc::SYS_clone | libc::SYS_clone3 | syscalls::VFORK)
}

pub fn is_wanted(number: c_long) -> bool {
    match number {
        // These matter only to samples and to glibc's threads.
        libc::SYS_sigaltstack | libc::SYS_munmap | syscalls::SET_THREAD_POINTER => false,
        libc::SYS_futex | libc::SYS_wait4 | libc::SYS_waitid | libc::SYS_mlockall => true,
        _ => syscall::is_wanted(number) || wait_of(number).is_some(),
    }
}

#[inline(always)]
fn wait_of(number: c_long) -> Option<Wait> {
    match number {
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => Some(Wait::Time),
        syscalls::EPOLL_WAIT | libc::SYS_epoll_pwait | syscalls::POLL | libc::SYS_ppoll => {
            Some(Wait::Threads)
        }
        _ => None,
    }
}

#[inline(always)]
fn thread_for(call: &SystemCall) -> Option<wakeline_recorder::ThreadLocal<Thread>> {
    // After a sandbox has ended recording, the library must still be kept out of new programs.
    let is_open =
        sys::allowed() || matches!(call.value as c_long, libc::SYS_execve | libc::SYS_execveat);
    is_open.then(threads::current)?
}

/// This runs on a goroutine's stack, which may have 500 bytes left.
extern "C" fn choose_stack(call: &SystemCall) -> StackChoice {
    (thread_for(call).and_then(|thread| thread.stack_for_go())).unwrap_or(StackChoice {
        top: 0,
        is_in_use: core::ptr::null_mut(),
    })
}

extern "C" fn from_go(call: &mut SystemCall) -> bool {
    threads::current().is_some_and(|thread| handle(&thread, call))
}

extern "C" fn from_c(call: &mut SystemCall) -> bool {
    if call.value as c_long == libc::SYS_rt_sigaction {
        // SAFETY: the program is about to make this call.
        call.value = unsafe { handlers::changing_action(&call.arguments) };
        return true;
    }
    thread_for(call).is_some_and(|thread| handle(&thread, call))
}

#[inline(always)]
fn handle(thread: &Thread, call: &mut SystemCall) -> bool {
    thread.catch_up();
    // SAFETY: the arguments are the program's own, for the call that it is making.
    let answer = unsafe { make(thread, call.value as c_long, &call.arguments) };
    answer.map(|answer| call.value = answer).is_some()
}

/// Makes the call and gives the kernel's answer, or leaves it to the program.
///
/// # Safety
///
/// The arguments are valid for that call.
#[inline(always)]
unsafe fn make(thread: &Thread, number: c_long, words: &[usize; 6]) -> Option<isize> {
    // SAFETY: the caller's promise.
    unsafe {
        match number {
            libc::SYS_futex if !waits::futex_may_block(words[1] as c_int) => None,
            libc::SYS_clone | libc::SYS_clone3 | syscalls::VFORK => cloning(thread, number, words),
            libc::SYS_rt_sigaction => None,
            libc::SYS_mmap if loads_recorder(words[3] as c_int, words[4] as c_int) => {
                stop();
                None
            }
            libc::SYS_exit_group => {
                processes::exiting(words[0] as c_int);
                None
            }
            libc::SYS_wait4 | libc::SYS_waitid => Some(processes::waiting_raw(number, words)),
            _ => match wait_of(number) {
                Some(wait) => Some(waits::waiting(Some(wait), || raw_syscall(number, *words))),
                None => dispatch_inline(number, words),
            },
        }
    }
}

/// # Safety
///
/// As for [`make`].
#[inline(never)]
unsafe fn cloning(thread: &Thread, number: c_long, words: &[usize; 6]) -> Option<isize> {
    let (flags, pointer) = match number {
        syscalls::VFORK => ((libc::CLONE_VM | libc::CLONE_VFORK) as usize, 0),
        libc::SYS_clone => (words[0], words[CLONE_THREAD_POINTER]),
        _ => {
            // SAFETY: that is how `struct clone_args` begins, and any bytes are integers.
            let arguments = unsafe { memory::read(words[0] as *const [usize; 8]) }?;
            (arguments[0], arguments[7])
        }
    };
    let has = |flag: c_int| flags & flag as usize != 0;
    if !has(libc::CLONE_VM) {
        // SAFETY: the caller's promise.
        return unsafe { dispatch(number, words) };
    }
    if !(has(libc::CLONE_THREAD) && has(libc::CLONE_FILES)) {
        files::before_clone(flags as u64, has(libc::CLONE_VFORK));
    }
    if has(libc::CLONE_THREAD) && has(libc::CLONE_SETTLS) {
        // The thread must not be the one to attach after a fork.
        active();
        threads::before_thread(pointer);
    } else if has(libc::CLONE_VFORK) && !has(libc::CLONE_SETTLS) {
        thread.before_vfork();
    } else {
        // The two could not be told apart.
        stop();
    }
    None
}
