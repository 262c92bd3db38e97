//! What a span costs a Python script.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::span_costs::check_log;
use crate::figure::{Figures, Target};
use crate::harness::{Finished, Harness};

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/python_spans.py");
const SOURCES: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../crates/bindings/python/python/wakeline"
);
const TARGET: Target = Target::AtMost(300.0);

#[derive(Deserialize)]
struct Timed {
    span_ns: f64,
}

/// Makes `wakeline` importable from `folder`.
fn install(folder: &Path) -> Result<()> {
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
    let span_ns = |finished: Finished| finished.json().map(|timed: Timed| timed.span_ns);
    for _ in 0..harness.size(7, 3) {
        for (shape, label) in [("plain", "no attribute"), ("attributed", "one attribute")] {
            let traced = span_ns(harness.measure_traced(&workload(shape))?)?;
            check_log(harness, spans)?;
            figures.sample(format!("{label}, under wakeline run, ns"), TARGET, traced);

            let alone = span_ns(harness.measure(workload(shape).arg(harness.log()))?)?;
            check_log(harness, spans)?;
            figures.sample(format!("{label}, in a session, ns"), TARGET, alone);

            let disabled = span_ns(harness.measure(&workload(shape))?)?;
            figures.show(format!("{label}, disabled, ns"), disabled);
        }
    }
    Ok(())
}
