//! The log's place on disk: claimed before the command starts, and filled by rename at the end.

use std::ffi::OsStr;
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD};
use rustix::io::Errno;
use tempfile::NamedTempFile;

/// How much of the log's name starts the names made from it, so that they fit in `NAME_MAX`.
const MAX_STEM_BYTES: usize = 235;
const RANDOM_BYTES: usize = 6;
const PARTIAL_SUFFIX: &str = ".partial";
/// The kernel's own limit on a chain of symbolic links.
const MAX_LINKS: usize = 40;

/// The log cannot be written where it was asked for.
#[derive(Debug, thiserror::Error)]
#[error("cannot write the log to {path:?}: {cause}; name a file in a writable folder with -o")]
pub struct OutputError {
    path: PathBuf,
    cause: io::Error,
}

impl OutputError {
    /// What the system said.
    pub fn cause(&self) -> &io::Error {
        &self.cause
    }
}

/// A log being written, as `LOG.XXXXXX.partial`. Dropping it removes that file and leaves `LOG`
/// untouched.
#[derive(Debug)]
pub struct Output {
    destination: PathBuf,
    /// Held open, so that the content survives a command that deletes the file.
    partial: NamedTempFile,
}

impl Output {
    /// Checks that a log can be put at `path`, and creates the empty partial log beside it.
    /// A symbolic link is written through.
    pub fn claim(path: &Path) -> Result<Self, OutputError> {
        let claim = || {
            let destination = resolve(path)?;
            check_replaceable(&destination)?;
            Ok(Self {
                partial: create_partial(&destination)?,
                destination,
            })
        };
        claim().map_err(|cause| OutputError {
            path: path.to_owned(),
            cause,
        })
    }

    /// The partial logs that runs have started for `log` and not finished, oldest first.
    pub fn partials_of(log: &Path) -> Vec<PathBuf> {
        let Ok(log) = resolve(log) else {
            return Vec::new();
        };
        let stem = stem(&log);
        let entries = log.parent().and_then(|folder| fs::read_dir(folder).ok());
        let is_partial = |entry: &fs::DirEntry| {
            let name = entry.file_name();
            let rest = name.as_bytes().strip_prefix(stem.as_bytes());
            let random = rest.and_then(|rest| rest.strip_suffix(PARTIAL_SUFFIX.as_bytes()));
            random.is_some_and(|random| random.len() == RANDOM_BYTES)
        };
        let partials = entries.into_iter().flatten().flatten().filter(is_partial);
        let mut partials: Vec<_> = partials.map(|entry| entry.path()).collect();
        partials.sort_by_cached_key(|path| path.metadata().and_then(|it| it.modified()).ok());
        partials
    }

    /// The absolute path of the file to write the log into.
    pub fn partial(&self) -> &Path {
        self.partial.path()
    }

    /// Gives the finished log its name.
    ///
    /// A file already there is overwritten if it is empty or `may_replace` says so. Otherwise it
    /// moves to the first free `LOG.backup-N`, whose path is returned. On failure it stays put.
    pub fn publish(
        &mut self,
        may_replace: impl FnOnce(&Path) -> bool,
    ) -> io::Result<Option<PathBuf>> {
        if !self.partial_is_in_place() {
            self.partial = self.copy_beside(&self.destination)?;
        }
        let precious = match self.destination.symlink_metadata() {
            Ok(old) => !old.is_file() || (old.len() > 0 && !may_replace(&self.destination)),
            Err(error) if error.kind() == io::ErrorKind::NotFound => false,
            Err(error) => return Err(error),
        };
        let backup = precious
            .then(|| move_to_backup(&self.destination))
            .transpose()?;
        if let Err(error) = fs::rename(self.partial.path(), &self.destination) {
            if let Some(backup) = backup {
                fs::rename(backup, &self.destination)?;
            }
            return Err(error);
        }
        self.partial.disable_cleanup(true);
        Ok(backup)
    }

    /// Keeps what was written of a log that cannot be published, and gives its path. If the partial
    /// log is no longer in its place, it is copied into the folder `refuge`.
    pub fn salvage(mut self, refuge: &Path) -> Option<PathBuf> {
        if self
            .partial
            .as_file()
            .metadata()
            .is_ok_and(|file| file.len() == 0)
        {
            return None;
        }
        if !self.partial_is_in_place() {
            self.partial = self
                .copy_beside(&refuge.join(self.destination.file_name()?))
                .ok()?;
        }
        self.partial.disable_cleanup(true);
        Some(self.partial.path().to_owned())
    }

    fn partial_is_in_place(&self) -> bool {
        let identity = |file: io::Result<Metadata>| file.ok().map(|file| (file.dev(), file.ino()));
        let named = identity(self.partial.path().symlink_metadata());
        named.is_some() && named == identity(self.partial.as_file().metadata())
    }

    fn copy_beside(&self, log: &Path) -> io::Result<NamedTempFile> {
        let mut copy = create_partial(log)?;
        let mut content = self.partial.as_file();
        content.rewind()?;
        io::copy(&mut content, copy.as_file_mut())?;
        Ok(copy)
    }
}

/// The absolute path of the regular file that `path` names, or would name once created.
fn resolve(path: &Path) -> io::Result<PathBuf> {
    match path.metadata() {
        Ok(found) if found.is_dir() => return Err(io::Error::other("it is a folder")),
        Ok(found) if !found.is_file() => {
            return Err(io::Error::other("it is a device, a pipe or a socket"));
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let spelling = path.as_os_str().as_bytes();
    if spelling.is_empty() || spelling.ends_with(b"/") || spelling.ends_with(b"/.") {
        return Err(io::Error::other("it has no file name"));
    }

    // One link at a time, because the last may point to a file that does not exist yet.
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
            return Err(io::Error::other("it has no file name"));
        };
        let folder = folder.canonicalize().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => io::Error::other("its folder does not exist"),
            _ => error,
        })?;
        match path.read_link() {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(folder.join(name)),
        }
    }
    Err(Errno::LOOP.into())
}

/// Refuses an existing file that is write-protected, or that the final rename could not replace.
fn check_replaceable(destination: &Path) -> io::Result<()> {
    let (Ok(old), Some(folder)) = (destination.metadata(), destination.parent()) else {
        return Ok(());
    };
    rustix::fs::accessat(CWD, destination, Access::WRITE_OK, AtFlags::EACCESS)?;
    let folder = folder.metadata()?;
    let user = rustix::process::geteuid().as_raw();
    if folder.mode() & libc::S_ISVTX != 0 && ![0, old.uid(), folder.uid()].contains(&user) {
        return Err(io::Error::other("it belongs to another user"));
    }
    Ok(())
}

/// The log's name and a dot, to which a suffix can be added.
fn stem(log: &Path) -> std::ffi::OsString {
    let name = log.file_name().unwrap_or_default().as_bytes();
    let mut stem = OsStr::from_bytes(&name[..name.len().min(MAX_STEM_BYTES)]).to_owned();
    stem.push(".");
    stem
}

fn create_partial(log: &Path) -> io::Result<NamedTempFile> {
    let partial = tempfile::Builder::new()
        .prefix(&stem(log))
        .rand_bytes(RANDOM_BYTES)
        .suffix(PARTIAL_SUFFIX)
        // `tempfile_in` would add the random name to errors, which means nothing to the user.
        .make_in(log.parent().unwrap_or(log), |path| {
            File::options()
                .read(true)
                .write(true)
                .create_new(true)
                .mode(0o600)
                .open(path)
        })?;
    // Undoes a umask that denies the owner. File systems without modes refuse, which is harmless.
    let _ = partial
        .as_file()
        .set_permissions(Permissions::from_mode(0o600));
    Ok(partial)
}

fn move_to_backup(log: &Path) -> io::Result<PathBuf> {
    let mut number = 0u64;
    let backup = loop {
        number += 1;
        let mut name = stem(log);
        name.push(format!("backup-{number}"));
        let backup = log.with_file_name(name);
        // Exclusive creation claims a name even where `link` and `RENAME_NOREPLACE` are missing.
        match File::create_new(&backup) {
            Ok(_) => break backup,
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(error),
        }
    };
    if let Err(error) = fs::rename(log, &backup) {
        let _ = fs::remove_file(&backup);
        return Err(error);
    }
    Ok(backup)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(path: &Path, content: &str) -> Output {
        let output = Output::claim(path).unwrap();
        fs::write(output.partial(), content).unwrap();
        output
    }

    fn read(path: impl AsRef<Path>) -> String {
        fs::read_to_string(path).unwrap()
    }

    #[test]
    fn backups_never_overwrite_each_other() {
        let root = tempfile::tempdir().unwrap();
        let log = root.path().join("a.wake");
        fs::write(&log, "").unwrap();
        assert_eq!(written(&log, "1").publish(|_| false).unwrap(), None);
        let first = written(&log, "2").publish(|_| false).unwrap().unwrap();
        let second = written(&log, "3").publish(|_| false).unwrap().unwrap();
        assert_eq!(written(&log, "4").publish(|_| true).unwrap(), None);

        assert!(second.ends_with("a.wake.backup-2"));
        assert_eq!([first, second, log].map(read), ["1", "2", "4"]);
        assert_eq!(fs::read_dir(&root).unwrap().count(), 3);
    }

    #[test]
    fn an_unpublished_log_leaves_the_old_one_alone() {
        let root = tempfile::tempdir().unwrap();
        let log = root.path().join("a.wake");
        fs::write(&log, "old").unwrap();
        drop(written(&log, "new"));
        assert_eq!(fs::read_dir(&root).unwrap().count(), 1);
        let salvaged = written(&log, "new").salvage(root.path()).unwrap();
        assert_eq!([log, salvaged].map(read), ["old", "new"]);
    }

    #[test]
    fn the_content_survives_deletion() {
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("out");
        let log = folder.join("a.wake");
        fs::create_dir(&folder).unwrap();

        let mut output = written(&log, "file deleted");
        fs::remove_file(output.partial()).unwrap();
        output.publish(|_| true).unwrap();
        assert_eq!(read(&log), "file deleted");

        let mut output = written(&log, "folder deleted");
        fs::remove_dir_all(&folder).unwrap();
        output.publish(|_| true).unwrap_err();
        assert_eq!(read(output.salvage(root.path()).unwrap()), "folder deleted");
    }

    #[test]
    fn links_are_written_through_and_the_longest_name_works() {
        let root = tempfile::tempdir().unwrap();
        let (link, name) = (root.path().join("link"), "n".repeat(255));
        std::os::unix::fs::symlink(&name, &link).unwrap();
        for content in ["dangling", "existing"] {
            written(&link, content).publish(|_| false).unwrap();
            assert!(link.is_symlink());
            assert_eq!(read(root.path().join(&name)), content);
        }
    }

    #[test]
    fn what_cannot_become_a_file_is_refused() {
        let root = tempfile::tempdir().unwrap();
        for (path, cause) in [
            (root.path().to_owned(), "a folder"),
            (root.path().join("missing/a.wake"), "does not exist"),
            (root.path().join("missing/"), "no file name"),
            (root.path().join("n".repeat(256)), "too long"),
            ("/proc/a.wake".into(), "No such file"),
            ("/dev/null".into(), "a device"),
        ] {
            let message = Output::claim(&path).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
        assert_eq!(fs::read_dir(&root).unwrap().count(), 0);
    }
}
