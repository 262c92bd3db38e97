//! Finding the very file that a module was loaded from.

pub(crate) mod debug_files;
mod mounts;
mod pin;
mod unavailable;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use wakeline_model::Module;

use crate::elf::{Attributes, Contents, Elf};
use crate::paths;
pub use mounts::note_mounts;
use pin::{MAX_COPY_BYTES, PinnedFile};
pub use unavailable::Unavailable;

/// A module's file, held so that deleting or replacing its path does not matter.
#[derive(Debug)]
pub struct Binary {
    module: Module,
    candidates: Vec<PathBuf>,
    pin: Option<(PathBuf, Arc<PinnedFile>)>,
    built_by_ns: u64,
}

/// A program's file, held in the same way before any module is known to be from it.
#[derive(Debug)]
pub struct HeldFile {
    path: PathBuf,
    pin: Arc<PinnedFile>,
    held_at_ns: u64,
}

impl HeldFile {
    /// `None` if it cannot be read, or there is no room for it.
    pub fn open(path: &Path) -> Option<Self> {
        Some(Self {
            path: path.to_owned(),
            held_at_ns: now_ns(),
            pin: Arc::new(PinnedFile::new(Contents::open(path).ok()?, false)?),
        })
    }

    /// Whether it is the file that is now at `path`.
    pub fn is_at(&self, path: &Path) -> bool {
        let stamp = || Some(Attributes::of(&path.metadata().ok()?));
        self.path == path && self.pin.contents.stamp().ok() == stamp()
    }

    /// It as the file of `module`, if it is.
    pub fn as_binary(&self, module: &Module) -> Option<Binary> {
        let path = paths::from_bytes(&module.path);
        (self.path.file_name() == path.file_name()).then_some(())?;
        let modified_ns = read_checked(module, &self.pin.contents, |elf| elf.stamp.modified_ns);
        let built_by_ns = modified_ns.ok()?.max(self.held_at_ns);
        // A copy is also safe from being renamed or written over.
        let wants_copy =
            module.build_id.is_empty() && matches!(self.pin.contents, Contents::File(_));
        let copy = wants_copy.then(|| PinnedFile::copy(&self.pin.contents, MAX_COPY_BYTES));
        let pin = copy.flatten().map_or_else(|| self.pin.clone(), Arc::new);
        Some(Binary {
            module: module.clone(),
            candidates: Vec::new(),
            pin: Some((path.to_owned(), pin)),
            built_by_ns,
        })
    }
}

impl Binary {
    /// Finds the module's file at its path, among `candidates` (such as `/proc/PID/exe`), or as a
    /// separate debug file. A file is accepted only if it has the module's build id or, for a
    /// module without one, its stamp. No debug information is read.
    ///
    /// # Errors
    ///
    /// If no file is accepted, what was wrong at the module's own path.
    pub fn open(module: &Module, candidates: &[PathBuf]) -> Result<Binary, Unavailable> {
        if module.build_id.is_empty() && module.stamp.is_none() {
            return Err(Unavailable::NoIdentity);
        }
        search(module, candidates, |path, contents| {
            let modified_ns = read_checked(module, &contents, |elf| elf.stamp.modified_ns)?;
            let built_by_ns = if path == paths::from_bytes(&module.path) {
                modified_ns.max(now_ns())
            } else {
                modified_ns
            };
            Ok(Binary {
                module: module.clone(),
                candidates: candidates.to_vec(),
                pin: PinnedFile::new(contents, module.build_id.is_empty())
                    .map(|pin| (path.to_owned(), Arc::new(pin))),
                built_by_ns,
            })
        })
    }

    /// The module that this is the file of.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The latest time at which the build that made this file is known to have been the current
    /// one. Files written later may come from another.
    pub(crate) fn built_by_ns(&self) -> u64 {
        self.built_by_ns
    }

    /// What `read` makes of the module's file: the pinned one, or another with its identity if
    /// that was not pinned or has been overwritten.
    pub(crate) fn read<T>(&self, read: impl Fn(&Path, &Elf) -> T) -> Result<T, Unavailable> {
        let attempt = |path: &Path, contents: &Contents| {
            read_checked(&self.module, contents, |elf| read(path, elf))
        };
        if let Some((path, pin)) = &self.pin
            && let Ok(answer) = attempt(path, &pin.contents)
        {
            return Ok(answer);
        }
        search(&self.module, &self.candidates, |path, contents| {
            attempt(path, &contents)
        })
    }
}

/// Offers `accept` each file that might be the module's, likeliest first.
fn search<T>(
    module: &Module,
    candidates: &[PathBuf],
    accept: impl Fn(&Path, Contents) -> Result<T, Unavailable>,
) -> Result<T, Unavailable> {
    let attempt = |path: &Path| accept(path, Contents::open(path)?);
    attempt(paths::from_bytes(&module.path)).or_else(|reason| {
        (candidates.iter().chain(&debug_files::substitutes(module)))
            .find_map(|path| attempt(path).ok())
            .ok_or(reason)
    })
}

/// Runs `read` on a file that is the module's both before and after.
fn read_checked<T>(
    module: &Module,
    contents: &Contents,
    read: impl FnOnce(&Elf) -> T,
) -> Result<T, Unavailable> {
    let elf = Elf::parse(contents).map_err(|reason| match reason {
        // Every rewrite in place passes through an empty file.
        Unavailable::NotElf if contents.stamp().is_ok_and(|s| s.size == 0) => Unavailable::Replaced,
        reason => reason,
    })?;
    let is_module = || match module.build_id.as_slice() {
        [] => module.stamp.is_some_and(|stamp| elf.stamp.has(&stamp)),
        build_id => elf.build_id().is_some_and(|found| found == build_id),
    };
    (is_module().then(|| read(&elf)))
        .filter(|_| is_module() && elf.is_unchanged())
        .ok_or(Unavailable::Replaced)
}

fn now_ns() -> u64 {
    let now = SystemTime::now().duration_since(UNIX_EPOCH);
    now.map_or(0, |since| since.as_nanos() as u64)
}
