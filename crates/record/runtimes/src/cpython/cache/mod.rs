//! Stacks that hold both native and Python frames.
//!
//! Python's frames are checked at every call. A walk turns them into lines, which with the native
//! stack are the key to a mixed stack. Only a new key needs to know which native frame ran which
//! Python frames. A walk that keeps recurring is remembered as a native one is, by the words that
//! it read.

mod lines;
mod presence;
mod stacks;

use core::ptr::NonNull;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_unwind::cache::{Arena, Full, Store};
use wakeline_unwind::heap::Pool;
use wakeline_unwind::{Registers, Runtime, Walk};

pub use presence::{Presence, init};

use super::frames::Position;
use super::interpreter::ModuleKind;
use crate::memory::{Memory, Probing, Trusted};
use crate::presence::{Stack, python_in};
use presence::{KnownModule, KnownModules, LAST_INTERPRETER};
use stacks::{Filled, PythonStacks, Scratch};

static SCRATCH: Pool<Scratch> = Pool::new();

/// CPython's part of a thread's stack cache.
pub struct CPython {
    modules: KnownModules,
    stacks: Option<NonNull<PythonStacks>>,
}

// SAFETY: zero bytes are two `None`s, and each stack returned is `native` or was interned in the store.
unsafe impl Runtime for CPython {
    type Presence = crate::Presence;

    const EMPTY: Self = Self {
        modules: KnownModules::EMPTY,
        stacks: None,
    };

    fn classify(
        &mut self,
        arena: &mut Arena,
        walk: &Walk,
        is_unloading: bool,
    ) -> Result<Option<crate::Presence>, Full> {
        if is_unloading {
            self.modules = KnownModules::EMPTY;
        }
        let python = self.modules.classify(arena, walk)?;
        Ok(python.and(Some(crate::Presence { java: None, python })))
    }

    #[inline(always)]
    unsafe fn recall(&mut self, native: NonNull<Stack>) -> Option<NonNull<Stack>> {
        // SAFETY: the caller's promise.
        unsafe { (self.recall_by_inputs(native)).or_else(|| self.recall_by_lines(native)) }
    }

    #[inline(never)]
    unsafe fn add_frames(
        &mut self,
        store: &mut Store<crate::Presence>,
        native: NonNull<Stack>,
        registers: &Registers,
    ) -> Result<NonNull<Stack>, Full> {
        // SAFETY: the interpreter stays loaded because it has a frame on this stack, or because of
        // the guard. It is trusted only where it made the call.
        unsafe {
            match python_in(native.as_ref()) {
                None | Some(Presence::Unrecognised) => Ok(native),
                Some(Presence::Calling(module)) => {
                    self.mix(store, native, registers, module, Trusted)
                }
                Some(Presence::Interrupted(module)) => {
                    self.mix(store, native, registers, module, Probing::default())
                }
                Some(Presence::OutOfSight) => {
                    let address = LAST_INTERPRETER.load(Relaxed);
                    let Some(_guard) = (address != 0).then(|| store.unload_guard()).flatten()
                    else {
                        return Ok(native);
                    };
                    let module = self.modules.module_at(&mut store.arena, address)?;
                    match module.filter(|at| matches!(at.as_ref().kind, ModuleKind::Recognised(_)))
                    {
                        Some(module) => {
                            self.mix(store, native, registers, module, Probing::default())
                        }
                        None => {
                            let _ = LAST_INTERPRETER.compare_exchange(address, 0, Relaxed, Relaxed);
                            Ok(native)
                        }
                    }
                }
            }
        }
    }
}

impl CPython {
    /// The stack of a remembered walk, which takes no new one.
    ///
    /// # Safety
    /// As for [`Runtime::recall`].
    #[inline(never)]
    unsafe fn recall_by_inputs(&mut self, native: NonNull<Stack>) -> Option<NonNull<Stack>> {
        // SAFETY: every pointer leads to an entry in the arena. The interpreter made the call, so it
        // is loaded and can be trusted.
        unsafe {
            let module = match python_in(native.as_ref()) {
                None | Some(Presence::Unrecognised) => return Some(native),
                Some(Presence::OutOfSight) => {
                    return (LAST_INTERPRETER.load(Relaxed) == 0).then_some(native);
                }
                Some(Presence::Interrupted(_)) => return None,
                Some(Presence::Calling(module)) => module,
            };
            let ModuleKind::Recognised(interpreter) = &module.as_ref().kind else {
                return Some(native);
            };
            match Position::innermost(interpreter, interpreter.layout, &mut Trusted) {
                Some(start) if start.frame != 0 => self.stacks?.as_mut().recall(native, &start),
                _ => Some(native),
            }
        }
    }

    /// The stack that a walk leads to, if it finds only lines and a stack that are known. Frames
    /// that keep changing their addresses, as those of many tasks do, come this way at every call.
    ///
    /// # Safety
    /// As for [`Runtime::recall`].
    #[inline(never)]
    unsafe fn recall_by_lines(&mut self, native: NonNull<Stack>) -> Option<NonNull<Stack>> {
        // SAFETY: as in `recall_by_inputs`.
        unsafe {
            let Some(Presence::Calling(module)) = python_in(native.as_ref()) else {
                return None;
            };
            self.stacks?.as_mut().recognise(native, module)
        }
    }

    /// # Safety
    /// As for [`Runtime::add_frames`] and [`super::frames::walk`].
    #[inline(never)]
    unsafe fn mix<M: Memory>(
        &mut self,
        store: &mut Store<crate::Presence>,
        native: NonNull<Stack>,
        registers: &Registers,
        module: NonNull<KnownModule>,
        mut memory: M,
    ) -> Result<NonNull<Stack>, Full> {
        if self.stacks.is_none() {
            self.stacks = PythonStacks::new(&mut store.arena);
        }
        // SAFETY: every pointer here leads to a separate entry in the arena, and the rest is the
        // caller's promise.
        unsafe {
            let stacks = self.stacks.ok_or(Full)?.as_mut();
            let ModuleKind::Recognised(interpreter) = &module.as_ref().kind else {
                return Ok(native);
            };
            let Some(start) = Position::innermost(interpreter, interpreter.layout, &mut memory)
            else {
                return Ok(native);
            };
            if !M::IS_UNTRUSTED
                && let Some(mixed) = stacks.recall(native, &start)
            {
                return Ok(mixed);
            }

            let scratch = SCRATCH.take(1).ok_or(Full)?;
            stacks.prepare(module, scratch.block());
            let arena = &mut store.arena;
            let Some(filled) = stacks.fill_key(arena, interpreter, &start, &mut memory)? else {
                return Ok(native);
            };
            let entry = stacks.key_entry(arena, native, &filled)?;
            let mixed = match entry.mixed {
                Some(mixed) => mixed,
                None => {
                    let mixed =
                        new_mixed(store, registers, module.as_ref(), stacks.scratch(), &filled);
                    *entry.mixed.insert(mixed.ok_or(Full)?)
                }
            };
            if !M::IS_UNTRUSTED && entry.count_walk() {
                stacks.remember(&mut store.arena, interpreter, native, &start, mixed)?;
            }
            Ok(mixed)
        }
    }
}

/// # Safety
/// The frame that took `registers` must be live, and `filled` must describe `scratch`.
#[cold]
#[inline(never)]
unsafe fn new_mixed(
    store: &mut Store<crate::Presence>,
    registers: &Registers,
    interpreter: &KnownModule,
    scratch: &mut Scratch,
    filled: &Filled,
) -> Option<NonNull<Stack>> {
    // A remembered stack does not say where on the machine stack its frames are.
    // SAFETY: the caller's promise.
    unsafe {
        store.with_walk(registers, |store, walk| {
            // During an unload, only the native stack's entry says which code its addresses are.
            let code = scratch.native();
            let others = &*(code as *const Stack);
            let frames = scratch.interleave(filled.words, walk, others.frames(), interpreter);
            let cut = others.cut() || filled.cut;
            Some(store.stacks.intern(&mut store.arena, frames, cut, code)?.0)
        })
    }
}
