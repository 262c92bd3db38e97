//! The kernel's count of the bytes that a command wrote, with the descendants that it waited for.

use std::fs::File;
use std::os::unix::fs::FileExt;

/// A process's `/proc/PID/io`. It is opened early, since only root may open that of a zombie.
#[derive(Debug)]
pub(crate) struct Written(File);

impl Written {
    pub fn open(pid: libc::pid_t) -> Option<Self> {
        File::open(format!("/proc/{pid}/io")).ok().map(Self)
    }

    /// The count, until the process has been reaped.
    pub fn read(&self) -> Option<u64> {
        let mut text = [0; 128];
        let length = self.0.read_at(&mut text, 0).ok()?;
        let mut lines = str::from_utf8(&text[..length]).ok()?.lines();
        lines.find_map(|line| line.strip_prefix("wchar: ")?.parse().ok())
    }
}
