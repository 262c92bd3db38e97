//! A folder of logs, which are read together as one workflow.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use wakeline_model::{Block, Catalog, Event, Gap, Source};

use crate::error::{Error, ErrorKind};
use crate::format::Opened;
use crate::parts::Job;

/// The logs in a folder and in the folders beneath it.
#[derive(Debug, Default)]
pub struct Folder {
    /// In order of path. A file with several names is listed once.
    pub logs: Vec<PathBuf>,
    /// How many Wakeline logs are left out because there are Darshan logs, which may have been
    /// exported from them.
    pub left_out: usize,
}

/// Lists the logs beneath `path`. `None` if it is no folder, holds no log, or is one job's parts.
///
/// # Errors
///
/// A folder cannot be listed.
pub fn logs_in(path: &Path) -> Result<Option<Folder>, Error> {
    let (mut darshan, mut wakeline) = (Vec::new(), Vec::new());
    for found in LogWalk::new(path) {
        match found? {
            (path, LogKind::Darshan) => darshan.push(path),
            (path, LogKind::Wakeline) => wakeline.push(path),
            (_, LogKind::Parts) => {}
        }
    }
    let (logs, left_out) = match darshan.is_empty() {
        true => (wakeline, 0),
        false => (darshan, wakeline.len()),
    };
    Ok((!logs.is_empty()).then_some(Folder { logs, left_out }))
}

/// What a [`LogWalk`] finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogKind {
    /// A Darshan log.
    Darshan,
    /// A Wakeline log.
    Wakeline,
    /// The parts of a parallel job that is running, or was never joined.
    Parts,
}

/// The logs beneath a folder, in order of path, listing one folder at a time. A folder that cannot
/// be listed is an error, and the walk goes on.
///
/// Links to files are followed, and links to folders are not. A file with several names comes once.
pub struct LogWalk {
    /// The last comes next. Each says whether it is a folder.
    pending: Vec<(PathBuf, bool)>,
    seen: HashSet<(u64, u64)>,
}

impl LogWalk {
    /// It finds nothing unless `path` is a folder.
    pub fn new(path: &Path) -> Self {
        Self {
            pending: Vec::from_iter(path.is_dir().then(|| (path.to_owned(), true))),
            seen: HashSet::new(),
        }
    }

    fn enter(&mut self, folder: &Path) -> io::Result<()> {
        let first = self.pending.len();
        let listed = fs::read_dir(folder)?.try_for_each(|entry| {
            let entry = entry?;
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            self.pending.push((entry.path(), is_folder));
            Ok(())
        });
        self.pending[first..].sort_unstable_by(|a, b| b.0.as_os_str().cmp(a.0.as_os_str()));
        listed
    }

    /// `None` if it is no log, or has come already.
    fn visit(&mut self, file: &Path) -> Option<LogKind> {
        match fs::metadata(file) {
            // Opening a pipe would wait for a writer.
            Ok(it) if !it.is_file() => None,
            Ok(it) => kind(file).filter(|_| self.seen.insert((it.dev(), it.ino()))),
            Err(_) => kind(file),
        }
    }
}

impl Iterator for LogWalk {
    type Item = Result<(PathBuf, LogKind), Error>;

    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let (path, is_folder) = self.pending.pop()?;
            if !is_folder {
                match self.visit(&path) {
                    Some(kind) => return Some(Ok((path, kind))),
                    None => continue,
                }
            }
            match Job::find(&path) {
                Ok(Some(_)) => return Some(Ok((path, LogKind::Parts))),
                Err(ErrorKind::NoParts) => {}
                Err(cause) => return Some(Err(Error { path, cause })),
                Ok(None) => {
                    if let Err(error) = self.enter(&path) {
                        let cause = ErrorKind::Io(error);
                        return Some(Err(Error { path, cause }));
                    }
                }
            }
        }
    }
}

/// By name too, so that a log that cannot be read is reported and not passed over.
fn kind(path: &Path) -> Option<LogKind> {
    let ends_in = |ending: &str| path.as_os_str().as_bytes().ends_with(ending.as_bytes());
    if ends_in(".darshan") || ends_in(".darshan.gz") {
        return Some(LogKind::Darshan);
    }
    let prefix = prefix(path).unwrap_or_default();
    let is_wakeline = ends_in(".wake") || wakeline_wake::is_log(&prefix) && !ends_in(".partial");
    match wakeline_darshan::is_log(&prefix) {
        true => Some(LogKind::Darshan),
        false => is_wakeline.then_some(LogKind::Wakeline),
    }
}

fn prefix(path: &Path) -> Option<Vec<u8>> {
    let file = File::open(path).ok()?;
    let mut prefix = Vec::new();
    let length = crate::recognise::PREFIX_BYTES as u64;
    file.take(length).read_to_end(&mut prefix).ok()?;
    Some(prefix)
}

/// Stands for a log that cannot be opened: it has nothing but a gap that says why.
#[derive(Debug)]
pub(crate) struct Unreadable(Catalog);

impl Unreadable {
    pub fn new(error: &Error) -> Self {
        let detail = format!("Nothing of it can be read: {}.", error.cause);
        Self(Catalog {
            gaps: vec![Gap::new("damaged", detail)],
            ..Catalog::default()
        })
    }
}

impl Source for Unreadable {
    fn catalog(&self) -> &Catalog {
        &self.0
    }

    fn blocks(&self) -> &[Block] {
        &[]
    }

    fn read_block(&self, _: usize, events: &mut Vec<Event>) -> Result<(), Gap> {
        events.clear();
        Err(self.0.gaps[0].clone())
    }
}

impl Opened for Unreadable {
    fn source(&self) -> &dyn Source {
        self
    }

    fn format(&self) -> &'static str {
        "unknown"
    }

    fn format_version(&self) -> u32 {
        0
    }

    fn is_whole(&self) -> bool {
        false
    }
}
