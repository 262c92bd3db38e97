//! Reading and writing MPI files, in every form.

use core::cell::Cell;
use core::ffi::c_int;

use wakeline_mpi_abi::Status;
use wakeline_recorder::{CallArgs, LibraryCall, clock, is_in_library, with_parent_call};
use wakeline_spool_format::{Call, Exit, Layer, Op, Properties};

use super::Invocation;
use super::open_files::File;
use super::requests::{self, Pending};
use crate::trace::new_ticket;

/// Asking for a shared pointer would race with other ranks, and do I/O of its own. But if the
/// library passes the program's own buffer to the kernel, that call's offset is the answer.
struct Watch {
    buffer: Cell<usize>,
    /// One more than the offset; 0 until it is seen.
    seen: Cell<u64>,
}

wakeline_recorder::zeroed_thread_local! {
    fn watch() -> Watch = unsafe "wakeline_mpi_buffer"
}

/// To be called for each POSIX transfer at a given offset.
#[inline(always)]
pub fn notice_buffer(buffer: impl FnOnce() -> usize, offset: i64) {
    let watch = watch();
    // The parent call is in a cache line that every call reads anyway, and the watch is not.
    if is_in_library(Layer::MpiIo) && watch.buffer.get() != 0 && watch.buffer.get() == buffer() {
        watch.buffer.set(0);
        watch.seen.set((offset as u64).wrapping_add(1));
    }
}

/// The functions whose count has 64 bits differ from the others in nothing else.
fn transfer(call: Call, has_large_count: bool, invocation: &Invocation) -> c_int {
    let (mpi, mut arguments) = (invocation.mpi, invocation.arguments);
    let handle = arguments[0];
    let Some(file) = File::find(handle) else {
        return invocation.proceed();
    };
    let is_shared = call.has(Properties::USES_SHARED_POSITION);
    let has_offset = !is_shared && !call.has(Properties::USES_POSITION);
    let first = if has_offset { 2 } else { 1 };
    let [buffer, count, datatype, last] = [0, 1, 2, 3].map(|index| arguments[first + index]);
    let count = if has_large_count {
        count as i64
    } else {
        (count as c_int).into()
    };
    let position = match has_offset {
        _ if count <= 0 || is_shared || !file.has_positions() => None,
        true => Some(arguments[1] as i64),
        // SAFETY: the file is open and has positions.
        false => unsafe { mpi.position(handle) },
    };
    // Only a status tells how much a read found before the end of the file.
    let mut status = Status::default();
    let is_asynchronous = call.has(Properties::ASYNCHRONOUS);
    let has_status = call.op() == Op::Read && !is_asynchronous;
    if has_status && mpi.is_ignored(last) {
        arguments[first + 3] = &raw mut status as usize;
    }

    let entered = LibraryCall::enter(&CallArgs::new(call, call.op(), file.name()));
    watch().buffer.set(if is_shared { buffer } else { 0 });
    let code = invocation.proceed_with(arguments);
    let (ended, mut exit) = (clock::ticks(), Exit::default());
    let (_, seen) = (watch().buffer.take(), watch().seen.take().checked_sub(1));

    let outcome = &mut exit.outcome;
    (outcome.errno, outcome.bytes) = (mpi.errno(code), Some(0));
    if code == 0 {
        // SAFETY: the library has just accepted the type and the position, and filled in the status if
        // there is one.
        unsafe {
            let size = if count > 0 {
                mpi.type_bytes(datatype)
            } else {
                Some(0)
            };
            let asked = size.map(|size| size.saturating_mul(count as u64));
            let found = has_status
                .then(|| mpi.status_bytes(arguments[first + 3], 0))
                .flatten();
            outcome.bytes = asked.map(|asked| asked.min(found.unwrap_or(asked)));
            outcome.offset = position
                .and_then(|position| mpi.byte_offset(handle, position))
                .or(seen);
            // Otherwise the bytes moved give the length asked for.
            exit.requested = asked.filter(|_| is_asynchronous || outcome.bytes != asked);
        }
    }
    if code == 0 && is_asynchronous && entered.is_recorded() {
        let pending = Pending::new(new_ticket(), entered.parent, exit.requested.unwrap_or(0));
        exit.ticket = Some(pending.ticket);
        match call.has(Properties::SPLIT) {
            true => file.split.set(pending),
            // SAFETY: the library has just stored the request there.
            false => requests::track(unsafe { mpi.request(last, 0) }, pending),
        }
    }
    entered.exit(ended, &exit);
    code
}

/// The second half of a split collective.
fn split_end(invocation: &Invocation) -> c_int {
    let mut arguments = invocation.arguments;
    let pending = File::find(arguments[0]).map(|file| file.split.take());
    let Some(pending) = pending.filter(|pending| pending.ticket != 0) else {
        return invocation.proceed();
    };
    let mut status = Status::default();
    if invocation.mpi.is_ignored(arguments[2]) {
        arguments[2] = &raw mut status as usize;
    }
    let code = with_parent_call(pending.parent(), || invocation.proceed_with(arguments));
    // SAFETY: on success the library has filled the status in.
    pending.complete(invocation.mpi.errno(code), || unsafe {
        invocation.mpi.status_bytes(arguments[2], 0)
    });
    code
}

macro_rules! transfers {
    ($($name:ident $large:ident)+) => {$(
        mpi!($name = |invocation| transfer(Call::$name, false, invocation));
        mpi!($large = |invocation| transfer(Call::$large, true, invocation));
    )+};
}

transfers! {
    MPI_File_read MPI_File_read_c MPI_File_read_at MPI_File_read_at_c MPI_File_read_all
    MPI_File_read_all_c MPI_File_read_at_all MPI_File_read_at_all_c MPI_File_read_shared
    MPI_File_read_shared_c MPI_File_read_ordered MPI_File_read_ordered_c MPI_File_iread
    MPI_File_iread_c MPI_File_iread_at MPI_File_iread_at_c MPI_File_iread_all MPI_File_iread_all_c
    MPI_File_iread_at_all MPI_File_iread_at_all_c MPI_File_iread_shared MPI_File_iread_shared_c
    MPI_File_read_all_begin MPI_File_read_all_begin_c MPI_File_read_at_all_begin
    MPI_File_read_at_all_begin_c MPI_File_read_ordered_begin MPI_File_read_ordered_begin_c
    MPI_File_write MPI_File_write_c MPI_File_write_at MPI_File_write_at_c MPI_File_write_all
    MPI_File_write_all_c MPI_File_write_at_all MPI_File_write_at_all_c MPI_File_write_shared
    MPI_File_write_shared_c MPI_File_write_ordered MPI_File_write_ordered_c MPI_File_iwrite
    MPI_File_iwrite_c MPI_File_iwrite_at MPI_File_iwrite_at_c MPI_File_iwrite_all
    MPI_File_iwrite_all_c MPI_File_iwrite_at_all MPI_File_iwrite_at_all_c MPI_File_iwrite_shared
    MPI_File_iwrite_shared_c MPI_File_write_all_begin MPI_File_write_all_begin_c
    MPI_File_write_at_all_begin MPI_File_write_at_all_begin_c MPI_File_write_ordered_begin
    MPI_File_write_ordered_begin_c
}

mpi!(
    MPI_File_read_all_end MPI_File_read_at_all_end MPI_File_read_ordered_end
    MPI_File_write_all_end MPI_File_write_at_all_end MPI_File_write_ordered_end = split_end
);
