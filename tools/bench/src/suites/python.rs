//! What recording adds to a call that Python makes.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::figure::{Figures, Target};
use crate::harness::{Finished, Harness};
use crate::recorded::{self, Report, expect};

const DEPTH: u64 = 20;
const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/python_calls.py");
const ENVIRONMENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/python");

/// CPU time.
#[derive(Deserialize)]
struct Timed {
    libc_ns: f64,
    raw_ns: f64,
}

/// Those that are installed, with their names.
fn interpreters() -> Vec<(String, PathBuf)> {
    let conda = ["3.10", "3.11", "3.12", "3.13", "3.14"].map(|version| {
        let program = format!("{ENVIRONMENTS}/{version}/bin/python3");
        (format!("Python {version}"), program.into())
    });
    let mut all: Vec<(String, PathBuf)> = conda.into();
    all.push(("system Python".to_owned(), "/usr/bin/python3".into()));
    all.retain(|(_, program)| program.exists());
    all
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let interpreters = interpreters();
    ensure!(
        !interpreters.is_empty(),
        "there is no Python; `scripts/test --install-only` installs some"
    );
    for _ in 0..harness.size(7, 1) {
        let from_c_ns = super::calls::added_to_a_write(harness)?;
        for (name, python) in &interpreters {
            let added_ns = measure(harness, python).with_context(|| name.clone())?;
            let figure = format!("{name}: added in the program, ns");
            figures.sample(figure, Target::AtMost(400.0), added_ns);
            let figure = format!("{name}: added over a call from C, times");
            figures.sample(figure, Target::Overhead(2.0), added_ns / from_c_ns);
        }
    }
    Ok(())
}

fn measure(harness: &Harness, python: &Path) -> Result<f64> {
    let calls = harness.size(300_000, 50_000);
    let library = harness.library("python_calls")?;
    let workload = |folder: &Path| {
        let mut command = Command::new(python);
        command.arg(SCRIPT).arg(&library).arg(folder);
        command.args([DEPTH, calls].map(|n| n.to_string()));
        command
    };
    let untraced = harness.measure(&workload(harness.data_folder()?.path()))?;
    let folder = harness.data_folder()?;
    let traced = harness.measure_traced(&workload(folder.path()))?;

    let report = Report::beside_bare_calls(harness)?;
    let files = report.files_in(folder.path(), 2)?;
    expect("writes", files.iter().map(|file| file.writes).sum(), calls)?;
    for stack in recorded::first_write_stacks(harness, folder.path(), 2)? {
        let python_frames = stack.iter().filter(|frame| frame["module"].is_null());
        expect("Python frames", python_frames.count() as u64, DEPTH)?;
    }

    let through_libc = |run: Finished| run.json().map(|timed: Timed| timed.libc_ns - timed.raw_ns);
    Ok((through_libc(traced)? - through_libc(untraced)?) / calls as f64)
}
