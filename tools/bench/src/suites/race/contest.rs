//! Runs one workload under every tool in turn, round after round.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::job::{Job, Kind, Traffic, Workload, empty_folder};
use super::tools::{Tool, Tools};
use super::{loops, recordings};
use crate::figure::is_settled;
use crate::harness::{Finished, Harness};

/// Only a run that hangs reaches it.
const HANG_SECONDS: u64 = 90;

/// For so long, rounds are added while noise could explain Wakeline's cost.
const PATIENCE: Duration = Duration::from_secs(40);

/// One run, beside the untraced run of the same size in the same round.
pub struct Sample {
    pub elapsed_ms: f64,
    pub slower_percent: f64,
    pub cpu_percent: f64,
    /// CPU time of all processes, for each checked event.
    pub added_ns: f64,
    pub added_ms: f64,
}

/// One tool's results on one workload.
pub struct Entry {
    pub tool: Tool,
    /// Of its job; empty if it never ran.
    pub size: String,
    /// One for each round from the first.
    pub samples: Vec<Sample>,
    /// What each of its recordings had to hold.
    pub expected: Traffic,
    /// Why its times do not count.
    pub fault: Option<String>,
    plan: Plan,
    spent_seconds: f64,
}

/// How a tool is kept within the suite's time.
struct Plan {
    /// The workload's size is divided by this.
    divisor: u64,
    /// It starts no round that would take it past this in all, checks included.
    allowed_seconds: f64,
    /// A run is stopped after this.
    limit_seconds: u64,
}

impl Plan {
    fn of(tool: Tool, kind: Kind) -> Self {
        let (divisor, allowed_seconds, limit_seconds) = match (tool, kind.is_loop()) {
            (Tool::Untraced | Tool::Wakeline, _) => (1, f64::INFINITY, HANG_SECONDS),
            // Targets are judged against these.
            (Tool::DarshanCounters | Tool::DarshanDxt, _)
                if matches!(kind, Kind::OneStack | Kind::NewStacks) =>
            {
                (1, f64::INFINITY, HANG_SECONDS)
            }
            (Tool::DarshanCounters | Tool::DarshanDxt, _) => (1, 4.5, 30),
            (Tool::DfTracer, true) => (20, 2.0, 15),
            (Tool::DfTracer, false) => (4, 2.5, 15),
            (Tool::Strace, true) => (100, 2.0, 15),
            (Tool::Strace, false) => (16, 2.5, 15),
            (Tool::StraceStacks, true) => (2500, 2.0, 10),
            (Tool::StraceStacks, false) => (256, 2.5, 10),
        };
        Self {
            divisor,
            allowed_seconds,
            limit_seconds,
        }
    }
}

impl Entry {
    fn wants_a_round(&self) -> bool {
        let rounds = self.samples.len() as f64;
        let fits = self.spent_seconds * (rounds + 1.0) <= self.plan.allowed_seconds * rounds;
        self.fault.is_none() && (self.samples.is_empty() || fits)
    }
}

/// Gives an entry for every tool of the field. What goes wrong under one tool is that entry's fault.
pub fn run(
    harness: &Harness,
    tools: &Tools,
    field: &[Tool],
    workload: &Workload,
) -> Result<Vec<Entry>> {
    let mut entries = Vec::from_iter(field.iter().map(|&tool| Entry {
        tool,
        plan: Plan::of(tool, workload.kind),
        size: String::new(),
        samples: Vec::new(),
        expected: Traffic::default(),
        fault: tools.lacks(tool).map(|remedy| format!("absent: {remedy}")),
        spent_seconds: 0.0,
    }));
    let size = harness.size(workload.sizes.0, workload.sizes.1);
    let contest = Contest {
        harness,
        tools,
        is_loop: workload.kind.is_loop(),
    };
    let mut jobs = HashMap::new();
    for entry in entries.iter().filter(|entry| entry.fault.is_none()) {
        if let Vacant(slot) = jobs.entry(entry.plan.divisor) {
            slot.insert((workload.prepare)(
                harness,
                size.div_ceil(entry.plan.divisor),
            )?);
        }
    }
    if !contest.is_loop {
        // The first run of a program pays for cold caches, and would flatter the tool after it.
        contest.time(Tool::Untraced, &jobs[&1], HANG_SECONDS)?;
    }

    let (least_rounds, start) = (harness.size(5, 2), Instant::now());
    for round in 0..harness.size(if contest.is_loop { 5 } else { 61 }, 2) {
        let is_clear = |entry: &Entry| {
            let costs: [fn(&Sample) -> f64; 2] = [|it| it.cpu_percent, |it| it.slower_percent];
            entry.tool != Tool::Wakeline
                || entry.fault.is_some()
                || (costs.iter())
                    .all(|cost| is_settled(&Vec::from_iter(entry.samples.iter().map(cost))))
        };
        let is_enough = match entries.iter().all(is_clear) {
            true => round >= 3 * least_rounds || start.elapsed() >= PATIENCE / 2,
            false => start.elapsed() >= PATIENCE,
        };
        if round >= least_rounds && is_enough {
            break;
        }
        let mut baselines = HashMap::new();
        let mut order = Vec::from_iter(entries.iter_mut().filter(|entry| entry.wants_a_round()));
        // A place in the round can be lucky, as when a hypervisor takes back free memory on a timer.
        if round % 2 == 1 {
            order.reverse();
        }
        for entry in order {
            let began = Instant::now();
            let job = &jobs[&entry.plan.divisor];
            if let Err(error) = contest.add_sample(entry, job, &mut baselines) {
                entry.fault = Some(format!("{error:#}"));
            }
            harness.check_interrupt()?;
            entry.spent_seconds += began.elapsed().as_secs_f64();
        }
    }
    Ok(entries)
}

struct Contest<'a> {
    harness: &'a Harness,
    tools: &'a Tools,
    is_loop: bool,
}

impl Contest<'_> {
    fn recordings(&self) -> PathBuf {
        self.harness.log().with_file_name("recordings")
    }

    fn time(&self, tool: Tool, job: &Job, limit_seconds: u64) -> Result<Finished> {
        let recordings = self.recordings();
        self.harness.fresh_log()?;
        empty_folder(&recordings)?;
        empty_folder(&job.output())?;
        let mut command = Command::new("timeout");
        command.args(["--kill-after=2", &limit_seconds.to_string()]);
        command.args(&job.launcher);
        command.args(self.tools.wrapper(self.harness, tool, job, &recordings)?);
        let began = Instant::now();
        match self.harness.measure(command.args(&job.command)) {
            Err(_) if began.elapsed().as_secs() >= limit_seconds => {
                bail!("stopped at the limit of {limit_seconds} s")
            }
            outcome => outcome,
        }
    }

    /// `baselines` has this round's untraced runs, by divisor.
    fn add_sample(
        &self,
        entry: &mut Entry,
        job: &Job,
        baselines: &mut HashMap<u64, Finished>,
    ) -> Result<()> {
        let tool = entry.tool;
        entry.size.clone_from(&job.size);
        let traced =
            (tool != Tool::Untraced).then(|| self.time(tool, job, entry.plan.limit_seconds));
        let traced = traced.transpose()?;
        entry.expected = job.expected;
        if self.is_loop && tool.sees_bare_calls() {
            let paired = job.expected.writes;
            entry.expected.writes.add(paired.calls, paired.bytes);
        }
        // Before any other run, which removes the recordings.
        let (harness, recordings) = (self.harness, self.recordings());
        if traced.is_some() {
            entry.fault = recordings::shortfall(harness, tool, job, entry.expected, &recordings)?;
        }

        let untraced = match baselines.entry(entry.plan.divisor) {
            Occupied(slot) => &*slot.into_mut(),
            Vacant(slot) => slot.insert(self.time(Tool::Untraced, job, HANG_SECONDS)?),
        };
        let run = traced.as_ref().unwrap_or(untraced);
        let added_ns = match self.is_loop {
            true => loops::steady_cpu_ns(run, tool)? - loops::steady_cpu_ns(untraced, tool)?,
            false => run.usage.cpu_ns - untraced.usage.cpu_ns,
        };
        entry.samples.push(Sample {
            elapsed_ms: run.usage.wall_ns / 1e6,
            slower_percent: 100.0 * (run.usage.wall_ns / untraced.usage.wall_ns - 1.0),
            cpu_percent: 100.0 * (run.usage.cpu_ns / untraced.usage.cpu_ns - 1.0),
            added_ns: added_ns / entry.expected.calls() as f64,
            added_ms: added_ns / 1e6,
        });
        Ok(())
    }
}
