//! Whether the kernel would start a program in secure mode, in which the loader ignores
//! `LD_PRELOAD`.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::{fs, io};

use rustix::fs::{Mode, StatVfsMountFlags};
use rustix::process::{getgid, getuid};

/// Needs no permission to read the file, which set-id programs often withhold.
pub(super) fn gains_privilege(path: &Path) -> io::Result<bool> {
    let metadata = fs::metadata(path)?;
    let mode = Mode::from_raw_mode(metadata.mode());
    let changes_user = mode.contains(Mode::SUID) && metadata.uid() != getuid().as_raw();
    // Without the group's execute bit, the setgid bit asks for mandatory locking instead.
    let changes_group =
        mode.contains(Mode::SGID | Mode::XGRP) && metadata.gid() != getgid().as_raw();
    let changes_id =
        (changes_user || changes_group) && !rustix::thread::no_new_privs().unwrap_or(false);
    // File capabilities give root nothing new.
    let gains_capabilities = !getuid().is_root() && grants_capabilities(path);
    Ok((changes_id || gains_capabilities) && !is_on_nosuid_mount(path))
}

/// The attribute is 32-bit words: flags, then the permitted and inheritable sets of the low
/// capabilities, then those of the high ones.
fn grants_capabilities(path: &Path) -> bool {
    const EFFECTIVE_FLAG: u8 = 1;
    let mut value = [0u8; 24];
    rustix::fs::getxattr(path, "security.capability", &mut value).is_ok()
        && (value[0] & EFFECTIVE_FLAG != 0 || value[4..8] != [0; 4] || value[12..16] != [0; 4])
}

fn is_on_nosuid_mount(path: &Path) -> bool {
    rustix::fs::statvfs(path).is_ok_and(|mount| mount.f_flag.contains(StatVfsMountFlags::NOSUID))
}
