//! Calls that only sockets take. They are counted, and are seldom events.

use core::ffi::{c_int, c_uint, c_void};

use libc::{mmsghdr, msghdr};
use wakeline_spool_format::{Call, Op};

use super::count;
use crate::files::{self, At};
use crate::trace::{Returned, transfer};

#[inline(always)]
fn passing<T: Returned>(
    what: (Call, Op),
    fd: c_int,
    real: impl Fn() -> T,
    moved: impl Fn(T) -> u64,
) -> T {
    /// One copy serves all these calls, which keeps the library small.
    #[inline(never)]
    fn shared<T: Returned>(
        what: (Call, Op),
        fd: c_int,
        real: &dyn Fn() -> T,
        moved: &dyn Fn(T) -> u64,
    ) -> T {
        transfer(what, fd, At::NOWHERE, None, real, moved)
    }
    shared(what, fd, &real, &moved)
}

/// A message with control data may carry descriptors to another process.
fn note_sent(message: &msghdr) {
    if message.msg_controllen != 0 {
        files::note_sharing();
    }
}

/// The first `passed` of `messages`.
///
/// # Safety
///
/// The kernel has accepted that many, and so has shown them to be readable.
unsafe fn accepted(messages: *mut mmsghdr, passed: c_int) -> impl Iterator<Item = mmsghdr> {
    // SAFETY: the caller's promise.
    (0..passed).map(move |index| unsafe { messages.add(index as usize).read_unaligned() })
}

record! {
    send | __send (fd: c_int, buffer: *const c_void, bytes: usize, flags: c_int) -> isize
        = |call, real| passing(call.into(), fd, real, count);
    sendto (fd: c_int, buffer: *const c_void, bytes: usize, flags: c_int, to: usize, to_bytes: c_uint) -> isize
        = |call, real| passing(call.into(), fd, real, count);
    sendmsg (fd: c_int, message: *const msghdr, flags: c_int) -> isize = |call, real| {
        let sent = passing(call.into(), fd, real, count);
        if sent >= 0 {
            note_sent(&message.read_unaligned());
        }
        sent
    };
    sendmmsg (fd: c_int, messages: *mut mmsghdr, length: c_uint, flags: c_int) -> c_int = |call, real| {
        let bytes = |sent| accepted(messages, sent).map(|it| u64::from(it.msg_len)).sum();
        let sent = passing(call.into(), fd, real, bytes);
        accepted(messages, sent).for_each(|message| note_sent(&message.msg_hdr));
        sent
    };

    recv (fd: c_int, buffer: *mut c_void, bytes: usize, flags: c_int) -> isize
        = |call, real| passing(call.into(), fd, real, count);
    __recv_chk (fd: c_int, buffer: *mut c_void, bytes: usize, room: usize, flags: c_int) -> isize
        = |call, real| passing(call.into(), fd, real, count);
    recvfrom (fd: c_int, buffer: *mut c_void, bytes: usize, flags: c_int, from: usize, from_bytes: usize) -> isize
        = |call, real| passing(call.into(), fd, real, count);
    __recvfrom_chk (fd: c_int, buffer: *mut c_void, bytes: usize, room: usize, flags: c_int, from: usize, from_bytes: usize) -> isize
        = |call, real| passing(call.into(), fd, real, count);
    recvmsg (fd: c_int, message: *mut msghdr, flags: c_int) -> isize
        = |call, real| passing(call.into(), fd, real, count);
    recvmmsg (fd: c_int, messages: *mut mmsghdr, length: c_uint, flags: c_int, timeout: usize) -> c_int = |call, real| {
        let bytes = |received| accepted(messages, received).map(|it| u64::from(it.msg_len)).sum();
        passing(call.into(), fd, real, bytes)
    };
}
