//! Counts the reads and writes in each tool's recording, and compares them with the job's.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;
use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use wakeline_darshan::counters::posix;
use wakeline_darshan::{Direction, Log, Module, Record};

use super::job::{Job, Traffic, Transfers};
use super::tools::Tool;
use crate::harness::Harness;
use crate::recorded::{self, Report, expect};

/// How many of a loop's first writes have their stacks compared.
const COMPARED_STACKS: u64 = 2000;

/// How the latest run's recording differs from `expected`, if it does.
pub fn shortfall(
    harness: &Harness,
    tool: Tool,
    job: &Job,
    expected: Traffic,
    recordings: &Path,
) -> Result<Option<String>> {
    let files = files_in(recordings)?;
    let mut found = match tool {
        Tool::Untraced => return Ok(None),
        Tool::Wakeline => wakeline(harness, job)?,
        _ if files.is_empty() => {
            let events = expected.calls();
            return Ok(Some(format!("missed all {events} events: it left no log")));
        }
        Tool::DarshanCounters | Tool::DarshanDxt => darshan(tool, &files, &job.checked)?,
        Tool::DfTracer => dftracer(&files, &job.checked)?,
        Tool::Strace | Tool::StraceStacks => strace(&files, &job.checked)?,
    };
    if !job.knows_reads {
        found.reads = Transfers::default();
    }
    Ok(difference(found, expected, tool != Tool::DarshanCounters))
}

pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect()
}

fn difference(found: Traffic, expected: Traffic, has_events: bool) -> Option<String> {
    let describe = |unit, count: fn(Transfers) -> u64| {
        let pairs = [
            (found.reads, expected.reads),
            (found.writes, expected.writes),
        ];
        let [reads, writes] = pairs.map(|(found, expected)| (count(found), count(expected)));
        let all = reads.1 + writes.1;
        match reads.1.saturating_sub(reads.0) + writes.1.saturating_sub(writes.0) {
            0 => (reads.0 + writes.0 > all)
                .then(|| format!("holds {} {unit}, not {all}", reads.0 + writes.0)),
            missed => Some(format!("missed {missed} of {all} {unit}")),
        }
    };
    let events = describe("events", |it| it.calls).filter(|_| has_events);
    events.or_else(|| describe("bytes", |it| it.bytes))
}

fn wakeline(harness: &Harness, job: &Job) -> Result<Traffic> {
    let mut traffic = Traffic::default();
    let report = match job.has_bare_calls {
        true => Report::beside_bare_calls(harness)?,
        false => Report::of_whole_log(harness)?,
    };
    for file in report.files {
        if file.path.starts_with(&job.checked) {
            traffic.reads.add(file.totals.reads, file.totals.bytes_read);
            traffic
                .writes
                .add(file.totals.writes, file.totals.bytes_written);
        }
    }
    if let Some(stacks) = job.stacks {
        let first = recorded::first_write_stacks(harness, &job.checked, COMPARED_STACKS)?;
        let distinct = first.iter().collect::<HashSet<_>>().len() as u64;
        expect("distinct stacks", distinct, stacks.min(COMPARED_STACKS))?;
    }
    Ok(traffic)
}

fn darshan(tool: Tool, logs: &[PathBuf], checked: &Path) -> Result<Traffic> {
    let mut traffic = Traffic::default();
    for path in logs {
        let log = Log::open(File::open(path)?)?;
        let is_checked = |id| {
            let name = log.names().get(id).unwrap_or_default();
            Path::new(OsStr::from_bytes(name)).starts_with(checked)
        };
        if tool == Tool::DarshanDxt {
            let (mut traces, mut segments) = (log.dxt(Module::DxtPosix), Vec::new());
            while let Some(head) = traces.next_head()? {
                while is_checked(head.id)
                    && let Some(direction) = traces.next_segments(&mut segments)?
                {
                    let bytes = segments.iter().map(|it| it.length as u64).sum();
                    match direction {
                        Direction::Read => traffic.reads.add(segments.len() as u64, bytes),
                        Direction::Write => traffic.writes.add(segments.len() as u64, bytes),
                    }
                }
            }
            continue;
        }
        for record in log.records(Module::Posix) {
            if let Record::Counters(file) = record?
                && is_checked(file.id)
            {
                let counter = |position: usize| file.integers[position].max(0) as u64;
                traffic
                    .reads
                    .add(counter(posix::READS), counter(posix::BYTES_READ));
                traffic
                    .writes
                    .add(counter(posix::WRITES), counter(posix::BYTES_WRITTEN));
            }
        }
    }
    Ok(traffic)
}

/// Counts one call, if it is a read or a write.
fn add_call(traffic: &mut Traffic, call: &str, bytes: u64) {
    match call {
        "read" | "pread" | "pread64" | "readv" | "preadv" => traffic.reads.add(1, bytes),
        "write" | "pwrite" | "pwrite64" | "writev" | "pwritev" => traffic.writes.add(1, bytes),
        _ => {}
    }
}

/// A trace has one JSON object a line. Calls name a hash, which an `FH` line ties to a path.
fn dftracer(traces: &[PathBuf], checked: &Path) -> Result<Traffic> {
    #[derive(Deserialize)]
    struct Line {
        name: String,
        args: Arguments,
    }
    #[derive(Deserialize)]
    struct Arguments {
        name: Option<PathBuf>,
        value: Option<String>,
        fhash: Option<String>,
        ret: Option<u64>,
    }

    let mut by_hash = HashMap::<String, Traffic>::new();
    let mut checked_hashes = HashSet::new();
    for path in traces {
        let file = File::open(path)?;
        let text: Box<dyn Read> = match path.extension().is_some_and(|it| it == "gz") {
            true => Box::new(MultiGzDecoder::new(file)),
            false => Box::new(file),
        };
        // What cannot be read, as at the end of a trace cut short, counts as missed.
        for line in BufReader::new(text).lines().map_while(Result::ok) {
            let Ok(Line { name, args }) = serde_json::from_str(line.trim_end_matches(',')) else {
                continue;
            };
            if name == "FH" && args.name.is_some_and(|path| path.starts_with(checked)) {
                checked_hashes.extend(args.value);
            } else if let (Some(hash), Some(bytes)) = (args.fhash, args.ret) {
                add_call(by_hash.entry(hash).or_default(), &name, bytes);
            }
        }
    }
    let mut traffic = Traffic::default();
    for file in checked_hashes.iter().filter_map(|hash| by_hash.get(hash)) {
        traffic.reads.add(file.reads.calls, file.reads.bytes);
        traffic.writes.add(file.writes.calls, file.writes.bytes);
    }
    Ok(traffic)
}

pub fn strace(traces: &[PathBuf], checked: &Path) -> Result<Traffic> {
    let mut traffic = Traffic::default();
    for path in traces {
        for line in BufReader::new(File::open(path)?).lines() {
            if let Some((call, file, bytes)) = strace_call(&line?)
                && file.starts_with(checked)
            {
                add_call(&mut traffic, call, bytes);
            }
        }
    }
    Ok(traffic)
}

/// Takes apart `call(3</path>, …) = 10`.
fn strace_call(line: &str) -> Option<(&str, &Path, u64)> {
    let (call, rest) = line.split_once('(')?;
    let (path, rest) = rest.split_once('<')?.1.split_once('>')?;
    let result = rest.rsplit_once("= ")?.1.parse().ok()?;
    Some((call, Path::new(path), result))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_difference_in_either_direction_is_named() {
        let traffic = |[reads, read, writes, written]: [u64; 4]| {
            let mut traffic = Traffic::default();
            traffic.reads.add(reads, read);
            traffic.writes.add(writes, written);
            traffic
        };
        for (found, has_events, message) in [
            ([2, 20, 3, 30], true, None),
            ([1, 20, 3, 30], false, None),
            ([1, 20, 3, 30], true, Some("missed 1 of 5 events")),
            ([3, 20, 2, 30], true, Some("missed 1 of 5 events")),
            ([2, 20, 4, 30], true, Some("holds 6 events, not 5")),
            ([2, 20, 3, 29], true, Some("missed 1 of 50 bytes")),
            ([0, 0, 3, 30], false, Some("missed 20 of 50 bytes")),
        ] {
            let described = difference(traffic(found), traffic([2, 20, 3, 30]), has_events);
            assert_eq!(described.as_deref(), message, "{found:?}");
        }
    }
}
