//! Whether a billion events are recorded and reported exactly, in memory that does not follow them.

use std::process::Command;

use anyhow::Result;

use crate::figure::{Figures, Target};
use crate::harness::Harness;
use crate::recorded::{Report, expect};

const THREADS: u64 = 2;

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let reads = harness.size(1_000_000_000, 50_000_000);
    let folder = harness.data_folder()?;
    let mut workload = Command::new(harness.program("many_reads")?);
    workload.arg(folder.path().join("data"));
    workload.args([THREADS, reads / THREADS].map(|n| n.to_string()));
    let run = harness.measure_traced(&workload)?.usage;

    let reported = harness.measure(&harness.reading(&["report", "--json"]))?;
    let report = Report::of_whole(&reported)?;
    let file = report.files_in(folder.path(), 1)?[0];
    expect("bytes read", file.bytes_read, reads)?;
    let (report, exactly) = (reported.usage, Target::Exactly(reads as f64));
    figures.sample("reads reported", exactly, file.reads as f64);
    for (command, usage) in [("run", run), ("report", report)] {
        let peak_mib = usage.peak_kib / 1024.0;
        figures.sample(
            format!("{command}: peak MiB"),
            Target::Under(256.0),
            peak_mib,
        );
        figures.show(format!("{command}: CPU, s"), usage.cpu_ns / 1e9);
    }
    let log_bytes = harness.log().metadata()?.len() as f64;
    figures.show("log, bytes an event", log_bytes / reads as f64);
    harness.fresh_log().map(drop)
}
