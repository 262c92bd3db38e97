//! Opening inputs, and what their gaps mean for warnings and the exit code.

use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use wakeline_input::Input;
use wakeline_model::View;
use wakeline_report::{describe_gap, escape};
use wakeline_summary::GapRow;

use crate::messages::{self, Failure, Outcome};
use crate::progress::Progress;
use crate::spools;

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
    if let Some(snapshot) = unfinished(path) {
        return snapshot;
    }
    let input = open(path)
        .map_err(|error| crate::memory_traces::misplaced(path).unwrap_or(Failure::new(error)))?;
    input.notice().into_iter().for_each(messages::warn);
    Ok(input)
}

/// What there is so far of the job that `path` stands for, if that has no finished log.
fn unfinished(path: &Path) -> Option<Result<Input, Failure>> {
    let attempt = || {
        let before = identity(path);
        let Some(remains) = spools::behind(path)? else {
            return Ok(None);
        };
        let was_live = remains.spools.iter().any(|(_, it)| it.launcher_alive);
        let snapshot = remains.snapshot()?;
        let mut gaps = snapshot.source().catalog().gaps.iter();
        let may_have_ended = was_live || identity(path) != before;
        let is_doubtful = may_have_ended && gaps.any(|gap| gap.reason == "damaged");
        Ok(Some((snapshot, is_doubtful)))
    };
    // A job that ends meanwhile renames its log or part, removes the parts, and removes its spool.
    // Each of those can spoil one attempt.
    for _ in 0..3 {
        match attempt() {
            Ok(None) => return None,
            Ok(Some((snapshot, false))) => return Some(Ok(snapshot)),
            Ok(Some((_, true))) | Err(_) => {}
        }
    }
    attempt().map(|found| Some(found?.0)).transpose()
}

/// The file that an argument names.
pub fn file_named(argument: &Path) -> &Path {
    match argument.as_os_str() == "-" {
        true => "/dev/stdin".as_ref(),
        false => argument,
    }
}

/// One of several inputs that are read as one workflow.
pub struct Member {
    pub path: PathBuf,
    is_from_folder: bool,
}

impl Member {
    /// A log that the user did not name is a gap if it cannot be read, and spoils no other.
    pub fn open(&self) -> Result<Input, Failure> {
        if !self.is_from_folder {
            return open(&self.path);
        }
        Ok(wakeline_input::open(&self.path).unwrap_or_else(|error| Input::unreadable(&error)))
    }
}

impl AsRef<Path> for Member {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

/// The inputs that arguments name, with each folder of logs replaced by its logs.
pub fn members(arguments: &[PathBuf]) -> Result<Vec<Member>, Failure> {
    let mut members = Vec::new();
    for path in arguments {
        let is_folder = file_named(path).is_dir() && spools::named_by(path).is_empty();
        let found = is_folder.then(|| wakeline_input::logs_in(path)).transpose();
        let folder = found.map_err(Failure::new)?.flatten();
        if let Some(count @ 1..) = folder.as_ref().map(|folder| folder.left_out) {
            messages::warn(format_args!(
                "reading the Darshan logs in {path:?}, and not its Wakeline logs ({count}), \
                 which may be of the same runs; name those to add them"
            ));
        }
        let is_from_folder = folder.is_some();
        let paths = folder.map_or_else(|| vec![path.clone()], |folder| folder.logs);
        members.extend(paths.into_iter().map(|path| Member {
            path,
            is_from_folder,
        }));
    }
    Ok(members)
}

/// What all the names of one file have in common.
pub fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|it| (it.dev(), it.ino()))
}

/// Whether writing to `output` would replace what the argument `input` names.
pub fn is_same_file(input: &Path, output: &Path) -> bool {
    identity(output).is_some_and(|output| identity(file_named(input)) == Some(output))
}

/// Whether a file starts as a Wakeline log does.
pub fn is_log(path: &Path) -> bool {
    let mut prefix = Vec::new();
    let length = wakeline_wake::PREFIX_BYTES as u64;
    let read = File::open(path).and_then(|file| file.take(length).read_to_end(&mut prefix));
    read.is_ok() && wakeline_wake::is_log(&prefix)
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
