//! Holding on to the binaries that ran, and resolving addresses in them.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use wakeline_model::{Frame, LocationId, Module, Stamp};
use wakeline_symbols::{Binary, HeldFile, Symbols, Unavailable, is_libc, unresolved_frame};

/// How many of the programs launched last are held, in case one is deleted as soon as it ends.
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

pub struct Binaries {
    pinned: FxHashMap<Module, Result<Binary, Unavailable>>,
    recent_programs: VecDeque<HeldFile>,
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
    /// To be called before the command starts.
    pub fn new() -> Self {
        wakeline_symbols::note_mounts();
        Self {
            pinned: FxHashMap::default(),
            recent_programs: VecDeque::new(),
        }
    }

    /// Gets hold of a program before anything is known of it but its path.
    pub fn expect(&mut self, program: &Path) {
        let recent = &mut self.recent_programs;
        let known = recent.iter().position(|it| it.is_at(program));
        if let Some(file) = known.map_or_else(|| HeldFile::open(program), |it| recent.remove(it)) {
            recent.truncate(RECENT_PROGRAMS - 1);
            recent.push_front(file);
        }
    }

    /// Gets hold of a module's file. `pid` has it loaded, or had until a moment ago.
    pub fn pin(&mut self, module: &Module, pid: Option<u32>) {
        if is_recorder(module) || self.pinned.get(module).is_some_and(Result::is_ok) {
            return;
        }
        let held = (self.recent_programs.iter()).find_map(|it| it.as_binary(module));
        let running = pid.map(|pid| PathBuf::from(format!("/proc/{pid}/exe")));
        let binary = held.map_or_else(|| Binary::open(module, running.as_slice()), Ok);
        self.pinned.insert(module.clone(), binary);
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
