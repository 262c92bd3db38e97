//! Darshan logs as inputs, and `wakeline darshan`.

mod bad_input;
mod findings;
mod inputs;
mod job;
mod jobs;
mod layers;
mod patched;
mod peer;
mod samples;
mod text;

use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::sample::Ran;

/// What Wakeline's writer made of `job::log(Traced::All)`. It is never made again.
const STORED: &[u8] = include_bytes!("../../fixtures/two-ranks.darshan");

fn run_at(path: &Path, arguments: &str) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wakeline"));
    command
        .args(arguments.split(' '))
        .arg(path.file_name().unwrap());
    command.current_dir(path.parent().unwrap()).env("TZ", "UTC");
    command.output().unwrap().into()
}

fn run(log: &[u8], arguments: &str) -> Ran {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("job.darshan");
    std::fs::write(&path, log).unwrap();
    run_at(&path, arguments)
}

fn json(ran: Ran) -> Value {
    assert_eq!(ran.code, 0, "{ran:?}");
    serde_json::from_str(&ran.out).unwrap()
}

/// The lines that are not comments.
fn rows(text: &str) -> Vec<&str> {
    text.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .collect()
}

fn reasons(report: &Value) -> Vec<&str> {
    let gaps = report["gaps"].as_array().unwrap().iter();
    gaps.map(|gap| gap["reason"].as_str().unwrap()).collect()
}
