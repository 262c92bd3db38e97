//! The size of `report --html` on very large runs, and how long Chromium takes to open it and to
//! draw a choice of each kind.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use crate::figure::{Figures, Target};
use crate::harness::Harness;
use crate::recorded::{Report, expect};
use crate::synthetic::{self, FILES};

const MEASURE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../../crates/analyze/report/page/test/measure.js"
);

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let events = harness.size(100_000_000, 4_000_000);
    let ranks = harness.size(10_000, 800) as u32;
    synthetic::write_log(harness, events, Some(ranks), synthetic::AT_RANDOM)?;
    let report = Report::of_whole_log(harness)?;
    expect("events", report.totals.calls, events)?;
    expect("files", report.files.len() as u64, FILES.into())?;

    let page = harness.log().with_extension("html");
    let name = page
        .to_str()
        .context("the temporary folder's name is not UTF-8")?;
    let usage = harness
        .measure(&harness.reading(&["report", "--html", name]))?
        .usage;
    figures.show("writing it: CPU seconds", usage.cpu_ns / 1e9);
    figures.show("writing it: peak MiB", usage.peak_kib / 1024.0);
    figures.sample(
        "MB",
        Target::Under(5.0),
        page.metadata()?.len() as f64 / 1e6,
    );

    let opened = harness.measure(Command::new("node").args([MEASURE, name, "7"]));
    let opened =
        opened.context("this suite needs Chromium; scripts/test --install-only installs it")?;
    for (action, ms) in opened
        .json::<Vec<BTreeMap<String, f64>>>()?
        .into_iter()
        .flatten()
    {
        match &*action {
            "open" => figures.sample("ms to open", Target::Under(1000.0), ms),
            kind => figures.sample(format!("ms to choose: {kind}"), Target::Under(100.0), ms),
        }
    }
    Ok(fs::remove_file(harness.log())?)
}
