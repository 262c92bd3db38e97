//! Waiting for any of several descriptors. Such a wait is for the most distant thing that it watches.

use core::ffi::{c_int, c_void};
use core::sync::atomic::Ordering::Relaxed;

use libc::pollfd;
use wakeline_recorder::active;
use wakeline_spool_format::Wait;

use super::waiting;
use crate::files::{self, watches};
use crate::memory;

/// What a wait on this descriptor alone is for.
pub fn wait_on(fd: c_int) -> Wait {
    watches::watched_by(fd)
        .unwrap_or_else(|| files::known(fd).map_or(Wait::Threads, |file| file.counts_as().wait()))
}

fn wait_on_any(descriptors: impl Iterator<Item = c_int>) -> Wait {
    descriptors.map(wait_on).max().unwrap_or(Wait::Time)
}

/// Whether a call with the `timespec` or `timeval` at this address may block.
fn allows_time(timeout: usize) -> bool {
    // SAFETY: both are two such numbers.
    timeout == 0
        || unsafe { memory::read(timeout as *const [i64; 2]) }.is_some_and(|time| time != [0, 0])
}

/// The bytes at `address`, which may be null if there are none.
fn array<'a>(address: usize, bytes: usize) -> Option<&'a [u8]> {
    match bytes {
        0 => Some(&[]),
        // SAFETY: it is an argument, which is read only before the call.
        _ => unsafe { memory::bytes(address as *const u8, bytes) },
    }
}

#[inline(never)]
fn polled(entries: usize, count: usize) -> Option<Wait> {
    let entries = array(
        entries,
        count
            .checked_mul(size_of::<pollfd>())
            .filter(|_| active())?,
    )?;
    let (entries, _) = entries.as_chunks::<{ size_of::<pollfd>() }>();
    let descriptors = entries
        .iter()
        .map(|&[a, b, c, d, ..]| c_int::from_ne_bytes([a, b, c, d]));
    Some(wait_on_any(descriptors.filter(|fd| *fd >= 0)))
}

#[inline(never)]
fn selected(count: c_int, sets: [usize; 3], timeout: usize) -> Option<Wait> {
    let count = usize::try_from(count)
        .ok()
        .filter(|_| active() && allows_time(timeout))?;
    let mut wait = Wait::Time;
    for set in sets.into_iter().filter(|set| *set != 0) {
        // Programs pass their limit on descriptors with sets of the usual size, and the kernel stops
        // at the end of its own table.
        let bits = array(set, count.min(libc::FD_SETSIZE).div_ceil(8))?;
        let members =
            (0..count.min(libc::FD_SETSIZE)).filter(|fd| bits[fd / 8] >> (fd % 8) & 1 != 0);
        wait = wait.max(wait_on_any(members.map(|fd| fd as c_int)));
    }
    Some(if count > libc::FD_SETSIZE {
        wait.max(Wait::Threads)
    } else {
        wait
    })
}

#[inline(always)]
fn epolling(epoll: c_int, may_block: bool, real: impl Fn() -> c_int) -> c_int {
    waiting(
        may_block.then(|| watches::watched_by(epoll).unwrap_or(Wait::Threads)),
        real,
    )
}

/// Has the watches of `fd` forgotten when it is closed.
fn mark(fd: c_int) {
    files::entry(fd).inspect(|file| file.has_watch.store(true, Relaxed));
}

fn created(epoll: c_int) -> c_int {
    if epoll >= 0 && active() {
        mark(epoll);
        watches::note_watcher(epoll);
    }
    epoll
}

interpose! {
    poll | __poll (entries: usize, count: usize, timeout: c_int) -> c_int
        = |next| waiting((timeout != 0).then(|| polled(entries, count)).flatten(), || next(entries, count, timeout));
    __poll_chk (entries: usize, count: usize, timeout: c_int, room: usize) -> c_int
        = |next| waiting((timeout != 0).then(|| polled(entries, count)).flatten(), || next(entries, count, timeout, room));
    ppoll (entries: usize, count: usize, timeout: usize, mask: usize) -> c_int
        = |next| waiting(allows_time(timeout).then(|| polled(entries, count)).flatten(), || next(entries, count, timeout, mask));
    __ppoll_chk (entries: usize, count: usize, timeout: usize, mask: usize, room: usize) -> c_int
        = |next| waiting(allows_time(timeout).then(|| polled(entries, count)).flatten(), || next(entries, count, timeout, mask, room));

    select | __select (count: c_int, read: usize, write: usize, except: usize, timeout: usize) -> c_int
        = |next| waiting(selected(count, [read, write, except], timeout), || next(count, read, write, except, timeout));
    pselect (count: c_int, read: usize, write: usize, except: usize, timeout: usize, mask: usize) -> c_int
        = |next| waiting(selected(count, [read, write, except], timeout), || next(count, read, write, except, timeout, mask));

    epoll_create | epoll_create1 (argument: c_int) -> c_int = |next| created(next(argument));
    epoll_ctl (epoll: c_int, operation: c_int, fd: c_int, event: *mut c_void) -> c_int = |next| {
        let result = next(epoll, operation, fd, event);
        match operation {
            _ if result != 0 || !active() => None,
            // An instance may come to watch something while it is watched itself.
            libc::EPOLL_CTL_ADD => {
                mark(epoll);
                mark(fd);
                watches::note_watched(epoll, fd, wait_on(fd).max(Wait::Threads))
            }
            libc::EPOLL_CTL_DEL => watches::note_unwatched(fd),
            _ => None,
        };
        result
    };
    epoll_wait (epoll: c_int, events: usize, room: c_int, timeout: c_int) -> c_int
        = |next| epolling(epoll, timeout != 0, || next(epoll, events, room, timeout));
    epoll_pwait (epoll: c_int, events: usize, room: c_int, timeout: c_int, mask: usize) -> c_int
        = |next| epolling(epoll, timeout != 0, || next(epoll, events, room, timeout, mask));
    epoll_pwait2 (epoll: c_int, events: usize, room: c_int, timeout: usize, mask: usize) -> c_int
        = |next| epolling(epoll, allows_time(timeout), || next(epoll, events, room, timeout, mask));
}
