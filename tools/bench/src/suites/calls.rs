//! What recording adds to the smallest system calls.

use std::collections::HashSet;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::figure::{Figures, Target};
use crate::harness::{Finished, Harness};
use crate::recorded::{self, Report, expect};

const DEPTH: u64 = 16;

struct Case {
    name: &'static str,
    call: &'static str,
    descriptor: &'static str,
    threads: u64,
    stacks: u64,
    has_targets: bool,
}

const WRITE: Case = Case {
    name: "write, 1 thread",
    call: "write",
    descriptor: "private",
    threads: 1,
    stacks: 1,
    has_targets: true,
};

const CASES: [Case; 6] = [
    WRITE,
    Case {
        name: "write, 2 threads",
        threads: 2,
        ..WRITE
    },
    Case {
        name: "pwrite, 1 thread",
        call: "pwrite",
        ..WRITE
    },
    Case {
        name: "pwrite, 2 threads",
        call: "pwrite",
        threads: 2,
        ..WRITE
    },
    Case {
        name: "write, inherited descriptor",
        descriptor: "inherited",
        has_targets: false,
        ..WRITE
    },
    Case {
        name: "write, 1,000 stacks",
        stacks: 1000,
        has_targets: false,
        ..WRITE
    },
];

/// CPU time, summed over the threads.
#[derive(Deserialize)]
struct Timed {
    libc_ns: f64,
    raw_ns: f64,
    backtrace_ns: f64,
    backtraces: f64,
}

/// One run's costs, each for one call.
struct Costs {
    raw_ns: f64,
    /// How much more the call cost through libc.
    inside_ns: f64,
    /// All CPU time outside the timed batches: in a traced run, mostly sealing.
    outside_ns: f64,
    backtrace_ns: f64,
}

impl Costs {
    fn of(run: &Finished, calls: f64) -> Result<Self> {
        let timed: Timed = run.json()?;
        let timed_ns = timed.libc_ns + timed.raw_ns + timed.backtrace_ns;
        Ok(Self {
            raw_ns: timed.raw_ns / calls,
            inside_ns: (timed.libc_ns - timed.raw_ns) / calls,
            outside_ns: (run.usage.cpu_ns - timed_ns) / calls,
            backtrace_ns: timed.backtrace_ns / timed.backtraces,
        })
    }
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    for _ in 0..harness.size(7, 3) {
        for case in &CASES {
            measure(harness, case, figures).context(case.name)?;
        }
        for (name, call) in [
            ("inline write", "inline"),
            ("write by libc's handle", "handle"),
        ] {
            at_a_site(
                harness,
                &Case {
                    name,
                    call,
                    ..WRITE
                },
                figures,
            )
            .context(name)?;
        }
    }
    Ok(())
}

/// What is added in the program to a `write` from C, in a short run.
pub fn added_to_a_write(harness: &Harness) -> Result<f64> {
    let (untraced, traced) = run_twice(harness, &WRITE, harness.size(400_000, 50_000))?;
    Ok(traced.inside_ns - untraced.inside_ns)
}

/// A call that passes no interposer, beside one that does.
fn at_a_site(harness: &Harness, case: &Case, figures: &mut Figures) -> Result<()> {
    let interposed_ns = added_to_a_write(harness)?;
    let (untraced, traced) = run_twice(harness, case, harness.size(400_000, 50_000))?;
    let added_ns = traced.inside_ns - untraced.inside_ns;
    for (figure, target, value) in [
        ("added in the program, ns", Target::Unset, added_ns),
        (
            "added over an interposed one's, times",
            Target::AtMost(2.0),
            added_ns / interposed_ns,
        ),
    ] {
        figures.sample(format!("{}: {figure}", case.name), target, value);
    }
    Ok(())
}

/// The costs untraced and traced.
fn run_twice(harness: &Harness, case: &Case, events: u64) -> Result<(Costs, Costs)> {
    let thread_calls = events / case.threads;
    let program = harness.program("small_calls")?;
    let workload = |folder: &Path| {
        let mut command = Command::new(&program);
        command.arg(folder).args([case.call, case.descriptor]);
        command.args([case.threads, DEPTH, case.stacks, thread_calls].map(|n| n.to_string()));
        command
    };
    let untraced = harness.measure(&workload(harness.data_folder()?.path()))?;
    let folder = harness.data_folder()?;
    let traced = harness.measure_traced(&workload(folder.path()))?;
    check(harness, case, folder.path(), thread_calls)?;
    let events = events as f64;
    Ok((Costs::of(&untraced, events)?, Costs::of(&traced, events)?))
}

fn measure(harness: &Harness, case: &Case, figures: &mut Figures) -> Result<()> {
    let events = harness.size(2_000_000, 100_000);
    let (untraced, traced) = run_twice(harness, case, events)?;
    let inside_ns = traced.inside_ns - untraced.inside_ns;
    let all_ns = inside_ns + traced.outside_ns - untraced.outside_ns;
    let ratio = traced.backtrace_ns / inside_ns;
    let log_bytes = harness.log().metadata()?.len() as f64 / events as f64;
    for (figure, target, value) in [
        ("added in the program, ns", Target::AtMost(100.0), inside_ns),
        ("added with sealing and summary, ns", Target::Unset, all_ns),
        ("bare system call, ns", Target::Unset, traced.raw_ns),
        ("backtrace(), ns", Target::Unset, traced.backtrace_ns),
        (
            "backtrace() over added, times",
            Target::AtLeast(30.0),
            ratio,
        ),
        ("log, bytes an event", Target::AtMost(4.0), log_bytes),
    ] {
        let target = target.only_if(case.has_targets);
        figures.sample(format!("{}: {figure}", case.name), target, value);
    }
    Ok(())
}

fn check(harness: &Harness, case: &Case, folder: &Path, thread_calls: u64) -> Result<()> {
    for file in Report::beside_bare_calls(harness)?.files_in(folder, case.threads)? {
        expect("writes to a file", file.writes, thread_calls)?;
        expect("bytes for a file", file.bytes_written, thread_calls)?;
    }
    let stacks = recorded::first_write_stacks(harness, folder, 2 * case.stacks * case.threads)?;
    // Calls inlined in libc add frames where its debug information is installed.
    ensure!(
        stacks.iter().all(|frames| frames.len() as u64 >= DEPTH),
        "a recorded stack has fewer than {DEPTH} frames"
    );
    let distinct = stacks.iter().collect::<HashSet<_>>().len();
    expect("distinct stacks", distinct as u64, case.stacks)
}
