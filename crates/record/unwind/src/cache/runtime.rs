//! What a language runtime does to have its frames in a stack.

use core::convert::Infallible;
use core::ptr::NonNull;

use wakeline_arch::Registers;

use super::arena::{Arena, Full};
use super::stacks::Stack;
use super::store::Store;
use crate::walk::Walk;

/// A language runtime's part of one thread's [`StackCache`](super::StackCache).
///
/// It is asked once whether a native stack can have its frames, and for those that can, it is asked
/// for the frames at every call. It must not allocate or lock, and may run in a signal handler.
///
/// # Safety
/// All-zero bytes must be [`Self::EMPTY`], and each stack that it returns must be in the store.
pub unsafe trait Runtime {
    /// What it notes about a native stack that can have its frames.
    type Presence: Copy;

    /// Knows nothing. The cache goes back to this whenever it empties the arena.
    const EMPTY: Self;

    /// Looks at a new native stack. While a module `is_unloading`, what is known of an address may
    /// be out of date.
    fn classify(
        &mut self,
        arena: &mut Arena,
        walk: &Walk,
        is_unloading: bool,
    ) -> Result<Option<Self::Presence>, Full>;

    /// What [`Self::add_frames`] would give, if that takes no memory and little machine stack.
    ///
    /// # Safety
    /// `native` must be in the store, and be the calling thread's present stack.
    unsafe fn recall(
        &mut self,
        native: NonNull<Stack<Self::Presence>>,
    ) -> Option<NonNull<Stack<Self::Presence>>>;

    /// `native` with the calling thread's frames among its own, or itself if there are none.
    ///
    /// # Safety
    /// As for `recall`, and the frame that took `registers` must be the innermost of `native`.
    unsafe fn add_frames(
        &mut self,
        store: &mut Store<Self::Presence>,
        native: NonNull<Stack<Self::Presence>>,
        registers: &Registers,
    ) -> Result<NonNull<Stack<Self::Presence>>, Full>;
}

/// For stacks of native frames alone.
pub struct NativeOnly;

// SAFETY: it has no bytes, and returns the stack that it is given.
unsafe impl Runtime for NativeOnly {
    type Presence = Infallible;
    const EMPTY: Self = Self;

    fn classify(&mut self, _: &mut Arena, _: &Walk, _: bool) -> Result<Option<Infallible>, Full> {
        Ok(None)
    }

    unsafe fn recall(&mut self, native: NonNull<Stack>) -> Option<NonNull<Stack>> {
        Some(native)
    }

    unsafe fn add_frames(
        &mut self,
        _: &mut Store<Infallible>,
        native: NonNull<Stack>,
        _: &Registers,
    ) -> Result<NonNull<Stack>, Full> {
        Ok(native)
    }
}
