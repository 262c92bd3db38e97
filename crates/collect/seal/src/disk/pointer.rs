//! Finding a hidden partial log by the name that the log is to have.
//!
//! Each has a symbolic link, named after a hash of the log's path, in a folder of the user's. That
//! folder depends on no variable or option, since the reader's may differ from the run's.

use std::fs::{self, DirBuilder, Permissions};
use std::hash::{DefaultHasher, Hasher};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

fn folders() -> [PathBuf; 3] {
    let name = format!("wakeline-running-{}", rustix::process::geteuid().as_raw());
    ["/var/tmp", "/tmp", "/dev/shm"].map(|place| Path::new(place).join(&name))
}

/// Anyone could have made a folder of that name.
fn is_own(folder: &Path) -> bool {
    let user = rustix::process::geteuid().as_raw();
    (folder.symlink_metadata()).is_ok_and(|it| it.is_dir() && it.uid() == user)
}

fn prefix(log: &Path) -> String {
    let mut hasher = DefaultHasher::new();
    hasher.write(log.as_os_str().as_bytes());
    format!("{:016x}-", hasher.finish())
}

fn links(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = is_own(folder).then(|| fs::read_dir(folder).ok()).flatten();
    entries.into_iter().flatten().flatten().map(|it| it.path())
}

/// Leads from the absolute path `log` to `partial`, until it is dropped.
pub(crate) fn create(log: &Path, partial: &Path) -> io::Result<TempPath> {
    let here = std::env::current_dir().ok();
    let mut folders = folders();
    folders.sort_by_key(|folder| folder.parent() == here.as_deref());
    let create_in = |folder: &PathBuf| {
        let _ = DirBuilder::new().mode(0o700).create(folder);
        is_own(folder).then_some(())?;
        fs::set_permissions(folder, Permissions::from_mode(0o700)).ok()?;
        // What killed runs left, once their spools are gone.
        for stale in links(folder).filter(|link| matches!(link.try_exists(), Ok(false))) {
            let _ = fs::remove_file(stale);
        }
        let (mut link, prefix) = (tempfile::Builder::new(), prefix(log));
        let link = link
            .prefix(&prefix)
            .make_in(folder, |it| symlink(partial, it));
        Some(link.ok()?.into_temp_path())
    };
    (folders.iter().find_map(create_in)).ok_or_else(|| io::ErrorKind::NotFound.into())
}

/// The partial logs that links lead to from `log`.
pub(crate) fn targets(log: &Path) -> Vec<PathBuf> {
    let prefix = prefix(log);
    let is_for_log = |link: &PathBuf| {
        (link.file_name()).is_some_and(|name| name.as_bytes().starts_with(prefix.as_bytes()))
    };
    let links = folders().into_iter().flat_map(|folder| links(&folder));
    let targets = links.filter(is_for_log).map(|link| link.canonicalize());
    targets.flatten().collect()
}
