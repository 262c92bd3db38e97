//! Finding the spools of jobs that are still running, or whose `run` was killed.

use std::fs::File;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use wakeline_model::escape::shell_path;
use wakeline_seal::{Output, Spool, spool_of, spool_status};

use super::unfinished::{UnfinishedJob, is_partial};
use crate::parts::Parts;
use crate::{Error, Warn};

/// Made in a leftover spool once `run` has mentioned it.
const MENTIONED: &str = "mentioned";

/// What to type to recover a spool.
pub fn recover_command(spool: &Path) -> String {
    format!("wakeline recover {} -o LOG", shell_path(spool))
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
pub fn spools_of(path: &Path) -> Vec<PathBuf> {
    if let Some(parts) = parts_of(path) {
        let unfinished = parts.list().unfinished;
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

/// The newest partial log that `path` is, or has beside it as a log.
fn partial_of(path: &Path) -> Option<PathBuf> {
    let mut partials = Output::partials_of(path);
    partials.extend(is_partial(path).then(|| path.to_owned()));
    (partials.into_iter()).rfind(|it| it.is_file() && spool_of(it).is_some())
}

/// What the newest unfinished run of `path` has put in the log's folder, for when it has no spool
/// on this machine.
pub fn without_spool(path: &Path) -> Result<Option<UnfinishedJob>, Error> {
    let parts = parts_of(path).map(|parts| UnfinishedJob::of(Vec::new(), Some(parts)));
    let candidates = parts.transpose()?.into_iter();
    let candidates = candidates.chain(partial_of(path).map(UnfinishedJob::of_partial));
    let dated = candidates.filter_map(|it| Some((it.start()?, it)));
    Ok(dated.max_by_key(|(start, _)| *start).map(|(_, it)| it))
}

/// What to read in place of the input `path`, if its job has no finished log.
pub fn unfinished_job_of(path: &Path, warn: Warn) -> Result<Option<UnfinishedJob>, Error> {
    let spools = spools_of(path);
    let is_unfinished = feeding(path).is_some() || partial_of(path).as_deref() == Some(path);
    let log = path
        .metadata()
        .ok()
        .filter(|it| it.is_file() && !is_unfinished);
    let written = log.and_then(|it| it.modified().ok());
    let job = match spools.is_empty() {
        true => without_spool(path),
        false => UnfinishedJob::of(spools, None).map(Some),
    };
    let Some(written) = written else {
        // Finished parts are read where they are.
        return job.map(|job| job.filter(|it| !it.spools.is_empty() || it.has_orphans()));
    };
    let Ok(Some(job)) = job else {
        return Ok(None);
    };
    let is_live = job.spools.iter().any(|(_, it)| it.launcher_alive);
    if !is_live && job.start() <= Some(written) {
        return Ok(None);
    }
    let log = shell_path(path);
    match job.spools.last() {
        Some((spool, _)) if is_live || job.folder.is_none() => {
            warn(format!(
                "{log} is from an earlier run; for the one that is still running or was killed, read {}",
                shell_path(spool)
            ));
            Ok(None)
        }
        _ => {
            warn(format!(
                "reading a run that has not finished, since {log} is from an earlier one; for that one, give `- < {log}`"
            ));
            Ok(Some(job))
        }
    }
}

/// A warning of this user's abandoned spools beside `own`. A quiet run mentions each only once.
pub fn leftover_spools(own: &Path, quiet: bool) -> Option<String> {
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
