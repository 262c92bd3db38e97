//! Leaving the inherited descriptors to the command.
//!
//! While this process holds one, the command cannot end a pipe, release a lock, free a deleted
//! file's space or let a file system be unmounted by closing its own.

use std::fs::{self, File};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// A file's device and inode.
type FileId = (u64, u64);

/// The inherited descriptors that this process still has, except standard error.
#[derive(Debug, Default)]
pub(crate) struct Descriptors {
    open: Vec<(RawFd, Option<FileId>)>,
    /// Files with a record lock that was taken for the command. Such a lock stays with this process,
    /// and goes when it closes any descriptor of the file.
    locked: Vec<FileId>,
}

impl Descriptors {
    /// Finds them. Those that this process opened are told apart by close-on-exec.
    pub fn find() -> Self {
        // MPICH's launcher kills a rank as soon as this socket closes early. Were it left to the
        // command, this process would die before it could pass on how the command ended.
        let launcher = std::env::var("PMI_FD").ok().and_then(|fd| fd.parse().ok());
        let mut open = open_in("self").unwrap_or_default();
        open.retain(|&(fd, _)| {
            let inherited = descriptor_flags(fd).is_some_and(|it| it & libc::FD_CLOEXEC == 0);
            inherited && fd != libc::STDERR_FILENO && Some(fd) != launcher
        });
        let has_record_lock = |fd| {
            let info = fs::read_to_string(format!("/proc/self/fdinfo/{fd}")).unwrap_or_default();
            (info.lines()).any(|line| line.starts_with("lock:") && line.contains(" POSIX "))
        };
        let locked = open.iter().filter(|(fd, _)| has_record_lock(*fd));
        let locked = locked.filter_map(|(_, file)| *file).collect();
        Self { open, locked }
    }

    /// Gives up all but the locked files that the process `command` still has open.
    pub fn release(&mut self, command: libc::pid_t) {
        if !self.locked.is_empty()
            && let Some(theirs) = open_in(&command.to_string())
        {
            (self.locked).retain(|file| theirs.iter().any(|(_, it)| *it == Some(*file)));
        }
        self.release_unlocked();
    }

    /// Gives up every one.
    pub fn release_all(&mut self) {
        self.locked.clear();
        self.release_unlocked();
    }

    fn release_unlocked(&mut self) {
        let is_locked = |file: Option<_>| file.is_some_and(|file| self.locked.contains(&file));
        for (fd, _) in self.open.extract_if(.., |(_, file)| !is_locked(*file)) {
            if fd > libc::STDERR_FILENO {
                // SAFETY: nothing in this process owns an inherited descriptor above the standard ones.
                unsafe { libc::close(fd) };
            } else if let Ok(null) = File::options().read(true).write(true).open("/dev/null") {
                // SAFETY: the number stays open throughout, so no holder of it is left dangling.
                unsafe { libc::dup2(null.as_raw_fd(), fd) };
            }
        }
    }
}

/// The descriptors of a process, by its name in `/proc`.
fn open_in(process: &str) -> Option<Vec<(RawFd, Option<FileId>)>> {
    let entries = fs::read_dir(Path::new("/proc").join(process).join("fd")).ok()?;
    let described = entries.flatten().filter_map(|entry| {
        let file = entry.path().metadata().ok().map(|it| (it.dev(), it.ino()));
        Some((entry.file_name().to_str()?.parse().ok()?, file))
    });
    Some(described.collect())
}

pub(crate) fn descriptor_flags(fd: RawFd) -> Option<libc::c_int> {
    // SAFETY: `F_GETFD` only reads, and fails on a closed descriptor.
    let flags = unsafe { libc::fcntl(fd, libc::F_GETFD) };
    (flags >= 0).then_some(flags)
}
