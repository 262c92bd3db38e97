//! The inputs that arguments name: logs, folders of logs, and jobs that have no log yet.

use std::path::{Path, PathBuf};

use wakeline_input::Input;

use crate::recovery::{identity, spools_of, unfinished_job_of};
use crate::{Error, Progress, Warn};

/// What there is so far of the job that `path` stands for, if that has no finished log.
pub fn open_unfinished(
    path: &Path,
    warn: Warn,
    progress: Progress,
) -> Option<Result<Input, Error>> {
    let attempt = || {
        let before = identity(path);
        let Some(job) = unfinished_job_of(path, warn)? else {
            return Ok(None);
        };
        let was_live = job.spools.iter().any(|(_, it)| it.launcher_alive);
        let snapshot = job.snapshot(progress)?;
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
    /// The argument, or a log in it.
    pub path: PathBuf,
    /// Whether the user named only its folder.
    pub is_from_folder: bool,
}

impl AsRef<Path> for Member {
    fn as_ref(&self) -> &Path {
        &self.path
    }
}

/// The inputs that arguments name, with each folder of logs replaced by its logs.
pub fn members(arguments: &[PathBuf], warn: Warn) -> Result<Vec<Member>, Error> {
    let mut members = Vec::new();
    for path in arguments {
        let is_folder = file_named(path).is_dir() && spools_of(path).is_empty();
        let found = is_folder.then(|| wakeline_input::logs_in(path)).transpose();
        let folder = found.map_err(Error::new)?.flatten();
        if let Some(count @ 1..) = folder.as_ref().map(|folder| folder.left_out) {
            warn(format!(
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

/// Whether writing to `output` would replace what the argument `input` names.
pub fn is_same_file(input: &Path, output: &Path) -> bool {
    identity(output).is_some_and(|output| identity(file_named(input)) == Some(output))
}
