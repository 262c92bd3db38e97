//! Opening inputs, and what their gaps mean for warnings and the exit code.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::ExitCode;

use wakeline_input::Input;
use wakeline_job::{Member, file_named, open_unfinished};
use wakeline_model::View;
use wakeline_report::{describe_gap, escape};
use wakeline_summary::GapRow;

use crate::messages::{self, Failure, Outcome};
use crate::progress::Progress;
use crate::status_line::StatusLine;

/// Every command opens its inputs here. `-` is standard input. A job that has no finished log yet
/// is read as far as it has got.
pub fn open(path: &Path) -> Result<Input, Failure> {
    open_by(path, wakeline_input::open)
}

/// The same, with another way to open a finished input.
pub fn open_by(
    path: &Path,
    open: impl FnOnce(&Path) -> Result<Input, wakeline_input::Error>,
) -> Result<Input, Failure> {
    let path = file_named(path);
    let status_line = StatusLine::new(false);
    if let Some(snapshot) = open_unfinished(path, &messages::warn, &|step| status_line.show(step)) {
        return Ok(snapshot?);
    }
    let input = open(path).map_err(|error| match wakeline_sim_trace::is_trace(path) {
        true => Failure::new(format_args!(
            "{path:?} is a memory trace, not a log of I/O; name it to `wakeline sim` or `wakeline info`"
        )),
        false => Failure::new(error),
    })?;
    input.notice().into_iter().for_each(messages::warn);
    Ok(input)
}

/// Opens one of several inputs. A log that the user did not name is a gap if it cannot be read, and
/// spoils no other.
pub fn open_member(member: &Member) -> Result<Input, Failure> {
    if !member.is_from_folder {
        return open(&member.path);
    }
    Ok(wakeline_input::open(&member.path).unwrap_or_else(|error| Input::unreadable(&error)))
}

/// Says why an input cannot supply `view`, if it cannot.
pub fn warn_if_lacking(input: &Input, view: View) {
    if let Some(why) = input.source().lacks(view) {
        messages::warn(why);
    }
}

/// Progress through an input's events.
pub fn reading(input: &Input) -> Progress {
    let blocks = input.source().blocks().iter();
    let events = blocks.fold(0, |sum, block| block.events.saturating_add(sum));
    Progress::new("Reading", events)
}

/// Whether the input itself is broken, rather than its recording incomplete.
pub fn is_damage(row: &GapRow) -> bool {
    row.gap.reason == "damaged"
}

/// Warns once for each input and reason. `paths` are the inputs that the gaps refer to.
pub fn warn_of<'a>(gaps: impl IntoIterator<Item = &'a GapRow>, paths: &[impl AsRef<Path>]) {
    let mut gaps: Vec<_> = gaps.into_iter().collect();
    gaps.sort_by_key(|row| (row.input, &row.gap.reason));
    for alike in gaps.chunk_by(|a, b| (a.input, &a.gap.reason) == (b.input, &b.gap.reason)) {
        let first = alike[0];
        let path = escape::name(paths[first.input].as_ref().as_os_str().as_bytes());
        let others = match alike.len() - 1 {
            0 => String::new(),
            count => format!(" (and {count} more; `wakeline info` lists them)"),
        };
        let (reason, detail) = (&first.gap.reason, describe_gap(first));
        messages::warn(format_args!("{path}: {reason}: {detail}{others}"));
    }
}

#[derive(clap::Args)]
pub struct Strictness {
    /// Exit with 1 if there is any gap: damage, dropped records, or I/O that could not be seen
    #[arg(long)]
    strict: bool,
}

impl Strictness {
    /// How a command ends, given how its output went. A closed pipe does not hide a known gap.
    pub fn outcome(&self, written: std::io::Result<()>, gaps: &[GapRow]) -> Outcome {
        let reader_left = |error: &std::io::Error| error.kind() == std::io::ErrorKind::BrokenPipe;
        if let Some(error) = written.err().filter(|error| !reader_left(error)) {
            return Err(Failure::writing(error));
        }
        if !self.strict || gaps.is_empty() {
            return Ok(ExitCode::SUCCESS);
        }
        let mut reasons: Vec<_> = gaps.iter().map(|row| row.gap.reason.as_str()).collect();
        reasons.dedup();
        Err(Failure::new(format_args!(
            "the input has gaps ({}); leave out --strict to accept what is there",
            reasons.join(", ")
        )))
    }
}
