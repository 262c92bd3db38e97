//! What suites work with: sizes, scratch folders, compiled workloads and measured commands.

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tempfile::TempDir;

pub const PROGRAMS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/programs");

/// The last two keep the compiler from replacing the very calls that are measured.
const C_FLAGS: &str = "-fomit-frame-pointer -pthread -fno-builtin -U_FORTIFY_SOURCE";

pub const NO_COMPILER: &str = "cannot run cc; install a C compiler";

/// Room for the workloads' files and for Wakeline's spool.
const SHARED_MEMORY_NEEDED: u64 = 3 << 30;

/// What a command and its descendants used.
#[derive(Deserialize)]
pub struct Usage {
    pub wall_ns: f64,
    /// User and system time.
    pub cpu_ns: f64,
    /// The most resident memory of any one process.
    pub peak_kib: f64,
}

/// A command that succeeded.
pub struct Finished {
    pub usage: Usage,
    pub output: Vec<u8>,
}

impl Finished {
    /// Its standard output, as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.output).context("a command printed unexpected JSON")
    }
}

/// Everything that it makes is removed when it is dropped.
pub struct Harness {
    wakeline: PathBuf,
    quick: bool,
    /// For programs and logs.
    scratch: TempDir,
    /// For the workloads' files: in memory if there is room, where a call's cost varies least.
    data: TempDir,
    interrupted: Arc<AtomicBool>,
}

impl Harness {
    pub fn new(wakeline: PathBuf, quick: bool) -> Result<Self> {
        ensure!(
            wakeline.is_file(),
            "there is no executable at {wakeline:?}; scripts/bench builds it"
        );
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))?;
        }
        let temporary = std::env::temp_dir();
        let has_room = rustix::fs::statvfs("/dev/shm")
            .is_ok_and(|shm| shm.f_bavail.saturating_mul(shm.f_frsize) >= SHARED_MEMORY_NEEDED);
        if !has_room {
            eprintln!("warning: /dev/shm is short of room, so the workloads use {temporary:?}");
        }
        Ok(Self {
            wakeline,
            quick,
            scratch: folder_in(&temporary)?,
            data: folder_in(if has_room {
                Path::new("/dev/shm")
            } else {
                &temporary
            })?,
            interrupted,
        })
    }

    /// Another one, whose workloads' files are on a disk.
    pub fn on_disk(&self) -> Result<Self> {
        Ok(Self {
            wakeline: self.wakeline.clone(),
            quick: self.quick,
            scratch: folder_in(self.scratch.path())?,
            data: folder_in(Path::new("/var/tmp"))?,
            interrupted: Arc::clone(&self.interrupted),
        })
    }

    /// Picks the full size, or the one for `--quick`.
    pub fn size(&self, full: u64, quick: u64) -> u64 {
        if self.quick { quick } else { full }
    }

    /// Fails once the user has asked to stop, so that the folders are removed on the way out.
    pub fn check_interrupt(&self) -> Result<()> {
        ensure!(!self.interrupted.load(Ordering::Relaxed), "interrupted");
        Ok(())
    }

    /// An empty folder for a workload's files. Its path is the one that a log shows.
    pub fn data_folder(&self) -> Result<TempDir> {
        folder_in(self.data.path())
    }

    /// Where the latest log is.
    pub fn log(&self) -> PathBuf {
        self.scratch.path().join("latest.wake")
    }

    /// The same place, with no log in it.
    pub fn fresh_log(&self) -> Result<PathBuf> {
        if self.log().exists() {
            fs::remove_file(self.log())?;
        }
        Ok(self.log())
    }

    /// Compiles `programs/NAME.c`, once.
    pub fn program(&self, name: &str) -> Result<PathBuf> {
        self.compile(name, &[])
    }

    /// The same, as a shared library.
    pub fn library(&self, name: &str) -> Result<PathBuf> {
        self.compile(name, &["-shared", "-fPIC"])
    }

    fn compile(&self, name: &str, flags: &[&str]) -> Result<PathBuf> {
        let program = self.scratch.path().join(name);
        if program.exists() {
            return Ok(program);
        }
        let flags = Vec::from_iter(C_FLAGS.split(' ').chain(flags.iter().copied()));
        self.compile_with("cc", &flags, PROGRAMS, name)?
            .context(NO_COMPILER)
    }

    /// Compiles `FOLDER/NAME.c`. `None` if there is no such compiler.
    pub fn compile_with(
        &self,
        compiler: &str,
        flags: &[&str],
        folder: &str,
        name: &str,
    ) -> Result<Option<PathBuf>> {
        let program = self.scratch.path().join(name);
        let mut command = Command::new(compiler);
        command.args(["-O2", "-g", "-Wall", "-Wextra"]).args(flags);
        command.args([&format!("{folder}/{name}.c"), "-ldl", "-o"]);
        let Ok(status) = command.arg(&program).status() else {
            return Ok(None);
        };
        ensure!(status.success(), "{name}.c did not compile");
        Ok(Some(program))
    }

    /// The executable that is measured, with no arguments yet.
    pub fn wakeline(&self) -> Command {
        Command::new(&self.wakeline)
    }

    /// `wakeline ARGUMENTS… LOG`, on the latest log.
    pub fn reading(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.wakeline);
        command.args(arguments).arg(self.log());
        command
    }

    /// What `wakeline COMMAND --json` says of the latest log.
    pub fn json_of<T: DeserializeOwned>(&self, command: &str) -> Result<T> {
        self.measure(&self.reading(&[command, "--json"]))?.json()
    }

    /// Runs a command's program and arguments.
    pub fn measure(&self, command: &Command) -> Result<Finished> {
        self.check_interrupt()?;
        let result = self.scratch.path().join("usage.json");
        let ended = Command::new(self.program("usage")?)
            .arg(&result)
            .args(words(command))
            .stdin(Stdio::null())
            .output()?;
        ensure!(
            ended.status.success(),
            "{command:?} ended with {}: {}",
            ended.status,
            String::from_utf8_lossy(&ended.stderr).trim_end()
        );
        Ok(Finished {
            usage: serde_json::from_slice(&fs::read(result)?)?,
            output: ended.stdout,
        })
    }

    /// Runs them under `wakeline run` with its defaults, which replaces the latest log.
    pub fn measure_traced(&self, command: &Command) -> Result<Finished> {
        let log = self.fresh_log()?;
        let mut run = Command::new(&self.wakeline);
        run.args(["run", "-o"]).arg(log).arg("--");
        self.measure(run.args(words(command)))
    }
}

/// A command's program and arguments.
pub fn words(command: &Command) -> impl Iterator<Item = &OsStr> {
    std::iter::once(command.get_program()).chain(command.get_args())
}

fn folder_in(parent: &Path) -> Result<TempDir> {
    (parent.canonicalize())
        .and_then(|parent| TempDir::with_prefix_in("wakeline-bench-", parent))
        .with_context(|| format!("cannot make a folder in {parent:?}"))
}
