//! Calls that open a file.

use core::ffi::c_int;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_recorder::{FileName, Intent, Scratch, Tape, active, clock, sys, with_tape};
use wakeline_shard::{Call, Detail, Op};

use super::plain;
use crate::files::{self, Attributes, Descriptor, Kind, Path, is_recorded, kernel_name};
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
    with_tape(
        #[inline(always)]
        |tape| {
            let Some(scratch) = tape.scratch() else {
                tape.drop_call();
                let fd = real();
                files::forget(fd);
                return fd;
            };
            let indirect = path.resolve(&mut scratch.path);
            let announced = is_recorded(scratch.path.as_bytes(), None);
            let started = match announced {
                true => begin(tape, call, (flags, mode), scratch.path.as_bytes(), None),
                false => None,
            };
            let started = started.unwrap_or_else(clock::ticks);
            let epoch = files::sharing_epoch();
            let fd = real();
            let (ended, outcome) = (clock::ticks(), plain(fd));
            if !tape.is_intact() {
                files::forget(fd);
                return fd;
            }

            let naming = if indirect || is_temporary || files::is_unshared() {
                Naming::Kernel
            } else {
                naming
            };
            if let Some(file) = enter(fd, &path, flags, naming, epoch, scratch) {
                let name = file.name();
                // Only now is it known what was opened: it may be a pipe, or have another name.
                if !(announced && file.is_recorded() && name.path == scratch.path.as_bytes()) {
                    tape.withdraw();
                    if file.is_recorded() {
                        begin(tape, call, (flags, mode), name.path, Some(started));
                    }
                }
                tape.name_file(name.key);
            }
            tape.returned(ended, &outcome);
            fd
        },
    )
}

#[inline(always)]
fn begin(
    tape: &mut Tape,
    call: Call,
    (flags, mode): (c_int, Option<u32>),
    path: &[u8],
    started: Option<u64>,
) -> Option<u64> {
    let mut intent = Intent::new(call, Op::Open, FileName { path, key: 0 });
    (intent.flags, intent.started) = (Some(flags as u32), started);
    intent.detail = mode.map(Detail::Create);
    tape.begin(&intent)
}

/// Enters a new descriptor in the table.
#[inline(never)]
fn enter(
    fd: c_int,
    path: &Path,
    flags: c_int,
    naming: Naming,
    epoch: u32,
    scratch: &mut Scratch,
) -> Option<&'static Descriptor> {
    let file = files::entry(fd)?;
    files::forget(fd);
    // The flags prove a folder, whose identity is needed only if a path is relative to it.
    let attributes = match flags & libc::O_DIRECTORY != 0 && naming != Naming::Kernel {
        true => None,
        false => Some(Attributes::of(fd)?),
    };
    let (kind, identity, unlinked) = attributes.map_or((Kind::Positioned, 0, false), |it| {
        (it.kind, it.identity, it.is_unlinked)
    });
    let renamed = match naming {
        Naming::Given => false,
        Naming::Template => {
            sys::without_signals(|| path.resolve(&mut scratch.other_path));
            true
        }
        Naming::Kernel => {
            sys::without_signals(|| kernel_name(fd, unlinked, &mut scratch.other_path))
        }
    };
    let name = if renamed {
        &scratch.other_path
    } else {
        &scratch.path
    };
    file.position.open(fd, kind, flags, epoch);
    file.identity.store(identity, Relaxed);
    message_files::notice_open(name.as_bytes(), flags);
    file.describe(name.as_bytes(), kind);
    Some(file)
}
