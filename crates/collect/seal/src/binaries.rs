//! Holding on to the binaries that ran, and resolving addresses in them.

use std::collections::VecDeque;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wakeline_model::{Frame, LocationId, Module, Stamp};
use wakeline_symbols::{Binary, Symbols, Unavailable, is_libc, unresolved_frame};

/// How many of the programs launched last are kept open, in case one is deleted as soon as it ends.
const RECENT_PROGRAMS: usize = 16;

/// Each thread holds one binary's debug information in memory.
const MOST_THREADS: usize = 4;

pub fn module_of(module: &wakeline_spool_format::Module) -> Module {
    Module {
        path: module.path.to_vec(),
        build_id: module.build_id.to_vec(),
        stamp: module.stamp.map(|[inode, size, changed_ns]| Stamp {
            inode,
            size,
            changed_ns,
        }),
    }
}

/// Whether this is the preloaded library, whose frames are left out of stacks.
pub fn is_recorder(module: &Module) -> bool {
    let name = module.path.rsplit(|byte| *byte == b'/').next();
    name.is_some_and(|name| name.starts_with(b"libwakeline-"))
}

/// The addresses to resolve in one module.
pub struct UnresolvedAddresses<'a> {
    pub module: &'a Module,
    pub addresses: Vec<(LocationId, u64)>,
}

/// Frames for every address, and the modules that could give none.
#[derive(Default)]
pub struct Resolved {
    pub symbols: Vec<(LocationId, Vec<Frame>)>,
    pub unavailable: Vec<(Vec<u8>, Unavailable)>,
}

#[derive(Default)]
pub struct Binaries {
    pinned: FxHashMap<Module, Result<Binary, Unavailable>>,
    recent_programs: VecDeque<(PathBuf, File)>,
}

/// Waits for a pool's threads, once the pool is dropped. In a session, one that outlived the sealing
/// could be the program's last, and would run `exit` without the program's descriptors.
struct Joined(Vec<std::thread::JoinHandle<()>>);

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|thread| _ = thread.join());
    }
}

impl Binaries {
    /// Keeps a program open before anything is known of it but its path. That keeps its file system
    /// from being unmounted, so a script, which has no lines to give, is let go.
    pub fn expect(&mut self, program: &Path) {
        let is_script = || {
            let mut start = [0; 2];
            let read = |mut file: File| std::io::Read::read_exact(&mut file, &mut start);
            program.is_file() && File::open(program).and_then(read).is_ok() && start == *b"#!"
        };
        let mut options = File::options();
        if !is_script()
            && let Ok(file) = options.read(true).custom_flags(libc::O_PATH).open(program)
        {
            self.recent_programs.truncate(RECENT_PROGRAMS - 1);
            self.recent_programs.push_front((program.to_owned(), file));
        }
    }

    /// Gets hold of a module's file. `pid` has it loaded, or had until a moment ago.
    pub fn pin(&mut self, module: &Module, pid: Option<u32>) {
        if is_recorder(module) || self.pinned.get(module).is_some_and(Result::is_ok) {
            return;
        }
        let is_named = |path: &Path| {
            let name = path.file_name().map(|name| name.as_encoded_bytes());
            name.is_some_and(|name| module.path.ends_with(name))
        };
        let held = self
            .recent_programs
            .iter()
            .filter(|(path, _)| is_named(path));
        let candidates: Vec<PathBuf> = held
            .map(|(_, file)| format!("/proc/self/fd/{}", file.as_raw_fd()))
            .chain(pid.map(|pid| format!("/proc/{pid}/exe")))
            .map(PathBuf::from)
            .collect();
        self.pinned
            .insert(module.clone(), Binary::open(module, &candidates));
    }

    /// Reads each module's debug information once, and resolves all its addresses.
    pub fn resolve(&mut self, wanted: Vec<UnresolvedAddresses>) -> Resolved {
        let jobs: Vec<_> = wanted
            .into_iter()
            .map(|wanted| {
                (
                    self.pinned.remove(wanted.module).and_then(Result::ok),
                    wanted,
                )
            })
            .collect();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let mut threads = Joined(Vec::new());
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(cores.min(MOST_THREADS))
            .spawn_handler(|worker| {
                (threads.0).push(std::thread::Builder::new().spawn(|| worker.run())?);
                Ok(())
            });
        let resolve = |(binary, wanted)| resolve_module(binary, wanted);
        let parts: Vec<Resolved> = match pool.build() {
            Ok(pool) => {
                pool.install(|| jobs.into_par_iter().with_max_len(1).map(resolve).collect())
            }
            Err(_) => jobs.into_iter().map(resolve).collect(),
        };
        let mut all = Resolved::default();
        for part in parts {
            all.symbols.extend(part.symbols);
            all.unavailable.extend(part.unavailable);
        }
        all.symbols.sort_unstable_by_key(|(id, _)| *id);
        all
    }
}

fn resolve_module(
    pinned: Option<Binary>,
    UnresolvedAddresses { module, addresses }: UnresolvedAddresses,
) -> Resolved {
    let binary = pinned.map_or_else(|| Binary::open(module, &[]), Ok);
    let symbols = binary.and_then(Symbols::load);
    let frames = |address| match &symbols {
        Ok(symbols) => symbols.resolve(address),
        Err(_) => vec![unresolved_frame(module)],
    };
    let missed = symbols.as_ref().err().filter(|_| !is_libc(module));
    Resolved {
        symbols: addresses
            .into_iter()
            .map(|(id, address)| (id, frames(address)))
            .collect(),
        unavailable: missed
            .map(|why| (module.path.clone(), *why))
            .into_iter()
            .collect(),
    }
}
