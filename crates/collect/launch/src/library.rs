//! Writing the preloaded library where the loader can find it and nobody else can replace it.
//!
//! The file is named after its content and is never removed, because descendants that outlive a
//! run still name it in `LD_PRELOAD`.

use std::fs::{self, DirBuilder, Metadata, Permissions};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::StatVfsMountFlags;

/// How the name of every version of the library starts.
pub(crate) const FILE_PREFIX: &str = "libwakeline-";

const WRITABLE_BY_OTHERS: u32 = 0o022;
const STICKY: u32 = 0o1000;
/// The owner shown, inside a user namespace, for files of users outside it.
const OVERFLOW_UID: u32 = 65534;

/// No folder would take the library.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot write out the recording library ({}); set XDG_CACHE_HOME to a folder that only you can write",
    .0.iter().map(|(folder, error)| format!("{folder:?}: {error}")).collect::<Vec<_>>().join("; ")
)]
pub struct LibraryError(PassedOver);

/// Folders that would not take the library, each with the reason.
pub type PassedOver = Vec<(PathBuf, io::Error)>;

/// Makes sure that a file holding `content` exists in a safe folder, and gives its path.
pub(crate) fn install(content: &[u8]) -> Result<(PathBuf, PassedOver), LibraryError> {
    let user = rustix::process::geteuid().as_raw();
    let variable = |name: &str| std::env::var_os(name).map(PathBuf::from);
    install_in_first(candidate_folders(user, variable), user, content)
}

fn candidate_folders(user: u32, variable: impl Fn(&str) -> Option<PathBuf>) -> Vec<PathBuf> {
    let absolute = |name| variable(name).filter(|path| path.is_absolute());
    let temporary_name = format!("wakeline-{user}");
    let personal = [
        absolute("XDG_CACHE_HOME").map(|cache| cache.join("wakeline")),
        absolute("HOME")
            .filter(|home| home.is_dir())
            .map(|home| home.join(".cache/wakeline")),
        absolute("TMPDIR")
            .filter(|tmp| tmp.is_dir())
            .map(|tmp| tmp.join(&temporary_name)),
    ];
    let personal = personal.into_iter().flatten();
    let public = ["/tmp", "/var/tmp", "/dev/shm"].map(|tmp| Path::new(tmp).join(&temporary_name));
    if user == 0 {
        // Root's children may become other users, and the loader complains if they cannot read it.
        let system = PathBuf::from("/var/cache/wakeline");
        [system].into_iter().chain(public).chain(personal).collect()
    } else {
        personal.chain(public).collect()
    }
}

fn install_in_first(
    folders: Vec<PathBuf>,
    user: u32,
    content: &[u8],
) -> Result<(PathBuf, PassedOver), LibraryError> {
    let mut failures = Vec::new();
    for folder in folders {
        match prepare_folder(&folder, user).and_then(|folder| write_once(&folder, user, content)) {
            Ok(library) => return Ok((library, failures)),
            Err(error) => failures.push((folder, error)),
        }
    }
    Err(LibraryError(failures))
}

/// Creates and checks `folder`, and gives its path without symbolic links.
fn prepare_folder(folder: &Path, user: u32) -> io::Result<PathBuf> {
    check_spelling(folder)?;
    let mode = if user == 0 { 0o755 } else { 0o700 };
    DirBuilder::new()
        .recursive(true)
        .mode(mode)
        .create(folder)?;
    let metadata = folder.symlink_metadata()?;
    if !metadata.is_dir() || !only_writable_by(user, &metadata) {
        return Err(io::Error::other(
            "it is a link, or another user can write it",
        ));
    }

    let folder = folder.canonicalize()?;
    check_spelling(&folder)?;
    for ancestor in folder.ancestors().skip(1) {
        let above = ancestor.metadata()?;
        let guarded = above.mode() & WRITABLE_BY_OTHERS == 0 || above.mode() & STICKY != 0;
        if !guarded || !(above.uid() == user || is_administrator(above.uid())) {
            return Err(io::Error::other(format!(
                "another user can change {ancestor:?}"
            )));
        }
    }
    if rustix::fs::statvfs(&folder)?
        .f_flag
        .contains(StatVfsMountFlags::NOEXEC)
    {
        return Err(io::Error::other("it is mounted noexec"));
    }
    // The umask may have taken away bits that readers need.
    if metadata.mode() & mode != mode {
        fs::set_permissions(&folder, Permissions::from_mode(mode))?;
    }
    Ok(folder)
}

/// The loader splits `LD_PRELOAD` at spaces and colons, and expands `$` words in it.
fn check_spelling(folder: &Path) -> io::Result<()> {
    if folder
        .as_os_str()
        .as_bytes()
        .iter()
        .any(|byte| b" :$".contains(byte))
    {
        return Err(io::Error::other(
            "its path holds a space, a colon or a dollar sign",
        ));
    }
    Ok(())
}

fn only_writable_by(user: u32, metadata: &Metadata) -> bool {
    metadata.uid() == user && metadata.mode() & WRITABLE_BY_OTHERS == 0
}

/// Whether `owner` is root, or may be root as a rootless container shows it.
fn is_administrator(owner: u32) -> bool {
    let maps_every_user = |map: String| map.contains(&u32::MAX.to_string());
    let in_user_namespace =
        || fs::read_to_string("/proc/self/uid_map").is_ok_and(|map| !maps_every_user(map));
    owner == 0 || (owner == OVERFLOW_UID && in_user_namespace())
}

fn write_once(folder: &Path, user: u32, content: &[u8]) -> io::Result<PathBuf> {
    const MODE: u32 = 0o755;
    // The hash only keeps versions apart. Trust comes from comparing the whole content.
    let mut hasher = DefaultHasher::new();
    hasher.write(content);
    let library = folder.join(format!("{FILE_PREFIX}{:016x}.so", hasher.finish()));

    let is_sound =
        |file: Metadata| file.is_file() && file.uid() == user && file.mode() & 0o7777 == MODE;
    if library.symlink_metadata().is_ok_and(is_sound)
        && fs::read(&library).is_ok_and(|old| old == content)
    {
        return Ok(library);
    }
    // By rename, so that a concurrent run never loads half a file.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.as_file_mut().write_all(content)?;
    file.as_file()
        .set_permissions(Permissions::from_mode(MODE))?;
    file.persist(&library)?;
    Ok(library)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn me() -> u32 {
        rustix::process::geteuid().as_raw()
    }

    fn private_folder() -> tempfile::TempDir {
        let mode = Permissions::from_mode(0o700);
        tempfile::Builder::new()
            .permissions(mode)
            .tempdir()
            .unwrap()
    }

    #[test]
    fn a_sound_copy_is_reused_and_any_other_is_replaced() {
        let root = private_folder();
        let install = |content| {
            install_in_first(vec![root.path().join("a/b")], me(), content)
                .unwrap()
                .0
        };
        let library = install(b"one");
        let inode = library.metadata().unwrap().ino();
        assert_eq!(install(b"one").metadata().unwrap().ino(), inode);
        assert_ne!(install(b"two"), library);

        fs::write(&library, "eno").unwrap();
        assert_eq!(fs::read(install(b"one")).unwrap(), b"one");
        fs::set_permissions(&library, Permissions::from_mode(0o777)).unwrap();
        assert_eq!(install(b"one").metadata().unwrap().mode() & 0o777, 0o755);
    }

    #[test]
    fn unsafe_and_unloadable_folders_are_passed_over() {
        let root = private_folder();
        let at = |name: &str| root.path().join(name);
        for name in ["open", "target", "with space"] {
            fs::create_dir(at(name)).unwrap();
        }
        fs::set_permissions(at("open"), Permissions::from_mode(0o777)).unwrap();
        std::os::unix::fs::symlink(at("target"), at("link")).unwrap();
        std::os::unix::fs::symlink(at("with space"), at("hidden")).unwrap();

        let names = [
            "a b",
            "a:b",
            "$LIB",
            "open",
            "open/inner",
            "link",
            "hidden/inner",
            "good",
        ];
        let (library, passed_over) = install_in_first(names.map(at).into(), me(), b"x").unwrap();
        assert_eq!(passed_over.len(), names.len() - 1);
        assert!(library.parent().unwrap().ends_with("good"), "{library:?}");
    }

    #[test]
    fn another_users_folder_is_refused_with_the_next_step() {
        let root = private_folder();
        let error = install_in_first(vec![root.path().into()], me() + 1, b"x").unwrap_err();
        let message = error.to_string();
        assert!(
            message.contains("another user") && message.contains("XDG_CACHE_HOME"),
            "{message}"
        );
    }

    #[test]
    fn users_prefer_their_cache_and_root_a_public_folder() {
        let variable = |name: &str| (name == "XDG_CACHE_HOME").then(|| PathBuf::from("/cache"));
        assert_eq!(
            candidate_folders(7, variable)[..2],
            ["/cache/wakeline", "/tmp/wakeline-7"].map(Path::new)
        );
        assert_eq!(
            candidate_folders(0, variable)[..2],
            ["/var/cache/wakeline", "/tmp/wakeline-0"].map(Path::new)
        );
    }
}
