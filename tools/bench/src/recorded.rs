//! What the latest log holds, as `wakeline` itself tells it. No time counts until this is checked.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use crate::harness::{Finished, Harness};

/// The parts of `report --json` that are checked.
#[derive(Deserialize)]
pub struct Report {
    pub totals: Totals,
    pub files: Vec<FileTotals>,
    pub processes: Vec<Process>,
    without_site: Totals,
    gaps: Vec<Value>,
}

#[derive(Deserialize)]
pub struct Totals {
    pub calls: u64,
    pub reads: u64,
    pub bytes_read: u64,
    pub writes: u64,
    pub bytes_written: u64,
    pub buffered_calls: u64,
}

#[derive(Deserialize)]
pub struct FileTotals {
    pub path: PathBuf,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Deserialize)]
pub struct Process {
    pub command: Vec<PathBuf>,
}

impl Report {
    /// Fails if the log has a gap, or an event without a stack.
    pub fn of_whole_log(harness: &Harness) -> Result<Self> {
        Self::allowing(harness.json_of("report")?, None)
    }

    /// The same for the output of a `report --json` that has been measured.
    pub fn of_whole(report: &Finished) -> Result<Self> {
        Self::allowing(report.json()?, None)
    }

    /// The same for a workload that also times bare system calls, which no interposer sees.
    pub fn beside_bare_calls(harness: &Harness) -> Result<Self> {
        Self::allowing(harness.json_of("report")?, Some("unseen"))
    }

    fn allowing(mut report: Self, reason: Option<&str>) -> Result<Self> {
        report.gaps.retain(|gap| gap["reason"].as_str() != reason);
        let gaps = &report.gaps;
        ensure!(
            gaps.is_empty(),
            "the log has gaps: {}",
            Value::from(&**gaps)
        );
        expect("events without a stack", report.without_site.calls, 0)?;
        Ok(report)
    }

    /// The totals of `folder` and of everything below it.
    pub fn files_below<'a>(&'a self, folder: &Path) -> impl Iterator<Item = &'a Totals> + use<'a> {
        let folder = folder.to_owned();
        let below = (self.files.iter()).filter(move |file| file.path.starts_with(&folder));
        below.map(|file| &file.totals)
    }

    /// The totals of each file in `folder`, of which there must be `count`.
    pub fn files_in(&self, folder: &Path, count: u64) -> Result<Vec<&Totals>> {
        let files = self.files.iter();
        let inside = files.filter(|file| file.path.parent() == Some(folder));
        let totals: Vec<_> = inside.map(|file| &file.totals).collect();
        expect("files", totals.len() as u64, count)?;
        Ok(totals)
    }
}

/// The stacks of the first `count` writes in `folder`, each as its frames.
pub fn first_write_stacks(harness: &Harness, folder: &Path, count: u64) -> Result<Vec<Vec<Value>>> {
    #[derive(Deserialize)]
    struct Event {
        op: String,
        path: PathBuf,
        stack: Vec<Value>,
    }

    let mut command = harness.reading(&["events", "--format", "jsonl", "--stacks"]);
    let mut events = command.stdout(Stdio::piped()).spawn()?;
    let lines = events.stdout.take().into_iter();
    let stacks: Result<Vec<_>> = lines
        .flat_map(|output| BufReader::new(output).lines())
        .map(|line| {
            let event: Event = serde_json::from_str(&line?)?;
            Ok((event.op == "write" && event.path.starts_with(folder)).then_some(event.stack))
        })
        .filter_map(Result::transpose)
        .take(count as usize)
        .collect();
    // The pipe is closed by now, which ends the command.
    ensure!(events.wait()?.success(), "{command:?} failed");
    let stacks = stacks?;
    expect("writes", stacks.len() as u64, count)?;
    Ok(stacks)
}

/// Fails unless the log holds as many of something as the workload made.
pub fn expect(what: &str, found: u64, expected: u64) -> Result<()> {
    ensure!(
        found == expected,
        "the log holds {found} {what} where {expected} were expected"
    );
    Ok(())
}
