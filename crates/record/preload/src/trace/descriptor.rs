//! Calls on one descriptor.

use core::ffi::c_int;

use wakeline_recorder::{CallArgs, FileName, Scratch, Writer, active, clock, with_writer};
use wakeline_spool_format::{Call, Detail, Layer, Op, Outcome, SimpleTransfer};

use super::{Returned, plain, timed};
use crate::calls::count;
use crate::files::{self, At, Descriptor};

/// The part of a file that a call concerns.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub offset: Option<u64>,
    pub length: Option<u64>,
}

impl Extent {
    pub const NONE: Self = Self {
        offset: None,
        length: None,
    };

    pub fn new(offset: i64, length: i64) -> Self {
        Self {
            offset: offset.try_into().ok(),
            length: length.try_into().ok(),
        }
    }
}

#[inline(always)]
fn begin(writer: &mut Writer, (call, op): (Call, Op), file: &Descriptor, extent: Extent) {
    #[inline(never)]
    fn add_counts(args: &mut CallArgs, file: &Descriptor) {
        let (buffered_calls, used) = file.take_counts();
        args.buffered_calls = buffered_calls;
        if let Some(used) = used {
            args.detail = Some(Detail::Stream(used));
        }
    }
    let mut args = CallArgs::new(call, op, file.logged_name());
    (args.offset, args.requested) = (extent.offset, extent.length);
    writer.begin_amended(
        &args,
        #[inline(always)]
        |args| {
            if call.layer() == Layer::Stdio || matches!(op, Op::Readdir | Op::Close) {
                add_counts(args, file);
            }
        },
    );
}

/// Records the call, or has it counted if `fd` is left out.
#[inline(always)]
fn if_traced<T: Returned, F: FnOnce() -> T>(
    (call, op): (Call, Op),
    fd: c_int,
    real: F,
    record: impl FnOnce(&'static Descriptor, F) -> T,
) -> T {
    if !active() {
        return real();
    }
    match files::known(fd) {
        Some(file) => record(file, real),
        // Closing every number in turn is a common idiom, and no fault of the program's.
        None if op == Op::Close => super::unrecorded(real),
        None if fd >= 0 => on_closed_descriptor(call, op, fd, real),
        None => real(),
    }
}

#[inline(always)]
fn on_closed_descriptor<T: Returned>(call: Call, op: Op, fd: c_int, real: impl FnOnce() -> T) -> T {
    #[cold]
    #[inline(never)]
    fn name(fd: c_int, scratch: &mut Scratch) -> FileName<'_> {
        let name = scratch.path.truncate(0).push(b"/dev/fd/");
        files::logged_name(name.push_number(fd as u64, 10).as_bytes())
    }
    timed(
        #[inline(always)]
        |writer| {
            writer.begin_in_scratch(
                #[inline(always)]
                |scratch| CallArgs::new(call, op, name(fd, scratch)),
            );
        },
        real,
        #[inline(always)]
        |result| Outcome {
            bytes: matches!(op, Op::Read | Op::Write).then_some(0),
            ..plain(result)
        },
    )
}

/// A POSIX read or write of `bytes`. The usual case, a known offset on a known file, is the
/// recorder's hot path.
#[inline(always)]
pub fn plain_transfer(
    (call, op): (Call, Op),
    fd: c_int,
    at: At,
    bytes: usize,
    real: impl FnOnce() -> isize,
) -> isize {
    let file = files::recorded(fd);
    let usual = file.zip(u32::try_from(bytes).ok());
    let usual =
        usual.and_then(|(file, requested)| Some((file, requested, file.position.plain_start(at)?)));
    let Some((file, requested, (offset, joined))) = usual else {
        return transfer((call, op), fd, at, Some(bytes), real, count);
    };
    with_writer(
        #[inline(always)]
        |writer| {
            writer.begin_transfer(
                &SimpleTransfer {
                    call,
                    op,
                    offset,
                    requested,
                },
                &file.path,
            );
            let now = clock::reader();
            let result = real();
            let ticks = now();
            let end = offset.wrapping_add(count(result));
            let is_certain = joined.is_none_or(|joined| file.position.leave(joined, Some(end)));
            if is_certain && result == bytes as isize {
                writer.returned_in_full(ticks);
            } else {
                let outcome = Outcome {
                    bytes: Some(count(result)),
                    offset: SimpleTransfer::offset_of(offset).filter(|_| is_certain),
                    uncertain: !is_certain && result > 0,
                    ..plain(result)
                };
                writer.returned(ticks, &outcome);
            }
            result
        },
    )
}

/// Any read or write. `moved` gives the bytes that a result stands for.
#[inline(always)]
pub fn transfer<T: Returned>(
    (call, op): (Call, Op),
    fd: c_int,
    at: At,
    requested: Option<usize>,
    real: impl FnOnce() -> T,
    moved: impl FnOnce(T) -> u64,
) -> T {
    if_traced(
        (call, op),
        fd,
        real,
        #[inline(always)]
        |file, real| {
            let before = file.position.before(fd, at, &file.path);
            let extent = Extent {
                offset: before.offset(),
                length: requested.map(|bytes| bytes as u64),
            };
            timed(
                #[inline(always)]
                |writer| begin(writer, (call, op), file, extent),
                real,
                #[inline(always)]
                |result| {
                    let (errno, bytes) = (result.error(), moved(result));
                    let after = file.position.after(fd, before, bytes);
                    Outcome {
                        errno,
                        bytes: Some(bytes),
                        offset: after.offset,
                        other_offset: None,
                        uncertain: after.uncertain,
                    }
                },
            )
        },
    )
}

/// A call that returns the new position.
#[inline(always)]
pub fn seek(call: Call, fd: c_int, real: impl FnOnce() -> i64) -> i64 {
    if_traced(
        (call, Op::Seek),
        fd,
        real,
        #[inline(always)]
        |file, real| {
            let joined = file.position.join();
            let real = || match joined {
                Some(_) => real(),
                None => file.position.seek_shared(fd, real),
            };
            timed(
                #[inline(always)]
                |writer| begin(writer, (call, Op::Seek), file, Extent::NONE),
                real,
                #[inline(always)]
                |result| {
                    let offset = u64::try_from(result).ok();
                    if let Some(joined) = joined {
                        file.position.leave(joined, offset);
                    }
                    Outcome {
                        offset,
                        ..plain(result)
                    }
                },
            )
        },
    )
}

/// Any call that leaves the descriptor and its position as they are.
#[inline(always)]
pub fn on_descriptor<T: Returned>(
    (call, op): (Call, Op),
    fd: c_int,
    extent: Extent,
    real: impl FnOnce() -> T,
) -> T {
    if_traced(
        (call, op),
        fd,
        real,
        #[inline(always)]
        |file, real| {
            timed(
                #[inline(always)]
                |writer| begin(writer, (call, op), file, extent),
                real,
                #[inline(always)]
                |result| Outcome {
                    offset: extent.offset,
                    ..plain(result)
                },
            )
        },
    )
}

/// A call that closes `fd`.
#[inline(always)]
pub fn close(call: Call, fd: c_int, real: impl FnOnce() -> c_int) -> c_int {
    files::audit(fd);
    on_descriptor((call, Op::Close), fd, Extent::NONE, || {
        // First, because another thread can be given the number before the call returns.
        files::forget(fd);
        real()
    })
}

/// A call that returns a duplicate of `fd`.
#[inline(always)]
pub fn duplicate(call: Call, fd: c_int, real: impl FnOnce() -> c_int) -> c_int {
    let copy = on_descriptor((call, Op::Dup), fd, Extent::NONE, real);
    if copy >= 0 && active() {
        files::duplicate(fd, copy);
    }
    copy
}
