//! What the cores' feeds met during a run, for use after it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use wakeline_sim::StreamError;
use wakeline_sim_trace::Error;

#[derive(Default)]
struct Entries {
    damage: Vec<Error>,
    /// The bytes that were decoded, by address space and address.
    code: BTreeMap<(u64, u64), Box<[u8]>>,
}

/// Notes that all of a run's workloads share.
#[derive(Clone, Default)]
pub struct Journal(Rc<RefCell<Entries>>);

impl Journal {
    /// One error for each cut or corrupt file. Each ended its stream early, and the run went on.
    pub fn take_damage(&self) -> Vec<Error> {
        std::mem::take(&mut self.0.borrow_mut().damage)
    }

    /// Keeps damage, and gives any other error back.
    pub(crate) fn absorb(&self, error: Error) -> Result<(), StreamError> {
        if !error.is_damage() {
            return Err(error.into());
        }
        let known = &mut self.0.borrow_mut().damage;
        if known.iter().all(|other| other.path() != error.path()) {
            known.push(error);
        }
        Ok(())
    }

    pub(crate) fn record_code(&self, address_space: u64, pc: u64, bytes: &[u8]) {
        let code = &mut self.0.borrow_mut().code;
        code.entry((address_space, pc))
            .or_insert_with(|| bytes.into());
    }

    /// How many instructions were decoded at these addresses, and how many of them pass `test`.
    pub(crate) fn agreement(
        &self,
        address_spaces: &BTreeSet<u64>,
        addresses: &Range<u64>,
        test: impl Fn(u64, &[u8]) -> bool,
    ) -> (usize, usize) {
        let code = &self.0.borrow().code;
        let within = |&space: &u64| code.range((space, addresses.start)..(space, addresses.end));
        let seen = address_spaces.iter().flat_map(within);
        let passed = seen.clone().filter(|((_, pc), bytes)| test(*pc, bytes));
        (seen.count(), passed.count())
    }
}
