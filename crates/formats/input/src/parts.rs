//! The folders in which the nodes of a parallel job leave their parts: `LOG.parts/JOB/`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::ErrorKind;

const FOLDER: &str = "parts";
const FINISHED: &str = "wake";
const IN_PROGRESS: &str = "partial";

/// The parts of one job.
pub(crate) struct Job {
    pub folder: PathBuf,
    /// In order of name.
    parts: Vec<PathBuf>,
    /// How many jobs it was chosen from.
    candidates: usize,
}

impl Job {
    /// The job that `path` names; `None` if it is to be opened as a file.
    pub fn find(path: &Path) -> Result<Option<Self>, ErrorKind> {
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => Self::in_folder(path),
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                let folder = path.with_added_extension(FOLDER);
                folder.is_dir().then(|| Self::latest(&folder)).transpose()
            }
            _ => Ok(None),
        }
    }

    fn in_folder(path: &Path) -> Result<Option<Self>, ErrorKind> {
        // Either spelling counts: `.` hides the real names, and a link may lead to any.
        let real = path.canonicalize()?;
        let spellings = [path, &real];
        let is_parts = |path: &Path| has_extension(path, FOLDER);
        if spellings.into_iter().any(is_parts) {
            Self::latest(path).map(Some)
        } else if spellings.into_iter().filter_map(Path::parent).any(is_parts) {
            let job = Self::at(path.to_owned(), 1)?;
            job.ok_or(ErrorKind::NoParts).map(Some)
        } else {
            Ok(None)
        }
    }

    /// `None` if the folder holds no parts.
    fn at(folder: PathBuf, candidates: usize) -> io::Result<Option<Self>> {
        let mut named = entries(&folder)?;
        named.retain(|it| has_extension(it, FINISHED) || has_extension(it, IN_PROGRESS));
        // A finished part holds all that its partial one does, which must not count twice.
        let is_superseded = |part: &Path| {
            let finished = [part.with_extension(FINISHED), part.with_extension("")];
            has_extension(part, IN_PROGRESS) && finished.iter().any(|it| named.contains(it))
        };
        // A part that has just been renamed stays in the list, so that the caller looks again.
        let is_file = |part: &Path| fs::metadata(part).map_or(true, |it| it.is_file());
        let parts = named.iter().filter(|it| !is_superseded(it) && is_file(it));
        let parts: Vec<_> = parts.cloned().collect();
        Ok((!parts.is_empty()).then_some(Self {
            folder,
            parts,
            candidates,
        }))
    }

    /// Of the jobs in `LOG.parts` that have parts, the one that changed last.
    fn latest(folder: &Path) -> Result<Self, ErrorKind> {
        let mut folders = entries(folder)?;
        folders.retain(|it| it.is_dir());
        let candidates = folders.len();
        let mut jobs = Vec::new();
        for folder in folders {
            jobs.extend(Self::at(folder, candidates)?);
        }
        let latest = jobs.into_iter().max_by_key(Self::changed);
        latest.ok_or(ErrorKind::NoParts)
    }

    /// Appending to a part does not change its folder's time.
    fn changed(&self) -> Option<SystemTime> {
        let paths = self.parts.iter().chain([&self.folder]);
        let times = paths.filter_map(|path| fs::metadata(path).ok()?.modified().ok());
        times.max()
    }

    pub fn notice(&self) -> Option<String> {
        (self.candidates > 1).then(|| {
            format!(
                "reading {:?}, the latest of {} jobs there; name another job's folder to read that",
                self.folder, self.candidates
            )
        })
    }

    /// Joins the parts in a file that has no name. The copy needs one descriptor, and stays
    /// readable while the job goes on to rename and remove its parts.
    pub fn join(&self) -> Result<File, ErrorKind> {
        let failed = ErrorKind::temporary("joining its parts in");
        let file = tempfile::tempfile().map_err(wakeline_wake::Error::Io);
        file.and_then(|file| wakeline_wake::join(&self.parts, file))
            .map_err(|error| match error {
                wakeline_wake::Error::Io(error) => failed(error),
                other => other.into(),
            })
    }
}

fn entries(folder: &Path) -> io::Result<BTreeSet<PathBuf>> {
    fs::read_dir(folder)?.map(|it| Ok(it?.path())).collect()
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|it| it == extension)
}
