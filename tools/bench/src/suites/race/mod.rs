//! Wakeline beside Darshan, DFTracer and strace, on loops of small calls and on real programs.

mod contest;
mod e3sm;
mod job;
mod loops;
mod programs;
mod recordings;
mod table;
mod tools;

use anyhow::{Result, bail, ensure};

use crate::figure::{Figures, Target, median};
use crate::harness::Harness;
use contest::Entry;
use job::{Kind, Workload};
use tools::{Tool, Tools};

/// Keeps only the workloads whose names contain its value.
const ONLY_VARIABLE: &str = "WAKELINE_RACE_ONLY";

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let workloads = loops::ALL.iter().chain(&programs::ALL).chain(&e3sm::ALL);
    race(harness, &Tool::ALL, workloads, figures)
}

pub fn loops(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let field = [
        Tool::Untraced,
        Tool::Wakeline,
        Tool::DarshanCounters,
        Tool::DarshanDxt,
    ];
    race(harness, &field, loops::ALL.iter(), figures)
}

pub fn programs(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let field = [Tool::Untraced, Tool::Wakeline];
    race(harness, &field, programs::ALL.iter(), figures)
}

pub fn programs_on_disk(harness: &Harness, figures: &mut Figures) -> Result<()> {
    programs(&harness.on_disk()?, figures)
}

fn race<'a>(
    harness: &Harness,
    field: &[Tool],
    workloads: impl Iterator<Item = &'a Workload>,
    figures: &mut Figures,
) -> Result<()> {
    let tools = Tools::find()?;
    let only = std::env::var(ONLY_VARIABLE).unwrap_or_default();
    let workloads = Vec::from_iter(workloads.filter(|it| it.name.contains(&only)));
    ensure!(
        !workloads.is_empty(),
        "no workload's name contains {only:?}; change or unset {ONLY_VARIABLE}"
    );

    println!("{}", table::heading());
    let mut judge = Judge::default();
    let mut failed = Vec::new();
    for workload in workloads {
        println!("  {}", workload.name);
        if let Some(remedy) = (workload.lacks)() {
            println!("    absent, so not judged: {remedy}");
            continue;
        }
        let outcome = contest::run(harness, &tools, field, workload).and_then(|entries| {
            for entry in &entries {
                println!("{}", table::row(entry, workload.kind));
            }
            judge.judge(workload, &entries, figures)
        });
        harness.check_interrupt()?;
        if let Err(error) = outcome {
            println!("    FAILED: {error:#}");
            failed.push(workload.name);
        }
    }
    println!();
    if !failed.is_empty() {
        // A suite that fails has its figures dropped, and these are of workloads that passed.
        print!("{figures}");
        bail!("these workloads failed: {}", failed.join("; "));
    }
    Ok(())
}

#[derive(Default)]
struct Judge {
    /// What Wakeline added to a call in the first loop of one stack.
    one_stack_ns: Option<f64>,
}

impl Judge {
    fn judge(
        &mut self,
        workload: &Workload,
        entries: &[Entry],
        figures: &mut Figures,
    ) -> Result<()> {
        let counted = |tool| {
            let entry = entries
                .iter()
                .find(|it| it.tool == tool && it.fault.is_none());
            entry.map(|entry| &entry.samples)
        };
        ensure!(
            counted(Tool::Untraced).is_some(),
            "it does not run untraced"
        );
        let Some(ours) = counted(Tool::Wakeline) else {
            bail!("Wakeline did not record it whole");
        };
        let mut sample = |figure: &str, target, value| {
            figures.sample(format!("{}: {figure}", workload.name), target, value);
        };
        let added_ns = Vec::from_iter(ours.iter().map(|it| it.added_ns));

        let peers: &[_] = match workload.kind {
            Kind::OneStack => &[
                (Tool::DarshanDxt, Target::Overhead(0.05)),
                (Tool::DarshanCounters, Target::Under(1.0)),
            ],
            Kind::NewStacks => &[(Tool::DarshanDxt, Target::Under(1.0))],
            Kind::RotatingStacks | Kind::Program => &[],
        };
        for &(peer, target) in peers {
            let figure = format!("added CPU over {}", peer.name());
            let Some(theirs) = counted(peer) else {
                println!("    not judged: {figure}");
                continue;
            };
            for (ours, theirs) in added_ns.iter().zip(theirs) {
                sample(&figure, target, ratio(*ours, theirs.added_ns));
            }
        }
        match workload.kind {
            Kind::OneStack => {
                self.one_stack_ns.get_or_insert(median(&added_ns));
            }
            Kind::RotatingStacks => {
                let figure = "added CPU over one stack's";
                match self.one_stack_ns {
                    Some(one) => (added_ns.iter())
                        .for_each(|ours| sample(figure, Target::AtMost(2.0), ratio(*ours, one))),
                    None => println!("    not judged: {figure}"),
                }
            }
            Kind::NewStacks => {}
            Kind::Program => {
                for round in ours {
                    sample("slower, %", Target::Overhead(3.0), round.slower_percent);
                    sample("CPU added, %", Target::Unset, round.cpu_percent);
                }
            }
        }
        Ok(())
    }
}

/// Noise can make a cost negative, and dividing by that must not meet a target.
fn ratio(cost: f64, other_cost: f64) -> f64 {
    cost / other_cost.max(f64::EPSILON)
}
