//! Files as the kernel knows them, and the file systems that they are on.

use rustc_hash::FxHashMap;
use wakeline_varint::{apply, difference};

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

impl File {
    /// Its fields, with 0 for no mount. Those of files that were opened in turn differ little.
    pub fn to_numbers(&self) -> [u64; 5] {
        let (mount, id) = (
            self.mount.map_or(0, |id| u64::from(id.0) + 1),
            self.identity,
        );
        [self.path.0.into(), mount, id.device, id.inode, id.birth_ns]
    }

    /// The inverse of [`Self::to_numbers`].
    #[inline]
    pub fn from_numbers([path, mount, device, inode, birth_ns]: [u64; 5]) -> Self {
        Self {
            path: PathId(path as u32),
            identity: FileIdentity {
                device,
                inode,
                birth_ns,
            },
            mount: mount.checked_sub(1).map(|at| MountId(at as u32)),
        }
    }
}

/// A list of files, each kept as its difference from the one before.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files {
    bytes: Vec<u8>,
    last: [u64; 5],
}

impl Files {
    /// In the order in which they were added.
    pub fn iter(&self) -> impl Iterator<Item = File> {
        let (mut bytes, mut numbers) = (&self.bytes[..], [0; 5]);
        std::iter::from_fn(move || {
            for number in &mut numbers {
                *number = apply(wakeline_varint::decode(&mut bytes).ok()?, *number);
            }
            Some(File::from_numbers(numbers))
        })
    }
}

impl Extend<File> for Files {
    fn extend<I: IntoIterator<Item = File>>(&mut self, files: I) {
        for file in files {
            for (number, last) in file.to_numbers().into_iter().zip(&mut self.last) {
                let step = difference(number, std::mem::replace(last, number));
                wakeline_varint::encode(step, |byte| self.bytes.push(byte));
            }
        }
    }
}

impl FromIterator<File> for Files {
    fn from_iter<I: IntoIterator<Item = File>>(files: I) -> Self {
        let mut all = Self::default();
        all.extend(files);
        all
    }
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
pub struct MountPoints(FxHashMap<Vec<u8>, usize>);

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

impl StripeComponent {
    /// How many stripes it has or is to have; `None` if that is as many as there will be targets.
    pub fn count(&self) -> Option<u64> {
        match self.targets.len() {
            0 => Some(self.stripes).filter(|count| *count < u16::MAX.into()),
            count => Some(count as u64),
        }
    }
}
