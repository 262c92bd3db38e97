//! The folder `LOG.parts/JOB`, in which each node leaves its part of the log.
//!
//! Only `rename`, `link`, exclusive creation and listing are relied on, because network file systems
//! honour those. A part's name says all that another node needs to know of it.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use wakeline_seal::{FileVersion, hide_from_git};

const FOLDER_SUFFIX: &str = ".parts";
const UNFINISHED: &str = ".partial";
const FINISHED: &str = ".wake";
const SUCCEEDED: &str = "ok";
const FAILED: &str = "failed";
const JOINER: &str = "joiner-";
const JOINED: &str = "joined";
const ENTERED: &str = "rank-";

/// This machine's name.
pub fn host_name() -> String {
    rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned()
}

/// A job's parts folder.
#[derive(Clone, Debug)]
pub struct Parts {
    folder: PathBuf,
}

/// What a parts folder holds at one moment.
#[derive(Debug, Default)]
pub struct PartsListing {
    /// The finished parts, by name.
    pub finished: Vec<PathBuf>,
    /// The parts still being written, or whose sealer was killed.
    pub unfinished: Vec<PathBuf>,
    /// The ranks in the finished parts.
    pub ranks: u32,
    /// Whether one of those ranks failed.
    pub has_failure: bool,
    /// Whether some of the parts have been joined before.
    pub was_joined: bool,
}

impl Parts {
    /// The folder that holds the parts of every job that writes `log`.
    pub fn root_of(log: &Path) -> PathBuf {
        let mut root = log.as_os_str().to_owned();
        root.push(FOLDER_SUFFIX);
        root.into()
    }

    /// The folder of one job.
    pub fn new(log: &Path, job: &str) -> Self {
        Self {
            folder: Self::root_of(log).join(job),
        }
    }

    /// The parts folder that `folder` is.
    pub fn at(folder: &Path) -> Option<Self> {
        let folder = std::path::absolute(folder).ok()?;
        let root = folder.parent()?.as_os_str().as_encoded_bytes();
        root.ends_with(FOLDER_SUFFIX.as_bytes())
            .then_some(Self { folder })
    }

    /// The folder of the job that changed last below `root`.
    pub fn latest_in(root: &Path) -> Option<Self> {
        root.as_os_str()
            .as_encoded_bytes()
            .strip_suffix(FOLDER_SUFFIX.as_bytes())?;
        let jobs = fs::read_dir(root).ok()?.flatten();
        let latest = jobs.max_by_key(|job| job.metadata().and_then(|it| it.modified()).ok())?;
        Self::at(&latest.path())
    }

    /// Tells apart launches that all have the id `name`, and gives one for this rank's launch alone.
    ///
    /// Each rank leaves its number in the newest of their folders. One that finds it there already
    /// belongs to a later launch, and opens the next folder.
    pub fn enter(log: &Path, name: &str, rank: u32) -> String {
        let jobs = fs::read_dir(Self::root_of(log)).into_iter().flatten();
        let numbers = jobs.flatten().filter_map(|job| {
            let job = job.file_name();
            job.to_str()?
                .strip_prefix(name)?
                .strip_prefix('-')?
                .parse()
                .ok()
        });
        let mut number: u64 = numbers.max().unwrap_or(1);
        loop {
            let id = format!("{name}-{number}");
            match Self::new(log, &id).create(&format!("{ENTERED}{rank}")) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
                // A folder that cannot be written is the sealer's to report.
                _ => return id,
            }
        }
    }

    /// Creates this node's part, empty and unfinished.
    ///
    /// # Errors
    ///
    /// The log's folder cannot be written.
    pub fn start_part(&self) -> io::Result<PathBuf> {
        let host = host_name().replace('/', "_");
        // Containers on one host can repeat a pid.
        let mut repeats = String::new();
        let part = loop {
            let stem = format!("{host}{repeats}.{}", std::process::id());
            let has_stem = |part: &PathBuf| part.to_string_lossy().contains(&format!("/{stem}."));
            match self.create(&format!("{stem}{UNFINISHED}")) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Ok(part) if self.list().finished.iter().any(has_stem) => fs::remove_file(part)?,
                part => break part?,
            }
            repeats = format!(
                "+{}",
                UNIX_EPOCH.elapsed().unwrap_or_default().subsec_nanos()
            );
        };
        hide_from_git(&self.folder);
        Ok(part)
    }

    /// Makes an empty file that must be new, and the folders for it.
    fn create(&self, name: &str) -> io::Result<PathBuf> {
        let file = self.folder.join(name);
        let create = || {
            for folder in self.folder.parent().into_iter().chain([&*self.folder]) {
                match DirBuilder::new().mode(0o700).create(folder) {
                    Err(error) if error.kind() != io::ErrorKind::AlreadyExists => {
                        return Err(error);
                    }
                    _ => {}
                }
            }
            File::options()
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&file)
        };
        // Another job that has just finished may be removing the folders.
        create().or_else(|_| create()).map(|_| file)
    }

    /// Marks a part as finished, and gives its new path.
    ///
    /// # Errors
    ///
    /// It cannot be renamed.
    pub fn finish_part(part: &Path, ranks: u32, succeeded: bool) -> io::Result<PathBuf> {
        let state = if succeeded { SUCCEEDED } else { FAILED };
        let finished = part.with_extension(format!("{ranks}.{state}{FINISHED}"));
        fs::rename(part, &finished).map(|()| finished)
    }

    /// Lists the folder.
    pub fn list(&self) -> PartsListing {
        let mut listing = PartsListing::default();
        for entry in fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if let Some(stem) = name.strip_suffix(FINISHED) {
                let mut fields = stem.rsplit('.');
                listing.has_failure |= fields.next() != Some(SUCCEEDED);
                let ranks = fields.next().and_then(|ranks| ranks.parse().ok());
                listing.ranks = listing.ranks.saturating_add(ranks.unwrap_or(0));
                listing.finished.push(entry.path());
            } else if name.ends_with(UNFINISHED) {
                listing.unfinished.push(entry.path());
            }
            listing.was_joined |= name.starts_with(JOINER);
        }
        listing.finished.sort();
        listing
    }

    /// Whether the node that wrote `own_part` is the one to join exactly these parts.
    pub fn win_election(&self, own_part: &Path, listing: &PartsListing) -> bool {
        let claim = self
            .folder
            .join(format!("{JOINER}{}", listing.finished.len()));
        match fs::hard_link(own_part, &claim) {
            Ok(()) => true,
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound
                ) =>
            {
                false
            }
            // Some file systems have no links.
            Err(_) => fs::create_dir(&claim).is_ok(),
        }
    }

    /// Remembers the log that the parts so far have been joined into.
    pub fn note_log(&self, log: &Path) {
        let version = format!("{:?}", FileVersion::of(log));
        let _ = fs::write(self.folder.join(JOINED), version);
    }

    /// Whether `file` is that log, and not one that another job has written since.
    pub fn gave(&self, file: &Path) -> bool {
        let noted = fs::read_to_string(self.folder.join(JOINED));
        noted.is_ok_and(|noted| noted == format!("{:?}", FileVersion::of(file)))
    }

    /// Removes the job's folder, and the one above it unless another job is using that.
    pub fn remove(&self) {
        // A node that listed a half-removed folder could win an election and join too few parts.
        let aside = self.folder.with_extension("joined");
        let moved = fs::rename(&self.folder, &aside);
        let _ = fs::remove_dir_all(moved.map_or(&self.folder, |()| &aside));
        let _ = self.folder.parent().map(fs::remove_dir);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rank_that_comes_again_begins_another_launch() {
        let root = tempfile::tempdir().unwrap();
        let enter = |rank| Parts::enter(&root.path().join("a.wake"), "job", rank);
        assert_eq!(
            [0, 1, 1, 2, 0, 0].map(enter),
            ["job-1", "job-1", "job-2", "job-2", "job-2", "job-3"]
        );
    }

    #[test]
    fn names_carry_the_counts_and_one_node_wins() {
        let root = tempfile::tempdir().unwrap();
        let parts = Parts::new(&root.path().join("a.wake"), "job");
        let first = Parts::finish_part(&parts.start_part().unwrap(), 3, true).unwrap();
        let second = parts.start_part().unwrap();
        assert_eq!(
            (parts.list().ranks, parts.list().unfinished),
            (3, vec![second.clone()])
        );

        let second = Parts::finish_part(&second, 5, false).unwrap();
        let listing = parts.list();
        assert_eq!(
            (listing.ranks, listing.has_failure, listing.was_joined),
            (8, true, false)
        );
        assert_eq!(
            [&second, &first].map(|part| parts.win_election(part, &listing)),
            [true, false]
        );
        assert!(parts.list().was_joined);
        parts.remove();
        assert_eq!(fs::read_dir(&root).unwrap().count(), 0);
    }
}
