//! The log's place on disk: claimed before the command starts, and filled by rename at the end.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, AtFlags, CWD, RenameFlags};
use rustix::io::Errno;

use super::partial::{self, PartialLog, stem};
use super::{Spool, pointer};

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

/// Tells a file from any that takes its name later, even with its inode number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileVersion([u64; 4]);

impl FileVersion {
    /// That of the file at `path`, if there is one.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.metadata().ok()?;
        let (seconds, nanoseconds) = (file.mtime() as u64, file.mtime_nsec() as u64);
        Some(Self([file.ino(), file.len(), seconds, nanoseconds]))
    }
}

/// A log being written. Dropping it removes what was written, and leaves `LOG` untouched.
#[derive(Debug)]
pub struct Output {
    destination: PathBuf,
    partial: PartialLog,
    /// The file that was at the destination before the work began. No other is ever replaced.
    earlier: Option<FileVersion>,
    keeps_old: bool,
}

impl Output {
    /// Checks that a log can be put at `path`, and creates the empty partial log beside it, as
    /// `LOG.XXXXXX.partial`. A symbolic link is written through.
    pub fn claim(path: &Path) -> Result<Self, OutputError> {
        let claim = || {
            let destination = resolve(path)?;
            check_replaceable(&destination)?;
            Ok(Self {
                partial: PartialLog::beside(&destination)?,
                earlier: FileVersion::of(&destination),
                keeps_old: false,
                destination,
            })
        };
        claim().map_err(|cause| OutputError {
            path: path.to_owned(),
            cause,
        })
    }

    /// Puts the partial log, which is still empty, with the spool, where a command that lists the
    /// log's folder does not see it. If that cannot be done it stays where it is.
    pub fn hide_in(&mut self, spool: &Spool) {
        let folder = spool.overflow().unwrap_or(spool.path());
        if let Ok(hidden) = PartialLog::hidden(&self.destination, folder) {
            self.partial = hidden;
        }
    }

    /// Keeps the file that this one replaces, as `LOG.old`.
    pub fn keep_old(&mut self) {
        self.keeps_old = true;
    }

    /// The partial logs that runs have started for `log` and not finished, oldest first.
    pub fn partials_of(log: &Path) -> Vec<PathBuf> {
        let Ok(log) = resolve(log) else {
            return Vec::new();
        };
        let mut partials = [partial::all_beside(&log), pointer::targets(&log)].concat();
        partials.sort_by_cached_key(|path| path.metadata().and_then(|it| it.modified()).ok());
        partials
    }

    /// The absolute path at which the log can be read while it is written.
    pub fn partial(&self) -> &Path {
        self.partial.path()
    }

    /// What to write the log through. A file system may report a lost write only to its writer.
    pub fn writer(&self) -> PartialLog {
        self.partial.clone()
    }

    /// Makes sure that the finished log is on disk, and gives it its name.
    ///
    /// The file that was there at the claim is replaced if it is empty or `may_replace` says so.
    /// Any other moves to the first free `LOG.backup-N`, whose path is returned. On failure it
    /// stays put.
    pub fn publish(&mut self, may_replace: impl Fn(&Path) -> bool) -> io::Result<Option<PathBuf>> {
        let mut staged = self.partial.stage()?;
        // Each file is judged only once it has a name that no other run uses.
        let mut displaced = Vec::<PathBuf>::new();
        while let Err(error) = rename_to_free_name(&staged, &self.destination) {
            if error.kind() != io::ErrorKind::AlreadyExists {
                if let Some(backup) = displaced.last() {
                    let _ = rename_to_free_name(backup, &self.destination);
                }
                return Err(error);
            }
            displaced.extend(move_to_backup(&self.destination)?);
        }
        staged.disable_cleanup(true);
        // Some file systems cannot sync a folder.
        let _ = File::open(self.destination.with_file_name("")).and_then(|it| it.sync_all());
        displaced.retain(|backup| !self.retire(backup, &may_replace));
        Ok(displaced.pop())
    }

    /// Whether `file` is the one that had the log's name at the claim.
    pub fn is_earlier(&self, file: &Path) -> bool {
        FileVersion::of(file) == self.earlier
    }

    /// What has been written, whatever has become of its names.
    pub fn content(&self) -> io::Result<File> {
        self.partial.content()
    }

    /// Deletes a displaced file, or makes it `LOG.old`. Says whether it did.
    fn retire(&self, file: &Path, may_replace: impl Fn(&Path) -> bool) -> bool {
        let is_empty = |file: &Path| {
            file.metadata()
                .is_ok_and(|it| it.is_file() && it.len() == 0)
        };
        if is_empty(file) {
            return fs::remove_file(file).is_ok();
        }
        if !self.is_earlier(file) || !file.is_file() || !may_replace(file) {
            return false;
        }
        if !self.keeps_old {
            return fs::remove_file(file).is_ok();
        }
        let old = with_suffix(&self.destination, "old");
        let is_free = !old.exists() || (old.is_file() && is_alike(&old, file));
        is_free && fs::rename(file, old).is_ok()
    }

    /// Moves the file at `log` to the first free `LOG.backup-N`, so that it cannot pass for the log
    /// of a run that has none. Gives that path, if there was a file.
    pub fn set_aside(log: &Path) -> io::Result<Option<PathBuf>> {
        move_to_backup(&resolve(log)?)
    }

    /// Keeps what was written of a log that cannot be published, and gives its path. If the partial
    /// log is no longer in its place, it is copied into the folder `refuge`.
    pub fn salvage(self, refuge: &Path) -> Option<PathBuf> {
        self.partial.keep(refuge)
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

/// Whether two files start with the same magic number.
fn is_alike(a: &Path, b: &Path) -> bool {
    let start = |path| {
        let mut start = [0; 8];
        File::open(path)
            .ok()?
            .read_exact(&mut start)
            .ok()
            .map(|()| start)
    };
    start(a).is_some() && start(a) == start(b)
}

fn with_suffix(log: &Path, suffix: &str) -> PathBuf {
    let mut name = stem(log);
    name.push(suffix);
    log.with_file_name(name)
}

/// Fails with `AlreadyExists` where a plain rename would replace a file.
fn rename_to_free_name(from: &Path, to: &Path) -> io::Result<()> {
    match rustix::fs::renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        // NFS has links instead. A file system with neither leaves a race.
        Err(Errno::INVAL | Errno::NOSYS | Errno::PERM) => match fs::hard_link(from, to) {
            Ok(()) => fs::remove_file(from),
            Err(_) if to.symlink_metadata().is_ok() => Err(Errno::EXIST.into()),
            Err(_) => fs::rename(from, to),
        },
        outcome => Ok(outcome?),
    }
}

fn move_to_backup(log: &Path) -> io::Result<Option<PathBuf>> {
    let mut number = 0u64;
    let backup = loop {
        number += 1;
        let backup = with_suffix(log, &format!("backup-{number}"));
        // Exclusive creation claims a name on every file system. With no room for even an empty
        // file, the rename may still work.
        if File::create_new(&backup).is_ok() || backup.symlink_metadata().is_err() {
            break backup;
        }
    };
    match fs::rename(log, &backup) {
        Ok(()) => Ok(Some(backup)),
        Err(error) => {
            let _ = fs::remove_file(&backup);
            match error.kind() {
                io::ErrorKind::NotFound => Ok(None),
                _ => Err(error),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn written(path: &Path, content: &str) -> Output {
        let output = Output::claim(path).unwrap();
        output.writer().write_all(content.as_bytes()).unwrap();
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
    fn logs_that_are_published_at_once_all_survive() {
        let root = tempfile::tempdir().unwrap();
        let log = root.path().join("a.wake");
        fs::write(&log, "earlier").unwrap();
        let expected: Vec<_> = (10..42).map(|run| run.to_string()).collect();
        let outputs: Vec<_> = expected.iter().map(|run| written(&log, run)).collect();
        std::thread::scope(|scope| {
            for mut output in outputs {
                scope.spawn(move || output.publish(|_| true).unwrap());
            }
        });
        let files = fs::read_dir(&root).unwrap();
        let mut found: Vec<_> = files.map(|file| read(file.unwrap().path())).collect();
        found.sort();
        assert_eq!(found, expected);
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
