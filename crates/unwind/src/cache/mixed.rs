//! Stacks that hold both native and Python frames.
//!
//! Python's frames are walked at every call. Their lines, with the native stack, are the key to a
//! mixed stack. Only a new key needs to know which native frame ran which Python frames.

use core::mem::MaybeUninit;
use core::ptr::NonNull;

use super::arena::Arena;
use super::interpreters::{Full, Probed, Python};
use super::lines::Lines;
use super::stacks::{Remembered, Stacks, mix, python_frame};
use super::table::Table;
use super::{Rules, StackCache};
use crate::arch::Registers;
use crate::generation::CodeState;
use crate::python::loan::{self, Loan};
use crate::python::{
    self, Doubted, Fingerprint, Interpreter, LAYOUTS, Layout, Memory, Probe, Step, Trusted,
};
use crate::walk::Walk;
use crate::{MAX_FRAMES, MAX_PYTHON_FRAMES};

/// Room for the native stack, and for a loop around every Python frame.
const MAX_KEY_WORDS: usize = 1 + 2 * MAX_PYTHON_FRAMES;
/// Stands in a key for a [`Step::Loop`].
const LOOP: u64 = 0;

/// The Python part of a cache. It is put in the arena on first use.
pub(super) struct Mixer {
    lines: Lines,
    /// The entries here are keys, and their tags point to the mixed stacks.
    keys: Stacks,
    /// The module that `code_type` belongs to.
    interpreter: Option<NonNull<Probed>>,
    code_type: u64,
    work: NonNull<Work>,
}

/// Too large for a signal stack. Most calls touch only the start of each array.
struct Work {
    key: [MaybeUninit<u64>; MAX_KEY_WORDS],
    /// For each [`LOOP`] in the key, at the same index, its place on the machine stack.
    loops: [MaybeUninit<u64>; MAX_KEY_WORDS],
    frames: [MaybeUninit<u64>; MAX_FRAMES + MAX_PYTHON_FRAMES],
}

/// How much of the key a walk filled.
struct Filled {
    words: usize,
    hash: u64,
    cut: bool,
}

impl StackCache {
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
    unsafe fn mix(
        &mut self,
        native: NonNull<Remembered>,
        registers: &Registers,
        module: NonNull<Probed>,
        mut memory: impl Memory,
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
            if mixer.interpreter.replace(module) != Some(module) {
                mixer.code_type = 0;
            }
            let Some(filled) = mixer.fill_key(&mut self.arena, interpreter, &mut memory)? else {
                return Ok(native);
            };
            let work = mixer.work.as_mut();
            work.key[0].write(native.as_ptr() as u64);
            let key = work.key[..filled.words].assume_init_ref();
            let hashed = (native.as_ptr() as u64 | u64::from(filled.cut), filled.hash);
            let entry = (mixer.keys).intern_under(&mut self.arena, hashed, key, filled.cut);
            let entry = entry.ok_or(Full)?.0.as_mut();
            if entry.tag == 0 {
                let mixed = self.new_mixed(registers, module.as_ref(), work, &filled);
                entry.tag = mixed.ok_or(Full)?.as_ptr() as u64;
            }
            Ok(NonNull::new_unchecked(entry.tag as *mut Remembered))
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
        // A remembered stack does not say where on the machine stack its frames are.
        // SAFETY: the walker is valid, and the rest is the caller's promise.
        let (frames, cut, code) = unsafe {
            let walk = self.walker?.as_mut().walk(registers, &mut rules);
            // During an unload, only the native stack's entry says which code its addresses are.
            let code = work.key[0].assume_init();
            let frames = work.interleave(filled.words, &walk, interpreter);
            (frames, walk.cut || filled.cut, code)
        };
        Some(self.stacks.intern(&mut self.arena, frames, cut, code)?.0)
    }
}

impl Mixer {
    #[cold]
    fn new(arena: &mut Arena) -> Option<NonNull<Self>> {
        let mixer = Self {
            lines: Lines(Table::new(arena)?),
            keys: Stacks(Table::new(arena)?),
            interpreter: None,
            code_type: 0,
            work: arena.allocate(size_of::<Work>())?.cast(),
        };
        arena.store(mixer)
    }

    /// Fills the key from its second word. `None` if the thread has no frames that make sense.
    ///
    /// # Safety
    /// As for [`python::walk`].
    #[inline(always)]
    unsafe fn fill_key<M: Memory>(
        &mut self,
        arena: &mut Arena,
        interpreter: &Interpreter,
        memory: &mut M,
    ) -> Result<Option<Filled>, Full> {
        let layout = interpreter.layout;
        // Each version gets a loop of its own, in which the offsets are constants.
        macro_rules! specialised {
            ($($index:literal)*) => {
                $(if !M::IS_DOUBTED && layout.minor == LAYOUTS[$index].minor {
                    // SAFETY: the caller's promise.
                    return unsafe { self.fill_for(arena, interpreter, &LAYOUTS[$index], memory) };
                })*
            };
        }
        specialised!(0 1 2 3 4);
        // SAFETY: the caller's promise.
        unsafe { self.fill_for(arena, interpreter, layout, memory) }
    }

    /// # Safety
    /// As for [`python::walk`].
    #[inline(always)]
    unsafe fn fill_for<M: Memory>(
        &mut self,
        arena: &mut Arena,
        interpreter: &Interpreter,
        layout: &Layout,
        memory: &mut M,
    ) -> Result<Option<Filled>, Full> {
        // SAFETY: the entry is in the arena, and nothing else refers to it now.
        let work = unsafe { self.work.as_mut() };
        let (mut words, mut frames, mut hash) = (1, 0, 0);
        let (mut cut, mut is_full) = (false, false);
        let (lines, code_type) = (&mut self.lines, &mut self.code_type);
        // SAFETY: the caller's promise. The walk has checked that each `code` is a code object.
        let walked = unsafe {
            python::walk(
                interpreter,
                layout,
                memory,
                code_type,
                #[inline(always)]
                |memory, step| {
                    if words >= MAX_KEY_WORDS {
                        cut = true;
                        return None;
                    }
                    let word = match step {
                        Step::Loop(address) => {
                            work.loops[words].write(address);
                            LOOP
                        }
                        // The frames that are kept still need their loop, to be placed.
                        Step::Frame { .. } if frames == MAX_PYTHON_FRAMES => {
                            cut = true;
                            return Some(());
                        }
                        Step::Frame { code, instruction } => {
                            let fingerprint = Fingerprint::of(memory, layout, code)?;
                            let mut line = lines.find(code, instruction, fingerprint);
                            if line.is_none() {
                                let learnt =
                                    lines.learn(arena, interpreter, memory, code, instruction);
                                is_full = learnt.is_err();
                                line = learnt.ok()?;
                            }
                            frames += 1;
                            python_frame(line?)
                        }
                    };
                    work.key[words].write(word);
                    (words, hash) = (words + 1, mix(hash, word));
                    (!cut).then_some(())
                },
            )
        };
        let is_usable = frames > 0 && (walked.is_some() || cut);
        match is_full {
            true => Err(Full),
            false => Ok(is_usable.then_some(Filled { words, hash, cut })),
        }
    }
}

impl Work {
    /// Puts the frames of each loop just inside the native frame that holds the loop's record. Those
    /// of loops that the native walk did not reach go last.
    ///
    /// # Safety
    /// The key must have been filled up to `words`.
    unsafe fn interleave(&mut self, words: usize, walk: &Walk, interpreter: &Probed) -> &[u64] {
        // SAFETY: the caller's promise.
        let key = unsafe { self.key[..words].assume_init_ref() };
        let mut depth = 0;
        let mut append = |frames: &[u64]| {
            for (place, frame) in self.frames[depth..].iter_mut().zip(frames) {
                place.write(*frame);
                depth += 1;
            }
        };
        let (mut next_native, mut next_word) = (0, 1);
        for group in key[1..].split(|word| *word == LOOP) {
            next_word += group.len() + 1;
            // SAFETY: a `LOOP` was written together with its address.
            let record =
                (next_word <= words).then(|| unsafe { self.loops[next_word - 1].assume_init() });
            let runner = (next_native..walk.frames.len()).find(|&index| {
                interpreter.holds(walk.frames[index])
                    && record.is_some_and(|record| walk.frame_holds(index, record))
            });
            let runner = runner.unwrap_or(walk.frames.len());
            append(&walk.frames[next_native..runner]);
            append(group);
            next_native = runner;
        }
        append(&walk.frames[next_native..]);
        // SAFETY: `append` has written that many.
        unsafe { self.frames[..depth].assume_init_ref() }
    }
}
