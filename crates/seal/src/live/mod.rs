//! Sealing while the job runs.

mod drain;
mod rings;

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, BufWriter};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;

use rustix::process::{Resource, getrlimit};
use wakeline_model::Exit;
use wakeline_shard::{MIN_SPOOL_BYTES, SESSION_VARIABLE, Settings};

use crate::Error;
use crate::build::{Builder, Sealed};
use crate::spool::{Manifest, Records};
use crate::timeline::{Anchor, best_clock, unix_ns};
use crate::tree::{Change, Image};
use drain::{Drain, PASS_INTERVAL};

/// What a small file takes on disk.
const BLOCK_BYTES: u64 = 4096;

/// The smallest useful `spool_limit`.
pub const MIN_SPOOL_LIMIT: u64 = MIN_SPOOL_BYTES + BLOCK_BYTES;

/// What to record, and where.
pub struct Options {
    /// An existing, empty, private folder.
    pub spool: PathBuf,
    /// The most that the folder's files may take.
    pub spool_limit: u64,
    /// An existing, empty file, by its absolute path.
    pub partial_log: PathBuf,
    /// The preloaded library.
    pub library: PathBuf,
    /// The file that the command runs.
    pub program: PathBuf,
    /// The command's arguments.
    pub command: Vec<OsString>,
    /// Whether to record call stacks.
    pub stacks: bool,
    /// If there are any, only paths that match one are recorded.
    pub include: Vec<OsString>,
    /// Paths that match one are not recorded.
    pub exclude: Vec<OsString>,
}

struct Shared {
    records: Records,
    /// Taken when sealing ends, which also stops the thread.
    drain: Mutex<Option<Drain>>,
}

impl Shared {
    fn drain(&self) -> MutexGuard<'_, Option<Drain>> {
        self.drain.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self) {
        loop {
            let seen = self.records.doorbell();
            match self.drain().as_mut() {
                Some(drain) => drain.tend(&self.records),
                None => return,
            }
            self.records.wait(seen, PASS_INTERVAL);
        }
    }
}

/// Moves records from a spool to a partial log, on a thread of its own.
pub struct Sealer {
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
    command: Image,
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
        let log_error = || Error::on("open", &options.partial_log);
        let log = File::options()
            .read(true)
            .write(true)
            .open(&options.partial_log);
        let log = log.map_err(log_error())?;
        let clock = best_clock();
        let manifest = Manifest {
            command: options
                .command
                .iter()
                .map(|word| word.as_bytes().to_vec())
                .collect(),
            host: rustix::system::uname()
                .nodename()
                .to_string_lossy()
                .into_owned(),
            boot: Manifest::current_boot(),
            start_unix_ns: unix_ns(),
            origin: Anchor::now(clock),
            stacks: options.stacks,
            partial_log: options.partial_log.as_os_str().as_bytes().to_vec(),
            partial_inode: log.metadata().map_err(log_error())?.ino(),
        };
        let spool =
            std::path::absolute(&options.spool).map_err(Error::on("find", &options.spool))?;
        let taken = manifest.write(&spool)?.next_multiple_of(BLOCK_BYTES);
        let settings = Settings {
            nonce: manifest.start_unix_ns ^ u64::from(std::process::id()) << 40,
            clock,
            stacks: options.stacks,
            include: &zero_terminated(&options.include),
            exclude: &zero_terminated(&options.exclude),
        };
        let limit = usable(options.spool_limit.saturating_sub(taken));
        let records = Records::create(&spool, limit, &settings)?;

        let (origin, arguments) = (manifest.origin, manifest.command.clone());
        let tick_ns = Anchor::now(clock).rate_since(origin);
        let mut builder = Builder::new(BufWriter::new(log), &spool, manifest, tick_ns)?;
        let program = std::path::absolute(&options.program).unwrap_or(options.program);
        builder.binaries.expect(&program);
        let command = Image {
            obstacle: builder.programs.obstacle(&program),
            program: program.into_os_string().into_encoded_bytes(),
            arguments,
        };
        let drain = Drain::new(builder, clock, origin, &records);
        let drain = Mutex::new(Some(drain));
        let shared = Arc::new(Shared { records, drain });
        let worker = Arc::clone(&shared);
        let thread = std::thread::Builder::new()
            .name("sealer".into())
            .spawn(move || worker.work());
        let thread = thread.map_err(Error::on("start a thread to seal", &spool))?;
        Ok(Self {
            shared,
            thread: Some(thread),
            command,
        })
    }

    /// The variable that leads the command to the spool.
    pub fn environment(&self) -> (OsString, OsString) {
        (SESSION_VARIABLE.into(), self.shared.records.session())
    }

    /// Notes the command's process.
    pub fn command_started(&self, pid: u32) {
        if let Some(drain) = self.shared.drain().as_mut() {
            let image = self.command.clone();
            drain.command_started(
                pid,
                Change::Launched {
                    pid,
                    attempt: 0,
                    image,
                },
            );
        }
    }

    /// Notes how the command ended.
    pub fn command_ended(&self, exit: Exit) {
        let status = match exit {
            Exit::Code(code) => u32::from(code) << 8,
            Exit::Signal(signal) => signal.into(),
            Exit::Running | Exit::Unknown => return,
        };
        if let Some(drain) = self.shared.drain().as_mut() {
            drain.command_ended(status);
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
    pub fn finish(mut self, progress: &dyn Fn(&str)) -> Result<Sealed, Error> {
        let drain = self
            .stop()
            .ok_or_else(|| io::Error::other("the sealer stopped early"))?;
        let records = &self.shared.records;
        let (sealed, _) = drain.finish(records, progress)?;
        records.header().sealed.store(1, Ordering::Release);
        Ok(sealed)
    }
}

impl Drop for Sealer {
    fn drop(&mut self) {
        self.stop();
    }
}
