//! The simulator's speed, its agreement with Scarab, and its memory.

pub mod sample;
mod scarab;

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::figure::{Figures, Target};
use crate::harness::{Harness, Usage};
use scarab::SAMPLES;

const GZIP: &str = SAMPLES[0].1;
const MATMUL: &str = SAMPLES[2].1;
/// Only traces of this many instructions are timed.
const TIMED_INSTRUCTIONS: u64 = 2_000_000;

#[derive(Deserialize)]
struct Results {
    cores: Vec<Core>,
}

#[derive(Deserialize)]
struct Core {
    instructions: u64,
    ipc: Option<f64>,
    ipc_error: Option<f64>,
    l1i_misses: u64,
    l1d_misses: u64,
    llc_misses: u64,
}

fn samples() -> Result<PathBuf> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let data = env::var_os("WAKELINE_TEST_DATA").unwrap_or("../shared/data".into());
    let samples = root.join(data).join("memtrace").canonicalize();
    samples.context("the sample traces are missing; see docs/development/testing.md")
}

/// Runs a trace, and requires `instructions` fetched ones of every core.
fn simulate(
    harness: &Harness,
    trace: &Path,
    options: &str,
    instructions: u64,
) -> Result<(Vec<Core>, Usage)> {
    let mut command = harness.wakeline();
    command
        .args(["sim", "--json", "--strict", "--use_fetched_count=1"])
        .arg(trace);
    let finished = harness.measure(command.args(options.split_whitespace()))?;
    let cores = finished.json::<Results>()?.cores;
    ensure!(
        !cores.is_empty() && cores.iter().all(|core| core.instructions == instructions),
        "{command:?} did not run {instructions} instructions on each core"
    );
    Ok((cores, finished.usage))
}

fn millions_a_second(instructions: u64, usage: &Usage) -> f64 {
    instructions as f64 / usage.cpu_ns * 1e3
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let samples = samples()?;
    for _ in 0..harness.size(3, 1) {
        cache_only(harness, figures, &samples)?;
    }
    scarab::compare(harness, figures, &samples)?;
    many_cores(harness, figures, &samples.join(GZIP))?;
    if let Some((champsim, trace)) =
        env::var_os("WAKELINE_CHAMPSIM").zip(env::var_os("WAKELINE_CHAMPSIM_TRACE"))
    {
        beside_champsim(harness, figures, champsim.as_ref(), trace.as_ref())?;
    }
    Ok(())
}

/// Every trace for which the index has misses. Only the long ones are timed.
fn cache_only(harness: &Harness, figures: &mut Figures, samples: &Path) -> Result<()> {
    let index = std::fs::read_to_string(samples.join("index.tsv"))?;
    let mut rows = index
        .lines()
        .map(|line| line.split('\t').collect::<Vec<_>>());
    let names = rows.next().context("the index is empty")?;
    for row in rows {
        let number = |name| {
            row.get(names.iter().position(|it| *it == name)?)?
                .parse::<u64>()
                .ok()
        };
        let columns = ["instructions", "l1i_misses", "l1d_misses", "ll_misses"];
        let [Some(instructions), Some(l1i), Some(l1d), Some(llc)] = columns.map(number) else {
            continue;
        };
        let (cores, usage) =
            simulate(harness, &samples.join(row[0]), "--cache-only", instructions)?;
        let core = &cores[0];
        let wrong = core.l1i_misses.abs_diff(l1i)
            + core.l1d_misses.abs_diff(l1d)
            + core.llc_misses.abs_diff(llc);
        figures.sample(
            "cache-only: misses that differ from DynamoRIO's",
            Target::Exactly(0.0),
            wrong as f64,
        );
        if instructions >= TIMED_INSTRUCTIONS {
            let name = format!("cache-only, {}: million instructions a second", row[0]);
            figures.sample(
                name,
                Target::AtLeast(30.0),
                millions_a_second(instructions, &usage),
            );
        }
    }
    Ok(())
}

fn beside_champsim(
    harness: &Harness,
    figures: &mut Figures,
    champsim: &Path,
    trace: &Path,
) -> Result<()> {
    let limit = harness.size(1_000_000, 100_000);
    let (_, ours) = simulate(
        harness,
        trace,
        &format!("--loop --inst-limit {limit}"),
        limit,
    )?;
    let mut command = Command::new(champsim);
    command.args([
        "--warmup-instructions",
        "0",
        "--simulation-instructions",
        &limit.to_string(),
    ]);
    let theirs = harness.measure(command.arg(trace))?.usage;
    figures.show(
        "times ChampSim's speed, on its trace",
        theirs.cpu_ns / ours.cpu_ns,
    );
    Ok(())
}

/// Every core runs the same instructions as the lone one.
fn many_cores(harness: &Harness, figures: &mut Figures, trace: &Path) -> Result<()> {
    let limit = harness.size(1_000_000, 50_000);
    let cost = |count: usize| {
        let (cores, usage) = simulate(
            harness,
            trace,
            &format!("--cores {count} --inst-limit {limit} --no-speed-up"),
            limit,
        )?;
        ensure!(
            cores.len() == count,
            "{count} cores were asked for, and {} ran",
            cores.len()
        );
        anyhow::Ok(usage.cpu_ns / count as f64)
    };
    let (before, many, after) = (cost(1)?, cost(16)?, cost(1)?);
    figures.sample(
        "an instruction's cost at 16 cores, over that at 1",
        Target::AtMost(2.0),
        many / before.midpoint(after),
    );
    Ok(())
}

/// The short run is long enough to have seen all of the trace's code.
pub fn long_run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let trace = samples()?.join(MATMUL);
    let peak = |limit: u64| {
        let (_, usage) = simulate(
            harness,
            &trace,
            &format!("--cores 2 --loop --inst-limit {limit} --no-speed-up"),
            limit,
        )?;
        anyhow::Ok(usage.peak_kib / 1024.0)
    };
    let (short, long) = (
        peak(harness.size(5_000_000, 1_000_000))?,
        peak(harness.size(100_000_000, 3_000_000))?,
    );
    figures.show("peak memory of the short run, MiB", short);
    figures.show("peak memory of the long run, MiB", long);
    figures.sample(
        "the long run's over the short run's",
        Target::AtMost(1.1),
        long / short,
    );
    Ok(())
}
