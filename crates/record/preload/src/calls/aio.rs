//! POSIX asynchronous I/O, and the kernel's own kind that libaio uses.
//!
//! A request lasts from its submission until the program learns the result.

use core::ffi::{c_int, c_void};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

use libc::aiocb;
use wakeline_spool_format::{Call, Op, Wait};

use crate::memory::{self, errno};
use crate::trace::{Request, complete, has_requests, submit};
use crate::waits::waiting;

/// A bit for each descriptor that has had a POSIX request, by the low bits of its number.
static SERVED: AtomicU64 = AtomicU64::new(0);

/// Whether a call on `fd` is that of one of glibc's threads that carry requests out. They make no
/// other calls.
pub fn is_for_request(fd: c_int) -> bool {
    SERVED.load(Relaxed).wrapping_shr(fd as u32) & 1 != 0 && !wakeline_recorder::has_recorded()
}

/// # Safety
///
/// `block` is a valid control block, which glibc also takes for granted.
unsafe fn announce(call: Call, op: Op, block: *mut aiocb) {
    // SAFETY: the caller's promise.
    let fields = unsafe { &*block };
    SERVED.fetch_or(1u64.wrapping_shl(fields.aio_fildes as u32), Relaxed);
    crate::mpi::notice_buffer(|| fields.aio_buf.addr(), fields.aio_offset);
    let request = Request {
        op,
        fd: fields.aio_fildes,
        offset: fields.aio_offset,
        bytes: (op != Op::Sync).then_some(fields.aio_nbytes as u64),
    };
    submit(call, block.addr(), &request);
}

/// # Safety
///
/// As for [`announce`].
unsafe fn single(call: Call, op: Op, block: *mut aiocb, real: impl FnOnce() -> c_int) -> c_int {
    if block.is_null() {
        return real();
    }
    // SAFETY: the caller's promise.
    unsafe { announce(call, op, block) };
    let result = real();
    crate::sampling::reclaim_signal();
    if result != 0 {
        complete(block.addr(), -i64::from(errno()));
    }
    result
}

/// Runs `real`, which hands requests over or waits for them.
#[inline(always)]
pub fn for_requests<T: Copy>(real: impl Fn() -> T) -> T {
    waiting(has_requests().then_some(Wait::Requests), real)
}

/// Records the result if the request has finished. In glibc, asking for it changes nothing.
///
/// # Safety
///
/// As for [`announce`].
unsafe fn poll(block: *const aiocb) {
    let error = next!(aio_error: unsafe extern "C" fn(*const aiocb) -> c_int);
    let bytes = next!(aio_return: unsafe extern "C" fn(*const aiocb) -> isize);
    // SAFETY: the caller's promise.
    unsafe {
        match error(block) {
            libc::EINPROGRESS => {}
            0 => complete(block.addr(), bytes(block) as i64),
            error => complete(block.addr(), -i64::from(error)),
        }
    }
}

/// The entries of a list that are not null.
///
/// # Safety
///
/// `list` has `length` entries.
unsafe fn entries(list: *const *mut aiocb, length: c_int) -> impl Iterator<Item = *mut aiocb> {
    // SAFETY: the caller's promise.
    let entries = (0..length).map(move |index| unsafe { *list.add(index as usize) });
    entries.filter(|block| !block.is_null())
}

/// # Safety
///
/// The arguments are those of `lio_listio`.
unsafe fn several(
    call: Call,
    mode: c_int,
    list: *const *mut aiocb,
    length: c_int,
    real: impl FnOnce() -> c_int,
) -> c_int {
    // SAFETY: the caller's promise. After a call that does not wait, a notification may already
    // have freed the blocks, so they are left alone.
    unsafe {
        for block in entries(list, length) {
            match (*block).aio_lio_opcode {
                libc::LIO_READ => announce(call, Op::Read, block),
                libc::LIO_WRITE => announce(call, Op::Write, block),
                _ => {}
            }
        }
        let result = real();
        crate::sampling::reclaim_signal();
        if mode == libc::LIO_WAIT {
            entries(list, length).for_each(|block| poll(block));
        }
        result
    }
}

record! {
    aio_read | aio_read64 (block: *mut aiocb) -> c_int = |call, real| single(call, Op::Read, block, real);
    aio_write | aio_write64 (block: *mut aiocb) -> c_int = |call, real| single(call, Op::Write, block, real);
    aio_fsync | aio_fsync64 (mode: c_int, block: *mut aiocb) -> c_int = |call, real| single(call, Op::Sync, block, real);
}

interpose! {
    aio_error | aio_error64 (block: *const aiocb) -> c_int = |next| {
        let error = next(block);
        if error != libc::EINPROGRESS {
            poll(block);
        }
        error
    };
    aio_return | aio_return64 (block: *const aiocb) -> isize = |next| {
        poll(block);
        next(block)
    };
    aio_suspend | aio_suspend64 (list: *const *mut aiocb, length: c_int, timeout: *const c_void) -> c_int = |next| {
        let result = for_requests(|| next(list, length, timeout));
        if result == 0 {
            entries(list, length).for_each(|block| poll(block));
        }
        result
    };
}

macro_rules! list_io {
    ($($name:ident)*) => {$(
        versioned!($name like lio_listio,
            (mode: c_int, list: *const *mut aiocb, length: c_int, event: *mut c_void) -> c_int
            = |next| several(Call::$name, mode, list, length, || next(mode, list, length, event)));
    )*};
}

list_io!(lio_listio lio_listio64);

/// The system call `io_submit`.
pub fn kernel_submit(
    list: *const *const libc::iocb,
    length: isize,
    real: impl Fn() -> isize,
) -> isize {
    let blocks = || {
        // SAFETY: any bytes are a valid pointer, or a valid control block.
        (0..length).map_while(|index| unsafe {
            let block = memory::read(list.wrapping_offset(index))?;
            Some((block.addr(), memory::read(block)?))
        })
    };
    for (address, block) in blocks() {
        let (op, bytes) = match block.aio_lio_opcode {
            0 => (Op::Read, Some(block.aio_nbytes)),
            1 => (Op::Write, Some(block.aio_nbytes)),
            2 | 3 => (Op::Sync, None),
            // Vectored: the length counts buffers.
            7 => (Op::Read, None),
            8 => (Op::Write, None),
            _ => continue,
        };
        let appends = op == Op::Write && block.aio_rw_flags & libc::RWF_APPEND != 0;
        let (fd, offset) = (
            block.aio_fildes as c_int,
            if appends { -1 } else { block.aio_offset },
        );
        submit(
            Call::io_submit,
            address,
            &Request {
                op,
                fd,
                offset,
                bytes,
            },
        );
    }
    let accepted = for_requests(real);
    if accepted < length {
        let error = if accepted < 0 {
            errno().into()
        } else {
            i64::from(libc::EAGAIN)
        };
        let refused = blocks().skip(accepted.max(0) as usize);
        refused.for_each(|(address, _)| complete(address, -error));
    }
    accepted
}

/// The kernel's `struct io_event`.
#[repr(C)]
pub struct KernelEvent {
    data: u64,
    block: usize,
    result: i64,
    second_result: i64,
}

/// Takes in what the system call `io_getevents` returned.
///
/// # Safety
///
/// If `count` is positive, the kernel wrote that many events.
pub unsafe fn kernel_events(events: *const KernelEvent, count: isize) -> isize {
    for index in 0..count {
        // SAFETY: the caller's promise.
        let event = unsafe { events.offset(index).read_unaligned() };
        complete(event.block, event.result);
    }
    count
}
