//! Every runtime as one. A stack may have the frames of several, as when Python embeds Java.

use core::ptr::NonNull;

use wakeline_unwind::cache::{Arena, Full, Store};
use wakeline_unwind::{Registers, Runtime, Walk};

use crate::cpython::CPython;
use crate::hotspot::HotSpot;
use crate::presence::{Presence, Stack};

/// The runtimes' part of a thread's stack cache. Java's frames go where the native ones end, and
/// Python's are then put among both.
pub struct Runtimes {
    java: HotSpot,
    python: CPython,
}

// SAFETY: it consists of two runtimes, and returns only what they return.
unsafe impl Runtime for Runtimes {
    type Presence = Presence;

    const EMPTY: Self = Self {
        java: HotSpot::EMPTY,
        python: CPython::EMPTY,
    };

    fn classify(
        &mut self,
        arena: &mut Arena,
        walk: &Walk,
        is_unloading: bool,
    ) -> Result<Option<Presence>, Full> {
        let java = self.java.classify(arena, walk, is_unloading)?;
        let python = self.python.classify(arena, walk, is_unloading)?;
        Ok(java.or(python).map(|either| Presence {
            python: python.and_then(|it| it.python),
            ..either
        }))
    }

    #[inline(always)]
    unsafe fn recall(&mut self, native: NonNull<Stack>) -> Option<NonNull<Stack>> {
        // SAFETY: the caller's promise, and Java only adds to the end of the stack.
        unsafe { self.python.recall(self.java.recall(native)?) }
    }

    #[inline(always)]
    unsafe fn add_frames(
        &mut self,
        store: &mut Store<Presence>,
        native: NonNull<Stack>,
        registers: &Registers,
    ) -> Result<NonNull<Stack>, Full> {
        // SAFETY: as in `recall`.
        unsafe {
            let stack = self.java.add_frames(store, native, registers)?;
            self.python.add_frames(store, stack, registers)
        }
    }
}
