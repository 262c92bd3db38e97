//! What there is of a job that has no finished log: spools, and parts whose spools are elsewhere.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use wakeline_input::Input;
use wakeline_model::escape::shell_path;
use wakeline_seal::{SpoolStatus, log_of, spool_of, spool_status};

use crate::parts::Parts;
use crate::{Error, Progress};

/// What all the names of one file have in common.
pub fn identity(path: &Path) -> Option<(u64, u64)> {
    path.metadata().ok().map(|it| (it.dev(), it.ino()))
}

pub fn is_partial(path: &Path) -> bool {
    path.extension().is_some_and(|it| it == "partial")
}

/// What there is of a job that has no finished log.
pub struct UnfinishedJob {
    pub(crate) spools: Vec<(PathBuf, SpoolStatus)>,
    /// The job's parts folder, if it is a parallel one.
    pub(super) folder: Option<Parts>,
    /// The parts and partial logs that none of the spools feeds.
    other_parts: Vec<PathBuf>,
}

impl UnfinishedJob {
    /// `spools` must all be of one job.
    pub(crate) fn of(spools: Vec<PathBuf>, folder: Option<Parts>) -> Result<Self, Error> {
        let spools: BTreeSet<_> = spools
            .into_iter()
            .map(|it| it.canonicalize().unwrap_or(it))
            .collect();
        let with_status = |spool: PathBuf| spool_status(&spool).map(|status| (spool, status));
        let spools = spools
            .into_iter()
            .map(with_status)
            .collect::<Result<Vec<_>, _>>();
        let mut spools = spools.map_err(Error::new)?;
        // Of a spool and its copies, one counts: the live one, if there is one.
        let origin = |it: &SpoolStatus| (it.partial_log.clone(), it.start_unix_ns);
        spools.sort_by_key(|(_, status)| (origin(status), !status.launcher_alive));
        spools.dedup_by_key(|(_, status)| origin(status));
        let same_job =
            |pair: &[(_, SpoolStatus)]| pair[0].1.job.is_some() && pair[0].1.job == pair[1].1.job;
        if !spools.windows(2).all(same_job) {
            let names: Vec<_> = spools.iter().map(|(spool, _)| shell_path(spool)).collect();
            return Err(Error::new(format_args!(
                "these spools are from different runs; name those of one: {}",
                names.join(" ")
            )));
        }
        let beside_log = |(_, status): &(_, SpoolStatus)| Parts::at(status.partial_log.parent()?);
        let folder = folder.or_else(|| spools.iter().find_map(beside_log));
        let listing = folder.as_ref().map(Parts::list).unwrap_or_default();
        // A spool may be a copy, under any name, so it is asked which part is its own.
        let fed = |(spool, _): &(PathBuf, _)| identity(&log_of(spool)?);
        let fed: BTreeSet<_> = spools.iter().filter_map(fed).collect();
        let names: BTreeSet<_> = spools
            .iter()
            .filter_map(|(spool, _)| spool.file_name())
            .collect();
        let is_fed = |part: &Path| {
            identity(part).is_some_and(|it| fed.contains(&it))
                // The part may have been renamed while its spool was being asked.
                || spool_of(part).is_some_and(|it| it.file_name().is_some_and(|it| names.contains(it)))
        };
        let mut other_parts = [listing.finished, listing.unfinished].concat();
        other_parts.retain(|part| !is_fed(part));
        Ok(Self {
            spools,
            folder,
            other_parts,
        })
    }

    /// A partial log whose spool is gone, or on another machine.
    pub(crate) fn of_partial(partial: PathBuf) -> Self {
        Self {
            spools: Vec::new(),
            folder: None,
            other_parts: vec![partial],
        }
    }

    /// Whether an unfinished part or partial log is among it without its spool.
    pub(crate) fn has_orphans(&self) -> bool {
        self.other_parts.iter().any(|part| is_partial(part))
    }

    /// When one of its nodes began, by that node's clock.
    pub(crate) fn start(&self) -> Option<SystemTime> {
        let of_part = |part: &PathBuf| {
            let part = wakeline_input::open(part).ok()?;
            Some(part.source().catalog().run.start_unix_ns).filter(|start| *start > 0)
        };
        let of_spool = self.spools.first().map(|(_, it)| it.start_unix_ns);
        let start = of_spool.or_else(|| self.other_parts.iter().find_map(of_part))?;
        Some(UNIX_EPOCH + Duration::from_nanos(start))
    }

    /// Writes all of it as one log. Nodes are sealed in parallel.
    pub(crate) fn write_log(&self, out: &mut dyn Write, progress: Progress) -> Result<(), Error> {
        if let ([(spool, _)], []) = (self.spools.as_slice(), self.other_parts.as_slice()) {
            return wakeline_seal::recover(spool, out, progress)
                .map(drop)
                .map_err(Error::new);
        }
        let folder = tempfile::tempdir().map_err(no_temporary_file)?;
        let seal = |(index, source): (usize, &PathBuf)| {
            let part = folder.path().join(format!("{index}.wake"));
            let out = &mut File::create(&part).map_err(no_temporary_file)?;
            let is_written = match index < self.spools.len() {
                true => wakeline_seal::recover(source, out, progress).map(|_| true),
                false => wakeline_seal::recover_without_spool(source, out, progress),
            };
            let is_written = is_written.map_err(Error::new)?;
            Ok(if is_written { part } else { source.clone() })
        };
        let spools = self.spools.iter().map(|(spool, _)| spool);
        let sources = Vec::from_iter(spools.chain(&self.other_parts));
        let parts = sources.into_par_iter().enumerate().map(seal);
        let parts = parts.collect::<Result<Vec<_>, Error>>()?;
        progress("joining the nodes' parts");
        wakeline_wake::join(&parts, out)
            .map(drop)
            .map_err(Error::new)
    }

    /// All of it so far, as a log that lasts as long as the result.
    pub(crate) fn snapshot(&self, progress: Progress) -> Result<Input, Error> {
        // In a container with a read-only root, nothing else may be writable.
        let in_spool = |error| {
            self.spools
                .first()
                .map_or(Err(error), |it| tempfile::tempfile_in(&it.0))
        };
        let file = tempfile::tempfile()
            .or_else(in_spool)
            .map_err(no_temporary_file)?;
        self.write_log(&mut &file, progress)?;
        let path = format!("/proc/self/fd/{}", file.as_raw_fd());
        wakeline_input::open(Path::new(&path)).map_err(Error::new)
    }
}

fn no_temporary_file(error: std::io::Error) -> Error {
    Error::new(format_args!(
        "cannot make a temporary log: {error}; set TMPDIR to a writable folder"
    ))
}
