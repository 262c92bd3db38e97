//! Files as the kernel knows them, and the file systems that they are on.

use std::collections::HashMap;

use crate::{MountId, PathId};

/// Tells a file from the others of its host under whatever name, before and after a rename.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FileIdentity {
    /// The device, as `st_dev` gives it. Each host numbers a shared file system differently.
    pub device: u64,
    /// The inode, which a later file may be given once this one is removed.
    pub inode: u64,
    /// When it was created, since the Unix epoch and to the kernel's tick; 0 if that is not kept.
    pub birth_ns: u64,
}

/// A file that was opened by some path. One path can lead to several in turn, and one file can have
/// several paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct File {
    /// The path.
    pub path: PathId,
    /// What it led to.
    pub identity: FileIdentity,
    /// Where that is, which a symbolic link may hide; `None` if the node did not list the mount.
    pub mount: Option<MountId>,
}

/// A mounted file system.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Mount {
    /// Where it is mounted, as raw bytes.
    pub path: Vec<u8>,
    /// Its type, such as `ext4` or `lustre`.
    pub file_system: String,
}

/// Finds the mount that a path lies under, going by its text alone.
pub struct MountPoints(HashMap<Vec<u8>, usize>);

impl MountPoints {
    /// Of several mounts on one path, the last counts.
    pub fn new<'a>(mounts: impl IntoIterator<Item = &'a Mount>) -> Self {
        Self((mounts.into_iter().map(|it| it.path.clone()).zip(0..)).collect())
    }

    /// The position of the innermost mount at or above `path`.
    pub fn find(&self, path: &[u8]) -> Option<usize> {
        let slashes = (0..path.len()).rev().filter(|at| path[*at] == b'/');
        let mut folders = [path.len()].into_iter().chain(slashes);
        folders.find_map(|end| self.0.get(path.get(..end.max(1))?).copied())
    }
}

/// How Lustre spread a file when it was opened.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Striping {
    /// The file.
    pub path: PathId,
    /// One, unless its layout is composite.
    pub components: Vec<StripeComponent>,
}

/// A stretch of a file that is spread in one way.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StripeComponent {
    /// Its bytes. The last ends at `u64::MAX`.
    pub extent: std::ops::Range<u64>,
    /// The size of a stripe.
    pub stripe_bytes: u64,
    /// How many targets it is to have: 0 on the metadata server, and 65,535 for all that there are.
    pub stripes: u64,
    /// Their indexes; none until the file reaches this stretch.
    pub targets: Vec<u64>,
}
