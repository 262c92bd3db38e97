//! Finding out whether a program that was run could be traced.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// What may keep the recorder from seeing a program's I/O.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Obstacle {
    Go,
    Static,
    Setuid,
    Foreign,
    StaticGo,
}

impl Obstacle {
    /// Whether the recorder has got past it if it starts in the program.
    pub fn can_be_passed(self) -> bool {
        matches!(self, Self::Go | Self::Static | Self::StaticGo)
    }
}

/// The file that a launch names.
pub fn locate(program: &[u8], search_path: &[u8]) -> PathBuf {
    let path = |bytes| Path::new(OsStr::from_bytes(bytes));
    if program.starts_with(b"/") {
        return path(program).to_owned();
    }
    let folders = search_path.split(|byte| *byte == b':');
    let mut candidates = folders.map(|folder| path(folder).join(path(program)));
    let runnable = |path: &PathBuf| {
        (path.metadata()).is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0)
    };
    candidates
        .find(runnable)
        .unwrap_or_else(|| path(program).to_owned())
}

/// Remembers answers, because a job runs the same programs again and again and may delete them.
#[derive(Default)]
pub struct Programs {
    known: FxHashMap<PathBuf, ([i64; 3], Option<Obstacle>)>,
}

impl Programs {
    pub fn obstacle(&mut self, path: &Path) -> Option<Obstacle> {
        let known = self.known.get(path).copied();
        let Ok(file) = path.metadata() else {
            return known?.1;
        };
        let version = [file.ino() as i64, file.ctime(), file.ctime_nsec()];
        if let Some((_, obstacle)) = known.filter(|(seen, _)| *seen == version) {
            return obstacle;
        }
        let program = wakeline_symbols::inspect_program(path).ok()?;
        let obstacle = [
            (program.is_setuid, Obstacle::Setuid),
            (program.is_foreign, Obstacle::Foreign),
            (program.is_go && program.is_static, Obstacle::StaticGo),
            (program.is_go, Obstacle::Go),
            (program.is_static, Obstacle::Static),
        ];
        let obstacle = obstacle
            .into_iter()
            .find_map(|(applies, it)| applies.then_some(it));
        self.known.insert(path.to_owned(), (version, obstacle));
        obstacle
    }
}
