//! The folder that traced processes write their records to.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const NAME_PREFIX: &str = "wakeline-spool-";
const DEFAULT_LIMIT: u64 = 1 << 30;
/// Lower, because what tmpfs holds counts as the job's memory.
const DEFAULT_TMPFS_LIMIT: u64 = 256 << 20;
/// Containers often have a tiny `/dev/shm` that the program needs for itself.
const MIN_FREE_SHARED_MEMORY: u64 = 2 << 30;

const TMPFS: u32 = 0x0102_1994;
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

/// The spool folder could not be made.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot make a spool folder in {parent:?}: {cause}; name a writable local folder with --spool"
)]
pub struct SpoolError {
    parent: PathBuf,
    cause: io::Error,
}

impl SpoolError {
    /// What the system said.
    pub fn cause(&self) -> &io::Error {
        &self.cause
    }
}

/// What a spool is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpoolMedium {
    /// A local disk, or something unknown.
    Disk,
    /// tmpfs.
    Memory,
    /// A network or FUSE file system.
    Network,
    /// A copy-on-write file system.
    CopyOnWrite,
}

impl SpoolMedium {
    fn of(file_system: u32) -> Self {
        match file_system {
            TMPFS => Self::Memory,
            kind if NETWORK_FILE_SYSTEMS.contains(&kind) => Self::Network,
            kind if COPY_ON_WRITE_FILE_SYSTEMS.contains(&kind) => Self::CopyOnWrite,
            _ => Self::Disk,
        }
    }
}

/// A fresh private folder. Dropping it removes it, unless it was [kept](Self::keep).
#[derive(Debug)]
pub struct Spool {
    path: PathBuf,
    kept: bool,
}

impl Spool {
    /// Where the user wants spools: in `parent`, else in `WAKELINE_SPOOL`.
    pub fn chosen_place(parent: Option<&Path>) -> Option<PathBuf> {
        let variable = || std::env::var_os("WAKELINE_SPOOL").filter(|value| !value.is_empty());
        parent
            .map(Path::to_owned)
            .or_else(|| variable().map(PathBuf::from))
    }

    /// Makes a spool inside `parent`, else inside `WAKELINE_SPOOL`, else in the best local
    /// temporary folder. Only the first two are created if they are missing.
    pub fn create(parent: Option<&Path>) -> Result<Self, SpoolError> {
        let variable = |name| {
            std::env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        let failure = |parent: &Path, cause| SpoolError {
            parent: parent.to_owned(),
            cause,
        };

        if let Some(parent) = Self::chosen_place(parent) {
            return fs::create_dir_all(&parent)
                .and_then(|()| Self::create_in(&parent))
                .map_err(|cause| failure(&parent, cause));
        }
        let preferred = [
            variable("TMPDIR").filter(|folder| suits_mappings(folder)),
            Some(PathBuf::from("/dev/shm")).filter(|shm| free_bytes(shm) >= MIN_FREE_SHARED_MEMORY),
        ];
        let last_resort = Path::new("/tmp");
        match preferred
            .iter()
            .flatten()
            .find_map(|parent| Self::create_in(parent).ok())
        {
            Some(spool) => Ok(spool),
            None => Self::create_in(last_resort).map_err(|cause| failure(last_resort, cause)),
        }
    }

    fn create_in(parent: &Path) -> io::Result<Self> {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new()
            .prefix(NAME_PREFIX)
            .rand_bytes(6)
            .permissions(private.clone())
            .tempdir_in(parent.canonicalize()?)?;
        // Again, since the umask applied the first time.
        fs::set_permissions(folder.path(), private)?;
        Ok(Self {
            path: folder.keep(),
            kept: false,
        })
    }

    /// The spool folders in `parent`, by name.
    pub fn all_in(parent: &Path) -> Vec<PathBuf> {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        let is_spool = |name: &[u8]| name.starts_with(NAME_PREFIX.as_bytes());
        let mut spools: Vec<_> = entries
            .filter(|entry| is_spool(entry.file_name().as_encoded_bytes()))
            .map(|entry| entry.path())
            .collect();
        spools.sort();
        spools
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The bytes it may hold when the user names no limit.
    pub fn default_limit(&self) -> u64 {
        match self.medium() {
            SpoolMedium::Memory => DEFAULT_TMPFS_LIMIT,
            _ => DEFAULT_LIMIT,
        }
    }

    /// What it is on.
    pub fn medium(&self) -> SpoolMedium {
        file_system(&self.path).map_or(SpoolMedium::Disk, SpoolMedium::of)
    }

    /// The room that is left there.
    pub fn free_bytes(&self) -> u64 {
        free_bytes(&self.path)
    }

    /// Whether programs are forbidden to run from there.
    pub fn is_noexec(&self) -> bool {
        rustix::fs::statvfs(&self.path)
            .is_ok_and(|info| info.f_flag.contains(rustix::fs::StatVfsMountFlags::NOEXEC))
    }

    /// Leaves the folder in place, and gives its path.
    pub fn keep(mut self) -> PathBuf {
        self.kept = true;
        self.path.clone()
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        if self.kept {
            return;
        }
        // A descendant that outlives the run can add a file between the listing and the removal.
        for _ in 0..10 {
            match fs::remove_dir_all(&self.path) {
                Err(error) if error.kind() == io::ErrorKind::DirectoryNotEmpty => {}
                _ => return,
            }
        }
    }
}

fn file_system(folder: &Path) -> Option<u32> {
    rustix::fs::statfs(folder)
        .ok()
        .map(|info| info.f_type as u32)
}

fn suits_mappings(folder: &Path) -> bool {
    matches!(
        file_system(folder).map(SpoolMedium::of),
        Some(SpoolMedium::Disk | SpoolMedium::Memory)
    )
}

fn free_bytes(folder: &Path) -> u64 {
    rustix::fs::statvfs(folder).map_or(0, |info| info.f_bavail.saturating_mul(info.f_frsize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_spool_is_private_and_goes_unless_kept() {
        let root = tempfile::tempdir().unwrap();
        let parent = root.path().join("made/on/demand");
        let kept = Spool::create(Some(&parent)).unwrap().keep();
        assert_eq!(kept.metadata().unwrap().permissions().mode() & 0o777, 0o700);

        let spool = Spool::create(Some(&parent)).unwrap();
        fs::write(spool.path().join("shard"), "x").unwrap();
        drop(spool);
        let left = fs::read_dir(&parent)
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        assert_eq!(left.collect::<Vec<_>>(), [kept.file_name().unwrap()]);
    }

    #[test]
    fn the_limit_is_lower_in_memory() {
        let spool = Spool::create(Some(Path::new("/dev/shm"))).unwrap();
        assert_eq!(spool.default_limit(), 256 << 20);
    }

    #[test]
    fn a_chosen_folder_that_cannot_be_made_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let error = Spool::create(Some(&file.path().join("spool"))).unwrap_err();
        assert!(error.to_string().contains("--spool"), "{error}");
    }
}
