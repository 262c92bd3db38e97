//! Calls on one descriptor.

use core::ffi::c_int;

use wakeline_recorder::{FileName, Intent, Text, active, clock, with_tape};
use wakeline_shard::{Call, Detail, Op, Outcome, Transfer};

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
fn intent(call: Call, op: Op, file: &Descriptor) -> Intent<'_> {
    let mut intent = Intent::new(call, op, file.name());
    if call.is_stdio() || matches!(op, Op::Readdir | Op::Close) {
        let (buffered_calls, used) = file.take_counts();
        (intent.buffered_calls, intent.detail) = (buffered_calls, used.map(Detail::Stream));
    }
    intent
}

/// Records the call if `fd` is recorded. Otherwise just makes it.
#[inline(always)]
fn if_recorded<T: Returned, F: FnOnce() -> T>(
    (call, op): (Call, Op),
    fd: c_int,
    real: F,
    record: impl FnOnce(&'static Descriptor, F) -> T,
) -> T {
    if !active() {
        return real();
    }
    match files::known(fd) {
        Some(file) if file.is_recorded() => record(file, real),
        // Closing every number in turn is a common idiom, and no fault of the program's.
        None if op != Op::Close && fd >= 0 => on_closed_descriptor(call, op, fd, real),
        _ => real(),
    }
}

#[cold]
#[inline(never)]
fn on_closed_descriptor<T: Returned>(call: Call, op: Op, fd: c_int, real: impl FnOnce() -> T) -> T {
    let mut name = Text::<32>::new();
    let path = name.push(b"/dev/fd/").push_number(fd as u64, 10).as_bytes();
    if !files::is_recorded(path, None) {
        return real();
    }
    let intent = Intent::new(call, op, FileName { path, key: 0 });
    timed(&intent, real, |result| Outcome {
        bytes: matches!(op, Op::Read | Op::Write).then_some(0),
        ..plain(result)
    })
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
    with_tape(
        #[inline(always)]
        |tape| {
            tape.begin_transfer(
                &Transfer {
                    call,
                    op,
                    offset,
                    requested,
                },
                file.key(),
                file,
            );
            let now = clock::reader();
            let result = real();
            let ticks = now();
            let end = offset.wrapping_add(count(result));
            let is_certain = joined.is_none_or(|joined| file.position.leave(joined, Some(end)));
            if is_certain && result == bytes as isize {
                tape.returned_in_full(ticks);
            } else {
                let outcome = Outcome {
                    bytes: Some(count(result)),
                    offset: is_certain.then_some(offset),
                    uncertain: !is_certain && result > 0,
                    ..plain(result)
                };
                tape.returned(ticks, &outcome);
            }
            result
        },
    )
}

/// Any read or write. `moved` gives the bytes that a result stands for.
#[inline(never)]
pub fn transfer<T: Returned>(
    (call, op): (Call, Op),
    fd: c_int,
    at: At,
    requested: Option<usize>,
    real: impl FnOnce() -> T,
    moved: impl FnOnce(T) -> u64,
) -> T {
    if_recorded(
        (call, op),
        fd,
        real,
        #[inline(always)]
        |file, real| {
            let before = file.position.before(fd, at);
            let mut intent = intent(call, op, file);
            intent.offset = before.offset();
            intent.requested = requested.map(|bytes| bytes as u64);
            timed(
                &intent,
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
pub fn seek(call: Call, fd: c_int, real: impl FnOnce() -> i64) -> i64 {
    if_recorded((call, Op::Seek), fd, real, |file, real| {
        let joined = file.position.join();
        let real = || match joined {
            Some(_) => real(),
            None => file.position.seek_shared(real),
        };
        timed(&intent(call, Op::Seek, file), real, |result| {
            let offset = u64::try_from(result).ok();
            if let Some(joined) = joined {
                file.position.leave(joined, offset);
            }
            Outcome {
                offset,
                ..plain(result)
            }
        })
    })
}

/// Any call that leaves the descriptor and its position as they are.
pub fn on_descriptor<T: Returned>(
    (call, op): (Call, Op),
    fd: c_int,
    extent: Extent,
    real: impl FnOnce() -> T,
) -> T {
    if_recorded((call, op), fd, real, |file, real| {
        let mut intent = intent(call, op, file);
        (intent.offset, intent.requested) = (extent.offset, extent.length);
        timed(&intent, real, |result| Outcome {
            offset: extent.offset,
            ..plain(result)
        })
    })
}

/// A call that closes `fd`.
pub fn close(call: Call, fd: c_int, real: impl FnOnce() -> c_int) -> c_int {
    on_descriptor((call, Op::Close), fd, Extent::NONE, || {
        // First, because another thread can be given the number before the call returns.
        files::forget(fd);
        real()
    })
}

/// A call that returns a duplicate of `fd`.
pub fn duplicate(call: Call, fd: c_int, real: impl FnOnce() -> c_int) -> c_int {
    let copy = on_descriptor((call, Op::Dup), fd, Extent::NONE, real);
    if copy >= 0 && active() {
        files::duplicate(fd, copy);
    }
    copy
}
