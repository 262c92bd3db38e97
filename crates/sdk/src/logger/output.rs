//! Sending a record to standard error.
//!
//! The system calls are made directly. So they leave `errno` alone, are no cancellation points, and
//! are not taken for the program's own I/O by `wakeline run`.

use std::io;
use std::os::fd::BorrowedFd;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use wakeline_markers::Line;

/// How long a full, non-blocking standard error is given to take more.
const PATIENCE: Timespec = Timespec {
    tv_sec: 5,
    tv_nsec: 0,
};

static LOST: AtomicU64 = AtomicU64::new(0);
/// Set when patience ran out, so that a reader that has stopped costs the program one wait.
static IS_STALLED: AtomicBool = AtomicBool::new(false);

/// How many records standard error did not take whole. A forked child starts from its parent's
/// count.
pub fn lost_records() -> u64 {
    LOST.load(Relaxed)
}

#[inline]
pub(super) fn send(line: &Line) -> io::Result<()> {
    let record = line.bytes().ok_or(Errno::NOMEM);
    let sent = record.and_then(|record| write_all(rustix::stdio::stderr(), record));
    sent.map_err(|errno| {
        LOST.fetch_add(1, Relaxed);
        errno.into()
    })
}

#[inline]
fn write_all(to: BorrowedFd<'_>, mut record: &[u8]) -> Result<(), Errno> {
    crate::recorder::discount(0, record.len());
    while !record.is_empty() {
        match rustix::io::write(to, record) {
            Ok(0) => return Err(Errno::IO),
            Ok(written) => record = &record[written..],
            Err(Errno::INTR) => {}
            Err(Errno::AGAIN) => wait_for_room(to)?,
            Err(errno) => return Err(errno),
        }
    }
    if IS_STALLED.load(Relaxed) {
        IS_STALLED.store(false, Relaxed);
    }
    Ok(())
}

#[cold]
fn wait_for_room(to: BorrowedFd<'_>) -> Result<(), Errno> {
    if IS_STALLED.load(Relaxed) {
        return Err(Errno::AGAIN);
    }
    match poll(&mut [PollFd::new(&to, PollFlags::OUT)], Some(&PATIENCE)) {
        Ok(0) => {
            IS_STALLED.store(true, Relaxed);
            Err(Errno::AGAIN)
        }
        Ok(_) | Err(Errno::INTR) => Ok(()),
        Err(errno) => Err(errno),
    }
}
