//! Seeing non-blocking file calls finish.
//!
//! The waiting functions mostly serve messages, so they do nothing here unless a file request is
//! outstanding.

use core::cell::Cell;
use core::ffi::c_int;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};

use wakeline_mpi_abi::{Handle, Status};
use wakeline_recorder::{new_parent_call, note, with_parent_call};
use wakeline_spool_format::{Call, Op, ParentCall, ProcessEvent};

use super::Invocation;
use crate::keyed::{Entry, Keyed};
use crate::processes::with_workspace;

/// A call that has been recorded as submitted. All-zero bytes are none.
#[derive(Clone, Copy, Default)]
pub struct Pending {
    pub ticket: u64,
    parent: u64,
    requested: u64,
}

impl Pending {
    pub fn new(ticket: u64, parent: ParentCall, requested: u64) -> Self {
        let parent = ParentCall::pack(Some(parent));
        Self {
            ticket,
            parent,
            requested,
        }
    }

    pub fn parent(&self) -> Option<ParentCall> {
        ParentCall::unpack(self.parent)
    }

    /// Records its end. `found` gives the bytes in its status.
    pub fn complete(&self, errno: u32, found: impl FnOnce() -> Option<u64>) {
        let is_read = self
            .parent()
            .is_some_and(|parent| parent.call.op() == Op::Read);
        let result = match errno {
            0 => is_read
                .then(found)
                .flatten()
                .unwrap_or(u64::MAX)
                .min(self.requested) as i64,
            errno => -i64::from(errno),
        };
        note(&ProcessEvent::Completed {
            ticket: self.ticket,
            result,
        });
    }
}

struct Request {
    pending: Cell<Pending>,
    handle: Cell<Handle>,
    /// Whether a call may take it. MPI can give its handle to another thread before it is removed.
    is_idle: AtomicBool,
    /// While a call waits for it: its index in that call's array.
    place: Cell<usize>,
    /// The next request that the same call waits for.
    next: Cell<Option<&'static Entry<Request>>>,
}

// SAFETY: the cells belong to whoever entered it or cleared `is_idle`, until that is set.
unsafe impl Sync for Request {}

// SAFETY: zero bytes are a valid `Request`.
static REQUESTS: Keyed<Request> = unsafe { Keyed::zeroed() };
static OUTSTANDING: AtomicUsize = AtomicUsize::new(0);

/// Remembers a request until a waiting function is seen to finish it.
pub fn track(handle: Handle, pending: Pending) {
    if let Some(request) = REQUESTS.insert(handle) {
        request.pending.set(pending);
        request.handle.set(handle);
        request.is_idle.store(true, Release);
        OUTSTANDING.fetch_add(1, Relaxed);
    }
}

/// Which statuses a function fills in.
#[derive(Clone, Copy)]
enum Statuses {
    /// It has none, and the request's end is never seen.
    Absent,
    /// One, at this argument.
    One(usize),
    /// One for each request.
    Each(usize),
    /// One for each index that it lists, in arguments 2 and 3.
    Listed(usize),
}

/// `of_many` is the function, if it takes an array of requests.
fn waiting(invocation: &Invocation, of_many: Option<Call>, statuses: Statuses) -> c_int {
    if OUTSTANDING.load(Relaxed) == 0 {
        return invocation.proceed();
    }
    let (mpi, mut arguments) = (invocation.mpi, invocation.arguments);
    let (count, array) = match of_many {
        Some(_) => ((arguments[0] as c_int).max(0) as usize, arguments[1]),
        None => (1, arguments[0]),
    };
    // SAFETY: the array has `count` entries, which the library also takes for granted.
    let handle_at = |index| unsafe { mpi.request(array, index) };
    let mut first = None;
    for index in (0..count).rev().filter(|_| array != 0) {
        if let Some(request) = REQUESTS
            .find(handle_at(index))
            .find(|request| request.is_idle.swap(false, Acquire))
        {
            request.place.set(index);
            request.next.set(first.replace(request));
        }
    }
    let Some(first) = first else {
        return invocation.proceed();
    };

    let mut finish = |room: Option<usize>| {
        if let (Statuses::One(at) | Statuses::Each(at) | Statuses::Listed(at), Some(room)) =
            (statuses, room)
        {
            arguments[at] = room;
        }
        // Any I/O that the library does now is for one of these requests. With several there is no
        // telling which, so it goes to the waiting function.
        let parent = match (of_many, first.next.get()) {
            (Some(call), Some(_)) => Some(new_parent_call(call)),
            _ => first.pending.get().parent(),
        };
        let code = with_parent_call(parent, || invocation.proceed_with(arguments));
        let mut next = Some(first);
        while let Some(request) = next {
            next = request.next.take();
            let (index, handle) = (request.place.get(), request.handle.get());
            if handle_at(index) == handle {
                request.is_idle.store(true, Release);
                continue;
            }
            if !matches!(statuses, Statuses::Absent) {
                // SAFETY: on success the library has filled in the finished request's status.
                let found = || unsafe { bytes_of(invocation, statuses, arguments, index) };
                request.pending.get().complete(mpi.errno(code), found);
            }
            request.remove(handle);
            OUTSTANDING.fetch_sub(1, Relaxed);
        }
        code
    };
    match statuses {
        Statuses::One(at) if mpi.is_ignored(invocation.arguments[at]) => {
            let mut status = Status::default();
            finish(Some(&raw mut status as usize))
        }
        Statuses::Each(at) | Statuses::Listed(at) if mpi.is_ignored(invocation.arguments[at]) => {
            with_workspace(count * size_of::<Status>(), |room| {
                finish(room.map(|room| room.as_mut_ptr() as usize))
            })
        }
        _ => finish(None),
    }
}

/// # Safety
///
/// The call with these arguments succeeded, and finished the request at `index`.
unsafe fn bytes_of(
    invocation: &Invocation,
    statuses: Statuses,
    arguments: [usize; 6],
    index: usize,
) -> Option<u64> {
    // SAFETY: the caller's promise.
    unsafe {
        let (at, position) = match statuses {
            Statuses::Absent => return None,
            Statuses::One(at) => (at, 0),
            Statuses::Each(at) => (at, index),
            Statuses::Listed(at) => {
                let (listed, indexes) = (
                    *(arguments[2] as *const c_int),
                    arguments[3] as *const c_int,
                );
                let position =
                    (0..listed).position(|n| *indexes.add(n as usize) as usize == index)?;
                (at, position)
            }
        };
        let is_there = !invocation.mpi.is_ignored(arguments[at]);
        is_there.then(|| invocation.mpi.status_bytes(arguments[at], position))?
    }
}

mpi!(MPI_Request_free = |call| waiting(call, None, Statuses::Absent));
mpi!(MPI_Wait = |call| waiting(call, None, Statuses::One(1)));
mpi!(MPI_Test = |call| waiting(call, None, Statuses::One(2)));
mpi!(MPI_Waitany = |call| waiting(call, Some(Call::MPI_Waitany), Statuses::One(3)));
mpi!(MPI_Testany = |call| waiting(call, Some(Call::MPI_Testany), Statuses::One(4)));
mpi!(MPI_Waitall = |call| waiting(call, Some(Call::MPI_Waitall), Statuses::Each(2)));
mpi!(MPI_Testall = |call| waiting(call, Some(Call::MPI_Testall), Statuses::Each(3)));
mpi!(MPI_Waitsome = |call| waiting(call, Some(Call::MPI_Waitsome), Statuses::Listed(4)));
mpi!(MPI_Testsome = |call| waiting(call, Some(Call::MPI_Testsome), Statuses::Listed(4)));
