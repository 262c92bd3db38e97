//! The source of the addresses that the results list.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStringExt;

use wakeline_summary::Site;

use super::plan::Plan;
use crate::journal::Journal;
use crate::report::SimulationFacts;
use crate::sources::{Location, locate};

pub fn add(facts: &mut SimulationFacts, plan: &Plan, journal: &Journal) {
    let assignments = plan.placement.assignments();
    // Copies of a trace have the same code, so each trace's binaries are loaded once.
    let mut wanted: BTreeMap<usize, BTreeSet<(u64, u64)>> = BTreeMap::new();
    for (assignment, core) in assignments.iter().zip(&facts.results.cores) {
        let lines = facts
            .results
            .bouncing_lines
            .iter()
            .filter(|line| line.address_space == assignment.address_space);
        let pcs = core
            .costliest
            .iter()
            .map(|cost| cost.pc)
            .chain(lines.map(|line| line.pc));
        wanted
            .entry(assignment.trace)
            .or_default()
            .extend(pcs.map(|pc| (assignment.address_space, pc)));
    }
    let mut unavailable = BTreeSet::new();
    for (trace, places) in wanted {
        let spaces = places.iter().map(|place| place.0).collect();
        let pcs = places.iter().map(|place| place.1).collect();
        let mut located = locate(&plan.traces[trace].mappings(), journal, &spaces, &pcs);
        unavailable.append(&mut located.unavailable);
        let found = places
            .into_iter()
            .filter_map(|place| Some((place, site(located.locations.get(&place.1)?))));
        facts.sites.extend(found);
    }
    facts.unavailable_binaries = unavailable
        .into_iter()
        .map(|path| path.into_os_string().into_vec())
        .collect();
}

fn site(location: &Location) -> Site {
    let Location {
        module,
        address,
        frame,
    } = location.clone();
    Site {
        file: frame.file,
        line: frame.line,
        function: frame.function,
        module: Some(module.into_os_string().into_vec()),
        address,
        origin: frame.origin,
        text: None,
    }
}
