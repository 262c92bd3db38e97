//! Which files are recorded.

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
    pub fn of(stat: &libc::stat) -> Self {
        match stat.st_mode & libc::S_IFMT {
            libc::S_IFREG | libc::S_IFDIR | libc::S_IFBLK | libc::S_IFLNK => Self::Positioned,
            libc::S_IFCHR => match libc::major(stat.st_rdev) {
                // Consoles, pseudo-terminals and serial lines, in the kernel's list of devices.
                2..=5 | 128..=143 | 166 | 188 | 204 | 229 => Self::Channel,
                _ => Self::Device,
            },
            _ => Self::Channel,
        }
    }
}

/// Whether `path` is `folder` or lies below it.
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
    let names = path.split(|byte| *byte == b'/');
    let is_session = |(outer, inner): (&[u8], &[u8])| {
        outer.starts_with(b"ompi.") && (inner.starts_with(b"pid.") || inner.starts_with(b"jf."))
    };
    path.strip_prefix(b"/dev/shm/").is_some_and(is_segment)
        || names.clone().zip(names.skip(1)).any(is_session)
}

/// Whether calls on this file go in the log. `kind` is unknown for a call that takes a path.
pub fn is_recorded(path: &[u8], kind: Option<Kind>) -> bool {
    const LEFT_OUT: [&[u8]; 6] = [
        b"/proc",
        b"/sys",
        b"/dev/pts",
        b"/dev/ptmx",
        b"/dev/tty",
        b"/dev/console",
    ];
    let chosen = wakeline_recorder::settings().and_then(|settings| settings.selects(path));
    chosen.unwrap_or_else(|| {
        kind != Some(Kind::Channel)
            && !path.starts_with(b"/anon_inode:")
            && !LEFT_OUT.iter().any(|folder| is_within(path, folder))
            && !carries_mpi_messages(path)
    })
}
