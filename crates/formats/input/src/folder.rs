//! A folder of logs, which are read together as one workflow.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Read};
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
/// Links to files are followed, and links to folders are not.
///
/// # Errors
///
/// A folder cannot be listed.
pub fn logs_in(path: &Path) -> Result<Option<Folder>, Error> {
    let is_plain_folder = |path: &Path| path.is_dir() && matches!(Job::find(path), Ok(None));
    let (mut darshan, mut wakeline) = (Vec::new(), Vec::new());
    let mut pending = vec![path.to_owned()];
    while let Some(folder) = pending.pop() {
        if !is_plain_folder(&folder) {
            continue;
        }
        let entries = fs::read_dir(&folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries = entries.map_err(|error| Error {
            path: folder,
            cause: ErrorKind::Io(error),
        })?;
        for entry in entries {
            let path = entry.path();
            let prefix = prefix(&path).unwrap_or_default();
            let ends_in = |ending: &str| path.extension().is_some_and(|it| it == ending);
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                pending.push(path);
            // By name too, so that a log that cannot be read is reported and not passed over.
            } else if wakeline_darshan::is_log(&prefix) || ends_in("darshan") {
                darshan.push(path);
            } else if ends_in("wake") || wakeline_wake::is_log(&prefix) && !ends_in("partial") {
                wakeline.push(path);
            }
        }
    }
    let (mut logs, left_out) = match darshan.is_empty() {
        true => (wakeline, 0),
        false => (darshan, wakeline.len()),
    };
    logs.sort();
    let mut seen = HashSet::new();
    logs.retain(|log| fs::metadata(log).map_or(true, |it| seen.insert((it.dev(), it.ino()))));
    Ok((!logs.is_empty()).then_some(Folder { logs, left_out }))
}

fn prefix(path: &Path) -> Option<Vec<u8>> {
    // Opening a pipe would wait for a writer.
    let file = File::open(path.is_file().then_some(path)?).ok()?;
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
