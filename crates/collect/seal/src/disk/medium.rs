//! What kind of file system a folder is on, and how much room it has.

use std::fs::File;
use std::path::Path;

const TMPFS: u32 = 0x0102_1994;
const RAMFS: u32 = 0x8584_58f6;
/// Types that find room for a write when it is made: ext4, XFS, overlayfs and tmpfs.
const RESERVING_FILE_SYSTEMS: [u32; 4] = [0xef53, 0x5846_5342, 0x794c_7630, TMPFS];
/// `statfs` types on which shared mappings are slow or incoherent.
const NETWORK_FILE_SYSTEMS: [u32; 16] = [
    0x0000_517b, // SMB
    0x0000_6969, // NFS
    0x00c3_6400, // Ceph
    0x0102_1997, // 9P
    0x0116_1970, // GFS2
    0x0bd0_0bd0, // Lustre
    0x1983_0326, // BeeGFS
    0x2003_0528, // OrangeFS
    0x4750_4653, // GPFS
    0x5346_414f, // OpenAFS
    0x6573_5546, // FUSE, which does not say what is behind it
    0x6b41_4653, // kAFS
    0x7461_636f, // OCFS2
    0xaad7_aaea, // PanFS
    0xfe53_4d42, // SMB2
    0xff53_4d42, // CIFS
];

/// Types on which a store to a mapped page needs a new block, so that a full disk stalls or kills
/// the program.
const COPY_ON_WRITE_FILE_SYSTEMS: [u32; 3] = [
    0x2fc1_2fc1, // ZFS
    0x9123_683e, // Btrfs
    0xca45_1a4e, // bcachefs
];

/// What a folder is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpoolMedium {
    /// A local disk, or something unknown.
    Disk,
    /// tmpfs or ramfs.
    Memory,
    /// A network or FUSE file system.
    Network,
    /// A copy-on-write file system.
    CopyOnWrite,
}

impl SpoolMedium {
    /// What `folder` is on.
    pub fn of(folder: &Path) -> Self {
        match rustix::fs::statfs(folder).map_or(0, |info| info.f_type as u32) {
            TMPFS | RAMFS => Self::Memory,
            kind if NETWORK_FILE_SYSTEMS.contains(&kind) => Self::Network,
            kind if COPY_ON_WRITE_FILE_SYSTEMS.contains(&kind) => Self::CopyOnWrite,
            _ => Self::Disk,
        }
    }
}

/// The room that is left in `folder`. A file system that states no size has no bound.
pub(crate) fn free_bytes(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |info| match info.f_blocks {
        0 => u64::MAX,
        _ => info.f_bavail.saturating_mul(info.f_frsize),
    })
}

/// Whether a write to `file` that finds no room is known to fail then, and not at a later sync.
pub(crate) fn fails_at_once(file: &File) -> bool {
    rustix::fs::fstatfs(file).is_ok_and(|it| RESERVING_FILE_SYSTEMS.contains(&(it.f_type as u32)))
}
