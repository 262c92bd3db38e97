//! `wakeline sim`.

mod args;
mod capture;
mod plan;
mod settings;
mod sites;

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use wakeline_report::simulation::{CoreFacts, SimulationFacts, write_csv, write_json, write_text};
use wakeline_sim::cache_only::CacheOnly;
use wakeline_sim::policy::Policies;
use wakeline_sim::results::{self, Results};
use wakeline_sim::{Config, Simulation};
use wakeline_sim_driver::{Journal, Seat};

pub use args::{Args, respell};

use crate::messages::{self, Failure, Outcome};
use crate::progress::Progress;
use crate::{memory_traces, output};
use capture::Capture;
use plan::{Order, Plan};
use settings::Settings;

const DEFAULT_TEXT_ROWS: usize = 10;

pub fn run(args: Args) -> Outcome {
    let settings = Settings::read(&args)?;
    // Mistakes are reported before a capture, which may be long.
    let config = settings.config(args.cache_only)?;
    if args.print_config {
        let text = config.to_toml().map_err(Failure::new)?;
        output::print(|out| out.write_all(text.as_bytes())).map_err(Failure::writing)?;
        return Ok(ExitCode::SUCCESS);
    }
    if !args.cache_only {
        Policies::default().check(&config).map_err(Failure::new)?;
    }
    let mut order = Order::new(&args, &settings.scarab)?;
    let capture = (!args.command.is_empty())
        .then(|| Capture::take(&args))
        .transpose()?;
    if let Some(capture) = &capture {
        order.traces.clone_from(&capture.traces);
    }
    let facts = match (measure(&args, &settings, order, capture.as_ref()), capture) {
        (Err(failure), Some(capture)) => {
            capture.keep();
            return Err(failure);
        }
        (facts, _) => facts?,
    };
    let written = output::print(|out| match (args.json, args.csv) {
        (true, _) => write_json(out, &facts),
        (_, true) => write_csv(out, &facts),
        _ => write_text(
            out,
            &facts,
            output::text_style(args.top.unwrap_or(DEFAULT_TEXT_ROWS)),
        ),
    });
    let outcome = memory_traces::conclude(written, facts.gaps, &args.strictness);
    facts
        .failure
        .map_or(outcome, |message| Err(Failure::new(message)))
}

fn measure(
    args: &Args,
    settings: &Settings,
    order: Order,
    capture: Option<&Capture>,
) -> Result<SimulationFacts, Failure> {
    let plan = order.plan()?;

    let mut cache_only = args.cache_only.then(|| "--cache-only was given".to_owned());
    if let Some(reason) = plan.why_cache_only().filter(|_| !args.cache_only) {
        messages::warn(format_args!(
            "running in cache-only mode, without cycles or IPC: {reason}"
        ));
        cache_only = Some(reason);
    }
    let config = settings.config(cache_only.is_some())?;
    let journal = Journal::default();
    let (results, failure) = simulate(&plan, &config, cache_only.is_some(), &journal, capture)?;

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
            .seats()
            .iter()
            .map(|seat| core_facts(args, &plan, seat))
            .collect(),
        results,
        sites: BTreeMap::new(),
        unavailable_binaries: Vec::new(),
        gaps: damage
            .map(memory_traces::damage_gap)
            .chain(omissions)
            .collect(),
        failure,
    };
    check_for_idle_cores(&facts, &plan)?;
    if !args.csv {
        sites::add(&mut facts, &plan, &journal);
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
) -> Result<(Results, Option<String>), Failure> {
    let warm_up = config.run.warm_up.saturating_add(config.run.timed_warm_up);
    let add = |sum: u64, limit: &Option<u64>| sum.checked_add(warm_up)?.checked_add((*limit)?);
    let progress = Progress::new(
        "Simulating instructions",
        plan.limits.iter().try_fold(0, add).unwrap_or(0),
    );
    let mut shown = 0;
    let show = |now: results::Progress| {
        progress.advance(now.instructions.saturating_sub(shown));
        shown = shown.max(now.instructions);
        capture.inspect(|capture| capture.obey_interrupt());
    };
    let workloads = plan.workloads(journal);
    let outcome = match is_cache_only {
        true => CacheOnly::new(config, workloads)
            .map_err(Failure::new)?
            .run(show),
        false => Simulation::new(config, workloads)
            .map_err(Failure::new)?
            .run(show),
    };
    Ok(match outcome {
        Ok(results) => (results, None),
        Err(failure) => (failure.results, Some(failure.cause.to_string())),
    })
}

fn core_facts(args: &Args, plan: &Plan, seat: &Seat) -> CoreFacts {
    let path = plan.traces[seat.trace].path();
    // A temporary folder's name means nothing, but its last part tells processes apart.
    let name = match args.command.first() {
        Some(program) if plan.traces.len() == 1 => program.as_os_str(),
        Some(_) => path.file_name().unwrap_or_default(),
        None => path.as_os_str(),
    };
    CoreFacts {
        address_space: seat.address_space,
        trace: name.as_bytes().to_vec(),
        threads: seat
            .streams
            .iter()
            .filter_map(|stream| stream.thread())
            .collect(),
    }
}

/// A trace may end before the region or the warm-up does. If all do, there is nothing to show.
fn check_for_idle_cores(facts: &SimulationFacts, plan: &Plan) -> Result<(), Failure> {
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
    let path = plan.placement.seats()[number].streams[0].path();
    if idle.len() == facts.cores.len() {
        facts
            .gaps
            .iter()
            .for_each(|gap| messages::warn(&gap.detail));
        return Err(Failure::new(format_args!(
            "nothing was measured: {path:?} {why}"
        )));
    }
    messages::warn(format_args!(
        "{} of the cores measured nothing; core {number}'s {path:?} {why}",
        idle.len()
    ));
    Ok(())
}
