//! Text logs: what writing a record costs, and how fast `spans` reads them.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use rustix::time::{ClockId, clock_gettime};
use serde::Deserialize;
use wakeline_sdk::logger::{self, EndedSpan, Level};

use crate::figure::{Figures, Target, median};
use crate::harness::Harness;
use crate::recorded::expect;

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    writing(harness, figures)?;
    reading(harness, figures)
}

/// Few enough records that a pipe holds them all, so no write waits for a reader.
const BATCH: u64 = 200;

/// Writes a record whose length is the same for all numbers of six digits.
type WriteRecord = fn(u64);

const RECORDS: [(&str, WriteRecord); 2] = [("marker", marker), ("message", message)];

fn marker(number: u64) {
    let _ = logger::write_span(&EndedSpan {
        name: "step.solve",
        depth: 1,
        round: Some(number),
        start_ns: 81_234_000_000_000 + number,
        duration_ns: number,
        ..EndedSpan::default()
    });
}

fn message(number: u64) {
    wakeline_sdk::info!("step {number} has converged");
}

fn writing(harness: &Harness, figures: &mut Figures) -> Result<()> {
    logger::set_level(Some(Level::Timing));
    let folder = harness.data_folder()?;
    let path = folder.path().join("records.log");
    for _ in 0..harness.size(5, 3) {
        for (kind, record) in RECORDS {
            harness.check_interrupt()?;
            let (from, to) = io::pipe()?;
            let pipe = compare(harness, record, to.as_fd(), from)?;
            let to = File::create(&path)?;
            let file = compare(harness, record, to.as_fd(), File::open(&path)?)?;
            for (sink, [logged_ns, bare_ns, inlined_ns]) in [("pipe", pipe), ("file", file)] {
                let name = |figure| format!("{kind} to a {sink}: {figure}");
                let ratio = logged_ns / bare_ns;
                figures.sample(name("times a bare write"), Target::AtMost(1.3), ratio);
                figures.show(name("bare write, ns"), bare_ns);
                let ratio = logged_ns / inlined_ns;
                figures.show(name("times an inlined syscall"), ratio);
            }
        }
    }
    Ok(())
}

/// The median cost of a logged record, of libc's `write` of its bytes, and of the instruction alone,
/// over alternating batches. `from` reads what is written to `to`.
fn compare(
    harness: &Harness,
    record: WriteRecord,
    to: BorrowedFd<'_>,
    mut from: impl Read,
) -> Result<[f64; 3]> {
    let _redirection = Redirection::to(to)?;
    record(100_000);
    let mut bytes = vec![0; 4096];
    let length = from.read(&mut bytes)?;
    bytes.truncate(length);
    let mut stderr = File::from(rustix::io::dup(rustix::stdio::stderr())?);
    let mut bare = |_| _ = stderr.write(&bytes);
    // With no function around the instruction, the loop is spared a return after the system call.
    let mut inlined = |_| _ = rustix::io::write(rustix::stdio::stderr(), &bytes);
    let mut received = vec![0; 2 * length * BATCH as usize];
    let mut costs = [const { Vec::new() }; 3];
    for _ in 0..harness.size(500, 100) {
        for (way, costs) in costs.iter_mut().enumerate() {
            let (start_ns, numbers) = (thread_cpu_ns(), 100_000..100_000 + BATCH);
            match way {
                0 => numbers.for_each(record),
                1 => numbers.for_each(&mut bare),
                _ => numbers.for_each(&mut inlined),
            }
            costs.push((thread_cpu_ns() - start_ns) / BATCH as f64);
            let count = from.read(&mut received)?;
            expect("bytes in a batch", count as u64, length as u64 * BATCH)?;
        }
    }
    Ok(costs.map(|costs| median(&costs)))
}

fn thread_cpu_ns() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 * 1e9 + time.tv_nsec as f64
}

/// Holds the original standard error while that goes elsewhere.
struct Redirection(std::os::fd::OwnedFd);

impl Redirection {
    fn to(target: BorrowedFd<'_>) -> Result<Self> {
        let original = rustix::io::dup(rustix::stdio::stderr())?;
        rustix::stdio::dup2_stderr(target)?;
        Ok(Self(original))
    }
}

impl Drop for Redirection {
    fn drop(&mut self) {
        let _ = rustix::stdio::dup2_stderr(&self.0);
    }
}

const RANKS: u64 = 8;
const PHASES: u64 = 20;
/// Each phase has a span inside it, and one span is around them all.
const SPANS_A_ROUND: u64 = RANKS * (2 * PHASES + 1);

#[derive(Deserialize)]
struct Table {
    spans: Vec<Row>,
    torn: u64,
}

#[derive(Deserialize)]
struct Row {
    name: String,
    count: u64,
    total_ns: u64,
    self_ns: u64,
    median_ns: u64,
}

fn reading(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let (rounds, mut steps_ns) = write_log(harness, harness.size(1_000_000_000, 50_000_000))?;
    let megabytes = harness.log().metadata()?.len() as f64 / 1e6;
    steps_ns.sort_unstable();
    for (options, is_held_to_targets) in [
        (&[][..], true),
        (&["--tree"], false),
        (&["--since", "0"], false),
    ] {
        let command = harness.reading(&[&["spans", "--json"], options].concat());
        let case = [&["spans"], options].concat().join(" ");
        for _ in 0..if is_held_to_targets { 3 } else { 1 } {
            let finished = harness.measure(&command)?;
            check(&finished.json()?, rounds, &steps_ns)?;
            let usage = finished.usage;
            let speed = megabytes / usage.cpu_ns * 1e9;
            for (figure, target, value) in [
                ("MB a CPU second", Target::AtLeast(500.0), speed),
                ("peak MiB", Target::Under(200.0), usage.peak_kib / 1024.0),
            ] {
                let target = target.only_if(is_held_to_targets);
                figures.sample(format!("{case}: {figure}"), target, value);
            }
        }
    }
    Ok(fs::remove_file(harness.log())?)
}

/// `steps_ns` are the outermost spans' durations, ascending.
fn check(table: &Table, rounds: u64, steps_ns: &[u64]) -> Result<()> {
    let sum = |of: fn(&Row) -> u64| table.spans.iter().map(of).sum();
    let step = table.spans.iter().find(|row| row.name == "step");
    let step = step.context("the outermost span is not in the table")?;
    expect("torn records", table.torn, 0)?;
    expect("spans", sum(|row| row.count), rounds * SPANS_A_ROUND)?;
    expect("total time", step.total_ns, steps_ns.iter().sum())?;
    expect("self times", sum(|row| row.self_ns), step.total_ns)?;
    let median_ns = steps_ns[steps_ns.len() / 2];
    ensure!(
        step.median_ns.abs_diff(median_ns) <= median_ns / 200,
        "the median is {} ns, not {median_ns}",
        step.median_ns
    );
    Ok(())
}

/// Replaces the latest log with text in which every line is a marker, and the ranks take turns.
/// Gives the number of rounds and the outermost spans' durations.
fn write_log(harness: &Harness, size_bytes: u64) -> Result<(u64, Vec<u64>)> {
    let mut out = BufWriter::with_capacity(1 << 20, File::create(harness.log())?);
    let (mut random, mut steps_ns) = (Rng::with_seed(1), Vec::new());
    let (mut round, mut written, mut text) = (0, 0, Vec::new());
    let phases = Vec::from_iter((0..PHASES).map(|phase| format!("step.phase{phase}")));
    while written < size_bytes {
        harness.check_interrupt()?;
        round += 1;
        let mut line = |rank: u64, depth: u32, name: &str, start_ns: u64, duration_ns: u64| {
            let pid = 4021 + rank;
            writeln!(
                text,
                "[2026-03-02 09:15:01.000123][T{pid}][TIMING] [STRACE] v=1 pid={pid} tid={pid} \
                 inv={round} hid=0 depth={depth} name={name} ts={start_ns} dur={duration_ns} \
                 rank={rank}"
            )
        };
        let round_start_ns = 81_234_000_000 + round * 100_000_000;
        let mut clocks_ns = [round_start_ns; RANKS as usize];
        for phase in &phases {
            for (rank, now_ns) in (0..).zip(&mut clocks_ns) {
                let bits = random.u32(8..22);
                let inner_ns = random.u64(..1 << bits);
                line(rank, 2, "kernel", *now_ns + 100, inner_ns)?;
                line(rank, 1, phase, *now_ns + 50, inner_ns + 200)?;
                *now_ns += inner_ns + 300;
            }
        }
        for (rank, now_ns) in (0..).zip(clocks_ns) {
            line(rank, 0, "step", round_start_ns, now_ns - round_start_ns)?;
            steps_ns.push(now_ns - round_start_ns);
        }
        written += text.len() as u64;
        out.write_all(&text)?;
        text.clear();
    }
    out.flush()?;
    Ok((round, steps_ns))
}
