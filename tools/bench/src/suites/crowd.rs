//! Whether a node that is busier than the sealer loses anything, and what many processes cost.

use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use super::span_costs;
use crate::figure::{Figures, Target};
use crate::harness::{Finished, Harness};
use crate::recorded::expect;

#[derive(Deserialize)]
struct Info {
    events: u64,
    run: Run,
    accounting: Vec<Account>,
}

#[derive(Deserialize)]
struct Run {
    waited_ns: f64,
}

#[derive(Deserialize)]
struct Account {
    dropped: u64,
}

/// Runs it untraced and traced.
fn both(harness: &Harness, command: &Command) -> Result<(Finished, Finished, Info)> {
    let (untraced, traced) = (harness.measure(command)?, harness.measure_traced(command)?);

    Ok((untraced, traced, harness.json_of("info")?))
}

fn lookups(harness: &Harness, processes: u64, each: u64) -> Result<(Finished, Finished, Info)> {
    let (mut command, folder) = (
        Command::new(harness.program("crowd")?),
        harness.data_folder()?,
    );
    command.args([processes, each].map(|n| n.to_string()));
    let (untraced, traced, info) = both(harness, command.arg(folder.path()))?;
    expect("events", info.events, processes * each)?;
    Ok((untraced, traced, info))
}

fn show_busy(figures: &mut Figures, case: &str, traced: &Finished, info: &Info) {
    let dropped: u64 = info.accounting.iter().map(|it| it.dropped).sum();
    for (figure, target, value) in [
        ("records dropped", Target::Exactly(0.0), dropped as f64),
        ("elapsed, s", Target::Unset, traced.usage.wall_ns / 1e9),
        (
            "waits of all processes, s",
            Target::Unset,
            info.run.waited_ns / 1e9,
        ),
    ] {
        figures.sample(format!("{case}: {figure}"), target, value);
    }
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    for _ in 0..harness.size(5, 1) {
        let (_, traced, info) = lookups(harness, 64, harness.size(60_000, 2000))?;
        show_busy(figures, "64 processes of lookups", &traced, &info);

        let spans = harness.size(12_500_000, 100_000);
        let mut four = Command::new("sh");
        four.args(["-c", r#""$@" & "$@" & "$@" & "$@" & wait"#, "sh"]);
        four.args(crate::harness::words(&span_costs::workload(
            "wakeline", 1, spans,
        )?));
        let (_, traced, info) = both(harness, &four)?;
        span_costs::check_log(harness, 4 * spans)?;
        show_busy(figures, "4 processes of spans", &traced, &info);

        let few = harness.size(1000, 50);
        let [(few_alone, few_traced, _), (many_alone, many_traced, _)] =
            [lookups(harness, few, 1)?, lookups(harness, 8 * few, 1)?];
        let [few_alone, few_traced, many_alone, many_traced] =
            [few_alone, few_traced, many_alone, many_traced].map(|it| it.usage.cpu_ns);
        for (figure, target, value) in [
            ("untraced", Target::Unset, many_alone / few_alone),
            ("traced", Target::AtMost(10.0), many_traced / few_traced),
        ] {
            let name = format!("8 times the idle processes, {figure}: CPU, ratio");
            figures.sample(name, target, value);
        }
        let added_us = (many_traced - many_alone) / (8 * few) as f64 / 1e3;
        figures.show("CPU added to an idle process, µs", added_us);
    }
    Ok(())
}
