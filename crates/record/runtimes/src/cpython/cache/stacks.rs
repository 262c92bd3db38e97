//! What a cache remembers of Python's frames, and the walk that turns them into a key.

use core::mem::MaybeUninit;
use core::ptr::NonNull;

use wakeline_unwind::cache::{Arena, Full, Origin, Paths, Stacks, Table, mix};
use wakeline_unwind::{Input, MAX_FRAMES, Question, Walk};

use super::lines::Lines;
use super::presence::KnownModule;
use crate::cpython::frames::{self, MAX_PYTHON_FRAMES, Position, Step};
use crate::cpython::interpreter::{Interpreter, ModuleKind};
use crate::cpython::layout::{LAYOUTS, Layout};
use crate::cpython::objects::Fingerprint;
use crate::lines::Line;
use crate::memory::{Logging, Memory, Trusted};
use crate::presence::Stack;

/// Room for the native stack, and for a loop around every Python frame.
const MAX_KEY_WORDS: usize = 1 + 2 * MAX_PYTHON_FRAMES;
/// A longer key is made only in the shared [`Scratch`]. One this long is never cut.
const SHORT_KEY_WORDS: usize = MAX_PYTHON_FRAMES / 2;
/// Stands in a key for a [`Step::Loop`].
const LOOP: u64 = 0;
/// Enough to remember a walk of about 180 frames. A deeper one is repeated at every call.
const MAX_INPUTS: usize = 2048;
/// How often a key must have been walked to before a walk is remembered.
const FIRST_REMEMBERED_WALK: u64 = 16;

/// The Python part of a cache. It is put in the arena on first use.
pub(super) struct PythonStacks {
    lines: Lines,
    /// The entries here are keys, each with what is known of it.
    keys: Stacks<KeyEntry>,
    walks: Paths<Stack>,
    /// The module that `code_type` belongs to.
    interpreter: Option<NonNull<KnownModule>>,
    code_type: u64,
    short_key: NonNull<[u64; SHORT_KEY_WORDS]>,
    /// Lent by [`Self::prepare`] for one capture.
    scratch: NonNull<Scratch>,
}

/// Working memory, which threads take in turn. Most calls touch only the start of each array.
pub(super) struct Scratch {
    key: [MaybeUninit<u64>; MAX_KEY_WORDS],
    /// For each [`LOOP`] in the key, at the same index, its place on the machine stack.
    loops: [MaybeUninit<u64>; MAX_KEY_WORDS],
    frames: [MaybeUninit<u64>; MAX_FRAMES + MAX_PYTHON_FRAMES],
    inputs: [MaybeUninit<Input>; MAX_INPUTS],
}

/// How much of the key a walk filled.
pub(super) struct Filled {
    pub(super) words: usize,
    hash: u64,
    pub(super) cut: bool,
}

/// What is known of one key.
#[derive(Default)]
pub(super) struct KeyEntry {
    pub(super) mixed: Option<NonNull<Stack>>,
    walks: u64,
}

impl KeyEntry {
    /// Says whether this walk is worth remembering. That gets ever rarer, so that frames which keep
    /// changing their addresses, as those of many tasks do, cannot fill the cache.
    pub(super) fn count_walk(&mut self) -> bool {
        let is_due = self.is_due();
        self.walks += 1;
        is_due
    }

    fn is_due(&self) -> bool {
        self.walks + 1 >= FIRST_REMEMBERED_WALK && (self.walks + 1).is_power_of_two()
    }
}

/// What a Python walk depends on besides memory, in the form that [`Paths`] takes.
#[inline(always)]
fn origin(native: NonNull<Stack>, start: &Position) -> Origin<'_> {
    Origin {
        start: (start.frame, native.as_ptr() as u64),
        registers: core::slice::from_ref(&start.c_frame),
    }
}

impl PythonStacks {
    #[cold]
    pub(super) fn new(arena: &mut Arena) -> Option<NonNull<Self>> {
        let stacks = Self {
            lines: Lines(Table::new(arena)?),
            keys: Stacks::new(arena)?,
            walks: Paths::new(arena)?,
            interpreter: None,
            code_type: 0,
            short_key: arena.allocate(8 * SHORT_KEY_WORDS)?.cast(),
            scratch: NonNull::dangling(),
        };
        arena.store(stacks)
    }

    /// The mixed stack of a remembered walk from `start` whose inputs all still hold.
    ///
    /// # Safety
    /// As for [`frames::walk`] on trusted memory.
    #[inline(always)]
    pub(super) unsafe fn recall(
        &mut self,
        native: NonNull<Stack>,
        start: &Position,
    ) -> Option<NonNull<Stack>> {
        // SAFETY: a word is read only if all before it matched, so the walk would read it too.
        unsafe { self.walks.find(origin(native, start)) }
    }

    /// The mixed stack that a walk leads to, unless there is something to learn or to remember.
    ///
    /// # Safety
    /// As for [`frames::walk`] on trusted memory, and `module` is in the arena.
    #[inline(always)]
    pub(super) unsafe fn recognise(
        &mut self,
        native: NonNull<Stack>,
        module: NonNull<KnownModule>,
    ) -> Option<NonNull<Stack>> {
        // SAFETY: the caller's promise, and every pointer leads to a separate entry in the arena.
        unsafe {
            let ModuleKind::Recognised(interpreter) =
                &self.interpreter.filter(|it| *it == module)?.as_ref().kind
            else {
                return None;
            };
            let (layout, key) = (interpreter.layout, self.short_key.as_mut());
            let start = Position::innermost(interpreter, layout, &mut Trusted)?;
            let (mut words, mut hash) = (1, 0);
            frames::walk(
                start,
                layout,
                &mut Trusted,
                &mut self.code_type,
                #[inline(always)]
                |memory, step| {
                    let word = match step {
                        Step::Loop(_) => LOOP,
                        Step::Frame { code, instruction } => {
                            let fingerprint = Fingerprint::of(memory, layout, code)?;
                            Line::frame(self.lines.find(code, instruction, fingerprint)?)
                        }
                    };
                    *key.get_mut(words)? = word;
                    (words, hash) = (words + 1, mix(hash, word));
                    Some(())
                },
            )?;
            key[0] = native.as_ptr() as u64;
            let mut stored = self.keys.find((key[0], hash), key.get(..words)?, false)?;
            let entry = stored.as_mut().runtime.as_mut();
            let entry = entry.filter(|entry| !entry.is_due())?;
            entry.count_walk();
            entry.mixed
        }
    }

    /// Repeats the walk that has just led to `mixed`, so that [`Self::recall`] will find it.
    ///
    /// # Safety
    /// As for `recall`.
    #[cold]
    #[inline(never)]
    pub(super) unsafe fn remember(
        &mut self,
        arena: &mut Arena,
        interpreter: &Interpreter,
        native: NonNull<Stack>,
        start: &Position,
        mixed: NonNull<Stack>,
    ) -> Result<(), Full> {
        let c_frame = Input {
            question: Question::Register(0),
            answer: start.c_frame,
        };
        // SAFETY: the walk leaves this part of the scratch memory alone; the rest is the caller's promise.
        unsafe {
            let mut memory = Logging::new(&mut (*self.scratch.as_ptr()).inputs, c_frame);
            let filled =
                self.fill_for(arena, interpreter, interpreter.layout, start, &mut memory)?;
            let Some(inputs) = filled.and(memory.inputs()) else {
                return Ok(());
            };
            let origin = origin(native, start);
            (self
                .walks
                .insert(arena, origin, inputs, inputs.len(), mixed))
            .ok_or(Full)
        }
    }

    /// Must come before any method but `recall` and `recognise`, and `scratch` must be the caller's until it is done.
    pub(super) fn prepare(&mut self, module: NonNull<KnownModule>, scratch: NonNull<Scratch>) {
        self.scratch = scratch;
        if self.interpreter.replace(module) != Some(module) {
            self.code_type = 0;
        }
    }

    pub(super) fn scratch(&mut self) -> &mut Scratch {
        // SAFETY: it was lent to this cache.
        unsafe { self.scratch.as_mut() }
    }

    /// Completes the key with `native`, and finds its entry, which lives as long as the arena.
    ///
    /// # Safety
    /// `filled` must describe the key.
    pub(super) unsafe fn key_entry<'a>(
        &mut self,
        arena: &mut Arena,
        native: NonNull<Stack>,
        filled: &Filled,
    ) -> Result<&'a mut KeyEntry, Full> {
        let native = native.as_ptr() as u64;
        // SAFETY: the caller's promise, and every pointer leads to a separate entry in the arena.
        unsafe {
            let scratch = self.scratch.as_mut();
            scratch.key[0].write(native);
            let key = scratch.key[..filled.words].assume_init_ref();
            let hashed = (native | u64::from(filled.cut), filled.hash);
            let stored = self.keys.intern_under(arena, hashed, key, filled.cut);
            let stored = stored.ok_or(Full)?.0.as_mut();
            Ok(stored.runtime.get_or_insert_default())
        }
    }

    /// Fills the key from its second word. `None` if the thread has no frames that make sense.
    ///
    /// # Safety
    /// As for [`frames::walk`].
    #[inline(never)]
    pub(super) unsafe fn fill_key<M: Memory>(
        &mut self,
        arena: &mut Arena,
        interpreter: &Interpreter,
        start: &Position,
        memory: &mut M,
    ) -> Result<Option<Filled>, Full> {
        let layout = interpreter.layout;
        // Each version gets a loop of its own, in which the offsets are constants.
        macro_rules! specialised {
            ($($index:literal)*) => {
                $(if !M::IS_UNTRUSTED && layout.build() == LAYOUTS[$index].build() {
                    // SAFETY: the caller's promise.
                    return unsafe { self.fill_for(arena, interpreter, &LAYOUTS[$index], start, memory) };
                })*
            };
        }
        specialised!(0 1 2 3 4 5 6 7 8 9);
        // SAFETY: the caller's promise.
        unsafe { self.fill_for(arena, interpreter, layout, start, memory) }
    }

    /// # Safety
    /// As for [`frames::walk`].
    #[inline(always)]
    unsafe fn fill_for<M: Memory>(
        &mut self,
        arena: &mut Arena,
        interpreter: &Interpreter,
        layout: &Layout,
        start: &Position,
        memory: &mut M,
    ) -> Result<Option<Filled>, Full> {
        let scratch = self.scratch.as_ptr();
        // SAFETY: it was lent to this cache, and nothing else refers to these parts of it now.
        let (key, loops) = unsafe { (&mut (*scratch).key, &mut (*scratch).loops) };
        let (mut words, mut frames, mut hash) = (1, 0, 0);
        let (mut cut, mut is_full) = (false, false);
        let (lines, code_type) = (&mut self.lines, &mut self.code_type);
        // SAFETY: the caller's promise. The walk has checked that each `code` is a code object.
        let walked = unsafe {
            frames::walk(
                start.clone(),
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
                            loops[words].write(address);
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
                            Line::frame(line?)
                        }
                    };
                    key[words].write(word);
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

impl Scratch {
    /// The key's first word.
    ///
    /// # Safety
    /// The key must be complete.
    pub(super) unsafe fn native(&self) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { self.key[0].assume_init() }
    }

    /// Puts the frames of each loop just inside the native frame that holds the loop's record. Those
    /// of loops that the native walk did not reach go last. `others` starts with the walk's frames.
    ///
    /// # Safety
    /// The key must have been filled up to `words`.
    pub(super) unsafe fn interleave(
        &mut self,
        words: usize,
        walk: &Walk,
        others: &[u64],
        interpreter: &KnownModule,
    ) -> &[u64] {
        // SAFETY: the caller's promise.
        let key = unsafe { self.key[..words].assume_init_ref() };
        let mut depth = 0;
        let mut append = |frames: &[u64]| {
            for (place, frame) in self.frames[depth..].iter_mut().zip(frames) {
                place.write(*frame);
                depth += 1;
            }
        };
        let (mut next_native, mut next_runner, mut next_word) = (0, 0, 1);
        for group in key[1..].split(|word| *word == LOOP) {
            next_word += group.len() + 1;
            // SAFETY: a `LOOP` was written together with its address.
            let record =
                (next_word <= words).then(|| unsafe { self.loops[next_word - 1].assume_init() });
            let runner = (next_runner..walk.frames.len()).find(|&index| {
                record.is_some_and(|record| interpreter.runs_loop(walk, index, record))
            });
            let runner = runner.unwrap_or(others.len());
            append(others.get(next_native..runner).unwrap_or_default());
            append(group);
            (next_native, next_runner) = (runner, runner + 1);
        }
        append(others.get(next_native..).unwrap_or_default());
        // SAFETY: `append` has written that many.
        unsafe { self.frames[..depth].assume_init_ref() }
    }
}
