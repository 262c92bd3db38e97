//! Each distinct stack, stored once.
//!
//! Many paths can lead to one stack, as after an `alloca` of varying size. They share its tag.

use core::convert::Infallible;
use core::hash::Hasher;
use core::marker::PhantomData;
use core::ptr::NonNull;
use core::slice;

use rustc_hash::FxHasher;

use super::arena::Arena;
use super::table::{Key, Table};
use crate::modules::find_module;

/// One distinct call stack in a [`StackCache`](super::StackCache).
pub struct Stack<P = Infallible> {
    /// The caller's to use. It is 0 on a new entry, and is kept until the cache forgets.
    pub tag: u64,
    /// What a [`Runtime`](super::Runtime) has noted about it.
    pub runtime: Option<P>,
    frames: NonNull<u64>,
    depth: u32,
    cut: bool,
}

impl<P> Stack<P> {
    /// The frames, innermost first. Each is an address inside the calling instruction: the return
    /// address minus one, but the exact address for the first frame and for one that a signal
    /// interrupted. A runtime's frame is a number that is in no module.
    #[inline]
    pub fn frames(&self) -> &[u64] {
        // SAFETY: the frames follow the entry in the arena, and live as long as it does.
        unsafe { slice::from_raw_parts(self.frames.as_ptr(), self.depth as usize) }
    }

    /// Whether outer frames are missing.
    #[inline]
    pub fn cut(&self) -> bool {
        self.cut
    }
}

/// A set of stacks.
pub struct Stacks<P>(Table, PhantomData<P>);

impl<P> Stacks<P> {
    /// A placeholder that must not be used.
    pub(super) const ABSENT: Self = Self(Table::ABSENT, PhantomData);

    /// `None` if the arena is full.
    pub fn new(arena: &mut Arena) -> Option<Self> {
        const { assert!(align_of::<P>() <= 8) };
        Some(Self(Table::new(arena)?, PhantomData))
    }

    /// The entry for this stack, and whether it is new. `None` if the arena is full.
    /// Entries with different `code` are kept apart.
    pub fn intern(
        &mut self,
        arena: &mut Arena,
        frames: &[u64],
        cut: bool,
        code: u64,
    ) -> Option<(NonNull<Stack<P>>, bool)> {
        let hash = frames.iter().copied().fold(cut.into(), mix);
        self.intern_under(arena, (code, hash), frames, cut)
    }

    /// The entry that [`Self::intern_under`] made for these arguments.
    #[inline(always)]
    pub fn find(&self, key: Key, frames: &[u64], cut: bool) -> Option<NonNull<Stack<P>>> {
        self.0.get::<Stack<P>>(key).filter(|entry| {
            // SAFETY: this table holds only the entries that `intern_under` wrote.
            let known = unsafe { entry.as_ref() };
            known.cut == cut && known.frames() == frames
        })
    }

    /// As [`Self::intern`], under a key that includes a hash of the stack.
    pub fn intern_under(
        &mut self,
        arena: &mut Arena,
        key: Key,
        frames: &[u64],
        cut: bool,
    ) -> Option<(NonNull<Stack<P>>, bool)> {
        if let Some(entry) = self.find(key, frames, cut) {
            return Some((entry, false));
        }
        let bytes = size_of::<Stack<P>>() + size_of_val(frames);
        let entry = self.0.insert::<Stack<P>>(arena, key, bytes)?;
        // SAFETY: the payload has room for the entry and then its frames.
        unsafe {
            let copy = entry.add(1).cast::<u64>();
            copy.as_ptr()
                .copy_from_nonoverlapping(frames.as_ptr(), frames.len());
            entry.write(Stack {
                tag: 0,
                runtime: None,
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

/// Adds a word to a hash.
#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    let mut hasher = FxHasher::with_seed(hash as usize);
    hasher.write_u64(word);
    hasher.finish()
}
