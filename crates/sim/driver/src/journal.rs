//! What the cores' feeds met during a run, for use after it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use wakeline_sim::StreamError;
use wakeline_sim_trace::Error;

#[derive(Default)]
struct Entries {
    damage: Vec<Error>,
    /// The bytes that were decoded, by address space and address.
    code: BTreeMap<(u64, u64), Box<[u8]>>,
    /// By core, the instructions of one pass through a looped trace, without and with repeats.
    laps: BTreeMap<usize, [u64; 2]>,
}

/// Notes that all of a run's workloads share.
#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<Entries>>);

impl Journal {
    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn record_lap(&self, core: usize, instructions: [u64; 2]) {
        self.entries().laps.entry(core).or_insert(instructions);
    }

    /// The length of a core's first pass, if `--loop` started a second.
    pub(crate) fn lap(&self, core: usize, count_repeats: bool) -> Option<u64> {
        Some(self.entries().laps.get(&core)?[usize::from(count_repeats)])
    }

    /// One error for each cut or corrupt file. Each ended its stream early, and the run went on.
    pub fn take_damage(&self) -> Vec<Error> {
        std::mem::take(&mut self.entries().damage)
    }

    /// Keeps damage, and gives any other error back.
    pub(crate) fn absorb(&self, error: Error) -> Result<(), StreamError> {
        if !error.is_damage() {
            return Err(error.into());
        }
        let known = &mut self.entries().damage;
        if known.iter().all(|other| other.path() != error.path()) {
            known.push(error);
        }
        Ok(())
    }

    pub(crate) fn record_code(&self, address_space: u64, pc: u64, bytes: &[u8]) {
        let code = &mut self.entries().code;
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
        let code = &self.entries().code;
        let within = |&space: &u64| code.range((space, addresses.start)..(space, addresses.end));
        let seen = address_spaces.iter().flat_map(within);
        let passed = seen.clone().filter(|((_, pc), bytes)| test(*pc, bytes));
        (seen.count(), passed.count())
    }
}
