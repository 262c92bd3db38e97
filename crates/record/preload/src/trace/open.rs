//! Calls that open a file.

use core::ffi::c_int;

use wakeline_recorder::{CallArgs, FileName, Scratch, Writer, active, clock, sys, with_writer};
use wakeline_spool_format::{Call, Detail, Op};

use super::plain;
use crate::files::{self, Attributes, Descriptor, Path, kernel_name, logged_name};
use crate::mpi::message_files;

/// How the file that was opened gets its name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Naming {
    /// From the path given.
    Given,
    /// From the path as the call rewrote it.
    Template,
    /// From the kernel.
    Kernel,
}

/// A call that returns a new descriptor, or -1. `mode` counts only if the flags make use of it.
#[inline(always)]
pub fn open(
    call: Call,
    path: Path,
    (flags, mode): (c_int, Option<u32>),
    naming: Naming,
    real: impl FnOnce() -> c_int,
) -> c_int {
    if !active() {
        return real();
    }
    let is_temporary = flags & libc::O_TMPFILE == libc::O_TMPFILE;
    let mode = mode.filter(|_| is_temporary || flags & libc::O_CREAT != 0);
    let (fd, striped) = with_writer(
        #[inline(always)]
        |writer| {
            let begun = writer.with_scratch(
                #[inline(always)]
                |writer, scratch| {
                    let indirect = path.resolve(&mut scratch.path);
                    let name = logged_name(scratch.path.as_bytes());
                    let started = begin(writer, call, (flags, mode), name, None);
                    (
                        indirect,
                        matches!(name, FileName::Path(_)),
                        started.unwrap_or_else(clock::ticks),
                    )
                },
            );
            let Some((indirect, announced, started)) = begun else {
                writer.drop_call();
                let fd = real();
                files::forget(fd);
                return (fd, None);
            };
            let epoch = files::sharing_epoch();
            let fd = real();
            let (ended, outcome) = (clock::ticks(), plain(fd));

            let naming = if indirect || is_temporary || files::is_unshared() {
                Naming::Kernel
            } else {
                naming
            };
            let entered = writer.with_scratch(
                #[inline(always)]
                |_, scratch| enter(fd, &path, flags, naming, epoch, scratch),
            );
            match entered {
                // Only now is it known what was opened: it may be a pipe, or have another name.
                Some(Some((file, is_as_given)))
                    if announced && is_as_given && file.is_recorded() =>
                {
                    writer.name_file(file.path.key())
                }
                Some(Some((file, _))) => {
                    writer.withdraw();
                    begin(
                        writer,
                        call,
                        (flags, mode),
                        file.logged_name(),
                        Some(started),
                    );
                }
                Some(None) => {}
                None => files::forget(fd),
            }
            match entered.flatten() {
                Some((file, _)) if file.is_recorded() => {
                    writer.opened(ended, &outcome);
                    (
                        fd,
                        files::striped_device(writer).map(|device| (file, device)),
                    )
                }
                _ => {
                    writer.returned(ended, &outcome);
                    (fd, None)
                }
            }
        },
    );
    // Lending the writer to a function would put it on the stack of every open.
    if let Some((file, device)) = striped {
        files::note_stripes(fd, file, device);
    }
    fd
}

#[inline(always)]
fn begin(
    writer: &mut Writer,
    call: Call,
    (flags, mode): (c_int, Option<u32>),
    file: FileName,
    started: Option<u64>,
) -> Option<u64> {
    let mut args = CallArgs::new(call, Op::Open, file);
    (args.flags, args.started) = (
        Some(wakeline_arch::logged_open_flags(flags as u32)),
        started,
    );
    args.detail = mode.map(|mode| Detail::Create { mode });
    writer.begin(&args)
}

/// Enters a new descriptor in the table, and says whether its name is the one given.
#[inline(never)]
fn enter(
    fd: c_int,
    path: &Path,
    flags: c_int,
    naming: Naming,
    epoch: u32,
    scratch: &mut Scratch,
) -> Option<(&'static Descriptor, bool)> {
    files::audit_closed(fd);
    let file = files::entry(fd)?;
    files::forget(fd);
    let attributes = Attributes::with_status(fd, &mut scratch.status)?;
    scratch.is_regular = attributes.kind == files::Kind::Positioned && !attributes.is_folder;
    file.position.open(fd, &attributes, flags, epoch);
    file.identify(&attributes, false);
    let (kind, is_unlinked) = (attributes.kind, attributes.is_unlinked);
    let other = &mut scratch.other_path;
    let renamed = naming != Naming::Given
        && sys::without_signals(move || match naming {
            Naming::Kernel => kernel_name(fd, is_unlinked, other),
            _ => {
                path.resolve(other);
                true
            }
        });
    let name = if renamed {
        &scratch.other_path
    } else {
        &scratch.path
    };
    crate::cells::notice_open(name.as_bytes());
    message_files::notice_open(name.as_bytes(), flags);
    file.describe(name.as_bytes(), kind);
    Some((file, !renamed || name.as_bytes() == scratch.path.as_bytes()))
}
