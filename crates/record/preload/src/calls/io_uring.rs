//! Noticing io_uring. Its requests go through shared memory, so they can only be named as a gap.

use core::ffi::{c_int, c_uint};

use wakeline_recorder::{active, note, sys};
use wakeline_spool_format::{ProcessEvent, Unseen};

use crate::files;

/// To be called with the result of setting up a ring.
pub fn notice(result: c_int) -> c_int {
    if result >= 0 {
        // A request without an offset moves the file's position.
        files::note_unseen_moves();
        // A wait for completions may run the kernel's deferred work, and so meet a timer's signal.
        crate::sampling::stop();
        note(&ProcessEvent::Unseen(Unseen::IoUring));
    }
    result
}

/// A program that makes the system call itself usually still maps the ring through libc.
pub fn notice_mapping(fd: c_int) {
    let file = active().then(|| files::known(fd)).flatten();
    if file.is_some_and(|file| *file.path.read() == *b"/anon_inode:[io_uring]") {
        notice(fd);
    }
}

// liburing makes its system calls without libc. Each takes at most these arguments, all in registers.
interpose! {
    io_uring_queue_init | io_uring_queue_init_params | io_uring_queue_init_mem | io_uring_setup
        (entries: c_uint, a: usize, b: usize, c: usize, d: usize) -> c_int
        = |next| notice(next(entries, a, b, c, d));
}

/// Asks whether the thread has ever had a ring, which a linked-in liburing may have closed long ago.
///
/// Told to enter a registered ring that does not exist, Linux from release 5.18 answers `EBADF` to
/// such a thread and `EINVAL` to any other. Sandboxes often kill for the call, so none is asked.
pub fn notice_earlier_use() {
    const LAST_REGISTERED: usize = 15;
    const ENTER_REGISTERED_RING: usize = 1 << 4;
    let nothing = [LAST_REGISTERED, 0, 0, ENTER_REGISTERED_RING];
    // SAFETY: the call is given no pointer, and submits and awaits nothing.
    let enter = || unsafe { sys::call(libc::SYS_io_uring_enter, nothing) };
    if crate::sandbox::is_unconfined() && matches!(enter(), Ok(_) | Err(libc::EBADF)) {
        notice(0);
    }
}
