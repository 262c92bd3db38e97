//! Which files are recorded.

use wakeline_recorder::{settings, sys};

use crate::mpi::message_files::is_message_file;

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

/// Whether `path` is `folder` or lies below it.
#[inline(always)]
pub fn is_within(path: &[u8], folder: &[u8]) -> bool {
    matches!(path.strip_prefix(folder), Some([] | [b'/', ..]))
}

fn is_of_the_kernel_or_a_terminal(path: &[u8]) -> bool {
    // Written out, each is a comparison of a word or two. A loop would call `memcmp`.
    is_within(path, b"/proc")
        || is_within(path, b"/sys")
        || is_within(path, b"/dev/pts")
        || is_within(path, b"/dev/ptmx")
        || is_within(path, b"/dev/tty")
        || is_within(path, b"/dev/console")
}

/// Whether calls on this file go in the log. `kind` is unknown for a call that takes a path.
#[inline(never)]
pub fn is_recorded(path: &[u8], kind: Option<Kind>) -> bool {
    let has_patterns =
        settings().is_some_and(|it| !(it.include.is_empty() && it.exclude.is_empty()));
    let chosen = has_patterns
        .then(|| sys::without_signals(|| settings()?.selects(path)))
        .flatten();
    chosen.unwrap_or_else(|| {
        kind != Some(Kind::Channel)
            && !path.starts_with(b"/anon_inode:")
            && !is_of_the_kernel_or_a_terminal(path)
            && !is_message_file(path, kind.is_none())
    })
}
