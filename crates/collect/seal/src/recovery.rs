//! Making a whole log from a spool and its partial log, without changing either.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use wakeline_model::Gap;

use crate::Error;
use crate::assemble::{Builder, Ending, Sealed, in_rounds, manifest_in};
use crate::processes::Processes;
use crate::spool::{Manifest, Overflow, Records, Segment, SegmentInfo};

/// What a spool folder belongs to.
#[derive(Clone, Debug)]
pub struct SpoolStatus {
    /// Where its launcher put the partial log.
    pub partial_log: PathBuf,
    /// When its run began, in nanoseconds since the Unix epoch.
    pub start_unix_ns: u64,
    /// What the nodes of its job have in common, if that is a parallel one.
    pub job: Option<String>,
    /// Whether the launcher is still alive.
    pub launcher_alive: bool,
    /// Whether any traced process is.
    pub recorders_alive: bool,
}

/// Looks at a spool folder.
///
/// # Errors
///
/// It is no spool, or cannot be read.
pub fn spool_status(folder: &Path) -> Result<SpoolStatus, Error> {
    let records = Records::open(folder)?;
    let manifest = Manifest::read(folder)?;
    Ok(SpoolStatus {
        partial_log: manifest.partial_path().to_owned(),
        start_unix_ns: manifest.start_unix_ns,
        launcher_alive: records.has_launcher(),
        recorders_alive: has_recorders(&records, &manifest),
        job: manifest.job,
    })
}

fn has_recorders(records: &Records, manifest: &Manifest) -> bool {
    let processes = Processes::new();
    manifest.boot == Manifest::current_boot()
        && (records.segments().iter()).any(|info| processes.find(info.writer).is_some())
}

/// The log that a spool, or a copy of one, has been feeding, wherever it is now.
pub fn log_of(folder: &Path) -> Option<PathBuf> {
    Manifest::read(folder).ok()?.find_partial(folder)
}

/// Writes everything that has been recorded so far to `out`, as a whole log.
///
/// # Errors
///
/// `folder` is no spool, its partial log cannot be continued, or `out` cannot be written.
pub fn recover(
    folder: &Path,
    out: &mut dyn Write,
    progress: &dyn Fn(&str),
) -> Result<Sealed, Error> {
    let out = BufWriter::new(out);
    let records = Records::open(folder)?;
    let manifest = Manifest::read(folder)?;
    let (launcher_alive, header) = (records.has_launcher(), records.header());
    let same_boot = manifest.boot == Manifest::current_boot();
    let tick_ns = f64::from_bits(header.tick_ns.load(Ordering::Relaxed));
    let mut gaps = vec![ending_gap(
        launcher_alive,
        has_recorders(&records, &manifest),
    )];

    // A live sealer frees slots, so they are copied before its log is read: whatever has left the
    // spool by then is in the overflow or the log.
    progress("reading the spool");
    let (written, overflown) = (records.written(), Overflow::read(folder));
    let mut infos = records.segments();
    infos.sort_unstable_by_key(SegmentInfo::order);
    let copies = (infos.iter()).filter_map(|info| records.copy(info, 0..usize::MAX, Vec::new()));
    let segments: Box<dyn Iterator<Item = Segment>> = match launcher_alive {
        true => Box::new(copies.collect::<Vec<_>>().into_iter()),
        false => Box::new(copies),
    };

    let freed = header.requests.releases.get() as usize;
    let partial = manifest.partial_path().to_owned();
    let (mut builder, mut sealed) = match manifest.find_partial(folder) {
        Some(path) => {
            let file = File::open(&path).map_err(Error::on("read", &path))?;
            let resumed = wakeline_wake::resume(&file, out);
            let resumed = resumed.map_err(|cause| Error::PartialLog { path, cause })?;
            Builder::resume(resumed, manifest, tick_ns)
        }
        None => (
            Builder::new(out, folder, manifest, tick_ns)?,
            Default::default(),
        ),
    };
    // The overflow comes first, because a segment that is there too was copied there whole.
    let overflown = overflown.filter(|it| sealed.insert(it.number));
    in_rounds(overflown).try_for_each(|round| builder.add_segments(&round))?;
    let rest = segments.filter(|it| !sealed.contains(&it.number));
    in_rounds(rest).try_for_each(|round| builder.add_segments(&round))?;
    if sealed.len() < freed {
        let detail = format!(
            "the partial log {} is gone or cut short, and with it an earlier part of the run",
            partial.display()
        );
        gaps.push(Gap::new("damaged", detail));
    }
    let ending = Ending {
        anchor: None,
        same_boot,
        from_within: false,
        written,
        gaps,
    };
    Ok(builder.finish(Some(&records), ending, progress)?.0)
}

/// Writes what a partial log holds by itself to `out`, as a whole log. Says whether it did: one that
/// is whole already, or holds nothing of a run yet, is best read as it is.
///
/// # Errors
///
/// It cannot be read, or `out` cannot be written.
pub fn recover_without_spool(
    path: &Path,
    out: &mut dyn Write,
    progress: &dyn Fn(&str),
) -> Result<bool, Error> {
    let open = || File::open(path).map_err(Error::on("read", path));
    if !wakeline_wake::Reader::open(open()?).is_ok_and(|log| !log.is_whole()) {
        return Ok(false);
    }
    let resumed = wakeline_wake::resume(&open()?, BufWriter::new(out));
    let path = path.to_owned();
    let resumed = resumed.map_err(|cause| Error::PartialLog { path, cause })?;
    let Some(manifest) = manifest_in(&resumed) else {
        return Ok(false);
    };
    let lost = match manifest.flushes {
        true => "the calls of its last second, and those in progress, may be missing",
        false => "its later calls are in a spool that is gone or out of reach",
    };
    let detail = format!("the run was killed, or is still going on elsewhere; {lost}");
    let ending = Ending {
        anchor: None,
        same_boot: false,
        from_within: false,
        written: Default::default(),
        gaps: vec![Gap::new("unfinished", detail)],
    };
    // No segment is left whose ticks would need the clock's rate.
    let (builder, _) = Builder::resume(resumed, manifest, 1.0);
    builder.finish(None, ending, progress)?;
    Ok(true)
}

fn ending_gap(launcher_alive: bool, recorders_alive: bool) -> Gap {
    match launcher_alive || recorders_alive {
        true => Gap::new(
            "running",
            "the job is still running; this is what it has done so far",
        ),
        false => Gap::new(
            "recovered",
            "`wakeline run` did not finish this log, so how the command ended may be missing",
        ),
    }
}
