//! Nothing is lost: what happened is in the log once, or else the log names what is missing.

mod asynchronous;
mod books;
mod containers;
mod copies;
mod endings;
mod exports;
mod kernel_counts;
mod kills;
mod naming;
mod offsets;
mod recovery;
mod rings;
mod routes;
mod runtimes;
mod shortage;
mod tree;
mod unseen;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde::Deserialize;
use wakeline_testing::require;

use crate::support::{Job, Log, Scratch, WAKELINE};

/// A row of the report's process tree.
#[derive(Debug, Deserialize)]
struct Process {
    pid: u32,
    parent_pid: Option<u32>,
    command: Vec<String>,
    state: String,
    exit_code: Option<i32>,
    signal: Option<i32>,
}

impl Process {
    /// As in "exited 3", "killed 9" or "running".
    fn ending(&self) -> String {
        match self.exit_code.or(self.signal) {
            Some(number) => format!("{} {number}", self.state),
            None => self.state.clone(),
        }
    }
}

fn report_json(log: &Log) -> serde_json::Value {
    serde_json::from_str(&log.read(&["report", "--json"])).unwrap()
}

fn processes(log: &Log) -> Vec<Process> {
    serde_json::from_value(report_json(log)["processes"].take()).unwrap()
}

fn gap_reasons(log: &Log) -> Vec<String> {
    Vec::from_iter(log.report().gaps.into_iter().map(|gap| gap.reason))
}

#[track_caller]
fn gap_detail(log: &Log, reason: &str) -> String {
    let gaps = log.report().gaps;
    match gaps.iter().find(|gap| gap.reason == reason) {
        Some(gap) => gap.detail.clone(),
        None => panic!("no {reason} among {gaps:#?}"),
    }
}

/// Flags for `run` that keep its spool in the scratch folder, where a kill leaves no litter.
fn own_spool(scratch: &Scratch) -> [PathBuf; 2] {
    ["--spool".into(), scratch.path("spools")]
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    Vec::from_iter(entries.map(|entry| entry.unwrap().path()))
}

/// Recovers the scratch folder's one spool.
#[track_caller]
fn recover(scratch: &Scratch, name: &str) -> Log {
    let (spools, log) = (scratch.path("spools"), scratch.path(name));
    let job = scratch.job(WAKELINE).arg("recover").arg(spools);
    job.arg("-o").arg(&log).succeed();
    Log::at(&log)
}

/// Asks until there is an answer. Only a fault reaches the deadline.
#[track_caller]
fn eventually<T>(mut ask: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(answer) = ask() {
            return answer;
        }
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Signals a process, or with a negative number a group, that the test started.
fn signal(target: i32, signal: i32) {
    // SAFETY: the call takes no pointer.
    unsafe { libc::kill(target, signal) };
}

fn number_in(path: &Path) -> i32 {
    fs::read_to_string(path).unwrap().trim().parse().unwrap()
}

/// A shell script with mounts of its own, which go when it ends.
fn with_own_mounts<'a>(scratch: &'a Scratch, script: &str) -> Job<'a> {
    let job = scratch.job("unshare").args(["-m", "sh", "-ec", script]);
    job.env("WAKELINE", WAKELINE)
}

/// Whether this user may mount a tmpfs. If not, the test is skipped.
fn can_mount(scratch: &Scratch) -> bool {
    let outcome = with_own_mounts(scratch, "mount -t tmpfs none .").untraced();
    require(outcome.status.success(), "namespaces", outcome.stderr)
}

/// The same for the file system in `image`, beside the working folder.
fn can_mount_image(scratch: &Scratch) -> bool {
    let outcome = with_own_mounts(scratch, "mount ../image .").untraced();
    can_mount(scratch) && require(outcome.status.success(), "devices", outcome.stderr)
}
