//! Holding on to files within a budget of descriptors and memory for the whole process.

use std::fs::File;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustix::process::{Resource, getrlimit};

use super::mounts::may_be_unmounted;
use crate::elf::Contents;

pub(super) const MAX_COPY_BYTES: u64 = 8 << 20;
const MAX_TOTAL_COPY_BYTES: u64 = 256 << 20;

static DESCRIPTORS_HELD: AtomicU64 = AtomicU64::new(0);
static BYTES_HELD: AtomicU64 = AtomicU64::new(0);

/// A file's contents, safe from the deletion or replacement of its path.
#[derive(Debug)]
pub(super) struct PinnedFile {
    pub contents: Contents,
    _share: Share,
}

impl PinnedFile {
    /// Keeps the descriptor if that is harmless and the budget allows, or else a copy; `None` if neither fits.
    ///
    /// `prefer_copy` is for a file known only by its attributes, which a mere rename changes.
    pub fn new(contents: Contents, prefer_copy: bool) -> Option<Self> {
        if prefer_copy && let Some(copy) = Self::copy(&contents, MAX_COPY_BYTES) {
            return Some(copy);
        }
        // Raising the limit instead would show in the traced command, which inherits it.
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX) / 4;
        match &contents {
            Contents::File(file) if is_on_nfs(file) => Self::copy(&contents, MAX_COPY_BYTES),
            Contents::File(file) if may_be_unmounted(file) => Self::copy(&contents, u64::MAX),
            _ => match Share::take(&DESCRIPTORS_HELD, 1, limit) {
                Some(_share) => Some(Self { contents, _share }),
                None => Self::copy(&contents, MAX_COPY_BYTES),
            },
        }
    }

    pub fn copy(contents: &Contents, most_bytes: u64) -> Option<Self> {
        let stamp = contents.stamp().ok().filter(|s| s.size <= most_bytes)?;
        let _share = Share::take(&BYTES_HELD, stamp.size, MAX_TOTAL_COPY_BYTES)?;
        let mut bytes = vec![0; stamp.size as usize];
        contents.read_exact_at(&mut bytes, 0).ok()?;
        contents.stamp().ok()?.continues(&stamp).then_some(Self {
            contents: Contents::Copy { bytes, stamp },
            _share,
        })
    }
}

/// NFS keeps a deleted file that is still open under a hidden name, which would make the traced
/// program's removal of its folder fail.
fn is_on_nfs(file: &File) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|system| system.f_type == rustix::fs::NFS_SUPER_MAGIC)
}

/// Part of a budget, given back on drop.
#[derive(Debug)]
struct Share {
    held: &'static AtomicU64,
    amount: u64,
}

impl Share {
    fn take(held: &'static AtomicU64, amount: u64, limit: u64) -> Option<Self> {
        let add = |sum: u64| Some(sum + amount).filter(|sum| *sum <= limit);
        held.fetch_update(Relaxed, Relaxed, add).ok()?;
        Some(Self { held, amount })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.held.fetch_sub(self.amount, Relaxed);
    }
}
