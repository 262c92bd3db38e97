//! What recording adds in static and Go programs, beside what an interposer adds.

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::figure::{Figures, Target};
use crate::harness::{Harness, PROGRAMS};
use crate::recorded::{Report, expect};

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let build = |name: &str, command: &str, source: &str| {
        let (program, mut words) = (folder.path().join(name), command.split(' '));
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words).arg("-o").arg(&program);
        ensure!(
            command
                .arg(format!("{PROGRAMS}/{source}"))
                .status()?
                .success(),
            "{source} did not compile"
        );
        Ok(program)
    };
    let dynamic = build("dynamic", "cc -O2 -g", "linked_writes.c")?;
    let others = [
        (
            "static",
            build("static", "cc -O2 -g -static", "linked_writes.c")?,
        ),
        ("Go", build("go", "go build", "linked_writes.go")?),
    ];
    let nothing = build("nothing", "cc -O2 -static", "nothing.c")?;
    for _ in 0..harness.size(7, 3) {
        let interposed = added_ns(harness, &dynamic)?;
        figures.show("interposed write: added in the program, ns", interposed);
        for (name, program) in &others {
            let added = added_ns(harness, program)?;
            figures.show(format!("{name} write: added in the program, ns"), added);
            figures.sample(
                format!("{name} write: over interposed, times"),
                Target::AtMost(2.0),
                added / interposed,
            );
        }
        figures.show(
            "static fork, exec and exit: CPU added with sealing, ms",
            start_ns(harness, &nothing)? / 1e6,
        );
    }
    Ok(())
}

fn added_ns(harness: &Harness, program: &Path) -> Result<f64> {
    let calls = harness.size(1_000_000, 100_000);
    let folder = harness.data_folder()?;
    let mut workload = Command::new(program);
    workload.arg(folder.path()).arg(calls.to_string());
    let untraced: f64 = harness.measure(&workload)?.json()?;
    let traced: f64 = harness.measure_traced(&workload)?.json()?;
    let report = Report::beside_bare_calls(harness)?;
    expect(
        "writes",
        report.files_in(folder.path(), 1)?[0].writes,
        calls,
    )?;
    Ok((traced - untraced) / calls as f64)
}

fn start_ns(harness: &Harness, program: &Path) -> Result<f64> {
    let count = harness.size(1000, 100);
    let mut workload = Command::new(harness.program("many_processes")?);
    workload.arg(count.to_string()).arg(program);
    let untraced = harness.measure(&workload)?.usage.cpu_ns;
    let traced = harness.measure_traced(&workload)?.usage.cpu_ns;
    expect(
        "processes",
        Report::of_whole_log(harness)?.processes.len() as u64,
        count + 1,
    )?;
    Ok((traced - untraced) / count as f64)
}
