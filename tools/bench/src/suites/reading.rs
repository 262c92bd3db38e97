//! The speed and memory of the commands that read, on logs that are written directly and not recorded.

use std::fs;
use std::process::Command;

use anyhow::Result;

use crate::figure::{Figures, Target};
use crate::harness::{Harness, Usage, words};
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
                ("M events a CPU second", Target::AtLeast(20.0), rate),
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

pub fn billion(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let events = harness.size(1_000_000_000, 20_000_000);
    let bytes_written = synthetic::write_log(harness, events, None, synthetic::IN_TURN)?;
    let finished = harness.measure(&harness.reading(&["report", "--json"]))?;
    let totals = finished.json::<Report>()?.totals;
    expect("events", totals.calls, events)?;
    expect("bytes written", totals.bytes_written, bytes_written)?;
    figures.sample(
        "peak MiB",
        Target::Under(256.0),
        finished.usage.peak_kib / 1024.0,
    );
    figures.show(
        "M events a CPU second",
        events as f64 / finished.usage.cpu_ns * 1e3,
    );
    Ok(fs::remove_file(harness.log())?)
}

pub fn many_files(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let files = harness.size(1_000_000, 100_000);
    synthetic::write_many_files(harness, files as u32)?;
    expect(
        "files",
        Report::of_whole_log(harness)?.files.len() as u64,
        files,
    )?;
    for (case, limit) in [
        ("report", 150.0),
        ("report --json", 150.0),
        ("diff", 250.0),
        ("diff --json", 250.0),
    ] {
        let usage = measure_case(harness, case)?.0;
        figures.sample(
            format!("{case}: peak MiB"),
            Target::Under(limit),
            usage.peak_kib / 1024.0,
        );
        figures.show(format!("{case}: CPU seconds"), usage.cpu_ns / 1e9);
    }
    Ok(fs::remove_file(harness.log())?)
}

/// Every way to write events out. One that ends in `-o` is given a new name to write to.
const EXPORTS: [&str; 9] = [
    "events --format text",
    "events --format csv",
    "events --format jsonl",
    "export --to chrome -o",
    "export --to perfetto -o",
    "export --to parquet -o",
    "export --to pprof -o",
    "export --to folded -o",
    "export --to darshan -o",
];

pub fn many_stacks(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let stacks = harness.size(500_000, 50_000);
    synthetic::write_many_stacks(harness, stacks as u32)?;
    expect(
        "events",
        Report::of_whole_log(harness)?.totals.calls,
        4 * stacks,
    )?;
    for case in EXPORTS.into_iter().chain(["report --html"]) {
        let (usage, case) = measure_case(harness, case)?;
        figures.sample(
            format!("{case}: peak MiB"),
            Target::Under(250.0),
            usage.peak_kib / 1024.0,
        );
        figures.show(format!("{case}: CPU seconds"), usage.cpu_ns / 1e9);
    }
    Ok(fs::remove_file(harness.log())?)
}

pub fn exports(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let (events, ranks) = (harness.size(5_000_000, 500_000), harness.size(1000, 100));
    let parallel = ("ranks at once", Some(ranks as u32), synthetic::IN_TURN);
    let logs = PATTERNS.map(|(log, pattern)| (log, None, pattern));
    for (log, ranks, pattern) in logs.into_iter().chain([parallel]) {
        synthetic::write_log(harness, events, ranks, pattern)?;
        for case in EXPORTS.repeat(harness.size(3, 1) as usize) {
            let (usage, case) = measure_case(harness, case)?;
            let figure = format!("{log}: {case}: M events a CPU second");
            figures.sample(
                figure,
                Target::AtLeast(5.0),
                events as f64 / usage.cpu_ns * 1e3,
            );
        }
    }
    Ok(fs::remove_file(harness.log())?)
}

/// The commands that sum a log up. `diff` compares it with itself.
const SUMMARIES: [&str; 8] = [
    "report",
    "report --json",
    "report --html",
    "diff",
    "diff --json",
    "info",
    "jobs",
    "inspect layers",
];

/// Copies, packs and searches a file or a folder.
const COPYING: &str = r#"cd "$1"; cp -r "$2" copy; tar cf copy.tar copy; grep -rq 'in no file at all' copy; rm -r copy"#;

/// The tables of `wakeline.open` that grow with a log.
const PYTHON_TABLES: [&str; 3] = ["events", "files", "sites"];
const READ_TABLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/programs/python_table.py");

pub fn commands(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let package = tempfile::tempdir()?;
    super::python_spans::install(package.path())?;
    for (log, source) in [
        ("one header", "/usr/include/stdio.h"),
        ("all headers", "/usr/include"),
    ] {
        let (folder, mut copying) = (harness.data_folder()?, Command::new("sh"));
        copying.args(["-c", COPYING, "sh"]).arg(folder.path());
        harness.measure_traced(copying.arg(source))?;
        let events = Report::of_whole_log(harness)?.totals.calls;
        figures.show(format!("{log}: events"), events as f64);
        for _ in 0..harness.size(5, 1) {
            for case in SUMMARIES.into_iter().chain(EXPORTS) {
                let (usage, case) = measure_case(harness, case)?;
                figures.show(format!("{log}: {case}: CPU ms"), usage.cpu_ns / 1e6);
            }
            for table in PYTHON_TABLES {
                let mut python = Command::new("env");
                python.arg(format!("PYTHONPATH={}", package.path().display()));
                python.args(["/usr/bin/python3", READ_TABLE, table]);
                let (rows, ms): (u64, f64) = harness.measure(python.arg(harness.log()))?.json()?;
                if table == "events" {
                    expect("rows", rows, events)?;
                }
                figures.show(format!("{log}: Python's {table}: CPU ms"), ms);
            }
        }
    }
    Ok(fs::remove_file(harness.log())?)
}

/// Runs one of [`EXPORTS`] or [`SUMMARIES`] on the latest log. Also gives its name.
fn measure_case<'a>(harness: &Harness, case: &'a str) -> Result<(Usage, &'a str)> {
    let (folder, arguments) = (harness.data_folder()?, Vec::from_iter(case.split(' ')));
    let mut command = harness.wakeline();
    command.args(&arguments);
    if matches!(arguments[..], [.., "-o" | "--html"]) {
        command.arg(folder.path().join("out"));
    }
    command.args(case.starts_with("diff").then(|| harness.log()));
    let usage = measure_unread(harness, command.arg(harness.log()))?;
    Ok((usage, case.trim_end_matches(" -o")))
}

/// Measures a command whose output is too long to keep.
fn measure_unread(harness: &Harness, command: &Command) -> Result<Usage> {
    let mut shell = Command::new("sh");
    shell
        .args(["-c", r#"exec "$@" >/dev/null"#, "sh"])
        .args(words(command));
    Ok(harness.measure(&shell)?.usage)
}
