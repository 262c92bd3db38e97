//! Asking the kernel which file a descriptor or a path leads to.

use core::ffi::{CStr, c_int};
use core::mem::MaybeUninit;

use wakeline_recorder::sys;

use super::Kind;

/// What the recorder needs to know of a file.
#[derive(Clone, Copy)]
pub struct Attributes {
    pub kind: Kind,
    /// Differs between any two files that are open at once. Never 0.
    pub identity: u64,
    pub is_unlinked: bool,
}

impl Attributes {
    /// Those of the file that `fd` is open on.
    pub fn of(fd: c_int) -> Option<Self> {
        (fd >= 0).then(|| Self::ask(fd, c""))?
    }

    /// Those of the file at an absolute path.
    pub fn at(path: &CStr) -> Option<Self> {
        Self::ask(libc::AT_FDCWD, path)
    }

    /// `fstat` would make NFS write the file's pages back, and Lustre ask its servers for the size.
    /// It serves only where the kernel or a sandbox refuses `statx`.
    #[inline(never)]
    fn ask(directory: c_int, path: &CStr) -> Option<Self> {
        let flags = libc::AT_EMPTY_PATH | libc::AT_NO_AUTOMOUNT | libc::AT_STATX_DONT_SYNC;
        let wanted = libc::STATX_TYPE | libc::STATX_NLINK | libc::STATX_INO;
        let mut found = MaybeUninit::<libc::statx>::uninit();
        let arguments = [
            directory as usize,
            path.as_ptr() as usize,
            flags as usize,
            wanted as usize,
            found.as_mut_ptr() as usize,
        ];
        // SAFETY: the path is terminated, and the buffer has the kernel's layout.
        let (mode, major, device, inode, links) =
            match unsafe { sys::call(libc::SYS_statx, arguments) } {
                Ok(_) => {
                    // SAFETY: the kernel fills the whole structure on success.
                    let it = unsafe { found.assume_init_ref() };
                    let device = libc::makedev(it.stx_dev_major, it.stx_dev_minor);
                    (
                        it.stx_mode.into(),
                        it.stx_rdev_major,
                        device,
                        it.stx_ino,
                        it.stx_nlink.into(),
                    )
                }
                // Some releases of gVisor refuse the flags.
                Err(libc::ENOSYS | libc::EPERM | libc::EINVAL) => {
                    let it = sys::stat_at(directory, path)?;
                    (
                        it.st_mode,
                        libc::major(it.st_rdev),
                        it.st_dev,
                        it.st_ino,
                        it.st_nlink,
                    )
                }
                Err(_) => return None,
            };
        Some(Self {
            kind: Kind::of(mode, major),
            identity: wakeline_shard::address_key(device.rotate_left(20), inode),
            is_unlinked: links == 0,
        })
    }
}
