//! What a log says of the job as a whole.

/// A moment in Unix time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Timestamp {
    /// Whole seconds.
    pub seconds: i64,
    /// The rest; 0 in logs before 3.41.
    pub nanoseconds: i64,
}

/// The job that a log describes. Text is raw bytes, as it is in the log.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Job {
    /// The user who ran it.
    pub uid: i64,
    /// When it began. Every other time in the log counts from here.
    pub start: Timestamp,
    /// When it ended; 0 in the log of a killed process.
    pub end: Timestamp,
    /// How many ranks it had.
    pub nprocs: i64,
    /// The batch system's number for it, or else a pid.
    pub jobid: i64,
    /// Keys and values, such as `lib_ver` and the release of Darshan.
    pub metadata: Vec<(Vec<u8>, Vec<u8>)>,
    /// The command line, with spaces between the arguments.
    pub command: Vec<u8>,
    /// The file systems that were mounted.
    pub mounts: Vec<Mount>,
}

/// A mounted file system.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Mount {
    /// Where it was mounted.
    pub path: Vec<u8>,
    /// Its type, such as `lustre`.
    pub file_system: Vec<u8>,
}

impl Job {
    /// The longest mount point that `name` starts with, as a string.
    pub fn mount_of(&self, name: &[u8]) -> Option<&Mount> {
        let above = self.mounts.iter().filter(|it| name.starts_with(&it.path));
        above.min_by_key(|mount| std::cmp::Reverse(mount.path.len()))
    }

    /// The value of a key of [`Self::metadata`].
    pub fn metadata_value(&self, key: &str) -> Option<&[u8]> {
        let found = self.metadata.iter().find(|(it, _)| it == key.as_bytes());
        found.map(|(_, value)| &value[..])
    }
}
