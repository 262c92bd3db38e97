//! Making a log of an unfinished job, and clearing away what it left.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use wakeline_input::Input;
use wakeline_seal::{Output, Spool, spool_status};

use super::UnfinishedJob;
use super::find::{parts_of, spools_of, without_spool};
use crate::{Error, Progress, Warn};

impl UnfinishedJob {
    /// Writes it as the log `path`. Gives the number of its events, and warnings.
    pub fn recover(&self, path: &Path, progress: Progress) -> Result<(u64, Vec<String>), Error> {
        let mut output = Output::claim(path).map_err(Error::new)?;
        let log = path.display();
        let cannot_write = |error: io::Error| {
            Error::new(format_args!(
                "cannot write {log}: {error}; the spool is unchanged, so try again with another -o"
            ))
        };
        self.write_log(&mut output.writer(), progress)?;

        let new = wakeline_input::open(output.partial()).map_err(Error::new)?;
        let (run, events) = extent(&new);
        let is_superseded = |old: &Path| {
            wakeline_input::open(old)
                .is_ok_and(|old| extent(&old).0 == run && extent(&old).1 <= events)
        };
        let backup = output.publish(is_superseded).map_err(cannot_write)?;
        let kept =
            backup.map(|backup| format!("the earlier {log} is kept as {}", backup.display()));
        let gaps = new
            .source()
            .catalog()
            .gaps
            .iter()
            .filter(|gap| gap.reason != "recovered");
        let gaps = gaps.map(|gap| format!("{}: {}", gap.reason, gap.detail));
        Ok((events, kept.into_iter().chain(gaps).collect()))
    }

    /// The one job that `paths` name: its spools, folders that hold them, or its partial logs.
    pub fn find(paths: &[PathBuf]) -> Result<Self, Error> {
        let (mut found, mut folder) = (Vec::new(), None);
        for path in paths {
            let (spools, parts) = (spools_of(path), parts_of(path));
            if spools.is_empty()
                && paths.len() == 1
                && let Some(job) = without_spool(path)?
            {
                return Ok(job);
            }
            if spools.is_empty() && parts.is_none() {
                if path.is_file() && wakeline_wake::is_log_file(path) {
                    return Err(Error::new(format_args!(
                        "{0} is a log, and its spool is gone; `wakeline report {0}` reads what it holds",
                        path.display()
                    )));
                }
                let cause = spool_status(path).err().map(|error| error.to_string());
                return Err(Error::new(format_args!(
                    "{} holds no spool ({}); name a wakeline-spool-… folder, or the folder that has one",
                    path.display(),
                    cause.unwrap_or_default()
                )));
            }
            folder = folder.or(parts.filter(|_| spools.is_empty()));
            found.extend(spools);
        }
        Self::of(found, folder)
    }

    /// Deletes its spools and parts, unless it is still running.
    ///
    /// The statuses are from before the recovery: a job that was running then has done more since.
    pub fn remove(&self, warn: Warn) -> Result<(), Error> {
        let mut spools = self.spools.iter();
        if spools
            .any(|(spool, it)| it.launcher_alive || it.recorders_alive || Spool::is_in_use(spool))
        {
            warn("the job is still running, so its spool is kept".into());
            return Ok(());
        }
        for (spool, status) in &self.spools {
            // One that has moved beside the log is behind a link.
            let partial = status.partial_log.canonicalize();
            (partial.map_or(Ok(()), fs::remove_file))
                .and_then(|()| Spool::remove(spool))
                .map_err(|error| {
                    Error::new(format_args!(
                        "the log is written, but {} cannot be removed: {error}; delete it by hand",
                        spool.display()
                    ))
                })?;
        }
        if self.has_orphans() {
            warn(
            "partial logs whose spools are not here are kept; delete them once the job has ended".into(),
        );
        } else if let Some(folder) = &self.folder {
            folder.remove();
        }
        Ok(())
    }
}

/// Which run a log is of, and how many of its events it has.
fn extent(log: &Input) -> (u64, u64) {
    let log = log.source();
    let events = log.blocks().iter().map(|block| block.events).sum();
    (log.catalog().run.start_unix_ns, events)
}
