//! Capturing a stack: from a remembered path if one matches, and otherwise by a walk.

use core::ptr::NonNull;

use wakeline_arch::Registers;

use super::arena::LAST_CHUNK_BYTES;
use super::paths::{MAX_RUN_BYTES, Paths};
use super::runtime::{NativeOnly, Runtime};
use super::stacks::{Stack, code_fingerprint};
use super::store::Store;
use crate::MAX_FRAMES;
use crate::generation::{CodeState, UnloadGuard, forget_code};
use crate::walk::WALKERS;
use crate::walk::Walk;

// An emptied cache can hold any one walk. The last term covers the tables.
const _: () = assert!(MAX_RUN_BYTES + 8 * MAX_FRAMES + 4096 <= LAST_CHUNK_BYTES);

/// After this many walks, a path is remembered only once its stack has come twice. Remembering costs
/// more than a walk, and most stacks of such a thread never come again.
const EAGER_WALKS: u64 = 4096;

type Entry<R> = NonNull<Stack<<R as Runtime>::Presence>>;

/// The call paths that one thread has seen. It may be handed to another when that thread ends.
///
/// All-zero bytes are an empty cache. It takes 4 KiB on first use, grows to 8 MiB, and then forgets
/// everything and starts again. It never gives memory back.
#[repr(C)]
pub struct StackCache<R: Runtime = NativeOnly> {
    paths: Paths<Stack<R::Presence>>,
    store: Store<R::Presence>,
    runtime: R,
    walks: u64,
    is_for_samples: bool,
}

// SAFETY: the pointers lead only into chunks that the cache owns. A remembered stack address is
// read only by a thread whose own stack leads there.
unsafe impl<R: Runtime> Send for StackCache<R> {}

impl<R: Runtime> Default for StackCache<R> {
    fn default() -> Self {
        Self::new()
    }
}

impl<R: Runtime> StackCache<R> {
    /// An empty cache that holds no memory.
    pub const fn new() -> Self {
        Self {
            paths: Paths::ABSENT,
            store: Store::EMPTY,
            runtime: R::EMPTY,
            walks: 0,
            is_for_samples: false,
        }
    }

    /// What [`capture`](Self::capture) would give, if that is remembered. This takes no memory,
    /// and little of the machine stack.
    ///
    /// # Safety
    /// As for `capture`.
    #[inline(always)]
    pub unsafe fn recall(&mut self, registers: &Registers) -> Option<&Stack<R::Presence>> {
        // SAFETY: the caller's promise, and the entry stays in the arena while `self` is borrowed.
        unsafe {
            let mut stack = self.recall_native(registers)?;
            if stack.as_ref().runtime.is_some() {
                stack = self.runtime.recall(stack)?;
            }
            Some(stack.as_ref())
        }
    }

    /// # Safety
    /// As for `capture`.
    #[inline(always)]
    unsafe fn recall_native(&mut self, registers: &Registers) -> Option<Entry<R>> {
        (self.store.valid_for == CodeState::current()).then_some(())?;
        // SAFETY: the tables are valid for the current code, and the caller vouches for the frame.
        unsafe { self.paths.find(registers.into()) }
    }

    /// The call stack from the frame that took `registers` outwards, or `None` if no memory could
    /// be mapped.
    ///
    /// # Safety
    /// That frame must still be live on this thread. If an earlier call never returned,
    /// [`reset`](Self::reset) must have been called since.
    #[inline(always)]
    pub unsafe fn capture(&mut self, registers: &Registers) -> Option<&mut Stack<R::Presence>> {
        // SAFETY: the caller's promise, and the entry stays in the arena while `self` is borrowed.
        unsafe {
            let mut stack = match self.recall_native(registers) {
                Some(stack) => stack,
                None => self.unwind(registers)?,
            };
            if stack.as_ref().runtime.is_some() {
                stack = self.add_runtime_frames(stack, registers)?;
            }
            Some(stack.as_mut())
        }
    }

    /// As [`capture`](Self::capture), for a signal that may have interrupted any instruction.
    ///
    /// Such a walk may follow stray words, so its path is not remembered, and the guard keeps the
    /// modules that it strays into loaded. There is no stack while one is being unloaded.
    ///
    /// # Safety
    /// As for `capture`, and the cache is used for nothing else.
    pub unsafe fn sample(
        &mut self,
        registers: &Registers,
        may_ask_runtime: impl FnOnce() -> bool,
    ) -> Option<(&mut Stack<R::Presence>, UnloadGuard)> {
        let guard = UnloadGuard::take(Some(CodeState::current()).filter(|it| !it.is_unloading())?)?;
        self.is_for_samples = true;
        // SAFETY: the caller's promise, and the entry stays in the arena while `self` is borrowed.
        unsafe {
            let mut stack = self.unwind(registers)?;
            if stack.as_ref().runtime.is_some() && may_ask_runtime() {
                stack = self.add_runtime_frames(stack, registers)?;
            }
            Some((stack.as_mut(), guard))
        }
    }

    /// Forgets everything, tags included, and keeps the memory. This also repairs a cache whose
    /// `capture` was abandoned by a jump out of a signal handler.
    pub fn reset(&mut self) {
        self.store.valid_for = CodeState::NEVER;
    }

    /// How many captures had to unwind because no remembered path matched.
    pub fn walks(&self) -> u64 {
        self.walks
    }

    /// How much address space the cache holds.
    pub fn held_bytes(&self) -> usize {
        self.store.arena.held_bytes()
    }

    /// # Safety
    /// As for `capture`.
    #[cold]
    #[inline(never)]
    unsafe fn unwind(&mut self, registers: &Registers) -> Option<Entry<R>> {
        let state = CodeState::current();
        let settled = !state.is_unloading();
        let wanted = if settled { state } else { CodeState::UNLOADING };
        if self.store.valid_for != wanted {
            self.store.valid_for = CodeState::NEVER;
            self.empty()?;
            self.store.valid_for = wanted;
        }
        self.walks = self.walks.wrapping_add(1);

        let walker = WALKERS.take(1)?;
        // SAFETY: the walker is this call's, and the caller vouches for the frame.
        let walk = unsafe { self.store.walk_in(walker.block().as_mut(), registers) };
        self.remember(registers, &walk, settled).or_else(|| {
            self.empty()?;
            self.remember(registers, &walk, settled)
        })
    }

    /// `None` if no memory can be mapped.
    ///
    /// # Safety
    /// As for `capture`, which must just have found `native` from `registers`.
    #[inline(never)]
    unsafe fn add_runtime_frames(
        &mut self,
        native: Entry<R>,
        registers: &Registers,
    ) -> Option<Entry<R>> {
        // SAFETY: the caller's promise; `unwind` gives the same native stack in an emptied cache.
        unsafe {
            (self
                .runtime
                .add_frames(&mut self.store, native, registers)
                .ok())
            .or_else(|| {
                self.reset();
                let native = self.unwind(registers)?;
                let mixed = self.runtime.add_frames(&mut self.store, native, registers);
                Some(mixed.unwrap_or(native))
            })
        }
    }

    /// Makes new tables.
    fn empty(&mut self) -> Option<()> {
        self.store.empty()?;
        self.paths = Paths::new(&mut self.store.arena)?;
        self.runtime = R::EMPTY;
        Some(())
    }

    /// Returns `None` if the arena is full.
    #[inline(never)]
    fn remember(&mut self, registers: &Registers, walk: &Walk, settled: bool) -> Option<Entry<R>> {
        // During an unload an address does not identify code. Tags are still kept, by module, so
        // that a destructor which writes a million times does not make a million stacks.
        let code = if settled {
            0
        } else {
            code_fingerprint(walk.frames)
        };
        let (mut stack, is_new) =
            self.store
                .stacks
                .intern(&mut self.store.arena, walk.frames, walk.cut, code)?;
        if is_new {
            let presence = self
                .runtime
                .classify(&mut self.store.arena, walk, !settled)
                .ok()?;
            // SAFETY: the entry was just made, and nothing else refers to it.
            unsafe { stack.as_mut() }.runtime = presence;
        }
        if !settled {
            if is_new {
                // The caller's own knowledge of the modules may be just as stale.
                forget_code();
            }
        } else if !self.is_for_samples
            && (!is_new || self.walks <= EAGER_WALKS)
            && let Some(inputs) = walk.inputs.all()
        {
            self.paths.insert(
                &mut self.store.arena,
                registers.into(),
                inputs,
                walk.inputs.confirmed(),
                stack,
            )?;
        }
        Some(stack)
    }
}
