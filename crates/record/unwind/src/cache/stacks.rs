//! Each distinct stack, stored once.
//!
//! Many paths can lead to one stack, as after an `alloca` of varying size. They share its tag.

use core::ptr::NonNull;
use core::slice;

use super::arena::Arena;
use super::interpreters::Python;
use super::lines::PythonLine;
use super::table::{Key, MULTIPLIER, Table};
use crate::module::find_module;

/// Marks a frame that is a pointer to a [`PythonLine`]. No code has such an address.
const PYTHON: u64 = 1 << 63;

pub(super) fn python_frame(line: NonNull<PythonLine>) -> u64 {
    line.as_ptr() as u64 | PYTHON
}

/// One frame of a stack.
#[derive(Clone, Copy)]
pub enum Caller<'a> {
    /// An address, as in [`Remembered::frames`].
    Native(u64),
    /// A Python frame.
    Python(&'a PythonLine),
}

/// One distinct call stack in a [`StackCache`](super::StackCache).
pub struct Remembered {
    /// The caller's to use. It is 0 on a new entry, and is kept until the cache forgets.
    pub tag: u64,
    pub(super) python: Python,
    frames: NonNull<u64>,
    depth: u32,
    cut: bool,
}

impl Remembered {
    /// The frames, innermost first. Each is an address inside the calling instruction: the return
    /// address minus one, but the exact address for the first frame and for one that a signal
    /// interrupted. A Python frame is a number that is in no module.
    #[inline]
    pub fn frames(&self) -> &[u64] {
        // SAFETY: the frames follow the entry in the arena, and live as long as it does.
        unsafe { slice::from_raw_parts(self.frames.as_ptr(), self.depth as usize) }
    }

    /// The same frames, told apart by kind.
    pub fn callers(&self) -> impl Iterator<Item = Caller<'_>> {
        self.frames().iter().map(|&frame| match frame & PYTHON {
            0 => Caller::Native(frame),
            // SAFETY: `python_frame` made the word from a line in the same arena.
            _ => Caller::Python(unsafe { &*((frame & !PYTHON) as *const PythonLine) }),
        })
    }

    /// Whether it runs through a Python interpreter whose frames cannot be read.
    pub fn has_unrecognised_python(&self) -> bool {
        matches!(self.python, Python::Unrecognised)
    }

    /// Whether outer frames are missing.
    #[inline]
    pub fn cut(&self) -> bool {
        self.cut
    }
}

pub(super) struct Stacks(pub(super) Table);

impl Stacks {
    /// The entry for this stack, and whether it is new. `None` if the arena is full.
    /// Entries with different `code` are kept apart.
    pub(super) fn intern(
        &mut self,
        arena: &mut Arena,
        frames: &[u64],
        cut: bool,
        code: u64,
    ) -> Option<(NonNull<Remembered>, bool)> {
        let hash = frames.iter().copied().fold(cut.into(), mix);
        self.intern_under(arena, (code, hash), frames, cut)
    }

    /// The entry that [`Self::intern_under`] made for these arguments.
    #[inline(always)]
    pub(super) fn find(&self, key: Key, frames: &[u64], cut: bool) -> Option<NonNull<Remembered>> {
        self.0.get::<Remembered>(key).filter(|entry| {
            // SAFETY: this table holds only the entries that `intern_under` wrote.
            let known = unsafe { entry.as_ref() };
            known.cut == cut && known.frames() == frames
        })
    }

    /// As [`Self::intern`], under a key that includes a hash of the stack.
    pub(super) fn intern_under(
        &mut self,
        arena: &mut Arena,
        key: Key,
        frames: &[u64],
        cut: bool,
    ) -> Option<(NonNull<Remembered>, bool)> {
        if let Some(entry) = self.find(key, frames, cut) {
            return Some((entry, false));
        }
        let bytes = size_of::<Remembered>() + size_of_val(frames);
        let entry = self.0.insert::<Remembered>(arena, key, bytes)?;
        // SAFETY: the payload has room for the entry and then its frames.
        unsafe {
            let copy = entry.add(1).cast::<u64>();
            copy.as_ptr()
                .copy_from_nonoverlapping(frames.as_ptr(), frames.len());
            entry.write(Remembered {
                tag: 0,
                python: Python::Absent,
                frames: copy,
                depth: frames.len() as u32,
                cut,
            });
        }
        Some((entry, true))
    }
}

/// A hash of which modules hold `frames`, to tell apart libraries loaded in turn at one address.
#[cold]
pub(super) fn code_fingerprint(frames: &[u64]) -> u64 {
    frames
        .iter()
        .filter_map(|&frame| find_module(frame))
        .fold(0, |hash, module| {
            let identity = module
                .name
                .iter()
                .chain(module.build_id())
                .map(|&byte| byte.into());
            identity.chain([module.start, module.end]).fold(hash, mix)
        })
}

#[inline(always)]
pub(super) fn mix(hash: u64, word: u64) -> u64 {
    (hash.rotate_left(23) ^ word).wrapping_mul(MULTIPLIER)
}
