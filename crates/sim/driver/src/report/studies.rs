//! The tables for studies of a machine: memory, policies, mixes, intervals and sweeps.

use std::io;

use wakeline_report::escape;
use wakeline_report::toolkit::{Page, STRONG, units};
use wakeline_sim::results::CoreResults;

use super::SimulationFacts;
use super::tables::{Column, by_core, decimal, table};

/// The lines of the overview that only a sampled run or a mix has.
pub(super) fn fields(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    if let Some(sample) = facts.results.sample {
        let text = format!(
            "IPC {} ± {} at 95% confidence; every figure is estimated from {} in {}",
            decimal(facts.results.cores[0].ipc(), 3),
            decimal(facts.ipc_error(), 3),
            units::counted(sample.instructions, "instruction"),
            units::counted(sample.regions, "region"),
        );
        page.field("Sample", &text)?;
    }
    if let Some(sum) = facts.weighted_speed_up() {
        let each =
            Vec::from_iter((0..facts.cores.len()).map(|core| decimal(facts.speed_up(core), 2)));
        let text = format!(
            "weighted speed-up {sum:.3}; each core's speed, over that alone: {}",
            each.join(", ")
        );
        page.field("Mix", &text)?;
    }
    Ok(())
}

fn gigabytes_a_second(facts: &SimulationFacts, core: &CoreResults) -> String {
    decimal(facts.dram_rate(core).map(|rate| rate / 1e9), 2)
}

pub(super) fn memory(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    page.heading(STRONG, "Main memory")?;
    let columns: [Column; _] = [
        ("Lines read", &|it| units::count(it.dram.reads)),
        ("Lines written", &|it| units::count(it.dram.writes)),
        ("GB/s", &|it| gigabytes_a_second(facts, it)),
        ("Cycles a read", &|it| decimal(it.dram.read_latency(), 0)),
    ];
    by_core(page, facts, &columns, false)?;
    let mut rows = Vec::new();
    for (number, core) in facts.results.cores.iter().enumerate() {
        for (name, it) in core
            .caches()
            .into_iter()
            .filter(|it| it.1.misses + it.1.prefetches > 0)
        {
            let mut row = vec![number.to_string(), name.to_uppercase()];
            row.extend([it.primary_misses(), it.merged_misses].map(units::count));
            row.push(decimal(it.miss_latency(), 0));
            row.extend([it.prefetches, it.useful_prefetches, it.late_prefetches].map(units::count));
            rows.push(row);
        }
    }
    let titles = [
        "Core",
        "Cache",
        "Primary",
        "Merged",
        "Cycles",
        "Prefetches",
        "Useful",
        "Late",
        "",
    ];
    table(page, "Misses, their latency, and prefetches", &titles, rows)
}

pub(super) fn policies(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    let cores = facts.results.cores.iter().enumerate();
    let owners = cores.map(|(number, core)| (number.to_string(), &core.policy_counters));
    let mut rows = Vec::new();
    for (owner, counters) in owners.chain([("all".to_owned(), &facts.results.policy_counters)]) {
        for (name, &count) in counters {
            rows.push(vec![owner.clone(), units::count(count), name.clone()]);
        }
    }
    table(page, "Policies' counters", &["Core", "Count", "Name"], rows)
}

/// The titles of [`summary`]'s cells. Those that need timing are empty without it.
fn summary_titles(facts: &SimulationFacts) -> [&'static str; 6] {
    let timed = |title| if facts.is_timed() { title } else { "" };
    [
        timed("IPC"),
        timed("Branch MPKI"),
        "L1D MPKI",
        "LLC MPKI",
        timed("L1D miss cycles"),
        timed("GB/s"),
    ]
}

fn summary(facts: &SimulationFacts, core: &CoreResults) -> [String; 6] {
    let rate = |count| decimal(core.per_thousand(count), 2);
    [
        decimal(core.ipc(), 3),
        rate(core.branches.mispredictions()),
        rate(core.l1d.misses),
        rate(core.llc.misses),
        decimal(core.l1d.miss_latency(), 0),
        gigabytes_a_second(facts, core),
    ]
}

pub(super) fn intervals(page: &mut Page, facts: &SimulationFacts) -> io::Result<()> {
    let mut rows = Vec::new();
    for number in 0..facts.cores.len() {
        for (first, interval) in facts.intervals(number) {
            let place = [number.to_string(), units::count(first)];
            rows.push([&place[..], &summary(facts, &interval)].concat());
        }
    }
    let mut heading = "Intervals".to_owned();
    for (name, value) in &facts.swept {
        heading += &format!(", {}", escape::name(format!("{name}={value}").as_bytes()));
    }
    let titles = [&["Core", "From"][..], &summary_titles(facts), &[""]].concat();
    table(page, &heading, &titles, rows)
}

/// A row for each core of each run.
pub(super) fn sweep(page: &mut Page, runs: &[SimulationFacts]) -> io::Result<()> {
    let first = &runs[0];
    let shown = |title, is_shown| if is_shown { title } else { "" };
    let mut titles = Vec::from_iter(first.swept.iter().map(|(name, _)| name.as_str()));
    titles.push(shown("Core", first.cores.len() > 1));
    titles.extend(summary_titles(first));
    titles.push(shown("IPC ±", first.results.sample.is_some()));
    titles.extend([
        shown("Weighted speed-up", first.weighted_speed_up().is_some()),
        "",
    ]);
    let mut rows = Vec::new();
    for facts in runs {
        for (number, core) in facts.results.cores.iter().enumerate() {
            let values = facts
                .swept
                .iter()
                .map(|it| escape::name(it.1.as_bytes()).to_string());
            let mut row = Vec::from_iter(
                values
                    .chain([number.to_string()])
                    .chain(summary(facts, core)),
            );
            row.extend([facts.ipc_error(), facts.weighted_speed_up()].map(|it| decimal(it, 3)));
            row.extend(facts.failure.as_ref().map(|_| "stopped early".to_owned()));
            rows.push(row);
        }
    }
    table(page, "Sweep", &titles, rows)?;
    runs.iter().try_for_each(|facts| intervals(page, facts))
}
