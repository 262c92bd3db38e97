//! One command's simulations, from its options to their results.

mod alone;
mod capture;
mod mix;
mod options;
mod plan;
mod settings;
mod sites;

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;

use wakeline_sim::results::MAX_INTERVALS;

pub use options::{Console, Options};
pub use settings::Settings;

use crate::error::Error;
use crate::journal::Journal;
use crate::placement::Assignment;
use crate::report::{CoreFacts, SimulationFacts, damage_gap};
use capture::Capture;
use mix::{Bench, Job, Mix, Mode};
use plan::{Draft, Plan};

/// Captures the command if there is one, and simulates the traces under each configuration.
pub fn run(settings: &Settings, console: &impl Console) -> Result<Vec<SimulationFacts>, Error> {
    let options = settings.options;
    // Mistakes are reported before a capture, which may be long.
    settings.configs(options.cache_only)?;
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
) -> Result<Vec<SimulationFacts>, Error> {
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
    let cores = plan.placement.assignments();
    let mode = mode(options, cache_only.is_some(), cores.len())?;
    if mode == Mode::CacheOnly {
        settings.warn_of_timing(console)?;
    }
    let (labels, configs): (Vec<_>, Vec<_>) =
        settings.configs(cache_only.is_some())?.into_iter().unzip();
    let job = |config| Job {
        config,
        limits: plan.limits.clone(),
    };
    let jobs = Vec::from_iter(configs.into_iter().map(job));
    let is_mix = cores.iter().any(|core| core.address_space != 0);
    let runs_alone = is_mix && mode == Mode::Timed && !options.no_speed_up;

    let journal = Journal::default();
    let progress = |total| {
        let progress = console.progress(total);
        move |instructions| {
            progress(instructions);
            capture.inspect(|capture| capture.obey_interrupt());
        }
    };
    let mix = Mix::new(cores.to_vec(), &jobs, mode);
    let outcomes = {
        let progress = progress(instructions(&jobs).unwrap_or(0));
        mix.run(
            &jobs,
            Bench {
                mode,
                journal: &journal,
                progress: &progress,
            },
        )?
    };
    let mut alone = Vec::new();
    if runs_alone && outcomes.iter().all(|(_, failure)| failure.is_none()) {
        let progress = progress(0);
        alone = alone::cycles(
            cores,
            (&jobs, &outcomes),
            Bench {
                mode,
                journal: &journal,
                progress: &progress,
            },
        )?;
    }

    let damage = journal.take_damage();
    let damage = plan
        .traces
        .iter()
        .flat_map(|trace| trace.unreadable())
        .chain(&damage);
    let omissions = capture.iter().flat_map(|capture| capture.gaps.clone());
    let gaps = Vec::from_iter(damage.map(damage_gap).chain(omissions));
    let (mut runs, mut warnings) = (Vec::new(), BTreeSet::new());
    for ((job, swept), (results, failure)) in jobs.into_iter().zip(labels).zip(outcomes) {
        let alone = alone.get(runs.len());
        let core = |assignment: &Assignment| CoreFacts {
            cycles_alone: alone.map(|cycles| cycles[assignment.number]),
            ..core_facts(options, &plan, assignment)
        };
        let mut facts = SimulationFacts {
            preset: settings.preset().to_owned(),
            swept,
            config: job.config,
            cache_only: cache_only.clone(),
            cores: cores.iter().map(core).collect(),
            results,
            sites: BTreeMap::new(),
            wait_sites: mix.waits.sites.clone(),
            unavailable_binaries: Vec::new(),
            gaps: gaps.clone(),
            failure,
        };
        warnings.extend(check_for_idle_cores(&facts, &plan, console)?);
        warnings.extend(remarks(&facts, &journal));
        warnings.extend(mix.waits.doubts.iter().cloned());
        if !options.csv && (options.json || options.sweep.is_empty()) {
            warnings.extend(sites::add(
                &mut facts,
                &plan,
                &journal,
                &options.owner_rules,
            ));
        }
        runs.push(facts);
    }
    warnings.iter().for_each(|it| console.warn(it));
    Ok(runs)
}

fn mode(options: &Options, is_cache_only: bool, cores: usize) -> Result<Mode, Error> {
    match (options.sample, is_cache_only) {
        (false, false) => Ok(Mode::Timed),
        (false, true) => Ok(Mode::CacheOnly),
        (true, true) => Err(Error::usage(
            "cache-only mode runs every instruction; leave --sample out",
        )),
        (true, false) if cores == 1 => Ok(Mode::Sampled),
        (true, false) => Err(Error::usage(format_args!(
            "--sample cannot keep {cores} cores in step; name one thread's file, or use --region"
        ))),
    }
}

/// How many the jobs will run, if all have limits.
fn instructions(jobs: &[Job]) -> Option<u64> {
    jobs.iter().try_fold(0_u64, |sum, Job { config, limits }| {
        let warm_up = config.run.warm_up + config.run.timed_warm_up;
        (limits.iter()).try_fold(sum, |sum, &limit| {
            sum.checked_add(warm_up)?.checked_add(limit?)
        })
    })
}

/// What makes the figures mean less than they seem to.
fn remarks(facts: &SimulationFacts, journal: &Journal) -> impl Iterator<Item = String> {
    let cores = &facts.results.cores;
    let rehearsed = cores.iter().enumerate().find_map(|(number, core)| {
        let lap = journal.lap(number, facts.config.run.count_repeats)?;
        let warm_up = core.warm_up_instructions;
        (warm_up > 0 && warm_up + core.instructions > lap).then(|| {
            format!(
                "core {number}'s trace starts again after {lap} instructions, so the warm-up ran \
                 instructions that were then measured, which flatters the caches and predictors; \
                 shorten the warm-up or the limit, or trace more"
            )
        })
    });
    let is_cut = cores
        .iter()
        .any(|core| core.intervals.len() + 1 == MAX_INTERVALS);
    let broken: u64 = cores.iter().map(|core| core.waiting.broken).sum();
    let broken = (broken > 0).then(|| {
        format!(
            "{broken} waits were ended early because every thread waited, so the threads overlap \
             more than they could"
        )
    });
    let is_crowded = facts.cores.iter().any(|core| core.threads.len() > 1);
    let crowded = (is_crowded && !facts.wait_sites.is_empty()).then(|| {
        "a thread with another queued on its core waits only for locks; for every wait, give each \
         thread a core"
            .to_owned()
    });
    rehearsed
        .into_iter()
        .chain(broken)
        .chain(crowded)
        .chain(is_cut.then(|| {
            format!("interval {MAX_INTERVALS} takes in the rest of the run; raise --interval")
        }))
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
        cycles_alone: None,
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
) -> Result<Option<String>, Error> {
    let cores = facts.results.cores.iter().enumerate();
    let idle: Vec<_> = cores
        .filter(|(_, core)| core.finished && core.instructions == 0)
        .collect();
    let Some(&(number, core)) = idle.first().filter(|_| facts.failure.is_none()) else {
        return Ok(None);
    };
    let assignment = &plan.placement.assignments()[number];
    let why = match core.warm_up_instructions {
        0 if assignment.selection.skip == 0 => {
            "has no instructions; trace the program again".to_owned()
        }
        0 => format!(
            "ends before instruction {}; start the region earlier",
            assignment.selection.skip + 1
        ),
        count => format!("ends after {count} instructions, within the warm-up; shorten that"),
    };
    let path = assignment.streams[0].path();
    if idle.len() == facts.cores.len() {
        facts.gaps.iter().for_each(|gap| console.warn(&gap.detail));
        return Err(Error::new(format_args!(
            "nothing was measured: {path:?} {why}"
        )));
    }
    Ok(Some(format!(
        "{} of the cores measured nothing; core {number}'s {path:?} {why}",
        idle.len()
    )))
}
