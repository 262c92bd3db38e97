//! Calls that move bytes from one descriptor to another inside the kernel.

use core::ffi::c_int;

use wakeline_recorder::Intent;
use wakeline_shard::{Call, Op, Outcome};

use super::{Returned, timed};
use crate::files::{self, At};

/// One end of a copy.
#[derive(Clone, Copy)]
pub struct End {
    pub fd: c_int,
    /// Where the copy starts there; `None` for the file position.
    pub offset: Option<u64>,
}

impl End {
    /// An end given as a descriptor and a pointer to an offset, which may be null.
    pub fn new(fd: c_int, offset: *const i64) -> Self {
        // SAFETY: any bytes are a valid integer.
        let offset = unsafe { crate::memory::read(offset) }.map(|offset| offset as u64);
        Self { fd, offset }
    }
}

/// A copy. `moved` gives the bytes that a result stands for.
pub fn copy<T: Returned>(
    call: Call,
    ends: [End; 2],
    requested: Option<u64>,
    real: impl FnOnce() -> T,
    moved: impl FnOnce(T) -> u64,
) -> T {
    let [from, to] = ends.map(|end| {
        let file = files::recorded(end.fd)?;
        // The kernel refuses to copy to a descriptor that appends.
        let at = At {
            offset: end.offset,
            ..At::READ
        };
        Some((file, end.fd, file.position.before(end.fd, at)))
    });
    let (op, first, second) = match (from, to) {
        (Some(from), Some(to)) => (Op::Copy, from, Some(to)),
        (Some(from), None) => (Op::Read, from, None),
        (None, Some(to)) => (Op::Write, to, None),
        (None, None) => return real(),
    };
    let mut intent = Intent::new(call, op, first.0.name());
    intent.other_file = second.map(|(file, ..)| file.name());
    intent.requested = requested;
    timed(&intent, real, |result| {
        let (errno, bytes) = (result.error(), moved(result));
        let [first, second] = [Some(first), second]
            .map(|end| end.map(|(file, fd, before)| file.position.after(fd, before, bytes)));
        Outcome {
            errno,
            bytes: Some(bytes),
            uncertain: [first, second]
                .into_iter()
                .flatten()
                .any(|end| end.uncertain),
            offset: first.and_then(|end| end.offset),
            other_offset: second.and_then(|end| end.offset),
        }
    })
}
