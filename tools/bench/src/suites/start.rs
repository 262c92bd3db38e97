//! What tracing costs before any I/O is done.

use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::figure::{Figures, Target};
use crate::harness::Harness;
use crate::recorded::{Report, expect};

const NS_IN_MS: f64 = 1e6;

#[derive(Deserialize)]
struct Timed {
    wall_ns: f64,
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    for _ in 0..harness.size(9, 3) {
        many_processes(harness, figures)?;
    }
    for _ in 0..harness.size(41, 5) {
        empty_run(harness, figures)?;
    }
    Ok(())
}

fn many_processes(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let count = harness.size(1000, 100);
    let child = harness.program("nothing")?;
    let mut workload = Command::new(harness.program("many_processes")?);
    workload.arg(count.to_string()).arg(&child);
    let untraced = harness.measure(&workload)?;
    let traced = harness.measure_traced(&workload)?;
    let processes = Report::of_whole_log(harness)?.processes.into_iter();
    let children = processes.filter(|process| process.command.first() == Some(&child));
    expect("child processes", children.count() as u64, count)?;

    let untraced_ns = untraced.json::<Timed>()?.wall_ns;
    let added_ns = traced.json::<Timed>()?.wall_ns - untraced_ns;
    let added_cpu_ns = traced.usage.cpu_ns - untraced.usage.cpu_ns;
    for (figure, target, total_ns) in [
        ("added", Target::Overhead(0.3), added_ns),
        ("CPU added with sealing", Target::Unset, added_cpu_ns),
        ("untraced", Target::Unset, untraced_ns),
    ] {
        let name = format!("fork, exec and exit: {figure}, ms");
        figures.sample(name, target, total_ns / count as f64 / NS_IN_MS);
    }
    Ok(())
}

fn empty_run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let workload = Command::new("true");
    let untraced = harness.measure(&workload)?.usage;
    let traced = harness.measure_traced(&workload)?.usage;
    let processes = Report::of_whole_log(harness)?.processes;
    expect("processes", processes.len() as u64, 1)?;
    for (figure, added_ns) in [
        ("added", traced.wall_ns - untraced.wall_ns),
        ("CPU added", traced.cpu_ns - untraced.cpu_ns),
    ] {
        let name = format!("wakeline run -- true: {figure}, ms");
        figures.show(name, added_ns / NS_IN_MS);
    }
    Ok(())
}
