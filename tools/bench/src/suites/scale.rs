//! Whether a long run over many files is recorded whole, in little of the program's memory.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::figure::{Figures, Target};
use crate::harness::Harness;
use crate::recorded::{Report, expect};

const FILE_EVENTS: u64 = 100;
/// The other two are the open and the close.
const FILE_WRITES: u64 = FILE_EVENTS - 2;

#[derive(Deserialize)]
struct Memory {
    peak_kib: f64,
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    for _ in 0..harness.size(3, 1) {
        for (case, threads) in [("1 thread", 1), ("2 threads", 2)] {
            measure(harness, case, threads, figures)?;
        }
    }
    Ok(())
}

fn measure(harness: &Harness, case: &str, threads: u64, figures: &mut Figures) -> Result<()> {
    let files = harness.size(100_000, 5000);
    let program = harness.program("many_files")?;
    let workload = |folder: &Path| {
        let mut command = Command::new(&program);
        command.arg(folder);
        command.args([threads, files, FILE_WRITES].map(|n| n.to_string()));
        command
    };
    let untraced = harness.measure(&workload(harness.data_folder()?.path()))?;
    let folder = harness.data_folder()?;
    let traced = harness.measure_traced(&workload(folder.path()))?;

    let report = Report::of_whole_log(harness)?;
    for file in report.files_in(folder.path(), files)? {
        expect("events on a file", file.calls, FILE_EVENTS)?;
        expect("writes to a file", file.writes, FILE_WRITES)?;
        expect("bytes for a file", file.bytes_written, FILE_WRITES)?;
    }

    let mut sample = |figure, target, value| {
        figures.sample(format!("{case}: {figure}"), target, value);
    };
    for (figure, made, recorded) in [
        ("events recorded", files * FILE_EVENTS, report.totals.calls),
        ("files recorded", files, report.files.len() as u64),
    ] {
        sample(figure, Target::Exactly(made as f64), recorded as f64);
    }
    let gained_kib = traced.json::<Memory>()?.peak_kib - untraced.json::<Memory>()?.peak_kib;
    sample(
        "memory that the program gains, MiB a thread",
        Target::Under(16.0),
        gained_kib / 1024.0 / threads as f64,
    );
    sample(
        "peak memory of wakeline run, MiB",
        Target::Unset,
        traced.usage.peak_kib / 1024.0,
    );
    Ok(())
}
