//! The decision tree that leads from a walk's inputs to its stack.
//!
//! The tree is made of runs: arrays of checks that end in a stack. The first walk from some `sp`
//! and `ip` is one run, stored under that pair. A later walk that gets a different answer at some
//! check stores the rest of its inputs as a new run, under that check's address and the answer. No
//! run ever changes, and a branch costs one hash lookup however many siblings it has.
//!
//! Checks are made in the walk's order and none after a mismatch, so a slot is read only if the
//! full walk would read it too.

use core::marker::PhantomData;
use core::ptr::NonNull;

use wakeline_arch::Registers;

use super::arena::Arena;
use super::table::{Key, Table};
use crate::modules::is_known_loaded;
use crate::pages::{page_of, readable};
use crate::walk::{Input, MAX_INPUTS, Question};

/// The word at `address` should be `expected`.
///
/// Anything else is written as an escape: a check of [`ZERO`] that always fails, so that the common
/// case needs no test of its kind. An escape's `expected` is the stack that ends the run, or one of
/// the codes below, and then the next check holds the operand and the expected answer.
#[derive(Clone, Copy)]
struct Check {
    address: u64,
    expected: u64,
}

static ZERO: u64 = 0;

const ASK_REGISTER: u64 = 1;
const ASK_LOADED: u64 = 2;
/// A slot that may lie beyond the stack, in memory that can be unmapped while the stack lives.
const ASK_DOUBTFUL_SLOT: u64 = 3;

pub(super) const MAX_RUN_BYTES: usize = (2 * MAX_INPUTS + 1) * size_of::<Check>();

impl Check {
    fn escape(expected: u64) -> Self {
        Self {
            address: &raw const ZERO as u64,
            expected,
        }
    }

    #[inline]
    fn is_escape(&self) -> bool {
        self.address == &raw const ZERO as u64
    }
}

/// What a walk depends on besides memory.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    /// Where it starts. The first word is an address that can be read.
    pub start: Key,
    /// The answers to [`Question::Register`].
    pub registers: &'a [u64],
}

impl<'a> From<&'a Registers> for Origin<'a> {
    #[inline(always)]
    fn from(registers: &'a Registers) -> Self {
        Self {
            start: (registers.sp, registers.ip),
            registers: &registers.callee_saved,
        }
    }
}

/// Remembered walks, each of which leads to a `T`.
pub struct Paths<T> {
    /// The run that was entered last, which saves a loop two dependent loads. No frame has the key
    /// of all zeros.
    last: (Key, *mut Check),
    runs: Table,
    result: PhantomData<NonNull<T>>,
}

impl<T> Paths<T> {
    /// A placeholder that must not be used.
    pub(super) const ABSENT: Self = Self {
        last: ((0, 0), core::ptr::null_mut()),
        runs: Table::ABSENT,
        result: PhantomData,
    };

    /// `None` if the arena is full.
    pub fn new(arena: &mut Arena) -> Option<Self> {
        let runs = Table::new(arena)?;
        Some(Self {
            runs,
            ..Self::ABSENT
        })
    }

    /// The stack of the remembered walk whose inputs all still hold.
    ///
    /// # Safety
    /// A walk from `origin` must be safe to make now, on this thread.
    #[inline(always)]
    pub unsafe fn find(&mut self, origin: Origin) -> Option<NonNull<T>> {
        let root = origin.start;
        if self.last.0 != root {
            self.last = (root, self.runs.get::<Check>(root)?.as_ptr());
        }
        let mut check = NonNull::new(self.last.1)?;
        // SAFETY: every run ends in an escape, which fails, so `check` stays within its run. All
        // the answers before a slot's check have matched, so the slot is in a live frame.
        unsafe {
            loop {
                let mut answer;
                (check, answer) = first_mismatch(check);
                if check.as_ref().is_escape() {
                    let code = check.as_ref().expected;
                    if code > ASK_DOUBTFUL_SLOT {
                        return NonNull::new(code as *mut T);
                    }
                    check = check.add(1);
                    answer = match (code, check.as_ref().address) {
                        (ASK_REGISTER, index) => *origin.registers.get(index as usize)?,
                        (_, operand) => ask_slowly(code, operand)?,
                    };
                    if answer == check.as_ref().expected {
                        check = check.add(1);
                        continue;
                    }
                }
                check = self.runs.get((check.as_ptr() as u64, answer))?;
            }
        }
    }

    /// Remembers that `inputs` lead to `stack`. Returns `None` if the arena is full.
    pub fn insert(
        &mut self,
        arena: &mut Arena,
        origin: Origin,
        inputs: &[Input],
        confirmed: usize,
        stack: NonNull<T>,
    ) -> Option<()> {
        let Some((key, shared)) = self.branch_point(origin, inputs) else {
            return Some(());
        };
        let safe_page = page_of(last_slot(inputs, confirmed).unwrap_or(origin.start.0));
        let encoded = inputs
            .iter()
            .enumerate()
            .skip(shared)
            .map(|(index, input)| {
                let (code, address) = match input.question {
                    Question::Slot(at) if index < confirmed || page_of(at) == safe_page => {
                        (None, at)
                    }
                    Question::Slot(at) => (Some(ASK_DOUBTFUL_SLOT), at),
                    Question::Register(index) => (Some(ASK_REGISTER), index),
                    Question::Loaded(at) => (Some(ASK_LOADED), at),
                };
                (
                    code,
                    Check {
                        address,
                        expected: input.answer,
                    },
                )
            });
        let checks: usize = encoded
            .clone()
            .map(|(code, _)| 1 + usize::from(code.is_some()))
            .sum();
        let mut next = self
            .runs
            .insert::<Check>(arena, key, (checks + 1) * size_of::<Check>())?;
        // SAFETY: the payload has room for exactly the checks that are appended.
        let mut append = |check| unsafe {
            next.write(check);
            next = next.add(1);
        };
        for (code, check) in encoded {
            if let Some(code) = code {
                append(Check::escape(code));
            }
            append(check);
        }
        append(Check::escape(stack.as_ptr() as u64));
        Some(())
    }

    /// Where `inputs` leave the tree, and how many of them come before that. `None` if they never
    /// do or contradict it, which takes memory that changed during the capture.
    fn branch_point(&self, origin: Origin, inputs: &[Input]) -> Option<(Key, usize)> {
        let root = origin.start;
        let Some(mut check) = self.runs.get::<Check>(root) else {
            return Some((root, 0));
        };
        for (index, input) in inputs.iter().enumerate() {
            // SAFETY: `check` moves on only from a check that does not end its run.
            unsafe {
                let question = if check.as_ref().is_escape() {
                    let ask = match check.as_ref().expected {
                        ASK_REGISTER => Question::Register,
                        ASK_LOADED => Question::Loaded,
                        ASK_DOUBTFUL_SLOT => Question::Slot,
                        _ => return None,
                    };
                    check = check.add(1);
                    ask(check.as_ref().address)
                } else {
                    Question::Slot(check.as_ref().address)
                };
                if question != input.question {
                    return None;
                }
                if input.answer == check.as_ref().expected {
                    check = check.add(1);
                    continue;
                }
            }
            let key = (check.as_ptr() as u64, input.answer);
            match self.runs.get(key) {
                Some(run) => check = run,
                None => return Some((key, index + 1)),
            }
        }
        None
    }
}

/// The first check from `check` on that fails, and the word that it found.
///
/// # Safety
/// `check` must be in a run, and each slot must be readable if those before it match.
#[inline(always)]
unsafe fn first_mismatch(mut check: NonNull<Check>) -> (NonNull<Check>, u64) {
    loop {
        // Unrolled, because a taken branch costs as much as a check.
        for _ in 0..4 {
            // SAFETY: by the caller's promise; a check that matches is never a run's last.
            unsafe {
                let Check { address, expected } = check.read();
                let found = (address as *const u64).read_volatile();
                if found != expected {
                    return (check, found);
                }
                check = check.add(1);
            }
        }
    }
}

#[cold]
fn ask_slowly(code: u64, address: u64) -> Option<u64> {
    if code == ASK_LOADED {
        return Some(is_known_loaded(address).into());
    }
    // SAFETY: the walk read this word, so it is aligned, and its page has just been probed.
    readable(address as usize).then(|| unsafe { (address as *const u64).read_volatile() })
}

/// The address of the last slot among the first `count` inputs.
fn last_slot(inputs: &[Input], count: usize) -> Option<u64> {
    inputs
        .get(..count)?
        .iter()
        .rev()
        .find_map(|input| match input.question {
            Question::Slot(address) => Some(address),
            _ => None,
        })
}
