//! The time that threads waited for each other, by the place that waited.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::SimulationFacts;
use crate::threads::WaitKind;

/// The waits of one kind at one instruction, on all cores.
pub(super) struct Waiting {
    pub kind: WaitKind,
    pub address_space: u64,
    pub pc: u64,
    pub waits: u64,
    pub cycles: u64,
    pub cores: Vec<usize>,
}

/// The longest first, and at most `run.top` of them.
pub(super) fn by_place(facts: &SimulationFacts) -> Vec<Waiting> {
    let mut places = BTreeMap::new();
    for (number, core) in facts.results.cores.iter().enumerate() {
        for cost in &core.waits {
            let site = &facts.wait_sites[cost.site as usize];
            let (kind, address_space, pc) = (site.kind, site.address_space, site.stack[0]);
            let row = places.entry((kind, address_space, pc)).or_insert(Waiting {
                kind,
                address_space,
                pc,
                waits: 0,
                cycles: 0,
                cores: Vec::new(),
            });
            row.waits += cost.waits;
            row.cycles += cost.cycles;
            row.cores.push(number);
            row.cores.dedup();
        }
    }
    let mut rows = Vec::from_iter(places.into_values());
    rows.sort_by_key(|row| Reverse(row.cycles));
    rows.truncate(facts.config.run.top as usize);
    rows
}
