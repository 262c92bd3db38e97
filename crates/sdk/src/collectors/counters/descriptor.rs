//! Descriptors of events, kept out of the program's way.
//!
//! They have high numbers, so the program's own are numbered as without them, and take a bounded
//! share of its limit. They close on `exec` and in a forked child. The program may close or replace
//! one at any time, so each use first checks that the number still stands for the event.

use std::os::fd::{AsFd, BorrowedFd, IntoRawFd, OwnedFd, RawFd};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64};

use rustix::io::Errno;
use rustix::process::{Pid, Resource, getpid, getrlimit};

const MAX_HELD: usize = 8192;
/// The first number that `select` cannot use.
const FIRST_HIGH: u64 = 1024;

struct Slot {
    /// The kernel's id of the event, or 0 if the slot is free.
    event: AtomicU64,
    number: AtomicI32,
}

static HELD: [Slot; MAX_HELD] = [const {
    Slot {
        event: AtomicU64::new(0),
        number: AtomicI32::new(0),
    }
}; _];
static FORKS: AtomicU32 = AtomicU32::new(0);

/// A process. The count of forks tells apart two that have one pid in different namespaces.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Owner(Pid, u32);

impl Owner {
    pub fn current() -> Self {
        Self(getpid(), FORKS.load(Relaxed))
    }
}

pub(super) struct Descriptor {
    number: RawFd,
    event: u64,
    slot: &'static Slot,
}

impl Descriptor {
    /// Moves a new event's descriptor up.
    pub fn keep(low: OwnedFd) -> Result<Self, Errno> {
        static WATCHES_FORKS: AtomicBool = AtomicBool::new(false);
        if !WATCHES_FORKS.swap(true, Relaxed) {
            // SAFETY: the handler makes only system calls, as a forked child may.
            unsafe { libc::pthread_atfork(None, None, Some(close_all_in_child)) };
        }
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        let share = limit / 4;
        let high =
            rustix::io::fcntl_dupfd_cloexec(low.as_fd(), (limit - share).min(FIRST_HIGH) as RawFd)?;
        drop(low);
        let number = high.into_raw_fd();
        let claim = |event| {
            let mut slots = HELD.iter().take(share as usize);
            let slot =
                slots.find(|it| it.event.compare_exchange(0, event, AcqRel, Acquire).is_ok())?;
            slot.number.store(number, Release);
            Some(Self {
                number,
                event,
                slot,
            })
        };
        event_at(number).and_then(claim).ok_or_else(|| {
            close(number);
            Errno::MFILE
        })
    }

    /// The descriptor, unless the program has closed or replaced it.
    pub fn get(&self) -> Option<BorrowedFd<'_>> {
        // SAFETY: the number was just seen to be open, and to be this event's.
        (event_at(self.number) == Some(self.event))
            .then(|| unsafe { BorrowedFd::borrow_raw(self.number) })
    }
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        if self.get().is_some() {
            close(self.number);
        }
        let _ = self
            .slot
            .event
            .compare_exchange(self.event, 0, AcqRel, Acquire);
    }
}

/// The id of the event that a number stands for. No two events have the same.
fn event_at(number: RawFd) -> Option<u64> {
    let mut id = 0;
    // SAFETY: the request writes one `u64`. Its code is perf's alone, so other files refuse it.
    (unsafe { perf_event_open_sys::ioctls::ID(number, &mut id) } == 0).then_some(id)
}

fn close(number: RawFd) {
    // SAFETY: each caller owns the descriptor.
    unsafe { rustix::io::close(number) };
}

/// The events count the parent's threads, most of which the child does not have.
extern "C" fn close_all_in_child() {
    FORKS.fetch_add(1, Relaxed);
    super::keeping_errno(|| {
        for slot in HELD.iter().filter(|slot| slot.event.load(Acquire) != 0) {
            let (event, number) = (slot.event.swap(0, AcqRel), slot.number.load(Acquire));
            if event_at(number) == Some(event) {
                close(number);
            }
        }
    });
}
