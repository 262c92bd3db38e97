//! What one thread remembers: unwind rules, call paths, and the stacks that they lead to.

mod arena;
mod interpreters;
mod lines;
mod mixed;
mod mixer;
mod paths;
mod stacks;
mod table;

use core::ptr::NonNull;

pub use lines::{PythonCode, PythonLine};
pub use stacks::{Caller, Remembered};

use crate::MAX_FRAMES;
use crate::arch::Registers;
use crate::generation::{CodeState, forget_code};
use crate::heap::Pool;
use crate::walk::{Position, Rule, RuleStore, Walk, Walker};
use arena::{Arena, LAST_CHUNK_BYTES};
use interpreters::{Interpreters, Python};
use mixer::Mixer;
use paths::{MAX_RUN_BYTES, Paths};
use stacks::{Stacks, code_fingerprint};
use table::Table;

// An emptied cache can hold any one walk. The last term covers the tables.
const _: () = assert!(MAX_RUN_BYTES + 8 * MAX_FRAMES + 4096 <= LAST_CHUNK_BYTES);

static WALKERS: Pool<Walker> = Pool::new();

/// The call paths that one thread has seen. It may be handed to another when that thread ends.
///
/// All-zero bytes are an empty cache. It takes 4 KiB on first use, grows to 8 MiB, and then forgets
/// everything and starts again. It never gives memory back.
#[repr(C)]
pub struct StackCache {
    /// The tables may be used only when this is not `NEVER`.
    valid_for: CodeState,
    paths: Paths,
    stacks: Stacks,
    rules: Table,
    interpreters: Interpreters,
    mixer: Option<NonNull<Mixer>>,
    walks: u64,
    arena: Arena,
}

// SAFETY: the pointers lead only into chunks that the cache owns. A remembered stack address is
// read only by a thread whose own stack leads there.
unsafe impl Send for StackCache {}

impl Default for StackCache {
    fn default() -> Self {
        Self::new()
    }
}

impl StackCache {
    /// An empty cache that holds no memory.
    pub const fn new() -> Self {
        Self {
            valid_for: CodeState::NEVER,
            paths: Paths::new(Table::ABSENT),
            stacks: Stacks(Table::ABSENT),
            rules: Table::ABSENT,
            interpreters: Interpreters::EMPTY,
            mixer: None,
            walks: 0,
            arena: Arena::new(),
        }
    }

    /// What [`capture`](Self::capture) would give, if that is remembered. This takes no memory,
    /// and little of the machine stack.
    ///
    /// # Safety
    /// As for `capture`.
    #[inline(always)]
    pub unsafe fn recall(&mut self, registers: &Registers) -> Option<&Remembered> {
        // SAFETY: the caller's promise, and the entry stays in the arena while `self` is borrowed.
        unsafe {
            let mut stack = self.recall_native(registers)?;
            if !matches!(stack.as_ref().python, Python::Absent) {
                stack = (self.recall_python(stack)).or_else(|| self.recognise_python(stack))?;
            }
            Some(stack.as_ref())
        }
    }

    /// # Safety
    /// As for `capture`.
    #[inline(always)]
    unsafe fn recall_native(&mut self, registers: &Registers) -> Option<NonNull<Remembered>> {
        // SAFETY: the tables are valid for the current code, and the caller vouches for the frame.
        (self.valid_for == CodeState::current()).then(|| unsafe { self.paths.find(registers) })?
    }

    /// The call stack from the frame that took `registers` outwards, or `None` if no memory could
    /// be mapped.
    ///
    /// # Safety
    /// That frame must still be live on this thread. If an earlier call never returned,
    /// [`reset`](Self::reset) must have been called since.
    #[inline(always)]
    pub unsafe fn capture(&mut self, registers: &Registers) -> Option<&mut Remembered> {
        // SAFETY: the caller's promise, and the entry stays in the arena while `self` is borrowed.
        unsafe {
            let mut stack = match self.recall_native(registers) {
                Some(stack) => stack,
                None => self.unwind(registers)?,
            };
            if !matches!(stack.as_ref().python, Python::Absent) {
                stack = self.add_python(stack, registers)?;
            }
            Some(stack.as_mut())
        }
    }

    /// Forgets everything, tags included, and keeps the memory. This also repairs a cache whose
    /// `capture` was abandoned by a jump out of a signal handler.
    pub fn reset(&mut self) {
        self.valid_for = CodeState::NEVER;
    }

    /// How many captures had to unwind because no remembered path matched.
    pub fn walks(&self) -> u64 {
        self.walks
    }

    /// How much address space the cache holds.
    pub fn held_bytes(&self) -> usize {
        self.arena.held_bytes()
    }

    /// # Safety
    /// As for `capture`.
    #[cold]
    #[inline(never)]
    unsafe fn unwind(&mut self, registers: &Registers) -> Option<NonNull<Remembered>> {
        let state = CodeState::current();
        let settled = !state.is_unloading();
        let wanted = if settled { state } else { CodeState::UNSETTLED };
        if self.valid_for != wanted {
            self.valid_for = CodeState::NEVER;
            self.empty()?;
            self.valid_for = wanted;
        }
        self.walks = self.walks.wrapping_add(1);

        let mut rules = Rules {
            table: &mut self.rules,
            arena: &mut self.arena,
            keep: settled,
        };
        let walker = WALKERS.take(1)?;
        // SAFETY: a new or used walker is valid, and the caller vouches for the frame.
        let walk = unsafe { walker.block().as_mut().walk(registers, &mut rules) };
        self.remember(registers, &walk, settled).or_else(|| {
            self.empty()?;
            self.remember(registers, &walk, settled)
        })
    }

    /// Makes new tables.
    fn empty(&mut self) -> Option<()> {
        self.arena.rewind();
        self.paths = Paths::new(Table::new(&mut self.arena)?);
        self.stacks = Stacks(Table::new(&mut self.arena)?);
        self.rules = Table::new(&mut self.arena)?;
        (self.interpreters, self.mixer) = (Interpreters::EMPTY, None);
        Some(())
    }

    /// Returns `None` if the arena is full.
    #[inline(never)]
    fn remember(
        &mut self,
        registers: &Registers,
        walk: &Walk,
        settled: bool,
    ) -> Option<NonNull<Remembered>> {
        // During an unload an address does not identify code. Tags are still kept, by module, so
        // that a destructor which writes a million times does not make a million stacks.
        let code = if settled {
            0
        } else {
            code_fingerprint(walk.frames)
        };
        let (mut stack, is_new) =
            self.stacks
                .intern(&mut self.arena, walk.frames, walk.cut, code)?;
        if is_new {
            if !settled {
                self.interpreters = Interpreters::EMPTY;
            }
            let python = self.interpreters.classify(&mut self.arena, walk).ok()?;
            // SAFETY: the entry was just made, and nothing else refers to it.
            unsafe { stack.as_mut() }.python = python;
        }
        if !settled {
            if is_new {
                // The caller's own knowledge of the modules may be just as stale.
                forget_code();
            }
        } else if let Some(inputs) = walk.inputs.all() {
            self.paths.insert(
                &mut self.arena,
                registers,
                inputs,
                walk.inputs.confirmed(),
                stack,
            )?;
        }
        Some(stack)
    }
}

struct Rules<'a> {
    table: &'a mut Table,
    arena: &'a mut Arena,
    keep: bool,
}

impl RuleStore for Rules<'_> {
    #[inline]
    fn get(&self, position: Position) -> Option<&Rule> {
        let rule = self.table.get((position.after_call.into(), position.pc))?;
        // SAFETY: this table holds only the rules that `put` wrote.
        Some(unsafe { rule.as_ref() })
    }

    fn put(&mut self, position: Position, rule: Rule) {
        let key = (position.after_call.into(), position.pc);
        if self.keep
            && let Some(place) = self.table.insert(self.arena, key, size_of::<Rule>())
        {
            // SAFETY: the payload has room for a rule.
            unsafe { place.write(rule) };
        }
    }
}
