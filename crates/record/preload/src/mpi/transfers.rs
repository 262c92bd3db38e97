//! Reading and writing MPI files, in every form.

use core::cell::Cell;
use core::ffi::c_int;

use wakeline_mpi_abi::Status;
use wakeline_recorder::{CallArgs, clock, has_parent_call, with_parent_call, with_writer};
use wakeline_spool_format::{Call, End, Op, Outcome};

use super::open_files::File;
use super::requests::{self, Pending};
use super::{Invocation, new_parent_call};
use crate::trace::new_ticket;

/// Which position a call uses.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pointer {
    Given,
    Individual,
    Shared,
}

/// How the program learns that a call has finished.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Finish {
    Return,
    Request,
    SplitEnd,
}

/// What a function's name says about it and about its parameters.
#[derive(Clone, Copy)]
struct Form {
    call: Call,
    op: Op,
    pointer: Pointer,
    finish: Finish,
    has_large_count: bool,
}

const fn has(name: &str, part: &str) -> bool {
    let (name, part) = (name.as_bytes(), part.as_bytes());
    let (mut start, mut matched) = (0, 0);
    while matched < part.len() && start + part.len() <= name.len() {
        (start, matched) = match name[start + matched] == part[matched] {
            true => (start, matched + 1),
            false => (start + 1, 0),
        };
    }
    matched == part.len()
}

impl Form {
    const fn of(call: Call) -> Self {
        let name = call.name();
        Self {
            call,
            op: if has(name, "read") {
                Op::Read
            } else {
                Op::Write
            },
            pointer: match (
                has(name, "_at"),
                has(name, "_shared") || has(name, "_ordered"),
            ) {
                (true, _) => Pointer::Given,
                (_, true) => Pointer::Shared,
                _ => Pointer::Individual,
            },
            finish: match (has(name, "File_i"), has(name, "_begin")) {
                (true, _) => Finish::Request,
                (_, true) => Finish::SplitEnd,
                _ => Finish::Return,
            },
            has_large_count: has(name, "_c"),
        }
    }
}

/// Asking for a shared pointer would race with other ranks, and do I/O of its own. But if the
/// library passes the program's own buffer to the kernel, that call's offset is the answer.
struct Watch {
    buffer: Cell<usize>,
    /// One more than the offset; 0 until it is seen.
    seen: Cell<u64>,
}

wakeline_arch::zeroed_thread_local! {
    fn watch() -> &Watch = "wakeline_mpi_buffer"
}

/// To be called for each POSIX transfer at a given offset.
#[inline(always)]
pub fn notice_buffer(buffer: impl FnOnce() -> usize, offset: i64) {
    let watch = watch();
    // The parent call is in a cache line that every call reads anyway, and the watch is not.
    if has_parent_call() && watch.buffer.get() != 0 && watch.buffer.get() == buffer() {
        watch.buffer.set(0);
        watch.seen.set((offset as u64).wrapping_add(1));
    }
}

fn transfer(form: Form, invocation: &Invocation) -> c_int {
    let (mpi, mut arguments) = (invocation.mpi, invocation.arguments);
    let handle = arguments[0];
    let Some(file) = File::find(handle) else {
        return invocation.proceed();
    };
    let first = if form.pointer == Pointer::Given { 2 } else { 1 };
    let [buffer, count, datatype, last] = [0, 1, 2, 3].map(|index| arguments[first + index]);
    let count = if form.has_large_count {
        count as i64
    } else {
        (count as c_int).into()
    };
    let position = match form.pointer {
        _ if count <= 0 || !file.has_positions() => None,
        Pointer::Given => Some(arguments[1] as i64),
        // SAFETY: the file is open and has positions.
        Pointer::Individual => unsafe { mpi.position(handle) },
        Pointer::Shared => None,
    };
    // Only a status tells how much a read found before the end of the file.
    let mut status = Status::default();
    let has_status = form.op == Op::Read && form.finish == Finish::Return;
    if has_status && mpi.is_ignored(last) {
        arguments[first + 3] = &raw mut status as usize;
    }

    let parent = new_parent_call(form.call, form.op);
    let mut args = CallArgs::new(form.call, form.op, file.name());
    with_parent_call(Some(parent), || {
        with_writer(|writer| {
            args.started = writer.begin(&args);
            watch().buffer.set(if form.pointer == Pointer::Shared {
                buffer
            } else {
                0
            });
            let code = invocation.proceed_with(arguments);
            let ended = clock::ticks();
            let (_, seen) = (watch().buffer.take(), watch().seen.take().checked_sub(1));

            let mut outcome = Outcome {
                errno: mpi.errno(code),
                bytes: Some(0),
                ..Outcome::default()
            };
            if code == 0 {
                // SAFETY: the library has just accepted the type and the position, and filled in
                // the status if there is one.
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
                    if outcome.bytes != asked && args.started.is_some() {
                        // Only here do the bytes moved not give the length asked for.
                        args.requested = asked;
                        writer.end(&End::Withdrawn);
                        writer.begin(&args);
                    }
                }
            }
            if code != 0 || form.finish == Finish::Return || args.started.is_none() {
                writer.returned(ended, &outcome);
                return code;
            }
            // The offset and length could not be asked for until now.
            writer.end(&End::Withdrawn);
            (args.offset, args.requested) = (outcome.offset, outcome.bytes);
            let pending = Pending::new(new_ticket(), parent, outcome.bytes.unwrap_or(0));
            writer.begin(&args);
            writer.end(&End::Submitted(pending.ticket));
            match form.finish {
                // SAFETY: the library has just stored the request there.
                Finish::Request => requests::track(unsafe { mpi.request(last, 0) }, pending),
                _ => file.split.set(pending),
            }
            code
        })
    })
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
    ($($name:ident)+) => {$(
        mpi!($name = |invocation| transfer(const { Form::of(Call::$name) }, invocation));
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
