//! Finding the spools of jobs that are still running, or whose `run` was killed.

use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use wakeline_launch::{Output, Parts, Spool};
use wakeline_report::escape;
use wakeline_seal::{SpoolStatus, spool_of, spool_status};

use crate::messages::{self, Failure};
use crate::remains::Remains;

/// Made in a leftover spool once `run` has mentioned it.
const MENTIONED: &str = "mentioned";

/// A path as it has to be typed.
pub fn shell_word(path: &Path) -> String {
    escape::shell_word(path.as_os_str().as_bytes()).to_string()
}

/// What to type to recover a spool.
pub fn recover_command(spool: &Path) -> String {
    format!("wakeline recover {} -o LOG", shell_word(spool))
}

fn is_spool(folder: &Path) -> bool {
    spool_status(folder).is_ok()
}

/// The spool of a partial log, if it is on this machine and still belongs to that log.
fn feeding(partial: &Path) -> Option<PathBuf> {
    let spool = partial.is_file().then(|| spool_of(partial))??;
    let recorded = spool_status(&spool).ok()?.partial_log;
    (recorded.canonicalize().ok()? == partial.canonicalize().ok()?).then_some(spool)
}

/// The parts folder that `path` is, holds, or would have beside it as a log.
pub fn parts_of(path: &Path) -> Option<Parts> {
    let itself = Parts::at(path).filter(|_| path.is_dir());
    (itself.or_else(|| Parts::latest_in(path))).or_else(|| Parts::latest_in(&Parts::root_of(path)))
}

/// The spools that `path` stands for: itself, those in it, or those feeding a log of that name.
pub fn named_by(path: &Path) -> Vec<PathBuf> {
    if let Some(parts) = parts_of(path) {
        let unfinished = parts.tally().unfinished;
        let spools: Vec<_> = unfinished.iter().filter_map(|part| feeding(part)).collect();
        if !spools.is_empty() || path.is_dir() {
            return spools;
        }
    }
    if path.is_dir() {
        let mut spools = Spool::all_in(path);
        spools.push(path.to_owned());
        spools.retain(|folder| is_spool(folder));
        return spools;
    }
    let newest = || {
        Output::partials_of(path)
            .iter()
            .rev()
            .find_map(|it| feeding(it))
    };
    feeding(path).or_else(newest).into_iter().collect()
}

/// What to read in place of the input `path`, if its job has no finished log.
pub fn behind(path: &Path) -> Result<Option<Remains>, Failure> {
    let spools = named_by(path);
    if path.is_file() && feeding(path).is_none() {
        let written = path.metadata().and_then(|it| it.modified()).ok();
        let is_later = |status: SpoolStatus| {
            let start = UNIX_EPOCH + Duration::from_nanos(status.start_unix_ns);
            status.launcher_alive || Some(start) > written
        };
        if let Some(spool) = (spools.iter()).rfind(|it| spool_status(it).is_ok_and(is_later)) {
            messages::warn(format_args!(
                "{} is from an earlier run; for the one that is still running or was killed, read {}",
                path.display(),
                shell_word(spool)
            ));
        }
        return Ok(None);
    }
    (!spools.is_empty())
        .then(|| Remains::of(spools, None))
        .transpose()
}

/// A warning of this user's abandoned spools beside `own`. A quiet run mentions each only once.
pub fn leftovers(own: &Path, quiet: bool) -> Option<String> {
    let owner = |folder: &Path| folder.symlink_metadata().map(|it| it.uid()).ok();
    let mut leftovers = own.parent().map(Spool::all_in).unwrap_or_default();
    leftovers.retain(|spool| {
        owner(spool) == owner(own)
            && !Spool::is_in_use(spool)
            && spool_status(spool).is_ok_and(|status| !status.launcher_alive)
            && (File::create_new(spool.join(MENTIONED)).is_ok() || !quiet)
    });
    let first = leftovers.first()?;
    let others = match leftovers.len() - 1 {
        0 => String::new(),
        count => format!(" (and {count} more beside it)"),
    };
    Some(format!(
        "an earlier run left the spool {}{others}; `{} --remove` turns it into a log",
        first.display(),
        recover_command(first)
    ))
}
