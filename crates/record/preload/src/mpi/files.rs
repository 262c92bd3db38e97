//! MPI files, and the calls on them that move no data.

use core::ffi::{c_char, c_int};
use core::sync::atomic::Ordering::Relaxed;

use wakeline_mpi_abi::Handle;
use wakeline_recorder::{CallArgs, FileName, LibraryCall, active, clock, count_lost_call};
use wakeline_spool_format::{Call, Detail, Exit, Op};

use super::Invocation;
use super::hints::{hints, view_shape};
use super::message_files::with_mpi_file;
use super::open_files::{FILES, File};
use crate::files::{Path, is_recorded};
use crate::memory;

/// Makes the call, and records it with what can be asked once it has succeeded.
fn record(args: &CallArgs, invocation: &Invocation) -> c_int {
    let call = LibraryCall::enter(args);
    let code = invocation.proceed();
    let (ended, mut exit) = (clock::ticks(), Exit::default());
    exit.outcome.errno = invocation.mpi.errno(code);
    let (mpi, given) = (invocation.mpi, invocation.arguments);
    // SAFETY: the library has just accepted the arguments, and stored the handle of an open.
    let hints = unsafe {
        match args.op {
            _ if code != 0 => None,
            Op::Open => {
                exit.detail = open_detail(invocation);
                hints(mpi, *(given[4] as *const Handle), given[3])
            }
            Op::View => {
                exit.detail = view_detail(invocation);
                mpi.is_info(given[5])
                    .then(|| hints(mpi, given[0], given[5]))
                    .flatten()
            }
            Op::Advise => hints(mpi, given[0], given[1]),
            _ => None,
        }
    };
    exit.arguments = hints.as_ref().map_or(&[], |text| text.as_bytes());
    call.exit(ended, &exit);
    code
}

/// # Safety
///
/// The invocation is an `MPI_File_set_view` that has succeeded.
unsafe fn view_detail(invocation: &Invocation) -> Option<Detail> {
    let (mpi, [handle, _, element_type, file_type, _, info]) =
        (invocation.mpi, invocation.arguments);
    let file = File::find(handle)?;
    // SAFETY: the caller's promise.
    let [bytes, element] =
        [file_type, element_type].map(|it| unsafe { mpi.type_bytes(it) }.unwrap_or(0));
    file.has_empty_view.store(bytes == 0, Relaxed);
    // SAFETY: it is called only if the file has positions.
    let offset_of = |position: u64| unsafe { mpi.byte_offset(handle, position.try_into().ok()?) };
    let shape = file
        .has_positions()
        .then(|| view_shape(bytes, element, offset_of))
        .flatten();
    Some(Detail::MpiView {
        has_hints: mpi.is_info(info),
        shape,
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
pub fn without_prefix(name: *const c_char) -> *const c_char {
    const SYSTEMS: [&[u8]; 12] = [
        b"ufs", b"nfs", b"lustre", b"gpfs", b"pvfs2", b"panfs", b"xfs", b"daos", b"ime",
        b"quobyte", b"beegfs", b"testfs",
    ];
    // SAFETY: it is an argument of the call in progress.
    let text = unsafe { memory::string(name, 16) }.unwrap_or_default();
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
    call: Call,
    name: usize,
    flags: Option<u32>,
    invocation: &Invocation,
    opened: impl FnOnce(&[u8]),
) -> c_int {
    if !active() {
        return invocation.proceed();
    }
    let Some(resolved) = Path::new(without_prefix(name as *const c_char)).resolved() else {
        count_lost_call();
        return invocation.proceed();
    };
    let path = resolved.as_bytes();
    if !with_mpi_file(path, || is_recorded(path, None)) {
        // The kernel may know the file by any name.
        return with_mpi_file(b"", || invocation.proceed());
    }
    let mut args = CallArgs::new(call, call.op(), FileName::Path(path));
    args.flags = flags;
    let code = with_mpi_file(path, || record(&args, invocation));
    if code == 0 {
        opened(path);
    }
    code
}

fn open(call: Call, invocation: &Invocation) -> c_int {
    let [_, name, mode, _, handle, _] = invocation.arguments;
    let mode = invocation.mpi.access_mode(mode);
    by_name(call, name, Some(mode.open_flags()), invocation, |path| {
        // SAFETY: the library has just stored the handle there, and in every ABI it is a
        // pointer.
        let handle = unsafe { *(handle as *const Handle) };
        let Some(file) = FILES.insert(handle) else {
            return count_lost_call();
        };
        file.path.set(path);
        file.is_sequential.store(mode.is_sequential(), Relaxed);
        file.has_empty_view.store(false, Relaxed);
        file.split.take();
    })
}

fn delete(call: Call, invocation: &Invocation) -> c_int {
    by_name(call, invocation.arguments[0], None, invocation, |_| ())
}

fn close(call: Call, invocation: &Invocation) -> c_int {
    // SAFETY: any bytes are a valid word.
    let handle = unsafe { memory::read(invocation.arguments[0] as *const Handle) }.unwrap_or(0);
    let Some(entry) = FILES.find(handle).next().filter(|_| active()) else {
        return invocation.proceed();
    };
    let code = record(&CallArgs::new(call, Op::Close, entry.name()), invocation);
    if code == 0 {
        entry.remove(handle);
    }
    code
}

fn on_file(call: Call, invocation: &Invocation) -> c_int {
    let [handle, second, .., info] = invocation.arguments;
    let Some(file) = File::find(handle) else {
        return invocation.proceed();
    };
    let op = call.op();
    let requested = matches!(op, Op::Truncate | Op::Allocate).then_some(second as u64);
    let mut args = CallArgs::new(call, op, file.name());
    args.requested = requested;
    args.detail = (op == Op::View).then(|| Detail::MpiView {
        has_hints: invocation.mpi.is_info(info),
        shape: None,
    });
    record(&args, invocation)
}

mpi_io!(MPI_File_open = open);
mpi_io!(MPI_File_delete = delete);
mpi_io!(MPI_File_close = close);
mpi_io!(
    MPI_File_sync MPI_File_set_view MPI_File_set_size MPI_File_preallocate MPI_File_get_size
    MPI_File_set_info MPI_File_seek MPI_File_seek_shared = on_file
);
