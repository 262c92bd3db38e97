//! The source of the addresses that the results list.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStringExt;

use wakeline_model::{Catalog, Location, LocationId, Module, ModuleId, OwnerRule, Stack, StackId};
use wakeline_summary::Site;

use super::plan::Plan;
use crate::journal::Journal;
use crate::report::SimulationFacts;
use crate::sources::{self, locate};

/// Returns a warning for each rule that matches nothing.
pub fn add(
    facts: &mut SimulationFacts,
    plan: &Plan,
    journal: &Journal,
    rules: &[OwnerRule],
) -> Vec<String> {
    let assignments = plan.placement.assignments();
    // Copies of a trace have the same code, so each trace's binaries are loaded once.
    let mut wanted: BTreeMap<usize, BTreeSet<(u64, u64)>> = BTreeMap::new();
    for place in facts.listed_instructions() {
        if let Some(assignment) = assignments.iter().find(|it| it.address_space == place.0) {
            wanted.entry(assignment.trace).or_default().insert(place);
        }
    }
    let mut unavailable = BTreeSet::new();
    let (mut catalog, mut stacks) = (Catalog::default(), Vec::new());
    for (trace, places) in wanted {
        let spaces = places.iter().map(|place| place.0).collect();
        let pcs = places.iter().map(|place| place.1).collect();
        let mut located = locate(&plan.traces[trace].mappings(), journal, &spaces, &pcs);
        unavailable.append(&mut located.unavailable);
        let found = places.into_iter().filter_map(|place| {
            Some((place, push(&mut catalog, located.locations.get(&place.1)?)))
        });
        stacks.extend(found);
    }
    let warnings = wakeline_input::assign_owners(&mut catalog, rules);
    let site = |stack| {
        catalog
            .frames(stack)
            .min_by_key(|it| it.frame.origin)
            .map(Site::from)
    };
    let sites = stacks
        .into_iter()
        .filter_map(|(place, stack)| Some((place, site(stack)?)));
    facts.sites.extend(sites);
    charge_waits(facts);
    facts.unavailable_binaries = unavailable
        .into_iter()
        .map(|path| path.into_os_string().into_vec())
        .collect();
    warnings
}

/// Leaves of each wait's stack the innermost frame that is most the user's.
fn charge_waits(facts: &mut SimulationFacts) {
    for wait in &mut facts.wait_sites {
        let site = |&pc: &u64| Some((facts.sites.get(&(wait.address_space, pc))?, pc));
        // A library that is linked statically passes for the user's, but seldom has lines.
        let rank = |(site, _): &(&Site, u64)| (site.origin, site.line.is_none());
        if let Some((_, pc)) = wait.stack.iter().filter_map(site).min_by_key(rank) {
            wait.stack = vec![pc];
        }
    }
    let listed = facts.listed_instructions();
    facts.sites.retain(|place, _| listed.contains(place));
}

/// Adds the place as a stack of its own.
fn push(catalog: &mut Catalog, found: &sources::Location) -> StackId {
    let id = catalog.stacks.len() as u32;
    catalog.modules.push(Module {
        path: found.module.clone().into_os_string().into_vec(),
        ..Module::default()
    });
    catalog.locations.push(Location {
        module: Some(ModuleId(id)),
        address: found.address,
        frames: found.frames.clone(),
    });
    catalog.stacks.push(Stack {
        locations: vec![LocationId(id)],
        cut: false,
    });
    StackId(id)
}
