//! A workload, and one size of it that is ready to run.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tempfile::TempDir;

use crate::harness::Harness;

pub struct Workload {
    pub name: &'static str,
    pub kind: Kind,
    /// Its size in its own unit, in full and for `--quick`.
    pub sizes: (u64, u64),
    /// What to do, if something that it needs is absent.
    pub lacks: fn() -> Option<String>,
    pub prepare: fn(&Harness, u64) -> Result<Job>,
}

/// Decides how a workload is measured and judged.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    OneStack,
    RotatingStacks,
    NewStacks,
    Program,
}

impl Kind {
    pub fn is_loop(self) -> bool {
        self != Self::Program
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Transfers {
    pub calls: u64,
    pub bytes: u64,
}

impl Transfers {
    pub fn add(&mut self, calls: u64, bytes: u64) {
        self.calls += calls;
        self.bytes += bytes;
    }
}

/// The successful reads and writes of a job's checked files.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    pub reads: Transfers,
    pub writes: Transfers,
}

impl Traffic {
    pub fn calls(&self) -> u64 {
        self.reads.calls + self.writes.calls
    }

    pub fn bytes(&self) -> u64 {
        self.reads.bytes + self.writes.bytes
    }
}

pub struct Job {
    folder: TempDir,
    /// As the table shows it.
    pub size: String,
    /// What starts the ranks of an MPI job. A tool goes between it and the command.
    pub launcher: Vec<OsString>,
    pub command: Vec<OsString>,
    /// The folder whose files' events are counted.
    pub checked: PathBuf,
    /// Known without any of the tools.
    pub expected: Traffic,
    /// If not, only its writes are compared.
    pub knows_reads: bool,
    /// Whether it also makes system calls that pass no interposer, for which the log has a gap.
    pub has_bare_calls: bool,
    /// How many different stacks its first writes have, where that is the point.
    pub stacks: Option<u64>,
    /// The files of its busiest process, for sizing Darshan's memory.
    pub files: u64,
    /// The same for events. DXT takes room for a file's reads or writes in powers of two, from 64.
    pub dxt_events: u64,
}

impl Job {
    pub fn new(harness: &Harness, size: u64, unit: &str) -> Result<Self> {
        let folder = harness.data_folder()?;
        let job = Self {
            checked: folder.path().to_owned(),
            folder,
            size: format!("{unit}: {size}"),
            launcher: Vec::new(),
            command: Vec::new(),
            expected: Traffic::default(),
            knows_reads: true,
            has_bare_calls: false,
            stacks: None,
            files: 1,
            dxt_events: 0,
        };
        fs::create_dir(job.input())?;
        fs::create_dir(job.output())?;
        Ok(job)
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    pub fn input(&self) -> PathBuf {
        self.folder().join("input")
    }

    /// It is empty when a run starts.
    pub fn output(&self) -> PathBuf {
        self.folder().join("output")
    }

    /// Adds to the command.
    pub fn args(&mut self, words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> &mut Self {
        let words = words.into_iter().map(|word| word.as_ref().to_owned());
        self.command.extend(words);
        self
    }
}

pub fn empty_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder)?;
    }
    Ok(fs::create_dir(folder)?)
}

/// What to do, if one of these programs is not on the search path.
pub fn lacks_programs(names: &[&str]) -> Option<String> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_found =
        |name: &str| std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    let absent = names.iter().find(|name| !is_found(name))?;
    Some(format!("install {absent}"))
}
