//! io_uring. Its requests and results pass through memory that the program shares with the kernel,
//! which is read whenever the program enters the kernel for that ring.
//!
//! A request lasts from its submission until its result is first seen there. Whatever cannot be
//! followed is a gap.

mod in_flight;
mod register;
mod registered;
mod requests;
mod ring;

use core::ffi::c_int;
use core::ops::Range;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_recorder::{active, control, note, sys};
use wakeline_spool_format::{ProcessEvent, Unseen, Wait};

use crate::files;
use crate::waits::waiting;
pub use register::register;
use ring::{Handle, Parameters, Ring};

/// Says that the process has requests or results that are not recorded.
#[cold]
#[inline(never)]
fn note_gap() {
    static NOTED_BY: AtomicU32 = AtomicU32::new(0);
    if note_once(&NOTED_BY, Unseen::IoUring) {
        crate::sampling::stop();
    }
}

/// Says that a request goes to its file's position, which is known only once the kernel runs it.
#[cold]
#[inline(never)]
fn note_position() {
    static NOTED_BY: AtomicU32 = AtomicU32::new(0);
    note_once(&NOTED_BY, Unseen::RingPosition);
}

fn note_once(noted_by: &AtomicU32, what: Unseen) -> bool {
    let is_first = active() && noted_by.swap(sys::pid(), Relaxed) != sys::pid();
    if is_first {
        // A request without an offset moves the file's position.
        files::note_unseen_moves();
        note(&ProcessEvent::Unseen(what));
    }
    is_first
}

/// The system call `io_uring_setup`.
///
/// # Safety
///
/// `parameters` is its argument.
pub unsafe fn set_up(parameters: *const Parameters, real: impl FnOnce() -> isize) -> isize {
    let Some(control) = control().filter(|_| active()) else {
        return real();
    };
    let known = &control.header().known_rings;
    let result = known.while_adding(|| {
        let result = real();
        if result >= 0 {
            sys::without_signals(|| {
                known.add_process(sys::pid());
                sys::stat_at(result as c_int, c"").inspect(|it| known.add_inode(it.st_ino));
            });
        }
        result
    });
    if result >= 0 {
        // A wait for completions may run the kernel's deferred work, and so meet a timer's signal.
        crate::sampling::stop();
        // SAFETY: the kernel has just written them.
        let add = || Ring::add(result as c_int, &unsafe { parameters.read_unaligned() });
        sys::without_signals(add).unwrap_or_else(note_gap);
    }
    result
}

/// The system call `io_uring_enter`.
#[inline(always)]
pub fn enter(
    fd: c_int,
    to_submit: u32,
    to_await: u32,
    flags: u32,
    real: impl Fn() -> isize,
) -> isize {
    const REGISTERED_RING: u32 = 1 << 4;
    let Some(ring) = Handle::new(fd, flags & REGISTERED_RING != 0)
        .ring()
        .filter(|_| active())
    else {
        let result = real();
        if result > 0 {
            note_gap();
        }
        return result;
    };
    ring.collect();
    if to_submit > 0 {
        ring.announce();
    }
    let is_for_files = ring.requests.in_flight.ends_with_recorded(to_await);
    let result = waiting(is_for_files.then_some(Wait::Requests), real);
    ring.collect();
    result
}

/// To be called when `pages` have been mapped from `fd`.
#[inline(never)]
pub fn mapped(fd: c_int, offset: i64, pages: Range<usize>) {
    let file = active().then(|| files::known(fd)).flatten();
    if file.is_some_and(|file| *file.path.read() == *b"/anon_inode:[io_uring]") {
        match Handle::new(fd, false).ring() {
            Some(ring) => ring.mapped(offset, pages),
            None => note_gap(),
        }
    }
}

/// To be called before `pages` are unmapped or replaced.
pub fn before_unmapping(pages: &Range<usize>) {
    Ring::all()
        .filter(|ring| ring.lies_in(pages))
        .for_each(Ring::end);
}

/// Takes in the results that a program which is about to end has not entered the kernel for.
pub fn collect_all() {
    Ring::all().for_each(Ring::collect_last);
}

/// Asks whether the thread has ever had a ring, if one could have gone unseen.
///
/// Told to enter a registered ring that does not exist, Linux from release 5.18 answers `EBADF` to
/// such a thread and `EINVAL` to any other. Sandboxes often kill for the call, so none is asked.
pub fn notice_earlier_use() {
    const LAST_REGISTERED: usize = 15;
    const ENTER_REGISTERED_RING: usize = 1 << 4;
    let nothing = [LAST_REGISTERED, 0, 0, ENTER_REGISTERED_RING];
    // SAFETY: the call is given no pointer, and submits and awaits nothing.
    let enter = || unsafe { sys::call(libc::SYS_io_uring_enter, nothing) };
    // The kernel's answer outlasts an `exec`, and the spool remembers for that long.
    let is_explained = control().is_some_and(|it| it.header().known_rings.has_process(sys::pid()));
    if !is_explained
        && crate::sites::may_hide_ring()
        && crate::sandbox::is_unconfined()
        && matches!(enter(), Ok(_) | Err(libc::EBADF))
    {
        note_gap();
    }
}
