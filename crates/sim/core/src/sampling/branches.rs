//! Tells the branches that have something to teach the predictors from those that do not.

use crate::BranchKind;
use crate::policy::Branch;

const ENTRIES: usize = 4096;
/// A branch is steady once it has gone the same way so many times running.
const STREAK: u16 = 64;
/// Or so many, if it has never gone another way.
const FIRST_STREAK: u16 = 16;

#[derive(Clone, Copy, Default)]
struct Entry {
    pc: u32,
    next_pc: u32,
    /// How many more times it must go the same way.
    doubt: u16,
}

pub(super) struct Streaks(Box<[Entry; ENTRIES]>);

impl Streaks {
    pub fn new() -> Self {
        Self(Box::new([Entry::default(); _]))
    }

    /// Notes a branch, and says whether it is steady. A return's target is the return stack's affair.
    #[inline]
    pub fn note(&mut self, branch: Branch) -> bool {
        let pc = branch.pc as u32;
        let next_pc = branch.next_pc as u32 * u32::from(branch.kind != BranchKind::Return);
        let entry = &mut self.0[(pc ^ pc >> 12) as usize % ENTRIES];
        let doubt = match (entry.pc == pc, entry.next_pc == next_pc) {
            (true, true) => entry.doubt.saturating_sub(1),
            (true, false) => STREAK,
            (false, _) => FIRST_STREAK,
        };
        *entry = Entry { pc, next_pc, doubt };
        doubt == 0
    }
}
