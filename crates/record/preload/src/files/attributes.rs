//! Asking the kernel which file a descriptor or a path leads to.

use core::ffi::{CStr, c_int};

use wakeline_recorder::{LeftOut, sys};
use wakeline_spool_format::FileStatus;
use wakeline_unwind::heap::Pool;

/// The kinds of file that are treated differently.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A regular file, folder or block device: it has a position.
    Positioned,
    /// A character device other than a terminal.
    Device,
    /// A pipe, socket, terminal or event source.
    Channel,
}

impl Kind {
    /// `major` is the major number of a device.
    pub fn of(mode: u32, major: u32) -> Self {
        match mode & libc::S_IFMT {
            libc::S_IFREG | libc::S_IFDIR | libc::S_IFBLK | libc::S_IFLNK => Self::Positioned,
            libc::S_IFCHR => match major {
                // Consoles, pseudo-terminals and serial lines, in the kernel's list of devices.
                2..=5 | 128..=143 | 166 | 188 | 204 | 229 => Self::Channel,
                _ => Self::Device,
            },
            _ => Self::Channel,
        }
    }
}

/// What the recorder needs to know of a file.
#[derive(Clone, Copy)]
pub struct Attributes {
    pub kind: Kind,
    /// Differs between any two files that are open at once. Never 0.
    pub identity: u64,
    pub counts_as: LeftOut,
    pub is_folder: bool,
    pub is_unlinked: bool,
}

impl Attributes {
    /// Those of the file that `fd` is open on.
    pub fn of(fd: c_int) -> Option<Self> {
        (fd >= 0).then(|| Self::ask(fd, c"", None))?
    }

    /// The same, which also fills in `status`.
    pub fn with_status(fd: c_int, status: &mut FileStatus) -> Option<Self> {
        (fd >= 0).then(|| Self::ask(fd, c"", Some(status)))?
    }

    /// Those of the file at an absolute path.
    pub fn at(path: &CStr) -> Option<Self> {
        Self::ask(libc::AT_FDCWD, path, None)
    }

    /// `fstat` would make NFS write the file's pages back, and Lustre ask its servers for the size.
    /// It serves only where the kernel or a sandbox refuses `statx`.
    #[inline(never)]
    fn ask(directory: c_int, path: &CStr, status: Option<&mut FileStatus>) -> Option<Self> {
        let flags = libc::AT_EMPTY_PATH | libc::AT_NO_AUTOMOUNT | libc::AT_STATX_DONT_SYNC;
        let wanted = libc::STATX_TYPE
            | libc::STATX_NLINK
            | libc::STATX_INO
            | libc::STATX_BTIME
            | libc::STATX_MNT_ID;
        // An answer is too large for the program's stack.
        static ANSWERS: Pool<libc::statx> = Pool::new();
        let answer = ANSWERS.take(1)?;
        let arguments = [
            directory as usize,
            path.as_ptr() as usize,
            flags as usize,
            wanted as usize,
            answer.block().as_ptr() as usize,
        ];
        // SAFETY: the path is terminated, and the buffer has the kernel's layout.
        match unsafe { sys::call(libc::SYS_statx, arguments) } {
            Ok(_) => {
                // SAFETY: the kernel fills the whole structure on success.
                let it = unsafe { answer.block().as_ref() };
                let file = (
                    libc::makedev(it.stx_dev_major, it.stx_dev_minor),
                    it.stx_ino,
                );
                if let Some(status) = status {
                    let if_given = |field, value| if it.stx_mask & field == 0 { 0 } else { value };
                    let birth_ns = (it.stx_btime.tv_sec as u64).wrapping_mul(1_000_000_000);
                    (status.device, status.inode) = file;
                    status.birth_ns = if_given(
                        libc::STATX_BTIME,
                        birth_ns.wrapping_add(it.stx_btime.tv_nsec.into()),
                    );
                    status.mount = if_given(libc::STATX_MNT_ID, it.stx_mnt_id);
                }
                Some(Self::new(
                    (it.stx_mode.into(), it.stx_rdev_major),
                    file,
                    it.stx_nlink == 0,
                ))
            }
            // Some releases of gVisor refuse the flags.
            Err(libc::ENOSYS | libc::EPERM | libc::EINVAL) => sys::without_signals(move || {
                let it = sys::stat_at(directory, path)?;
                if let Some(status) = status {
                    *status = FileStatus {
                        device: it.st_dev,
                        inode: it.st_ino,
                        ..FileStatus::default()
                    };
                }
                let kind = (it.st_mode, libc::major(it.st_rdev));
                Some(Self::new(kind, (it.st_dev, it.st_ino), it.st_nlink == 0))
            }),
            Err(_) => None,
        }
    }

    fn new((mode, major): (u32, u32), (device, inode): (u64, u64), is_unlinked: bool) -> Self {
        let kind = Kind::of(mode, major);
        Self {
            kind,
            counts_as: match mode & libc::S_IFMT {
                libc::S_IFIFO => LeftOut::Pipe,
                libc::S_IFSOCK => LeftOut::Socket,
                libc::S_IFCHR if kind == Kind::Channel => LeftOut::Terminal,
                _ => LeftOut::Other,
            },
            is_folder: mode & libc::S_IFMT == libc::S_IFDIR,
            identity: wakeline_spool_format::address_key(device.rotate_left(20), inode),
            is_unlinked,
        }
    }
}
