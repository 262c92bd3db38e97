//! The loops of 1-byte `pwrite` calls.

use anyhow::Result;
use serde::Deserialize;

use super::job::{Job, Kind, Workload};
use super::tools::Tool;
use crate::harness::{Finished, Harness};

const DEPTH: u64 = 16;

/// The program makes its calls in batches of this many.
const BATCH: u64 = 200;

pub static ALL: [Workload; 4] = [
    Workload {
        name: "loop, 1 thread",
        kind: Kind::OneStack,
        sizes: (1_000_000, 20_000),
        lacks: || None,
        prepare: |harness, calls| prepare(harness, calls, 1, 1),
    },
    Workload {
        name: "loop, 2 threads",
        kind: Kind::OneStack,
        sizes: (1_000_000, 20_000),
        lacks: || None,
        prepare: |harness, calls| prepare(harness, calls, 2, 1),
    },
    Workload {
        name: "loop, 1,000 stacks",
        kind: Kind::RotatingStacks,
        sizes: (1_000_000, 20_000),
        lacks: || None,
        prepare: |harness, calls| prepare(harness, calls, 1, 1000),
    },
    Workload {
        name: "loop, every stack new",
        kind: Kind::NewStacks,
        sizes: (400_000, 8_000),
        lacks: || None,
        prepare: |harness, calls| prepare(harness, calls, 1, u64::MAX),
    },
];

fn prepare(harness: &Harness, calls: u64, threads: u64, stacks: u64) -> Result<Job> {
    let thread_calls = (calls / threads).next_multiple_of(BATCH);
    let (calls, stacks) = (thread_calls * threads, stacks.min(thread_calls));
    let mut job = Job::new(harness, calls, "calls")?;
    let output = job.output();
    job.args([harness.program("small_calls")?, output])
        .args(["pwrite", "private"])
        .args([threads, DEPTH, stacks, thread_calls].map(|n| n.to_string()));
    job.expected.writes.add(calls, calls);
    job.has_bare_calls = true;
    job.stacks = Some(stacks);
    job.files = threads;
    job.dxt_events = threads * thread_calls.next_power_of_two();
    Ok(job)
}

/// A run's CPU time, less the parts that vary between runs and owe nothing to `tool`.
///
/// A system call's cost drifts by as much as a fast tool adds. The program pairs each call through
/// libc with a bare one, which no preloaded tool sees, and so measures that cost as it goes.
pub fn steady_cpu_ns(run: &Finished, tool: Tool) -> Result<f64> {
    #[derive(Deserialize)]
    struct Timed {
        raw_ns: f64,
        backtrace_ns: f64,
    }

    let timed: Timed = run.json()?;
    let kernel_ns = if tool.sees_bare_calls() {
        0.0
    } else {
        2.0 * timed.raw_ns
    };
    Ok(run.usage.cpu_ns - kernel_ns - timed.backtrace_ns)
}
