//! The part of a cache that the native walk and a runtime share.

use wakeline_arch::Registers;

use super::arena::Arena;
use super::stacks::Stacks;
use super::table::Table;
use crate::generation::{CodeState, UnloadGuard};
use crate::walk::{Position, Rule, RuleStore, WALKERS, Walk, Walker};

/// A cache's memory, its stacks and its unwind rules. `P` is a runtime's note on a stack.
#[repr(C)]
pub struct Store<P> {
    /// The tables may be used only when this is not `NEVER`.
    pub(super) valid_for: CodeState,
    /// The stacks that captures return.
    pub stacks: Stacks<P>,
    rules: Table,
    /// Holds all of the cache's tables.
    pub arena: Arena,
}

impl<P> Store<P> {
    pub(super) const EMPTY: Self = Self {
        valid_for: CodeState::NEVER,
        stacks: Stacks::ABSENT,
        rules: Table::ABSENT,
        arena: Arena::new(),
    };

    pub(super) fn empty(&mut self) -> Option<()> {
        self.arena.rewind();
        self.stacks = Stacks::new(&mut self.arena)?;
        self.rules = Table::new(&mut self.arena)?;
        Some(())
    }

    /// Keeps modules loaded. `None` if one has been unloaded since the cache was filled.
    #[inline]
    pub fn unload_guard(&self) -> Option<UnloadGuard> {
        UnloadGuard::take(self.valid_for)
    }

    /// Unwinds in full, for `use_walk` to see where on the machine stack each frame is.
    ///
    /// # Safety
    /// The frame that took `registers` must be live on this thread.
    pub unsafe fn with_walk<T>(
        &mut self,
        registers: &Registers,
        use_walk: impl FnOnce(&mut Self, &Walk) -> Option<T>,
    ) -> Option<T> {
        let walker = WALKERS.take(1)?;
        // SAFETY: the walker is this call's, and the caller vouches for the frame.
        let walk = unsafe { self.walk_in(walker.block().as_mut(), registers) };
        use_walk(self, &walk)
    }

    /// # Safety
    /// As for `with_walk`.
    #[inline(always)]
    pub(super) unsafe fn walk_in<'a>(
        &mut self,
        walker: &'a mut Walker,
        registers: &Registers,
    ) -> Walk<'a> {
        let mut rules = Rules {
            table: &mut self.rules,
            arena: &mut self.arena,
            keep: self.valid_for != CodeState::UNLOADING,
        };
        // SAFETY: the caller's promise.
        unsafe { rules.walk(walker, registers) }
    }
}

struct Rules<'a> {
    table: &'a mut Table,
    arena: &'a mut Arena,
    keep: bool,
}

impl Rules<'_> {
    /// Not generic, so that it is compiled with this crate's optimisation.
    ///
    /// # Safety
    /// As for [`Walker::walk`].
    #[inline(never)]
    unsafe fn walk<'a>(&mut self, walker: &'a mut Walker, registers: &Registers) -> Walk<'a> {
        // SAFETY: the caller's promise.
        unsafe { walker.walk(registers, self) }
    }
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
