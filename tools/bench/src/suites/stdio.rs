//! What recording adds to stdio calls that make no system call.

use std::process::Command;

use anyhow::Result;
use serde::Deserialize;

use crate::figure::{Figures, Target};
use crate::harness::Harness;
use crate::recorded::{Report, expect};

/// The CPU time of the function that the program was linked to, and of libc's own.
#[derive(Deserialize)]
struct Timed {
    linked_ns: f64,
    own_ns: f64,
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let calls = harness.size(5_000_000, 500_000);
    let folder = harness.data_folder()?;
    for _ in 0..harness.size(7, 3) {
        for function in ["fwrite", "fputc", "fgetc", "fprintf"] {
            let mut workload = Command::new(harness.program("buffered_calls")?);
            workload.arg(folder.path().join("stream"));
            workload.args([function, &calls.to_string()]);
            let untraced = harness.measure(&workload)?;
            let traced = harness.measure_traced(&workload)?;
            for file in Report::of_whole_log(harness)?.files_in(folder.path(), 1)? {
                expect(&format!("calls of {function}"), file.buffered_calls, calls)?;
            }

            let (untraced, traced): (Timed, Timed) = (untraced.json()?, traced.json()?);
            let added_ns =
                (traced.linked_ns - traced.own_ns) - (untraced.linked_ns - untraced.own_ns);
            for (figure, target, total_ns) in [
                ("added", Target::AtMost(10.0), added_ns),
                ("untraced", Target::Unset, untraced.linked_ns),
            ] {
                let name = format!("{function}: {figure}, ns");
                figures.sample(name, target, total_ns / calls as f64);
            }
        }
    }
    Ok(())
}
