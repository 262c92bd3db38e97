//! Where in a trace's files one thread's or core's instructions are.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::drmemtrace::CodeMap;

/// The files of a core-sharded trace, any of which may have the only copy of an instruction's bytes.
pub(crate) struct Cores {
    pub(crate) files: Vec<PathBuf>,
    pub(crate) code: OnceLock<CodeMap>,
}

/// Instructions that ran one after another: a thread, or a core of a core-sharded trace.
#[derive(Clone)]
pub struct Stream {
    pub(crate) path: PathBuf,
    pub(crate) thread: Option<u64>,
    pub(crate) process: Option<u64>,
    /// Whether other threads' entries are mixed with this one's.
    pub(crate) shares_file: bool,
    pub(crate) cores: Option<Arc<Cores>>,
}

impl Stream {
    pub(crate) fn whole_file(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            thread: None,
            process: None,
            shares_file: false,
            cores: None,
        }
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its thread's id, unless it is a core or the format has no ids.
    pub fn thread(&self) -> Option<u64> {
        self.thread
    }

    /// The id of its thread's process.
    pub fn process(&self) -> Option<u64> {
        self.process
    }
}
