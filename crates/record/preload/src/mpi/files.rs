//! MPI files, and the calls on them that move no data.

use core::ffi::{c_char, c_int};
use core::sync::atomic::Ordering::Relaxed;

use wakeline_mpi_abi::Handle;
use wakeline_recorder::{CallArgs, FileName, Writer, active, clock, with_parent_call, with_writer};
use wakeline_spool_format::{Call, Detail, End, Op, Outcome};

use super::message_files::with_mpi_file;
use super::open_files::{FILES, File};
use super::{Invocation, new_parent_call};
use crate::files::{Path, is_recorded};
use crate::memory;

/// Makes the call, and records it with no more than its result.
fn record(writer: &mut Writer, args: &CallArgs, invocation: &Invocation) -> c_int {
    with_parent_call(Some(new_parent_call(args.call, args.op)), || {
        let started = writer.begin(args);
        let code = invocation.proceed();
        let ended = clock::ticks();
        if args.op == Op::Open && code == 0 && started.is_some() {
            // The communicator could not be asked about until now.
            let detail = open_detail(invocation);
            writer.end(&End::Withdrawn);
            writer.begin(&CallArgs {
                started,
                detail,
                ..*args
            });
        }
        let errno = invocation.mpi.errno(code);
        writer.returned(
            ended,
            &Outcome {
                errno,
                ..Outcome::default()
            },
        );
        code
    })
}

/// For an `MPI_File_open` that has succeeded.
fn open_detail(invocation: &Invocation) -> Option<Detail> {
    let [communicator, _, mode, info, ..] = invocation.arguments;
    Some(Detail::MpiOpen {
        // SAFETY: the library has just accepted the communicator.
        ranks: unsafe { invocation.mpi.size(communicator) }?,
        mode: invocation.mpi.access_mode(mode).0,
        has_hints: invocation.mpi.is_info(info),
    })
}

/// A name without a prefix such as `lustre:`, by which ROMIO is told the file system.
fn without_prefix(name: *const c_char) -> *const c_char {
    const SYSTEMS: [&[u8]; 12] = [
        b"ufs", b"nfs", b"lustre", b"gpfs", b"pvfs2", b"panfs", b"xfs", b"daos", b"ime",
        b"quobyte", b"beegfs", b"testfs",
    ];
    let text = memory::string(name, 16).unwrap_or_default();
    let colon = text.iter().position(|byte| *byte == b':');
    let known = colon.filter(|colon| {
        SYSTEMS
            .iter()
            .any(|system| text[..*colon].eq_ignore_ascii_case(system))
    });
    name.wrapping_add(known.map_or(0, |colon| colon + 1))
}

/// Records a call that takes a name. `opened` gets its path if it succeeds.
fn by_name(
    (call, op): (Call, Op),
    name: usize,
    flags: Option<u32>,
    invocation: &Invocation,
    opened: impl FnOnce(&Writer, &[u8]),
) -> c_int {
    if !active() {
        return invocation.proceed();
    }
    with_writer(|writer| {
        let code = writer.with_scratch(|writer, scratch| {
            Path::new(without_prefix(name as *const c_char)).resolve(&mut scratch.path);
            let path = scratch.path.as_bytes();
            if !with_mpi_file(path, || is_recorded(path, None)) {
                // The kernel may know the file by any name.
                return with_mpi_file(b"", || invocation.proceed());
            }
            let mut args = CallArgs::new(call, op, FileName::Path(path));
            args.flags = flags;
            let code = with_mpi_file(path, || record(writer, &args, invocation));
            if code == 0 {
                opened(writer, path);
            }
            code
        });
        code.unwrap_or_else(|| {
            writer.drop_call();
            invocation.proceed()
        })
    })
}

fn open(call: Call, invocation: &Invocation) -> c_int {
    let [_, name, mode, _, handle, _] = invocation.arguments;
    let mode = invocation.mpi.access_mode(mode);
    by_name(
        (call, Op::Open),
        name,
        Some(mode.open_flags()),
        invocation,
        |writer, path| {
            // SAFETY: the library has just stored the handle there, and in every ABI it is a
            // pointer.
            let handle = unsafe { *(handle as *const Handle) };
            let Some(file) = FILES.insert(handle) else {
                return writer.drop_call();
            };
            file.path.set(path);
            file.is_sequential.store(mode.is_sequential(), Relaxed);
            file.has_empty_view.store(false, Relaxed);
            file.split.take();
        },
    )
}

fn delete(call: Call, invocation: &Invocation) -> c_int {
    by_name(
        (call, Op::Unlink),
        invocation.arguments[0],
        None,
        invocation,
        |_, _| (),
    )
}

fn close(call: Call, invocation: &Invocation) -> c_int {
    // SAFETY: any bytes are a valid word.
    let handle = unsafe { memory::read(invocation.arguments[0] as *const Handle) }.unwrap_or(0);
    let Some(entry) = FILES.find(handle).next().filter(|_| active()) else {
        return invocation.proceed();
    };
    let code = with_writer(|writer| {
        record(
            writer,
            &CallArgs::new(call, Op::Close, entry.name()),
            invocation,
        )
    });
    if code == 0 {
        entry.remove(handle);
    }
    code
}

fn on_file(call: Call, invocation: &Invocation) -> c_int {
    let [handle, second, _, file_type, _, info] = invocation.arguments;
    let Some(file) = File::find(handle) else {
        return invocation.proceed();
    };
    let op = call.op();
    let requested = matches!(op, Op::Truncate | Op::Allocate).then_some(second as u64);
    let mut args = CallArgs::new(call, op, file.name());
    args.requested = requested;
    args.detail = (op == Op::View).then(|| Detail::MpiView {
        has_hints: invocation.mpi.is_info(info),
    });
    let code = with_writer(|writer| record(writer, &args, invocation));
    if op == Op::View && code == 0 {
        // SAFETY: the library has just accepted the type.
        let bytes = unsafe { invocation.mpi.type_bytes(file_type) };
        file.has_empty_view.store(bytes.unwrap_or(0) == 0, Relaxed);
    }
    code
}

mpi_io!(MPI_File_open = open);
mpi_io!(MPI_File_delete = delete);
mpi_io!(MPI_File_close = close);
mpi_io!(
    MPI_File_sync MPI_File_set_view MPI_File_set_size MPI_File_preallocate MPI_File_get_size
    MPI_File_seek MPI_File_seek_shared = on_file
);
