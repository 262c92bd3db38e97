//! What a span costs a Python script.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::span_costs::check_log;
use crate::figure::{Figures, Target};
use crate::harness::Harness;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/python_spans.py");
const SOURCES: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../crates/bindings/python/python/wakeline"
);
const TARGET: Target = Target::AtMost(100.0);

#[derive(Deserialize)]
struct Timed {
    span_ns: f64,
    empty_ns: f64,
}

/// Makes `wakeline` importable from `folder`.
pub(super) fn install(folder: &Path) -> Result<()> {
    let package = folder.join("wakeline");
    let copied = Command::new("cp")
        .args(["-r", SOURCES])
        .arg(&package)
        .status()?;
    ensure!(copied.success(), "cannot copy {SOURCES}");
    let module = std::env::current_exe()?.with_file_name("libwakeline_python.so");
    std::fs::copy(&module, package.join("_native.abi3.so"))
        .with_context(|| format!("cannot copy {module:?}; scripts/bench builds it"))?;
    Ok(())
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let folder = tempfile::tempdir()?;
    install(folder.path())?;
    let spans = harness.size(1_000_000, 200_000);
    let workload = |shape: &str| {
        let mut command = Command::new("env");
        command.arg(format!("PYTHONPATH={}", folder.path().display()));
        command.args(["/usr/bin/python3", SCRIPT, &spans.to_string(), shape]);
        command
    };
    for _ in 0..harness.size(7, 3) {
        for (shape, label) in [("plain", "no attribute"), ("attributed", "one attribute")] {
            let traced: Timed = harness.measure_traced(&workload(shape))?.json()?;
            check_log(harness, spans)?;
            let alone: Timed = harness
                .measure(workload(shape).arg(harness.log()))?
                .json()?;
            check_log(harness, spans)?;
            for (way, timed) in [("under wakeline run", traced), ("in a session", alone)] {
                figures.show(format!("{label}, {way}, ns"), timed.span_ns);
                let over_ns = timed.span_ns - timed.empty_ns;
                figures.sample(
                    format!("{label}, {way}, over an empty with, ns"),
                    TARGET,
                    over_ns,
                );
            }
            let disabled: Timed = harness.measure(&workload(shape))?.json()?;
            figures.show(format!("{label}, disabled, ns"), disabled.span_ns);
            figures.show("an empty with, ns", disabled.empty_ns);
        }
    }
    Ok(())
}
