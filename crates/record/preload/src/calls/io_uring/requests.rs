//! Recording one request of a ring, and its result.

use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_recorder::{CallArgs, FileName, LeftOut, note, sys, with_writer};
use wakeline_spool_format::{Call, Op, ProcessEvent};

use super::in_flight::{InFlight, Request};
use super::registered::Files;
use super::{note_gap, note_position};
use crate::calls::names::removal;
use crate::calls::transfer::flagged_write;
use crate::files::{self, Descriptor, Kind, Path, logged_name};
use crate::{memory, trace};

/// What is known of one ring's requests.
pub struct Requests {
    pub in_flight: InFlight,
    pub files: Files,
}

/// The kernel's `struct io_uring_sqe`, whose fields mean different things for each operation.
#[repr(C)]
pub struct Submission {
    operation: u8,
    flags: u8,
    priority: u16,
    fd: c_int,
    offset: i64,
    address: usize,
    length: u32,
    options: c_int,
    name: u64,
    buffer: u32,
    /// One more than the index of the registered file that it makes or closes.
    slot: u32,
}

/// The kernel's `struct io_uring_cqe`.
#[repr(C)]
pub struct Completion {
    name: u64,
    result: i32,
    flags: u32,
}

const FIXED_FILE: u8 = 1;
const SKIP_SUCCESS: u8 = 1 << 6;
const MORE_TO_COME: u32 = 1 << 1;
/// Has the kernel choose the index of a registered file.
const ANY_SLOT: u32 = u32::MAX;
/// The indexes from here on, which the kernel never gives, hold the names of such files meanwhile.
const WAITING_SLOTS: u32 = super::registered::MOST_FILES;

const ACCEPT: u8 = 13;
const FILES_UPDATE: u8 = 20;
const SPLICE: u8 = 30;
const SOCKET: u8 = 45;
const URING_CMD: u8 = 46;

fn call_of(operation: u8) -> Option<Call> {
    Some(match operation {
        1 => Call::IORING_OP_READV,
        2 => Call::IORING_OP_WRITEV,
        3 => Call::IORING_OP_FSYNC,
        4 => Call::IORING_OP_READ_FIXED,
        5 => Call::IORING_OP_WRITE_FIXED,
        8 => Call::IORING_OP_SYNC_FILE_RANGE,
        17 => Call::IORING_OP_FALLOCATE,
        18 => Call::IORING_OP_OPENAT,
        19 => Call::IORING_OP_CLOSE,
        21 => Call::IORING_OP_STATX,
        22 => Call::IORING_OP_READ,
        23 => Call::IORING_OP_WRITE,
        24 => Call::IORING_OP_FADVISE,
        28 => Call::IORING_OP_OPENAT2,
        35 => Call::IORING_OP_RENAMEAT,
        36 => Call::IORING_OP_UNLINKAT,
        37 => Call::IORING_OP_MKDIRAT,
        38 => Call::IORING_OP_SYMLINKAT,
        39 => Call::IORING_OP_LINKAT,
        55 => Call::IORING_OP_FTRUNCATE,
        60 => Call::IORING_OP_READV_FIXED,
        61 => Call::IORING_OP_WRITEV_FIXED,
        _ => return None,
    })
}

/// Records a request. Those that are not recorded are kept too, so that their results are not taken for another's.
#[inline(always)]
pub fn submit(ring: &Requests, it: &Submission) {
    let mut request = Request {
        ticket: 0,
        expected: None,
        rest: 0,
    };
    match call_of(it.operation).map(|call| (call, call.op())) {
        Some((call, Op::Open | Op::Stat | Op::Rename | Op::Link | Op::Unlink | Op::Mkdir)) => {
            on_path(ring, it, call, &mut request)
        }
        Some((call, _)) => on_file(ring, it, call, &mut request),
        None => notice(ring, it),
    }
    let is_kept = it.flags & SKIP_SUCCESS == 0 && ring.in_flight.insert(it.name, request).is_some();
    if !is_kept && request.ticket != 0 {
        note_gap();
    }
}

/// The file that `number` stands for, and whether it appends.
fn file_of(
    ring: &Requests,
    number: c_int,
    is_registered: bool,
) -> Option<(&'static Descriptor, bool)> {
    match is_registered {
        true => ring
            .files
            .get(number as u32)
            .map(|slot| (&slot.file, slot.appends.load(Relaxed))),
        false => files::known(number).map(|file| (file, file.position.appends())),
    }
}

#[inline(never)]
fn notice(ring: &Requests, it: &Submission) {
    const SPLICE_FROM_FIXED: c_int = c_int::MIN;
    let is_recorded = |number, is_registered| {
        file_of(ring, number, is_registered).is_some_and(|it| it.0.is_recorded())
    };
    match it.operation {
        ACCEPT | SOCKET => ring.files.forget(it.slot.wrapping_sub(1)),
        FILES_UPDATE => {
            sys::without_signals(|| ring.files.update(it.offset as u32, it.address, it.length))
        }
        SPLICE | URING_CMD if is_recorded(it.fd, it.flags & FIXED_FILE != 0) => note_gap(),
        SPLICE if is_recorded(it.slot as c_int, it.options & SPLICE_FROM_FIXED != 0) => note_gap(),
        _ => {}
    }
}

fn bytes_of_vector(it: &Submission) -> Option<u64> {
    // SAFETY: the kernel reads it during the call in progress.
    let parts = unsafe {
        memory::bytes(
            it.address as _,
            it.length as usize * size_of::<libc::iovec>(),
        )
    }?;
    let lengths = parts.as_chunks().0.iter().skip(1).step_by(2);
    Some(lengths.fold(0, |sum: u64, length| {
        sum.saturating_add(u64::from_ne_bytes(*length))
    }))
}

#[inline(never)]
fn on_file(ring: &Requests, it: &Submission, call: Call, kept: &mut Request) {
    let op = call.op();
    let (number, is_registered) = match it.slot.checked_sub(1) {
        Some(index) if op == Op::Close => (index as c_int, true),
        _ => (it.fd, it.flags & FIXED_FILE != 0),
    };
    let is_transfer = matches!(op, Op::Read | Op::Write);
    let (offset, bytes) = match call {
        Call::IORING_OP_READV
        | Call::IORING_OP_WRITEV
        | Call::IORING_OP_READV_FIXED
        | Call::IORING_OP_WRITEV_FIXED => (it.offset, bytes_of_vector(it)),
        Call::IORING_OP_FSYNC | Call::IORING_OP_CLOSE => (-1, None),
        Call::IORING_OP_FTRUNCATE => (-1, Some(it.offset as u64)),
        Call::IORING_OP_FALLOCATE => (it.offset, Some(it.address as u64)),
        _ => (it.offset, Some(it.length.into())),
    };
    kept.expected = if is_transfer {
        bytes.and_then(|it| it.try_into().ok())
    } else {
        Some(0)
    };
    let Some((file, appends)) = file_of(ring, number, is_registered) else {
        // The file got there in a way that was not followed, or the request will fail.
        kept.rest = if is_transfer { UNKNOWN_FILE } else { 0 };
        return;
    };
    let appends = flagged_write(offset, it.options).append.unwrap_or(appends);
    if is_transfer && offset == -1 && file.is_recorded() {
        files::note_unseen_moves();
        if file.counts_as() == LeftOut::Other && !(op == Op::Write && appends) {
            note_position();
        }
    }
    let request = trace::Request {
        op,
        fd: number,
        offset,
        bytes,
    };
    kept.ticket = trace::begin_request(call, file, appends, &request).unwrap_or(0);
    match (op, is_registered) {
        (Op::Close, true) => file.forget(),
        (Op::Close, false) => {
            files::audit(number);
            files::forget(number);
        }
        _ => {}
    }
}

/// In [`Request::rest`], which otherwise is one more than the index that holds the name of a file being opened.
const UNKNOWN_FILE: u32 = u32::MAX;

#[inline(never)]
fn on_path(ring: &Requests, it: &Submission, call: Call, kept: &mut Request) {
    let first = Path::At(it.fd, it.address as _);
    let (op, path, other) = match call.op() {
        Op::Link if call == Call::IORING_OP_SYMLINKAT => {
            (Op::Link, Path::At(it.fd, it.offset as _), None)
        }
        op @ (Op::Link | Op::Rename) => (
            op,
            first,
            Some(Path::At(it.length as c_int, it.offset as _)),
        ),
        Op::Unlink => (removal(it.options), first, None),
        op => (op, first, None),
    };
    let flags = match call {
        Call::IORING_OP_OPENAT => Some(it.options),
        Call::IORING_OP_OPENAT2 => {
            // SAFETY: any bytes are an integer.
            unsafe { memory::read(it.offset as *const u64) }.map(|flags| flags as c_int)
        }
        _ => None,
    };
    kept.expected = (op != Op::Open || !matches!(it.slot, 0 | ANY_SLOT)).then_some(0);
    // A later request of the same batch may use the file, so it gets its name now.
    let index = flags
        .and(it.slot.checked_sub(1))
        .map(|index| match it.slot {
            ANY_SLOT => (WAITING_SLOTS..)
                .find(|index| ring.files.get(*index).is_none())
                .unwrap_or(index),
            _ => index,
        });
    with_writer(|writer| {
        let described = writer.with_scratch(|writer, scratch| {
            path.resolve(&mut scratch.path);
            let name = scratch.path.as_bytes();
            if let Some((index, slot)) =
                index.and_then(|index| Some((index, ring.files.fresh(index)?)))
            {
                slot.appends
                    .store(flags.unwrap_or(0) & libc::O_APPEND != 0, Relaxed);
                sys::without_signals(|| slot.file.describe(name, Kind::Positioned));
                kept.rest = index + 1;
            }
            let mut args = CallArgs::new(call, op, logged_name(name));
            args.flags = flags.map(|flags| wakeline_arch::logged_open_flags(flags as u32));
            if let (Some(other), FileName::Path(_)) = (other, args.file) {
                other.resolve(&mut scratch.other_path);
                args.other_file = Some(FileName::Path(scratch.other_path.as_bytes()));
            }
            kept.ticket = trace::submitted(writer, &args).unwrap_or(0);
        });
        described.unwrap_or_else(|| writer.drop_call());
    });
}

/// Records a result.
#[inline(never)]
pub fn complete(ring: &Requests, it: &Completion) {
    if it.flags & MORE_TO_COME != 0 {
        return;
    }
    let Some((Request { ticket, rest, .. }, is_certain)) =
        ring.in_flight.remove(it.name, it.result)
    else {
        return;
    };
    if !is_certain || rest == UNKNOWN_FILE && it.result > 0 {
        note_gap();
    }
    if ticket != 0 {
        note(&ProcessEvent::Completed {
            ticket,
            result: it.result.into(),
        });
    }
    match rest.checked_sub(1).filter(|_| rest != UNKNOWN_FILE) {
        Some(index) if it.result < 0 => ring.files.forget(index),
        Some(index @ WAITING_SLOTS..) => sys::without_signals(|| {
            if let (Some(from), Some(to)) =
                (ring.files.get(index), ring.files.fresh(it.result as u32))
            {
                to.appends.store(from.appends.load(Relaxed), Relaxed);
                to.file.copy_name(&from.file);
            }
            ring.files.forget(index);
        }),
        _ => {}
    }
}
