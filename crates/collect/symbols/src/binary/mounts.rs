//! An open file keeps its mount from being unmounted, which the traced program may want to do.

use std::fs::{self, File};
use std::os::fd::{AsFd, AsRawFd};
use std::sync::LazyLock;

use rustix::fs::{Mode, OFlags};

/// The ids of the mounts that this process keeps busy anyway, and of those that were there before the
/// program and that its user cannot unmount.
static LASTING: LazyLock<Vec<String>> = LazyLock::new(|| {
    let open = |path| rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty());
    let busy = ["/", ".", "/proc/self/exe"].map(|path| mount_of(open(path).ok()?));
    let is_root = rustix::process::geteuid().is_root();
    let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let fixed = (table.lines())
        .filter(|line| !is_root && !line.contains(" - fuse"))
        .map(|line| Some(line.split_once(' ')?.0.to_owned()));
    busy.into_iter().chain(fixed).flatten().collect()
});

fn mount_of(file: impl AsFd) -> Option<String> {
    let fd = file.as_fd().as_raw_fd();
    let text = fs::read_to_string(format!("/proc/thread-self/fdinfo/{fd}")).ok()?;
    let id = text.lines().find_map(|line| line.strip_prefix("mnt_id:"))?;
    Some(id.trim().to_owned())
}

/// To be called before the traced program starts.
pub fn note_mounts() {
    LazyLock::force(&LASTING);
}

pub(super) fn may_be_unmounted(file: &File) -> bool {
    mount_of(file).is_none_or(|id| !LASTING.contains(&id))
}
