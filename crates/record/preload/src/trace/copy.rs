//! Calls that move bytes from one descriptor to another inside the kernel.

use core::ffi::c_int;

use wakeline_recorder::{CallArgs, FileName, active};
use wakeline_spool_format::{Call, Op, Outcome};

use super::{Returned, timed};
use crate::files::{self, After, At, Before, Descriptor};

/// One end of a copy.
#[derive(Clone, Copy)]
pub struct End {
    pub fd: c_int,
    /// Where the copy starts there; `None` for the file position.
    pub offset: Option<u64>,
}

impl End {
    /// An end given as a descriptor and a pointer to an offset, which may be null.
    #[inline(always)]
    pub fn new(fd: c_int, offset: *const i64) -> Self {
        // SAFETY: any bytes are a valid integer.
        let offset = unsafe { crate::memory::read(offset) }.map(|offset| offset as u64);
        Self { fd, offset }
    }
}

/// A copy. `moved` gives the bytes that a result stands for.
#[inline(always)]
pub fn copy<T: Returned>(
    call: Call,
    ends: [End; 2],
    requested: Option<u64>,
    real: impl FnOnce() -> T,
    moved: impl FnOnce(T) -> u64,
) -> T {
    for end in ends.iter().filter(|end| end.offset.is_none()) {
        interrupt_stretch(end.fd);
    }
    let (mut from, mut to) = (None, None);
    Side::join(&mut from, ends[0].fd, ends[0].offset, false);
    // With both ends left out, it is counted as a write.
    Side::join(&mut to, ends[1].fd, ends[1].offset, from.is_none());
    let (op, first, second) = match (&from, &to) {
        (Some(from), Some(to)) => (Op::Read, from, Some(to)),
        (Some(from), None) => (Op::Read, from, None),
        (None, Some(to)) => (Op::Write, to, None),
        (None, None) => return real(),
    };
    timed(
        #[inline(always)]
        |writer| {
            let mut args = CallArgs::new(call, op, first.file.logged_name());
            args.other_file = second.map(|side| FileName::Shared(&side.file.path));
            args.requested = requested;
            writer.begin(&args);
        },
        real,
        #[inline(always)]
        |result| {
            let (errno, bytes) = (result.error(), moved(result));
            let (first, second) = (first.leave(bytes), second.map(|side| side.leave(bytes)));
            Outcome {
                errno,
                bytes: Some(bytes),
                uncertain: first.uncertain || second.is_some_and(|end| end.uncertain),
                offset: first.offset,
                other_offset: second.and_then(|end| end.offset),
            }
        },
    )
}

/// A copy's frame leaves no room on the stack for taking part in a stretch, and little for ending one.
#[inline(never)]
fn interrupt_stretch(fd: c_int) {
    if let Some(file) = files::recorded(fd) {
        file.position.interrupt_stretch(fd);
    }
}

/// An end that is recorded or counted, during the copy.
#[derive(Clone, Copy)]
struct Side {
    file: &'static Descriptor,
    fd: c_int,
    before: Before,
}

impl Side {
    /// Writes in place, since the compiler would keep a second copy of a result.
    #[inline(never)]
    fn join(side: &mut Option<Self>, fd: c_int, offset: Option<u64>, even_if_left_out: bool) {
        // The kernel refuses to copy to a descriptor that appends.
        let at = At { offset, ..At::READ };
        let file = active().then(|| files::known(fd)).flatten();
        *side = (file.filter(|file| even_if_left_out || file.is_recorded())).map(|file| Self {
            file,
            fd,
            before: file.position.before_alone(fd, at),
        });
    }

    #[inline(never)]
    fn leave(&self, bytes: u64) -> After {
        self.file.position.after(self.fd, self.before, bytes)
    }
}
