//! Calls that take paths and open nothing.

use core::ffi::{c_char, c_int};

use wakeline_recorder::{CallArgs, FileName, PathText, active, clock, with_writer};
use wakeline_spool_format::{Call, Op};

use super::{Extent, Returned, on_descriptor, plain};
use crate::files::{Path, is_recorded, logged_name};
use crate::memory;

#[inline(always)]
fn resolve(path: Path, out: &mut PathText) -> &[u8] {
    path.resolve(out);
    out.as_bytes()
}

/// A call on one path.
#[inline(always)]
pub fn on_path<T: Returned>(what: (Call, Op), path: Path, real: impl FnOnce() -> T) -> T {
    on_paths(what, path, None, None, real)
}

/// A call on a path, perhaps with a new name for it or a length.
#[inline(always)]
pub fn on_paths<T: Returned>(
    (call, op): (Call, Op),
    path: Path,
    other: Option<Path>,
    length: Option<u64>,
    real: impl FnOnce() -> T,
) -> T {
    if !active() {
        return real();
    }
    with_writer(
        #[inline(always)]
        |writer| {
            writer.begin_in_scratch(
                #[inline(always)]
                |scratch| {
                    let path = resolve(path, &mut scratch.path);
                    let other = other.map(|other| resolve(other, &mut scratch.other_path));
                    let file = match other.is_some_and(|other| is_recorded(other, None)) {
                        true => FileName::Path(path),
                        false => logged_name(path),
                    };
                    let mut args = CallArgs::new(call, op, file);
                    args.other_file = other
                        .filter(|_| matches!(file, FileName::Path(_)))
                        .map(FileName::Path);
                    args.requested = length;
                    args
                },
            );
            let result = real();
            writer.returned(clock::ticks(), &plain(result));
            result
        },
    )
}

/// A lookup by [`on_path_at`].
#[inline(always)]
pub fn stat_at<T: Returned>(
    call: Call,
    directory: c_int,
    path: *const c_char,
    flags: c_int,
    real: impl FnOnce() -> T,
) -> T {
    on_path_at((call, Op::Stat), directory, path, flags, real)
}

fn names_descriptor(directory: c_int, path: *const c_char, flags: c_int) -> bool {
    // SAFETY: it is an argument of the call in progress.
    let is_empty = || path.is_null() || unsafe { memory::string(path, 1) } == Some(&[]);
    flags & libc::AT_EMPTY_PATH != 0 && directory >= 0 && is_empty()
}

/// A call relative to a directory, which is about the descriptor itself if the path is empty.
#[inline(always)]
pub fn on_path_at<T: Returned>(
    what: (Call, Op),
    directory: c_int,
    path: *const c_char,
    flags: c_int,
    real: impl FnOnce() -> T,
) -> T {
    if names_descriptor(directory, path, flags) {
        return on_descriptor(what, directory, Extent::NONE, real);
    }
    on_path(what, Path::At(directory, path), real)
}
