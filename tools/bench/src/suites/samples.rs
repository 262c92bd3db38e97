//! What sampling adds to a program that only computes.

use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::figure::{Figures, Target};
use crate::harness::{Finished, Harness, words};

/// The time in which the program's loop ran undisturbed, which a busy machine does not change.
#[derive(Deserialize)]
struct Timed {
    worked_ns: f64,
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    for _ in 0..harness.size(7, 1) {
        for milliseconds in [harness.size(2000, 200), harness.size(10_000, 400)] {
            let mut workload = Command::new(harness.program("computing")?);
            workload.arg(milliseconds.to_string());
            let mut unsampled = harness.wakeline();
            unsampled
                .args(["run", "-q", "--no-samples", "-o"])
                .arg(harness.log());
            let without = cost(&harness.measure(unsampled.arg("--").args(words(&workload)))?)?;
            let with = cost(&harness.measure_traced(&workload)?)?;
            let name = format!("computing for {milliseconds} ms: CPU added, %");
            figures.sample(name, Target::AtMost(1.0), 100.0 * (with / without - 1.0));
        }
    }
    Ok(())
}

/// The CPU time of the whole run for each unit of work.
fn cost(run: &Finished) -> Result<f64> {
    Ok(run.usage.cpu_ns / run.json::<Timed>()?.worked_ns)
}
