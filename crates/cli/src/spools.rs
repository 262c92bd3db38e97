//! Finding the spools of jobs that are still running, or whose `run` was killed.

use std::fs::File;
use std::io::BufWriter;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use wakeline_input::Input;
use wakeline_launch::{Output, Spool};
use wakeline_report::escape;
use wakeline_seal::{spool_of, spool_status};

use crate::messages::{self, Failure};
use crate::status_line::StatusLine;

/// Made in a leftover spool once `run` has mentioned it.
const MENTIONED: &str = "mentioned";

fn shell_word(path: &Path) -> String {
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
    (recorded == partial.canonicalize().ok()?).then_some(spool)
}

/// The spools that `path` stands for: itself, those in it, or those feeding a log of that name.
pub fn named_by(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        let mut spools = Spool::all_in(path);
        spools.push(path.to_owned());
        spools.retain(|folder| is_spool(folder));
        return spools;
    }
    match feeding(path) {
        Some(spool) => vec![spool],
        None => (Output::partials_of(path)
            .iter()
            .filter_map(|it| feeding(it)))
        .collect(),
    }
}

/// The spool to read in place of the input `path`, if there is one.
pub fn behind(path: &Path) -> Result<Option<PathBuf>, Failure> {
    let mut spools = named_by(path);
    if path.is_file() && feeding(path).is_none() {
        let is_live = |spool: &&PathBuf| spool_status(spool).is_ok_and(|it| it.launcher_alive);
        if let Some(spool) = spools.iter().rfind(is_live) {
            messages::warn(format_args!(
                "{} is from an earlier run; for the one that is still running, read {}",
                path.display(),
                shell_word(spool)
            ));
        }
        return Ok(None);
    }
    if path.is_dir() && spools.len() > 1 {
        return Err(several(&spools));
    }
    Ok(spools.pop())
}

/// The error for spools of different runs where one is needed.
pub fn several(spools: &[PathBuf]) -> Failure {
    let names: Vec<_> = spools.iter().map(|spool| shell_word(spool)).collect();
    Failure::new(format_args!(
        "these spools are from different runs; name one of them: {}",
        names.join(" ")
    ))
}

/// What a spool holds so far, as a log that lasts as long as the result.
pub fn snapshot(spool: &Path) -> Result<Input, Failure> {
    let file = tempfile::tempfile().map_err(|error| {
        Failure::new(format_args!(
            "cannot make a temporary log of {}: {error}; set TMPDIR to a writable folder",
            spool.display()
        ))
    })?;
    let status_line = StatusLine::new(false);
    wakeline_seal::recover(spool, BufWriter::new(&file), &|step| status_line.show(step))
        .map_err(Failure::new)?;
    let path = format!("/proc/self/fd/{}", file.as_raw_fd());
    wakeline_input::open(path.as_ref()).map_err(Failure::new)
}

/// Warns of this user's abandoned spools beside `own`. A quiet run mentions each only once.
pub fn mention_leftovers(own: &Path, quiet: bool) {
    let owner = |folder: &Path| folder.symlink_metadata().map(|it| it.uid()).ok();
    let mut leftovers = own.parent().map(Spool::all_in).unwrap_or_default();
    leftovers.retain(|spool| {
        owner(spool) == owner(own)
            && spool_status(spool).is_ok_and(|status| !status.launcher_alive)
            && (File::create_new(spool.join(MENTIONED)).is_ok() || !quiet)
    });
    if let Some(first) = leftovers.first() {
        let others = match leftovers.len() - 1 {
            0 => String::new(),
            count => format!(" (and {count} more beside it)"),
        };
        messages::warn(format_args!(
            "an earlier run left the spool {}{others}; `{} --remove` turns it into a log",
            first.display(),
            recover_command(first)
        ));
    }
}
