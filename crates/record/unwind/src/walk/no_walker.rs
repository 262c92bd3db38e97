//! Without the feature `dwarf` there are no tables to walk by, so every stack is cut at its start.

use wakeline_arch::Registers;

use super::{Inputs, RuleStore, Walk};

#[derive(Clone, Copy)]
pub(crate) struct Rule;

/// All-zero bytes are a valid value.
pub(crate) struct Walker(Inputs);

impl Walker {
    /// # Safety
    /// None is needed; the signature is that of the real walk.
    pub(crate) unsafe fn walk(&mut self, _: &Registers, _: &mut impl RuleStore) -> Walk<'_> {
        Walk {
            frames: &[],
            cut: true,
            crossed_signal: false,
            inputs: &self.0,
            stack_pointers: &[],
        }
    }
}
