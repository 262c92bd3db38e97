//! What recovery needs to know about the run that made a spool.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirEntryExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use wakeline_model::{OwnerRule, Run, Source};

use crate::Error;
use crate::timeline::Anchor;

const NAME: &str = "manifest";

/// Written once, before the command starts. Its layout is versioned with the records file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Manifest {
    pub command: Vec<Vec<u8>>,
    pub host: String,
    /// Tells whether the pids in the spool mean anything on this machine now.
    pub boot: Vec<u8>,
    /// The pid namespace of the launcher.
    pub namespace: u32,
    pub start_unix_ns: u64,
    pub wall_error_ns: Option<u64>,
    /// What the nodes of one parallel job have in common.
    pub job: Option<String>,
    /// What the batch system calls the job.
    pub job_id: Option<String>,
    /// Whether open segments are sealed twice a second.
    pub flushes: bool,
    pub origin: Anchor,
    pub stacks: bool,
    pub owner_rules: Vec<OwnerRule>,
    pub partial_log: Vec<u8>,
    /// Finds the partial log again once it has been renamed.
    pub partial_inode: u64,
}

impl Manifest {
    pub fn current_boot() -> Vec<u8> {
        fs::read("/proc/sys/kernel/random/boot_id").unwrap_or_default()
    }

    /// Tells its spool from any other, on any host.
    pub fn nonce(&self) -> u64 {
        let place = [&self.boot[..], self.host.as_bytes(), &self.partial_log].concat();
        wakeline_hash::mix(wakeline_hash::hash_bytes(&place), self.start_unix_ns)
    }

    /// The job that this process runs in, under Slurm, PBS, LSF, Flux or Cobalt.
    pub fn current_job_id() -> Option<String> {
        // A Flux instance runs inside another system's job, so its own id comes first.
        let names = [
            "FLUX_JOB_ID",
            "SLURM_JOB_ID",
            "PBS_JOBID",
            "LSB_JOBID",
            "COBALT_JOBID",
        ];
        names
            .iter()
            .find_map(|name| std::env::var(name).ok().filter(|id| !id.is_empty()))
    }

    /// Writes it into `folder`, and returns its size.
    pub fn write(&self, folder: &Path) -> Result<u64, Error> {
        let path = folder.join(NAME);
        let write = || {
            let bytes = postcard::to_stdvec(self).map_err(std::io::Error::other)?;
            let mut options = File::options();
            let mut file = options
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(&path)?;
            file.write_all(&bytes).map(|()| bytes.len() as u64)
        };
        write().map_err(Error::on("write", &path))
    }

    pub fn read(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(NAME);
        let bytes = fs::read(&path).map_err(Error::on("read", &path))?;
        postcard::from_bytes(&bytes).map_err(|_| Error::NotASpool(folder.to_owned()))
    }

    pub fn run(&self) -> Run {
        Run {
            command: self.command.clone(),
            host: self.host.clone(),
            start_unix_ns: self.start_unix_ns,
            duration_ns: None,
            stacks: self.stacks,
            owner_rules: self.owner_rules.clone(),
            recorder: concat!("wakeline ", env!("CARGO_PKG_VERSION")).to_owned(),
            ranks: None,
            clock: None,
            waited_ns: None,
            job_id: self.job_id.clone(),
        }
    }

    pub fn partial_path(&self) -> &Path {
        Path::new(OsStr::from_bytes(&self.partial_log))
    }

    /// Where the partial log is now: at its path, moved into the spool `folder`, or renamed.
    pub fn find_partial(&self, folder: &Path) -> Option<PathBuf> {
        let path = self.partial_path();
        if path.is_file() {
            return Some(path.to_owned());
        }
        let entries = |folder| fs::read_dir(folder).into_iter().flatten().flatten();
        let renamed = path.parent().into_iter().flat_map(entries);
        let renamed = renamed.filter(|entry| entry.ino() == self.partial_inode);
        let mut candidates = entries(folder).chain(renamed).map(|entry| entry.path());
        candidates.find(|path| self.is_own_log(path))
    }

    fn is_own_log(&self, path: &Path) -> bool {
        let mut prefix = [0; wakeline_wake::PREFIX_BYTES];
        let file = path.is_file().then(|| File::open(path).ok()).flatten();
        let file = file.filter(|file| {
            (file.read_at(&mut prefix, 0)).is_ok_and(|read| wakeline_wake::is_log(&prefix[..read]))
        });
        let log = file.and_then(|file| wakeline_wake::Reader::open(file).ok());
        log.is_some_and(|log| log.catalog().run.start_unix_ns == self.start_unix_ns)
    }
}
