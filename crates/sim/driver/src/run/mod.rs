//! One simulation, from its options to its results.

mod capture;
mod options;
mod plan;
mod settings;
mod sites;

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;

use wakeline_sim::cache_only::CacheOnly;
use wakeline_sim::policy::Policies;
use wakeline_sim::results::{self, Results};
use wakeline_sim::{Config, Simulation};

pub use options::{Console, Options};
pub use settings::Settings;

use crate::error::Error;
use crate::journal::Journal;
use crate::placement::Assignment;
use crate::report::{CoreFacts, SimulationFacts, damage_gap};
use capture::Capture;
use plan::{Draft, Plan};

/// Captures the command if there is one, and simulates the traces.
pub fn run(settings: &Settings, console: &impl Console) -> Result<SimulationFacts, Error> {
    let options = settings.options;
    // Mistakes are reported before a capture, which may be long.
    let config = settings.config(options.cache_only)?;
    if !options.cache_only {
        Policies::default().check(&config).map_err(Error::new)?;
    }
    let mut draft = Draft::new(options, &settings.scarab)?;
    let capture = (!options.command.is_empty())
        .then(|| Capture::take(options, console))
        .transpose()?;
    if let Some(capture) = &capture {
        draft.traces.clone_from(&capture.traces);
    }
    let facts = measure(settings, draft, capture.as_ref(), console);
    if let (Err(_), Some(capture)) = (&facts, capture) {
        capture.keep(console);
    }
    facts
}

fn measure(
    settings: &Settings,
    draft: Draft,
    capture: Option<&Capture>,
    console: &impl Console,
) -> Result<SimulationFacts, Error> {
    let (options, plan) = (settings.options, draft.plan(console)?);

    let mut cache_only = options
        .cache_only
        .then(|| "--cache-only was given".to_owned());
    if let Some(reason) = plan.why_cache_only().filter(|_| !options.cache_only) {
        console.warn(format_args!(
            "running in cache-only mode, without cycles or IPC: {reason}"
        ));
        cache_only = Some(reason);
    }
    let config = settings.config(cache_only.is_some())?;
    let journal = Journal::default();
    let (results, failure) = simulate(
        &plan,
        &config,
        cache_only.is_some(),
        &journal,
        capture,
        console,
    )?;

    let damage = journal.take_damage();
    let damage = plan
        .traces
        .iter()
        .flat_map(|trace| trace.unreadable())
        .chain(&damage);
    let omissions = capture.iter().flat_map(|capture| capture.gaps.clone());
    let mut facts = SimulationFacts {
        preset: settings.preset().to_owned(),
        config,
        cache_only,
        cores: plan
            .placement
            .assignments()
            .iter()
            .map(|assignment| core_facts(options, &plan, assignment))
            .collect(),
        results,
        sites: BTreeMap::new(),
        unavailable_binaries: Vec::new(),
        gaps: damage.map(damage_gap).chain(omissions).collect(),
        failure,
    };
    check_for_idle_cores(&facts, &plan, console)?;
    if !options.csv {
        let warnings = sites::add(&mut facts, &plan, &journal, &options.owner_rules);
        warnings.iter().for_each(|it| console.warn(it));
    }
    Ok(facts)
}

/// The results, and why they are only those so far, if they are.
fn simulate(
    plan: &Plan,
    config: &Config,
    is_cache_only: bool,
    journal: &Journal,
    capture: Option<&Capture>,
    console: &impl Console,
) -> Result<(Results, Option<String>), Error> {
    let warm_up = config.run.warm_up.saturating_add(config.run.timed_warm_up);
    let add = |sum: u64, limit: &Option<u64>| sum.checked_add(warm_up)?.checked_add((*limit)?);
    let progress = console.progress(plan.limits.iter().try_fold(0, add).unwrap_or(0));
    let mut shown = 0;
    let show = |now: results::Progress| {
        progress(now.instructions.saturating_sub(shown));
        shown = shown.max(now.instructions);
        capture.inspect(|capture| capture.obey_interrupt());
    };
    let workloads = plan.workloads(journal);
    let outcome = match is_cache_only {
        true => CacheOnly::new(config, workloads)
            .map_err(Error::new)?
            .run(show),
        false => Simulation::new(config, workloads)
            .map_err(Error::new)?
            .run(show),
    };
    Ok(match outcome {
        Ok(results) => (results, None),
        Err(failure) => (failure.results, Some(failure.cause.to_string())),
    })
}

fn core_facts(options: &Options, plan: &Plan, assignment: &Assignment) -> CoreFacts {
    let path = plan.traces[assignment.trace].path();
    // A temporary folder's name means nothing, but its last part tells processes apart.
    let name = match options.command.first() {
        Some(program) if plan.traces.len() == 1 => program.as_os_str(),
        Some(_) => path.file_name().unwrap_or_default(),
        None => path.as_os_str(),
    };
    CoreFacts {
        address_space: assignment.address_space,
        trace: name.as_bytes().to_vec(),
        threads: assignment
            .streams
            .iter()
            .filter_map(|stream| stream.thread())
            .collect(),
    }
}

/// A trace may end before the region or the warm-up does. If all do, there is nothing to show.
fn check_for_idle_cores(
    facts: &SimulationFacts,
    plan: &Plan,
    console: &impl Console,
) -> Result<(), Error> {
    let cores = facts.results.cores.iter().enumerate();
    let idle: Vec<_> = cores
        .filter(|(_, core)| core.finished && core.instructions == 0)
        .collect();
    let Some(&(number, core)) = idle.first().filter(|_| facts.failure.is_none()) else {
        return Ok(());
    };
    let why = match core.warm_up_instructions {
        0 if plan.selection.skip == 0 => "has no instructions; trace the program again".to_owned(),
        0 => format!(
            "ends before instruction {}; start the region earlier",
            plan.selection.skip + 1
        ),
        count => format!("ends after {count} instructions, within the warm-up; shorten that"),
    };
    let path = plan.placement.assignments()[number].streams[0].path();
    if idle.len() == facts.cores.len() {
        facts.gaps.iter().for_each(|gap| console.warn(&gap.detail));
        return Err(Error::new(format_args!(
            "nothing was measured: {path:?} {why}"
        )));
    }
    console.warn(format_args!(
        "{} of the cores measured nothing; core {number}'s {path:?} {why}",
        idle.len()
    ));
    Ok(())
}
