//! Which files are recorded.

use wakeline_recorder::{settings, sys};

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

/// Whether an MPI library keeps this file to pass messages. Recording those would give every job
/// megabytes that its program never wrote, and an `mmap` gap.
fn carries_mpi_messages(path: &[u8]) -> bool {
    const SEGMENTS: [&[u8]; 5] = [
        b"mpich_shar_tmp",
        b"open_mpi.",
        b"sm_segment.",
        b"ucx_shm_posix_",
        b"vader_segment.",
    ];
    let is_segment = |name: &[u8]| SEGMENTS.iter().any(|start| name.starts_with(start));
    // Open MPI's session folder is `ompi.HOST.USER/pid.N`, or `jf.N` on further nodes.
    let names = || path.split(|byte| *byte == b'/');
    let is_session = |(outer, inner): (&[u8], &[u8])| {
        outer.starts_with(b"ompi.") && (inner.starts_with(b"pid.") || inner.starts_with(b"jf."))
    };
    // Splitting a path mispredicts a branch at every slash, and this search hardly any.
    let may_be_session = path.array_windows().any(|part| part == b"ompi");
    path.strip_prefix(b"/dev/shm/").is_some_and(is_segment)
        || may_be_session && sys::without_signals(|| names().zip(names().skip(1)).any(is_session))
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
            && !carries_mpi_messages(path)
    })
}
