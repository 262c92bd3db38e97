//! The speed and memory of `report`, on logs that are written directly and not recorded.

use std::fs;

use anyhow::Result;

use crate::figure::{Figures, Target};
use crate::harness::Harness;
use crate::recorded::{Report, expect};
use crate::synthetic::{self, FILES, Pattern};

const PATTERNS: [(&str, Pattern); 2] = [
    ("files in turn, 10 sites", synthetic::IN_TURN),
    ("files and 1,000 sites at random", synthetic::AT_RANDOM),
];

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let events = harness.size(100_000_000, 4_000_000);
    for (case, pattern) in PATTERNS {
        let bytes_written = synthetic::write_log(harness, events, None, pattern)?;
        let report = Report::of_whole_log(harness)?;
        expect("events", report.totals.calls, events)?;
        expect("bytes written", report.totals.bytes_written, bytes_written)?;
        expect("files", report.files.len() as u64, FILES.into())?;

        let log_bytes = harness.log().metadata()?.len() as f64 / events as f64;
        for _ in 0..harness.size(5, 3) {
            let usage = harness.measure(&harness.reading(&["report"]))?.usage;
            let rate = events as f64 / usage.cpu_ns * 1e3;
            for (figure, target, value) in [
                ("M events a CPU second", Target::AtLeast(10.0), rate),
                ("peak MiB", Target::Under(256.0), usage.peak_kib / 1024.0),
                ("log, bytes an event", Target::Unset, log_bytes),
            ] {
                figures.sample(format!("{case}: {figure}"), target, value);
            }
        }
        fs::remove_file(harness.log())?;
    }
    Ok(())
}
