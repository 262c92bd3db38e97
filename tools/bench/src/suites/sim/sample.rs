//! `sim --sample` on a long trace: its IPC against the whole run's, and its speed beside Scarab's.

use std::env;
use std::fs::{canonicalize, copy};

use anyhow::{Context, Result};

use super::scarab::{capture, run_scarab};
use super::{millions_a_second, samples, simulate};
use crate::figure::{Figures, Target};
use crate::harness::Harness;

const PROGRAM: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/phases.py");

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let (folder, count) = (harness.data_folder()?, harness.size(200_000_000, 5_000_000));
    let (folder, command) = (folder.path(), ["/usr/bin/python3", "-S", PROGRAM]);
    let trace = match env::var_os("WAKELINE_LONG_TRACE") {
        Some(trace) => canonicalize(trace)?,
        None => capture(harness, &command, folder, count)?,
    };
    copy(
        samples()?.join("PARAMS.golden_cove"),
        folder.join("PARAMS.in"),
    )?;
    let run = |options: &str| {
        let options = format!("--inst-limit {count} {options}");
        let (cores, usage) = simulate(harness, &trace, &options, count)?;
        let ipc = cores[0].ipc.context("a timed run has no IPC")?;
        anyhow::Ok((ipc, cores[0].ipc_error, millions_a_second(count, &usage)))
    };
    let (whole, _, speed) = run("")?;
    figures.show("the whole run: million instructions a second", speed);
    for seed in 0..harness.size(3, 1) {
        let (ipc, error, speed) = run(&format!("--sample --seed {seed}"))?;
        let error = error.context("a sampled run has no error bar")?;
        let distance = (ipc / whole - 1.0).abs() * 100.0;
        figures.sample(
            "IPC's distance from the whole run's, %",
            Target::AtMost(3.0),
            distance,
        );
        figures.show("its error bar, %", error / ipc * 100.0);
        figures.show("million instructions a second", speed);
        if let Some(scarab) = env::var_os("WAKELINE_SCARAB") {
            // The whole trace would take it an hour.
            let part = count / 100;
            let (_, usage) = run_scarab(harness, &canonicalize(scarab)?, folder, &trace, part)?;
            let ratio = speed / millions_a_second(part, &usage);
            figures.sample("times Scarab's speed", Target::AtLeast(300.0), ratio);
        }
    }
    Ok(())
}
