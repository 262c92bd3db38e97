//! DynamoRIO records raw files, a folder a process, and converts them in a second step.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::capture::{Captured, Error, Request, TracerKind};

/// The tool's older name, which every release knows.
const TOOL: [&str; 2] = ["-t", "drcachesim"];

pub(crate) fn capture(drrun: &Path, request: &Request) -> Result<Captured, Error> {
    // The command may change its folder before a child starts a trace of its own.
    let folder = std::path::absolute(request.folder)
        .map_err(|error| Error::storing(request.folder, error))?;
    let mut tracer = Command::new(drrun);
    tracer.args(TOOL).args(["-offline", "-outdir"]).arg(&folder);
    if let Some(instructions) = request.end_after {
        tracer
            .arg("-exit_after_tracing")
            .arg(instructions.to_string());
    }
    let status = request
        .start(tracer)?
        .wait()
        .map_err(|error| Error::storing(&folder, error))?;

    let listing = folder
        .read_dir()
        .map_err(|error| Error::storing(&folder, error))?;
    let mut runs: Vec<PathBuf> = listing.flatten().map(|entry| entry.path()).collect();
    runs.retain(|run| run.join("raw").is_dir());
    runs.sort();
    let (mut traces, mut failures) = (Vec::new(), Vec::new());
    for run in runs {
        match convert(drrun, &run) {
            Ok(()) => traces.push(run),
            Err(failure) => failures.push(failure),
        }
    }
    if traces.is_empty() {
        let tracer = TracerKind::DynamoRio.name();
        return Err(failures.pop().unwrap_or(Error::Nothing { tracer, status }));
    }
    Ok(Captured {
        traces,
        status: Some(status),
        omissions: failures.iter().map(Error::to_string).collect(),
    })
}

/// Any analysis of a raw folder converts it first, and counting is the cheapest.
fn convert(drrun: &Path, run: &Path) -> Result<(), Error> {
    let mut converter = Command::new(drrun);
    converter
        .args(TOOL)
        .arg("-indir")
        .arg(run)
        .args(["-simulator_type", "basic_counts"]);
    let output = converter.stdin(Stdio::null()).output();
    let output = output.map_err(|error| Error::running(&converter, error))?;
    if output.status.success() {
        return Ok(());
    }
    Err(Error::Converting {
        folder: run.to_owned(),
        said: String::from_utf8_lossy(&output.stderr).trim().to_owned(),
    })
}
