//! Sealing while the job runs.

mod drain;
mod log_file;
mod rings;
mod watch;

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use crate::disk::PartialLog;
use rustix::process::{Resource, getrlimit};
use wakeline_model::Exit;
use wakeline_spool_format::{SESSION_VARIABLE, Settings, mask_secrets, min_spool_bytes};

use crate::Error;
use crate::assemble::{Builder, Sealed};
use crate::processes::Processes;
use crate::programs::Obstacle;
use crate::spool::{Manifest, Overflow, Records};
use crate::timeline::{Anchor, best_clock, unix_ns, wall_error_ns};
use crate::tree::{Change, Image, Rank};
use drain::Drain;
use log_file::LogFile;

/// What a small file takes on disk.
const BLOCK_BYTES: u64 = 4096;

/// The smallest useful `spool_limit`.
pub fn min_spool_limit() -> u64 {
    min_spool_bytes(rustix::param::page_size()) + BLOCK_BYTES
}

/// What to record, and where.
pub struct Options {
    /// An existing, private folder. If it has a subfolder `overflow`, which should be on a disk,
    /// segments wait there when they come faster than they can be sealed.
    pub spool: PathBuf,
    /// The most that the folder's files may take, but for the overflow.
    pub spool_limit: u64,
    /// It must be empty.
    pub partial_log: PartialLog,
    /// What the nodes of one parallel job have in common.
    pub job: Option<String>,
    /// Whether to [flush](Sealer::flush) twice a second, for a run that may be killed with its spool.
    pub flushes: bool,
    /// The command's arguments.
    pub command: Vec<OsString>,
    /// Whether to leave the secrets on command lines unmasked.
    pub keeps_arguments: bool,
    /// Whether to record call stacks.
    pub stacks: bool,
    /// Whether to sample the threads' time.
    pub samples: bool,
    /// Whether the command will inherit a seccomp filter that forbids the calls of sampling.
    pub has_sandbox: bool,
    /// Whether one forbids loading the recorder into static programs.
    pub forbids_loading: bool,
    /// For the log to keep.
    pub owner_rules: Vec<wakeline_model::OwnerRule>,
    /// If there are any, only paths that match one are recorded.
    pub include: Vec<OsString>,
    /// Paths that match one are not recorded.
    pub exclude: Vec<OsString>,
}

struct Shared {
    records: Records,
    /// Taken when sealing ends, which also stops the thread.
    drain: Mutex<Option<Drain>>,
    /// Held while waiting for `drain`, which a busy sealer would otherwise never give up.
    turn: Mutex<()>,
}

impl Shared {
    fn drain(&self) -> MutexGuard<'_, Option<Drain>> {
        let _turn = self.turn.lock();
        self.drain.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self) {
        loop {
            let seen = self.records.doorbell();
            let pause = self
                .drain()
                .as_mut()
                .map(|it| (it.poll(&self.records), it.patience()));
            match pause {
                Some((Some(pause), patience)) => {
                    self.records.wait(seen, patience.saturating_sub(pause));
                    // A shorter sleep is not worth its system call.
                    if pause >= Duration::from_micros(200) {
                        std::thread::sleep(pause);
                    }
                }
                Some((None, _)) => {}
                None => return,
            }
        }
    }
}

/// Moves records from a spool to a partial log, on a thread of its own.
pub struct Sealer {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
    keeps_arguments: bool,
}

/// A command that is about to start.
pub struct Expected {
    image: Image,
    ns: u64,
}

impl Expected {
    /// Whether its loader cannot use the preloaded library, and would complain or give up.
    pub fn is_foreign(&self) -> bool {
        self.image.obstacle == Some(Obstacle::Foreign)
    }
}

/// A command line as it is recorded.
fn recorded(arguments: &[OsString], is_kept: bool) -> Vec<Vec<u8>> {
    let mut line = zero_terminated(arguments);
    let length = if is_kept {
        line.len()
    } else {
        mask_secrets(&mut line)
    };
    let words = line[..length].split(|&byte| byte == 0);
    words.take(arguments.len()).map(Vec::from).collect()
}

fn zero_terminated(patterns: &[OsString]) -> Vec<u8> {
    (patterns
        .iter()
        .flat_map(|pattern| pattern.as_bytes().iter().chain(&[0])))
    .copied()
    .collect()
}

/// The spool file must also fit this process's limits on file size and address space.
fn usable(limit: u64) -> u64 {
    let allowed = |resource| getrlimit(resource).current.unwrap_or(u64::MAX);
    limit
        .min(allowed(Resource::Fsize))
        .min(allowed(Resource::As) / 8)
}

impl Sealer {
    /// Makes the spool and starts sealing. The thread inherits the caller's signal mask.
    ///
    /// # Errors
    ///
    /// The spool or the partial log cannot be written.
    pub fn start(options: Options) -> Result<Self, Error> {
        let log = options.partial_log;
        let file = log
            .path()
            .metadata()
            .map_err(Error::on("find", log.path()))?;
        let clock = best_clock();
        let manifest = Manifest {
            command: recorded(&options.command, options.keeps_arguments),
            host: rustix::system::uname()
                .nodename()
                .to_string_lossy()
                .into_owned(),
            boot: Manifest::current_boot(),
            namespace: Processes::new().namespace,
            start_unix_ns: unix_ns(),
            origin: Anchor::now(clock),
            wall_error_ns: wall_error_ns(),
            job: options.job,
            job_id: Manifest::current_job_id(),
            flushes: options.flushes,
            stacks: options.stacks,
            owner_rules: options.owner_rules,
            partial_log: log.path().as_os_str().as_bytes().to_vec(),
            partial_inode: file.ino(),
        };
        let spool =
            std::path::absolute(&options.spool).map_err(Error::on("find", &options.spool))?;
        let taken = manifest.write(&spool)?.next_multiple_of(BLOCK_BYTES);
        let settings = Settings {
            has_lustre: Path::new("/sys/fs/lustre").exists(),
            nonce: manifest.nonce(),
            clock,
            stacks: options.stacks,
            samples: options.samples,
            has_sandbox: options.has_sandbox,
            forbids_loading: options.forbids_loading,
            keeps_arguments: options.keeps_arguments,
            include: &zero_terminated(&options.include),
            exclude: &zero_terminated(&options.exclude),
        };
        let limit = usable(options.spool_limit.saturating_sub(taken));
        let records = Records::create(&spool, limit, &settings)?;

        let origin = manifest.origin;
        let tick_ns = Anchor::now(clock).rate_since(origin);
        let flushes = options.flushes;
        let builder = Builder::new(LogFile::new(log), &spool, manifest, tick_ns)?;
        let drain = Drain::new(
            builder,
            origin,
            &records,
            Overflow::create(&spool),
            flushes,
            options.samples,
        );
        let shared = Arc::new(Shared {
            records,
            drain: Mutex::new(Some(drain)),
            turn: Mutex::new(()),
        });
        let worker = Arc::clone(&shared);
        let thread = crate::sealing_thread().spawn(move || worker.work());
        let thread = thread.map_err(Error::on("start a thread to seal", &spool))?;
        Ok(Self {
            shared,
            thread: Some(thread),
            keeps_arguments: options.keeps_arguments,
        })
    }

    /// The variable that leads the command to the spool.
    pub fn environment(&self) -> (OsString, OsString) {
        (SESSION_VARIABLE.into(), self.shared.records.session())
    }

    /// To be called before a command is started. `program` is the absolute path of its file.
    pub fn expect(&self, program: &Path, arguments: &[OsString]) -> Expected {
        let mut image = Image {
            program: program.as_os_str().as_bytes().to_vec(),
            arguments: recorded(arguments, self.keeps_arguments),
            obstacle: None,
        };
        let mut ns = 0;
        if let Some(drain) = self.shared.drain().as_mut() {
            (image.obstacle, ns) = (drain.expect(program), drain.now_ns());
        }
        Expected { image, ns }
    }

    /// Notes a command's process, with its rank if it has one.
    pub fn command_started(&self, Expected { image, ns }: Expected, pid: u32, rank: Option<Rank>) {
        let launched = Change::Launched {
            pid,
            attempt: 0,
            image,
        };
        let ranked = rank.map(|rank| Change::Ranked { pid, rank });
        if let Some(drain) = self.shared.drain().as_mut() {
            drain.learn(ns, [launched].into_iter().chain(ranked));
        }
    }

    /// Notes how a command ended.
    pub fn command_ended(&self, pid: u32, exit: Exit) {
        let status = match exit {
            Exit::Code(code) => u32::from(code) << 8,
            Exit::Signal(signal) => signal.into(),
            Exit::Running | Exit::Unknown => return,
        };
        // A busy sealer keeps the lock for a while.
        let now = Anchor::now(self.shared.records.clock());
        if let Some(drain) = self.shared.drain().as_mut() {
            let ns = drain.ns_at(now);
            drain.learn(ns, [Change::Reaped { pid, status }]);
        }
    }

    /// Notes the bytes that the kernel counted as written by a command and those that it reaped.
    pub fn command_wrote(&self, bytes: u64) {
        if let Some(drain) = self.shared.drain().as_mut() {
            drain.command_wrote(bytes);
        }
    }

    /// The command's descendants that are still alive. One too young to have been named is given
    /// as 0.
    pub fn survivors(&self) -> Vec<u32> {
        let mut drain = self.shared.drain();
        let survivors = drain
            .as_mut()
            .map(|drain| drain.survivors(&self.shared.records));
        survivors.unwrap_or_default()
    }

    /// Puts everything that has been recorded so far into the partial log, but for calls in progress.
    pub fn flush(&self) {
        if let Some(drain) = self.shared.drain().as_mut() {
            drain.flush(&self.shared.records);
        }
    }

    fn stop(&mut self) -> Option<Drain> {
        let drain = self.shared.drain().take();
        self.shared.records.ring();
        // A thread that panicked may have left its work half done.
        let ended_well = self.thread.take()?.join().is_ok();
        drain.filter(|_| ended_well)
    }

    /// Seals what is left, which makes the partial log a whole one.
    ///
    /// # Errors
    ///
    /// The log could not be written, now or earlier. The spool can still be recovered.
    pub fn finish(self, progress: &dyn Fn(&str)) -> Result<Sealed, Error> {
        self.seal_rest(false, progress)
    }

    /// As [`Self::finish`], for a program that has been recording itself.
    ///
    /// # Errors
    ///
    /// The same.
    pub fn finish_from_within(self) -> Result<Sealed, Error> {
        self.seal_rest(true, &|_| {})
    }

    fn seal_rest(mut self, from_within: bool, progress: &dyn Fn(&str)) -> Result<Sealed, Error> {
        let drain = self
            .stop()
            .ok_or_else(|| io::Error::other("the sealer stopped early"))?;
        let records = &self.shared.records;
        let sealed = drain.finish(records, from_within, progress)?;
        records.header().sealed.store(1, Ordering::Release);
        Ok(sealed)
    }
}

impl Drop for Sealer {
    fn drop(&mut self) {
        self.stop();
    }
}
