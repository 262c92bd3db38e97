//! The file that a log grows in.
//!
//! It starts beside the log, or hidden in another folder. A hidden one that outgrows its place moves
//! beside the log, and leaves a symbolic link, so that its first path stays good.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Seek, Write};
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tempfile::{NamedTempFile, TempPath};

use super::medium::{SpoolMedium, fails_at_once, free_bytes};
use super::pointer;

/// How much of the log's name starts the names made from it, so that they fit in `NAME_MAX`.
const MAX_STEM_BYTES: usize = 235;
const RANDOM_BYTES: usize = 6;
const SUFFIX: &str = ".partial";

const MOST_IN_MEMORY: u64 = 16 << 20;
/// Bounds the pause in sealing that the move takes, and the copy at the end.
const MOST_ON_ANOTHER_DISK: u64 = 1 << 30;

/// A partial log, open for writing. The files made for it are removed with the last clone.
#[derive(Clone, Debug)]
pub struct PartialLog {
    path: PathBuf,
    state: Arc<Mutex<State>>,
}

#[derive(Debug)]
struct State {
    log: PathBuf,
    /// Held open, so that the content survives a command that deletes the file.
    file: NamedTempFile,
    length: u64,
    /// The size at which it moves to the log's file system. `None` if it is there.
    allowance: Option<u64>,
    /// The links that lead to it.
    links: Vec<TempPath>,
}

impl PartialLog {
    /// The empty file at the absolute `path`, which stays there.
    pub fn open(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).open(path)?;
        let mut name = TempPath::try_from_path(path)?;
        name.disable_cleanup(true);
        let file = NamedTempFile::from_parts(file, name);
        Ok(Self::new(path, file, None, Vec::new()))
    }

    /// An empty one in the log's folder.
    pub(crate) fn beside(log: &Path) -> io::Result<Self> {
        Ok(Self::new(log, create_beside(log)?, None, Vec::new()))
    }

    /// An empty one in `folder`.
    pub(crate) fn hidden(log: &Path, folder: &Path) -> io::Result<Self> {
        let file = create_beside(&folder.join(log.file_name().unwrap_or_default()))?;
        let most = match SpoolMedium::of(folder) {
            SpoolMedium::Memory => MOST_IN_MEMORY,
            _ => MOST_ON_ANOTHER_DISK,
        };
        let is_apart = folder.metadata()?.dev() != log.with_file_name("").metadata()?.dev();
        let allowance = is_apart.then(|| most.min(free_bytes(folder) / 4));
        let pointer = pointer::create(log, file.path())?;
        Ok(Self::new(log, file, allowance, vec![pointer]))
    }

    fn new(log: &Path, file: NamedTempFile, allowance: Option<u64>, links: Vec<TempPath>) -> Self {
        let path = file.path().to_owned();
        let state = State {
            log: log.to_owned(),
            file,
            length: 0,
            allowance,
            links,
        };
        let state = Arc::new(Mutex::new(state));
        Self { path, state }
    }

    /// The absolute path at which it can be read.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes all of `bytes`. After a failure it can be called again.
    pub fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let mut state = self.state();
        let end = offset + bytes.len() as u64;
        if state.allowance.is_some_and(|allowance| end > allowance)
            && let Err(error) = state.move_beside_log()
        {
            if SpoolMedium::of(state.file.path()) == SpoolMedium::Memory {
                return Err(error);
            }
            state.allowance = Some(end * 2);
        }
        let mut outcome = state.file.as_file().write_all_at(bytes, offset);
        if outcome.is_err() && state.allowance.is_some() && state.move_beside_log().is_ok() {
            outcome = state.file.as_file().write_all_at(bytes, offset);
        }
        outcome.map(|()| state.length = state.length.max(end))
    }

    /// Finds out whether the writes so far have really succeeded. On NFS that takes a sync.
    pub fn confirm(&self) -> io::Result<()> {
        let state = self.state();
        match fails_at_once(state.file.as_file()) {
            true => Ok(()),
            false => state.file.as_file().sync_data(),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Makes sure that the content is on disk.
    pub fn sync(&self) -> io::Result<()> {
        sync(self.state().file.as_file())
    }

    /// The file, which stays readable through this if it is deleted.
    pub fn content(&self) -> io::Result<File> {
        self.state().file.as_file().try_clone()
    }

    /// Gives the content a second name, beside the log, once it is known to be on disk. The first
    /// name stays, so that a run that is killed now can still be recovered.
    pub(crate) fn stage(&self) -> io::Result<TempPath> {
        let state = self.state();
        let link = |name: &Path| fs::hard_link(state.file.path(), name);
        let linked = state.is_in_place().then(|| name_beside(&state.log, link));
        match linked {
            Some(Ok(link)) => sync(state.file.as_file()).map(|()| link.into_temp_path()),
            _ => Ok(state.copy_beside(&state.log)?.into_temp_path()),
        }
    }

    /// Leaves the file in place, or else a copy in `refuge`, and gives its path.
    pub(crate) fn keep(&self, refuge: &Path) -> Option<PathBuf> {
        let mut state = self.state();
        if state.file.as_file().metadata().ok()?.len() == 0 {
            return None;
        }
        if !state.is_in_place() {
            let name = refuge.join(state.log.file_name()?);
            state.file = state.copy_beside(&name).ok()?;
        }
        state.file.disable_cleanup(true);
        (state.links.iter_mut()).for_each(|link| link.disable_cleanup(true));
        Some(state.file.path().to_owned())
    }
}

impl Write for PartialLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let end = self.state().length;
        self.write_at(bytes, end).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl State {
    fn is_in_place(&self) -> bool {
        let identity = |file: io::Result<Metadata>| file.ok().map(|file| (file.dev(), file.ino()));
        let named = identity(self.file.path().symlink_metadata());
        named.is_some() && named == identity(self.file.as_file().metadata())
    }

    /// A copy that is known to be on disk.
    fn copy_beside(&self, log: &Path) -> io::Result<NamedTempFile> {
        // The program may need the room that a hopeless attempt would take.
        let folder = log.with_file_name("");
        let mut content = self.file.as_file();
        if folder.exists() && free_bytes(&folder) < content.metadata()?.len() {
            return Err(rustix::io::Errno::NOSPC.into());
        }
        let mut copy = create_beside(log)?;
        content.rewind()?;
        io::copy(&mut content, copy.as_file_mut())?;
        sync(copy.as_file()).map(|()| copy)
    }

    fn move_beside_log(&mut self) -> io::Result<()> {
        let copy = self.copy_beside(&self.log)?;
        let first = std::mem::replace(&mut self.file, copy).into_temp_path();
        let link = |name: &Path| symlink(self.file.path(), name);
        // A full disk has room for the link only once the file is gone. Failing both, the command
        // has deleted the folder.
        let _ = (name_beside(&first, link).and_then(|new| Ok(new.persist(&first)?)))
            .or_else(|_| fs::remove_file(&first).and_then(|()| link(&first)));
        self.links.push(first);
        self.allowance = None;
        Ok(())
    }
}

/// A network file system may report a full disk or quota only at `fsync`, or only at `close`.
fn sync(file: &File) -> io::Result<()> {
    match file.sync_all() {
        Err(error) if error.raw_os_error() == Some(libc::EINVAL) => {}
        outcome => outcome?,
    }
    // Closing any descriptor of an open file flushes it.
    let duplicate = file.try_clone()?.into_raw_fd();
    // SAFETY: the descriptor was given up by its only owner.
    match unsafe { libc::close(duplicate) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// The partial logs in the folder of `log`.
pub(crate) fn all_beside(log: &Path) -> Vec<PathBuf> {
    let stem = stem(log);
    let entries = log.parent().and_then(|folder| fs::read_dir(folder).ok());
    let is_partial = |entry: &fs::DirEntry| {
        let name = entry.file_name();
        let rest = name.as_bytes().strip_prefix(stem.as_bytes());
        let random = rest.and_then(|rest| rest.strip_suffix(SUFFIX.as_bytes()));
        random.is_some_and(|random| random.len() == RANDOM_BYTES)
    };
    let partials = entries.into_iter().flatten().flatten().filter(is_partial);
    partials.map(|entry| entry.path()).collect()
}

/// The log's name and a dot, to which a suffix can be added.
pub(crate) fn stem(log: &Path) -> OsString {
    let name = log.file_name().unwrap_or_default().as_bytes();
    let mut stem = OsStr::from_bytes(&name[..name.len().min(MAX_STEM_BYTES)]).to_owned();
    stem.push(".");
    stem
}

/// Has `make` create `LOG.XXXXXX.partial`.
fn name_beside<T>(
    log: &Path,
    make: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<NamedTempFile<T>> {
    tempfile::Builder::new()
        .prefix(&stem(log))
        .rand_bytes(RANDOM_BYTES)
        .suffix(SUFFIX)
        // `tempfile_in` would add the random name to errors, which means nothing to the user.
        .make_in(log.parent().unwrap_or(log), make)
}

fn create_beside(log: &Path) -> io::Result<NamedTempFile> {
    let mut options = File::options();
    options.read(true).write(true).create_new(true).mode(0o600);
    let partial = name_beside(log, |path| options.open(path))?;
    // Undoes a umask that denies the owner. File systems without modes refuse, which is harmless.
    let _ = (partial.as_file()).set_permissions(Permissions::from_mode(0o600));
    Ok(partial)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_that_outgrows_memory_moves_beside_its_destination_and_keeps_its_path() {
        let memory = tempfile::tempdir_in("/dev/shm").unwrap();
        let disk = tempfile::tempdir_in("/var/tmp").unwrap();
        let log = disk.path().join("a.wake");
        let mut partial = PartialLog::hidden(&log, memory.path()).unwrap();
        let path = partial.path().to_owned();
        partial.write_all(b"start").unwrap();
        assert!(all_beside(&log).is_empty());

        let mut expected = b"start".to_vec();
        for byte in 0..18 {
            let chunk = vec![byte; 1 << 20];
            partial.write_all(&chunk).unwrap();
            expected.extend(chunk);
        }
        assert_eq!(all_beside(&log), [path.read_link().unwrap()]);
        assert!(fs::read(&path).unwrap() == expected);
        assert!(fs::read(partial.stage().unwrap()).unwrap() == expected);
        drop(partial);
        assert!(
            [memory, disk]
                .iter()
                .all(|it| fs::read_dir(it).unwrap().count() == 0)
        );
    }
}
