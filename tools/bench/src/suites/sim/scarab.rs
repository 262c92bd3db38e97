//! The simulator's IPC and speed beside Scarab's, both with its Golden Cove parameters, from cold.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{millions_a_second, simulate};
use crate::figure::{Figures, Target};
use crate::harness::{Harness, Usage};

/// Names, and traces among the samples.
pub const SAMPLES: [(&str, &str); 4] = [
    ("gzip", "gzip/drmemtrace.gzip.12507.8733.trace.zip"),
    (
        "python",
        "python/drmemtrace.python3.11.13432.4768.trace.zip",
    ),
    ("matmul", "matmul4/drmemtrace.matmul4.13285.1776.trace.zip"),
    ("chase", "chase/drmemtrace.chase.13215.2994.trace.zip"),
];

/// Commands that are captured where there is a Scarab to compare with. Each is given `TEXT`.
const COMMANDS: [&[&str]; 6] = [
    &["grep", "-c", "-E", r"name = .[a-z_]+-"],
    &["sort"],
    &["xz", "-1", "-T1", "-c"],
    &["sha256sum"],
    &[
        "awk",
        "{ n[$1] += length($0) / 3 } END { for (k in n) print k, n[k] }",
    ],
    &["sed", "-E", r"s/([a-z]+) = /\1: /"],
];
const TEXT: &str = "Cargo.lock";
const INSTRUCTIONS: u64 = 1_000_000;

#[derive(Deserialize)]
struct Info {
    instructions: u64,
}

pub fn compare(harness: &Harness, figures: &mut Figures, samples: &Path) -> Result<()> {
    let scarab = env::var_os("WAKELINE_SCARAB")
        .map(std::fs::canonicalize)
        .transpose()?;
    let (folder, limit) = (harness.data_folder()?, harness.size(INSTRUCTIONS, 200_000));
    // Scarab reads its parameters from its current folder, and writes its statistics there.
    let parameters = folder.path().join("PARAMS.in");
    std::fs::copy(samples.join("PARAMS.golden_cove"), &parameters)?;
    let mut traces = Vec::from(SAMPLES.map(|(name, trace)| (name, samples.join(trace))));
    for command in COMMANDS.iter().filter(|_| scarab.is_some()) {
        let text = format!("{}/../../{TEXT}", env!("CARGO_MANIFEST_DIR"));
        let words = [command, &[&*text][..]].concat();
        traces.push((command[0], capture(harness, &words, folder.path(), limit)?));
    }
    let mut distances = Vec::new();
    for (name, trace) in traces {
        let info = harness.measure(harness.wakeline().args(["info", "--json"]).arg(&trace))?;
        let instructions = limit.min(info.json::<Info>()?.instructions);
        let options = format!("--params {} --inst-limit {limit}", parameters.display());
        let ours = || simulate(harness, &trace, &options, instructions);
        let (cores, before) = ours()?;
        let ipc = cores[0].ipc.context("a timed run has no IPC")?;
        figures.show(format!("{name}: IPC"), ipc);
        figures.show(
            format!("{name}: million instructions a second"),
            millions_a_second(instructions, &before),
        );
        let Some(scarab) = &scarab else {
            continue;
        };
        let (their_ipc, theirs) = run_scarab(harness, scarab, folder.path(), &trace, limit)?;
        let distance = (ipc / their_ipc - 1.0).abs() * 100.0;
        let ratio = theirs.cpu_ns / before.cpu_ns.midpoint(ours()?.1.cpu_ns);
        distances.push(distance);
        figures.sample(
            format!("{name}: IPC's distance from Scarab's, %"),
            Target::AtMost(8.0),
            distance,
        );
        figures.sample(
            format!("{name}: times Scarab's speed"),
            Target::AtLeast(40.0),
            ratio,
        );
    }
    if !distances.is_empty() {
        let mean = distances.iter().sum::<f64>() / distances.len() as f64;
        figures.sample(
            "IPC's mean distance from Scarab's, %",
            Target::AtMost(5.0),
            mean,
        );
    }
    Ok(())
}

/// The file of the command's first thread.
pub(super) fn capture(
    harness: &Harness,
    command: &[&str],
    folder: &Path,
    limit: u64,
) -> Result<PathBuf> {
    let (trace, mut tracer) = (
        folder.join(command[0].trim_start_matches('/')),
        harness.wakeline(),
    );
    // String repeats count towards the end of a capture.
    tracer.args([
        "sim",
        "--cache-only",
        "--tracer=lackey",
        &format!("--end-after={}", 2 * limit),
    ]);
    harness.measure(
        tracer
            .arg("--save-trace")
            .arg(&trace)
            .arg("--")
            .args(command),
    )?;
    Ok(trace.join("drmemtrace.lackey.000000.trace.gz"))
}

/// Its IPC, and its cost.
pub(super) fn run_scarab(
    harness: &Harness,
    scarab: &Path,
    folder: &Path,
    trace: &Path,
    limit: u64,
) -> Result<(f64, Usage)> {
    let mut command = Command::new("env");
    command.arg("-C").arg(folder).arg(scarab);
    command.args([
        "--frontend=memtrace",
        "--use_fetched_count=1",
        &format!("--inst_limit={limit}"),
    ]);
    let usage = harness
        .measure(command.arg("--cbp_trace_r0").arg(trace))?
        .usage;
    let statistics = std::fs::read_to_string(folder.join("core.stat.0.csv"))?;
    let total = |name: &str| {
        let row = statistics.lines().find(|row| row.starts_with(name));
        let value = row.and_then(|row| row.rsplit(',').next()?.trim().parse::<f64>().ok());
        value.with_context(|| format!("Scarab's statistics lack {name}"))
    };
    Ok((
        total("Cumulative_Instructions")? / total("Cumulative_Cycles")?,
        usage,
    ))
}
