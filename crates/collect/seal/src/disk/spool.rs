//! The folder that traced processes write their records to.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use super::medium::{SpoolMedium, free_bytes};

const NAME_PREFIX: &str = "wakeline-spool-";
/// The link from a spool in memory to its folder on a disk, and the extension of that folder.
const OVERFLOW_LINK: &str = "overflow";

const DEFAULT_LIMIT: u64 = 1 << 30;
/// Lower, because what tmpfs holds counts as the job's memory.
const DEFAULT_TMPFS_LIMIT: u64 = 256 << 20;
const LEAST_DEFAULT_LIMIT: u64 = 1 << 20;
/// Containers often have a tiny `/dev/shm` that the program needs for itself.
const MIN_FREE_SHARED_MEMORY: u64 = 2 << 30;
/// A temporary folder with less room is as good as full.
const MIN_FREE: u64 = 4 << 20;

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

/// A fresh private folder. Dropping it removes it, unless it was [kept](Self::keep).
#[derive(Debug)]
pub struct Spool {
    path: PathBuf,
    overflow: Option<PathBuf>,
    kept: bool,
    /// Locked until the folder is removed or kept. Some file systems have no locks.
    _lock: Option<File>,
}

impl Spool {
    /// Where the user wants spools: in `parent`, else in `WAKELINE_SPOOL`.
    pub fn chosen_place(parent: Option<&Path>) -> Option<PathBuf> {
        (parent.map(Path::to_owned)).or_else(|| variable("WAKELINE_SPOOL"))
    }

    /// Makes a spool inside `parent`, else inside `WAKELINE_SPOOL`, else in the best local
    /// temporary folder. Only the first two are created if they are missing.
    pub fn create(parent: Option<&Path>) -> Result<Self, SpoolError> {
        let parent = match Self::chosen_place(parent) {
            Some(parent) => parent,
            None => match default_places().find_map(|parent| Self::create_in(&parent).ok()) {
                Some(spool) => return Ok(spool),
                None => "/tmp".into(),
            },
        };
        fs::create_dir_all(&parent)
            .and_then(|()| Self::create_in(&parent))
            .map_err(|cause| SpoolError { parent, cause })
    }

    fn create_in(parent: &Path) -> io::Result<Self> {
        let folder = tempfile::Builder::new()
            .prefix(NAME_PREFIX)
            .rand_bytes(6)
            .disable_cleanup(true)
            .make_in(parent.canonicalize()?, create_private)?;
        let path = folder.path().to_owned();
        let overflow = match SpoolMedium::of(&path) {
            SpoolMedium::Memory => disks().find_map(|disk| create_overflow(&path, &disk).ok()),
            _ => Some(path.clone()),
        };
        Ok(Self {
            _lock: File::open(&path)
                .ok()
                .filter(|folder| folder.try_lock().is_ok()),
            path,
            overflow,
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

    /// Whether the process that made the spool at `path` still means to remove it.
    pub fn is_in_use(path: &Path) -> bool {
        let is_locked =
            |folder: File| matches!(folder.try_lock_shared(), Err(TryLockError::WouldBlock));
        File::open(path).is_ok_and(is_locked)
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// A private folder for what must not fill memory, which lasts as long as the spool: the spool
    /// itself, unless that is in memory. `None` if no disk can be written.
    pub fn overflow(&self) -> Option<&Path> {
        self.overflow.as_deref()
    }

    /// The bytes it may hold when the user names no limit. Most of the room is left to the program.
    pub fn default_limit(&self) -> u64 {
        let most = match self.medium() {
            SpoolMedium::Memory => DEFAULT_TMPFS_LIMIT,
            _ => DEFAULT_LIMIT,
        };
        (self.free_bytes() / 4).clamp(LEAST_DEFAULT_LIMIT, most)
    }

    /// What it is on.
    pub fn medium(&self) -> SpoolMedium {
        SpoolMedium::of(&self.path)
    }

    /// The room that is left there.
    pub fn free_bytes(&self) -> u64 {
        free_bytes(&self.path)
    }

    /// Leaves the folder in place, and gives its path.
    pub fn keep(mut self) -> PathBuf {
        self.kept = true;
        self.path.clone()
    }

    /// Removes the spool at `path`, with its folder on a disk.
    pub fn remove(path: &Path) -> io::Result<()> {
        let overflow = path.join(OVERFLOW_LINK).read_link().ok();
        let overflow = overflow.filter(|it| it.file_name() == overflow_name(path).file_name());
        remove_folder(path).and(overflow.map_or(Ok(()), |it| remove_folder(&it)))
    }
}

impl Drop for Spool {
    fn drop(&mut self) {
        if !self.kept {
            let _ = Self::remove(&self.path);
            // The command may have deleted the spool, and the link with it.
            let _ = self.overflow.as_deref().map(remove_folder);
        }
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    let value = std::env::var_os(name).filter(|value| !value.is_empty());
    value.map(PathBuf::from)
}

/// Where a spool may go, best first.
fn default_places() -> impl Iterator<Item = PathBuf> {
    let here = std::env::current_dir().ok();
    let places = [
        (variable("TMPDIR"), MIN_FREE),
        (Some("/dev/shm".into()), MIN_FREE_SHARED_MEMORY),
        (Some("/tmp".into()), MIN_FREE),
        (Some("/var/tmp".into()), MIN_FREE),
        (Some("/dev/shm".into()), 0),
    ];
    places.into_iter().filter_map(move |(place, room)| {
        let place = place?.canonicalize().ok()?;
        let suits_mappings = matches!(
            SpoolMedium::of(&place),
            SpoolMedium::Disk | SpoolMedium::Memory
        );
        // The command may well archive the current folder.
        let is_elsewhere = Some(&place) != here.as_ref();
        (suits_mappings && is_elsewhere && free_bytes(&place) >= room).then_some(place)
    })
}

/// Where a spool in memory may overflow to, best first.
fn disks() -> impl Iterator<Item = PathBuf> {
    let here = std::env::current_dir().unwrap_or_default();
    let is_disk = |place: &PathBuf| SpoolMedium::of(place) != SpoolMedium::Memory;
    let places = [
        variable("TMPDIR"),
        Some("/var/tmp".into()),
        Some("/tmp".into()),
    ];
    let places = (places.into_iter().flatten()).filter_map(|place| place.canonicalize().ok());
    let mut places: Vec<_> = places.filter(is_disk).collect();
    places.sort_by_cached_key(|place| {
        (
            free_bytes(place) < MIN_FREE,
            place.starts_with(&here),
            SpoolMedium::of(place) == SpoolMedium::Network,
        )
    });
    // A node with no disk of its own still has a home.
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let cache = cache.into_iter().filter(|cache| cache.is_absolute());
    places.into_iter().chain(cache.filter(is_disk))
}

fn overflow_name(spool: &Path) -> PathBuf {
    let spool = spool.file_name().unwrap_or_default().to_string_lossy();
    let random = spool.trim_start_matches(NAME_PREFIX);
    format!("wakeline-{OVERFLOW_LINK}-{random}").into()
}

fn create_overflow(spool: &Path, disk: &Path) -> io::Result<PathBuf> {
    let folder = disk.join(overflow_name(spool));
    create_private(&folder)?;
    symlink(&folder, spool.join(OVERFLOW_LINK)).inspect_err(|_| _ = remove_folder(&folder))?;
    Ok(folder)
}

fn create_private(folder: &Path) -> io::Result<()> {
    DirBuilder::new().mode(0o700).create(folder)?;
    // Again, since the umask applied the first time.
    fs::set_permissions(folder, Permissions::from_mode(0o700))?;
    hide_from_git(folder);
    Ok(())
}

/// Keeps a folder of Wakeline's out of any repository that the command adds its surroundings to.
pub fn hide_from_git(folder: &Path) {
    let mut options = File::options();
    let ignore = options.write(true).create_new(true).mode(0o600);
    let _ = (ignore.open(folder.join(".gitignore"))).and_then(|mut file| file.write_all(b"*\n"));
}

fn remove_folder(folder: &Path) -> io::Result<()> {
    // A descendant that outlives the run can add a file between the listing and the removal.
    let mut attempts = 0..10;
    loop {
        match fs::remove_dir_all(folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            Err(error)
                if error.kind() == io::ErrorKind::DirectoryNotEmpty
                    && attempts.next().is_some() => {}
            outcome => return outcome,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::MetadataExt;

    use super::*;

    #[test]
    fn a_spool_is_private_and_goes_unless_kept() {
        let root = tempfile::tempdir().unwrap();
        let parent = root.path().join("made/on/demand");
        let kept = Spool::create(Some(&parent)).unwrap().keep();
        assert_eq!(kept.metadata().unwrap().permissions().mode() & 0o777, 0o700);

        let spool = Spool::create(Some(&parent)).unwrap();
        fs::write(spool.path().join("shard"), "x").unwrap();
        assert!(Spool::is_in_use(spool.path()) && !Spool::is_in_use(&kept));
        drop(spool);
        let left = fs::read_dir(&parent)
            .unwrap()
            .map(|entry| entry.unwrap().file_name());
        assert_eq!(left.collect::<Vec<_>>(), [kept.file_name().unwrap()]);
    }

    #[test]
    fn a_spool_in_memory_has_a_lower_limit_and_a_folder_on_a_disk_that_goes_with_it() {
        let spool = Spool::create(Some(Path::new("/dev/shm"))).unwrap();
        assert!(spool.default_limit() <= 256 << 20);
        let overflow = spool.overflow().unwrap().to_owned();
        assert_ne!(SpoolMedium::of(&overflow), SpoolMedium::Memory);
        assert_eq!(overflow.metadata().unwrap().mode() & 0o777, 0o700);

        let kept = spool.keep();
        fs::write(overflow.join("segment"), "x").unwrap();
        Spool::remove(&kept).unwrap();
        assert!(!kept.exists() && !overflow.exists());
    }

    #[test]
    fn a_copy_of_a_spool_does_not_take_the_originals_overflow_with_it() {
        let spool = Spool::create(Some(Path::new("/dev/shm"))).unwrap();
        let (overflow, copy) = (spool.overflow().unwrap(), tempfile::tempdir().unwrap());
        symlink(overflow, copy.path().join(OVERFLOW_LINK)).unwrap();
        Spool::remove(copy.path()).unwrap();
        assert!(overflow.exists());
    }

    #[test]
    fn a_chosen_folder_that_cannot_be_made_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let error = Spool::create(Some(&file.path().join("spool"))).unwrap_err();
        assert!(error.to_string().contains("--spool"), "{error}");
    }
}
