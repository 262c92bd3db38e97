//! Stacks that hold both native and Python frames.
//!
//! Python's frames are checked at every call. A walk turns them into lines, which with the native
//! stack are the key to a mixed stack. Only a new key needs to know which native frame ran which
//! Python frames. A walk that keeps recurring is remembered as a native one is, by the words that
//! it read.

use core::ptr::NonNull;

use super::interpreters::{Full, Probed, Python};
use super::mixer::{Filled, Mixer, Work};
use super::stacks::Remembered;
use super::{Rules, StackCache, WALKERS};
use crate::arch::Registers;
use crate::generation::CodeState;
use crate::heap::Pool;
use crate::python::loan::{self, Loan};
use crate::python::{Doubted, Memory, Position, Probe, Trusted};

static WORK: Pool<Work> = Pool::new();

impl StackCache {
    /// What [`Self::add_python`] would give, if that takes no walk.
    ///
    /// # Safety
    /// As for `add_python`.
    #[inline(never)]
    pub(super) unsafe fn recall_python(
        &mut self,
        native: NonNull<Remembered>,
    ) -> Option<NonNull<Remembered>> {
        // SAFETY: every pointer leads to an entry in the arena. The interpreter made the call, so it
        // is loaded and can be trusted.
        unsafe {
            let module = match native.as_ref().python {
                Python::Absent | Python::Unrecognised => return Some(native),
                Python::OutOfSight => return (!loan::is_offered()).then_some(native),
                Python::Interrupted(_) => return None,
                Python::Calling(module) => module,
            };
            let Probe::Recognised(interpreter) = &module.as_ref().probe else {
                return Some(native);
            };
            match Position::innermost(interpreter, interpreter.layout, &mut Trusted) {
                Some(start) if start.frame != 0 => self.mixer?.as_mut().recall(native, &start),
                _ => Some(native),
            }
        }
    }

    /// The same, if a walk finds only lines and a stack that are known. Frames that keep changing
    /// their addresses, as those of many tasks do, come this way at every call.
    ///
    /// # Safety
    /// As for `add_python`.
    #[inline(never)]
    pub(super) unsafe fn recognise_python(
        &mut self,
        native: NonNull<Remembered>,
    ) -> Option<NonNull<Remembered>> {
        // SAFETY: as in `recall_python`.
        unsafe {
            let Python::Calling(module) = native.as_ref().python else {
                return None;
            };
            self.mixer?.as_mut().recognise(native, module)
        }
    }

    /// `native` with this thread's Python frames, if it has any. `None` if no memory can be mapped.
    ///
    /// # Safety
    /// As for `capture`, which must just have found `native` from `registers`.
    #[inline(never)]
    pub(super) unsafe fn add_python(
        &mut self,
        native: NonNull<Remembered>,
        registers: &Registers,
    ) -> Option<NonNull<Remembered>> {
        // SAFETY: the caller's promise; `unwind` gives the same native stack in an emptied cache.
        unsafe {
            self.try_mixing(native, registers).ok().or_else(|| {
                self.reset();
                let native = self.unwind(registers)?;
                Some(self.try_mixing(native, registers).unwrap_or(native))
            })
        }
    }

    /// # Safety
    /// As for `add_python`.
    #[inline(never)]
    unsafe fn try_mixing(
        &mut self,
        native: NonNull<Remembered>,
        registers: &Registers,
    ) -> Result<NonNull<Remembered>, Full> {
        // SAFETY: the interpreter stays loaded because it has a frame on this stack, or because of
        // the loan. It is trusted only where it made the call.
        unsafe {
            match native.as_ref().python {
                Python::Absent | Python::Unrecognised => Ok(native),
                Python::Calling(module) => self.mix(native, registers, module, Trusted),
                Python::Interrupted(module) => {
                    self.mix(native, registers, module, Doubted::default())
                }
                Python::OutOfSight => {
                    let Some(loan) = Loan::take(self.valid_for) else {
                        return Ok(native);
                    };
                    let module = self.interpreters.module_at(&mut self.arena, loan.address)?;
                    match module.filter(|at| matches!(at.as_ref().probe, Probe::Recognised(_))) {
                        Some(module) => self.mix(native, registers, module, Doubted::default()),
                        None => {
                            loan::withdraw(loan.address);
                            Ok(native)
                        }
                    }
                }
            }
        }
    }

    /// # Safety
    /// As for `add_python` and [`python::walk`].
    #[inline(never)]
    unsafe fn mix<M: Memory>(
        &mut self,
        native: NonNull<Remembered>,
        registers: &Registers,
        module: NonNull<Probed>,
        mut memory: M,
    ) -> Result<NonNull<Remembered>, Full> {
        if self.mixer.is_none() {
            self.mixer = Mixer::new(&mut self.arena);
        }
        // SAFETY: every pointer here leads to a separate entry in the arena, and the rest is the
        // caller's promise.
        unsafe {
            let mixer = self.mixer.ok_or(Full)?.as_mut();
            let Probe::Recognised(interpreter) = &module.as_ref().probe else {
                return Ok(native);
            };
            let Some(start) = Position::innermost(interpreter, interpreter.layout, &mut memory)
            else {
                return Ok(native);
            };
            if !M::IS_DOUBTED
                && let Some(mixed) = mixer.recall(native, &start)
            {
                return Ok(mixed);
            }

            let work = WORK.take(1).ok_or(Full)?;
            mixer.prepare(module, work.block());
            let arena = &mut self.arena;
            let Some(filled) = mixer.fill_key(arena, interpreter, &start, &mut memory)? else {
                return Ok(native);
            };
            let entry = mixer.key_entry(arena, native, &filled)?;
            let mixed = match entry.mixed {
                Some(mixed) => mixed,
                None => {
                    let work = mixer.work();
                    let mixed = self.new_mixed(registers, module.as_ref(), work, &filled);
                    *entry.mixed.insert(mixed.ok_or(Full)?)
                }
            };
            if !M::IS_DOUBTED && entry.count_walk() {
                mixer.remember(&mut self.arena, interpreter, native, &start, mixed)?;
            }
            Ok(mixed)
        }
    }

    /// # Safety
    /// The frame that took `registers` must be live, and `filled` must describe `work`.
    #[cold]
    #[inline(never)]
    unsafe fn new_mixed(
        &mut self,
        registers: &Registers,
        interpreter: &Probed,
        work: &mut Work,
        filled: &Filled,
    ) -> Option<NonNull<Remembered>> {
        let mut rules = Rules {
            table: &mut self.rules,
            arena: &mut self.arena,
            keep: self.valid_for != CodeState::UNSETTLED,
        };
        let walker = WALKERS.take(1)?;
        // A remembered stack does not say where on the machine stack its frames are.
        // SAFETY: the walker is valid, and the rest is the caller's promise.
        let (frames, cut, code) = unsafe {
            let walk = walker.block().as_mut().walk(registers, &mut rules);
            // During an unload, only the native stack's entry says which code its addresses are.
            let code = work.native();
            let frames = work.interleave(filled.words, &walk, interpreter);
            (frames, walk.cut || filled.cut, code)
        };
        Some(self.stacks.intern(&mut self.arena, frames, cut, code)?.0)
    }
}
