//! One node's part of a job's log, and the joining of all parts by the node that finishes last.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use wakeline_launch::Supervisor;
use wakeline_seal::{FileVersion, Options, Output, PartialLog, Sealer, Spool};

use super::protocol::{Hello, NodeOutcome, NodeSettings};
use crate::parts::{Parts, PartsListing, host_name};
use crate::recovery::{leftover_spools, recover_command};
use crate::set_aside;

/// How long to wait for ranks that the launcher announced but that have not come. They may not be
/// traced at all; one that comes later starts another sealer.
pub const GRACE: Duration = Duration::from_secs(1);

/// The sealer is first, so that it stops before the spool is removed.
pub struct Part {
    pub sealer: Sealer,
    pub settings: NodeSettings,
    spool: Spool,
    partial: PathBuf,
    held: PartialLog,
    /// Otherwise it is in the spool, and the user has been told so.
    is_beside_log: bool,
    /// The file that had the log's name when this node began.
    earlier: Option<FileVersion>,
}

impl Part {
    pub fn start(hello: &Hello, warnings: &mut Vec<String>) -> Option<Self> {
        let started = Self::try_start(hello, warnings);
        let report = |error| {
            warnings.push(format!(
                "the ranks on {} run untraced: {error}{}",
                host_name(),
                set_aside(hello.settings.recording.log.as_ref())
            ))
        };
        started.map_err(report).ok()
    }

    fn try_start(hello: &Hello, warnings: &mut Vec<String>) -> Result<Self, Box<dyn Error>> {
        let settings = hello.settings.clone();
        let spool = Spool::create(settings.recording.spool.as_ref().map(Path::new))?;
        warnings.extend(leftover_spools(spool.path(), true));
        let beside_log = Parts::new(settings.recording.log.as_ref(), &settings.job).start_part();
        let is_beside_log = beside_log.is_ok();
        if let Err(error) = &beside_log {
            warnings.push(not_finished(
                settings.recording.log.as_ref(),
                error,
                spool.path(),
            ));
        }
        let partial = beside_log.or_else(|_| part_in(&spool).map(|(path, _)| path))?;
        let held = PartialLog::open(&partial)?;
        let sealer = Sealer::start(Options {
            job: Some(settings.job.clone()),
            ..settings
                .recording
                .sealer_options(&spool, held.clone(), &hello.arguments)
        });
        // An unfinished part would keep the other nodes from joining theirs.
        let sealer = sealer.inspect_err(|_| _ = std::fs::remove_file(&partial))?;
        Ok(Self {
            earlier: FileVersion::of(settings.recording.log.as_ref()),
            sealer,
            settings,
            spool,
            partial,
            held,
            is_beside_log,
        })
    }

    /// Finishes the part, and joins the job's log if no other node is still at work.
    pub fn finish(
        self,
        supervisor: &Supervisor,
        ranks: &BTreeSet<u32>,
        succeeded: bool,
    ) -> NodeOutcome {
        let Self {
            sealer,
            settings,
            spool,
            partial,
            held,
            is_beside_log,
            earlier,
        } = self;
        supervisor.linger(settings.recording.linger, || !sealer.survivors().is_empty());
        let log = Path::new(&settings.recording.log);
        let parts = Parts::new(log, &settings.job);
        let mut outcome = NodeOutcome::default();
        if !is_beside_log {
            // Recovery seals whatever this leaves undone.
            let _ = sealer.finish(&|_| ());
            spool.keep();
            return outcome;
        }
        let mut still_held = Some(held);
        let finish = || -> Result<bool, Box<dyn Error>> {
            sealer.finish(&|_| ())?;
            still_held.iter().try_for_each(PartialLog::sync)?;
            let own_part = Parts::finish_part(&partial, ranks.len() as u32, succeeded)?;
            // On NFS, an open file cannot be removed.
            still_held = None;
            // With no size from the launcher, only the ranks below this node's are known of.
            let least_size = ranks.last().map_or(0, |rank| rank.saturating_add(1));
            let size = settings.size.unwrap_or(least_size);
            let mut listing = parts.list();
            // In a short job, another node may not even have begun.
            supervisor.linger(GRACE, || {
                let is_early =
                    listing.ranks < size && listing.unfinished.is_empty() && !listing.has_failure;
                if is_early {
                    listing = parts.list();
                }
                is_early
            });
            let is_whole = listing.ranks >= size;
            if !listing.unfinished.is_empty() || !parts.win_election(&own_part, &listing) {
                return Ok(succeeded);
            }
            let went_well = is_whole && !listing.has_failure;
            let is_rerun = went_well && !settings.may_be_restart;
            let supersedes =
                |old: &Path| parts.gave(old) || is_rerun && FileVersion::of(old) == earlier;
            outcome.wrote_log = join(
                &settings,
                &parts,
                &listing,
                supersedes,
                &mut outcome.warnings,
            )?;
            // Whoever chose the spool's place may mean to recover a job that went wrong from there.
            if outcome.wrote_log && is_whole && (went_well || settings.recording.spool.is_none()) {
                parts.remove();
            }
            Ok(went_well)
        };
        let finished = { finish }();
        if let Some(Ok(held)) = still_held.map(|held| held.content())
            && held.metadata().is_ok_and(|part| part.nlink() == 0)
        {
            // If this fails too, recovery reports the loss as a gap.
            let _ = part_in(&spool).and_then(|(_, mut copy)| io::copy(&mut &held, &mut copy));
        }
        match finished {
            Ok(went_well) if went_well || settings.recording.spool.is_none() => {}
            Ok(_) => outcome.remarks.push(format!(
                "the job failed or lacks ranks, so the spool {} is kept; delete it once you have the log",
                spool.keep().display()
            )),
            Err(error) => {
                let moved = (FileVersion::of(log) == earlier).then(|| set_aside(log));
                let warning = not_finished(log, &error, &spool.keep());
                outcome.warnings.push(warning + &moved.unwrap_or_default());
            }
        }
        outcome
    }
}

fn not_finished(log: &Path, cause: &dyn Display, spool: &Path) -> String {
    format!(
        "cannot finish {}: {cause}; the records of {} are kept, and `{}` makes a log of them",
        log.display(),
        host_name(),
        recover_command(spool)
    )
}

/// A place for a part that cannot be beside the log. Recovery looks for it there.
fn part_in(spool: &Spool) -> io::Result<(PathBuf, File)> {
    let path = spool.path().join("log.partial");
    let mut options = File::options();
    let file = options
        .write(true)
        .create_new(true)
        .mode(0o600)
        .open(&path)?;
    Ok((path, file))
}

/// Says whether it wrote the log. It leaves that to a node that has finished since the listing.
fn join(
    settings: &NodeSettings,
    parts: &Parts,
    listing: &PartsListing,
    supersedes: impl Fn(&Path) -> bool,
    warnings: &mut Vec<String>,
) -> Result<bool, Box<dyn Error>> {
    let log = Path::new(&settings.recording.log);
    let mut output = Output::claim(log)?;
    if settings.recording.keeps_old && !listing.was_joined {
        output.keep_old();
    }
    let joined = wakeline_wake::join(&listing.finished, BufWriter::new(output.writer()));
    if parts.list().finished.len() != listing.finished.len() {
        return Ok(false);
    }
    joined?
        .into_inner()
        .map_err(io::IntoInnerError::into_error)?;
    let may_replace = |old: &Path| supersedes(old) && wakeline_wake::is_log_file(old);
    let backup = output.publish(may_replace)?;
    parts.note_log(log);
    if let Some(backup) = backup {
        warnings.push(format!(
            "the earlier {} is kept as {}",
            log.display(),
            backup.display()
        ));
    }
    Ok(true)
}
