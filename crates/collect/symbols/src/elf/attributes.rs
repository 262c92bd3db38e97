//! Telling from a file's attributes whether it has been written to.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

use wakeline_model::Stamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Attributes {
    inode: u64,
    pub size: u64,
    pub modified_ns: u64,
    changed_ns: u64,
    /// Removing a file moves its change time, although its content stays.
    unlinked: bool,
}

impl Attributes {
    pub fn of(file: &Metadata) -> Self {
        let ns = |seconds: i64, ns: i64| {
            ((seconds as u64).wrapping_mul(1_000_000_000)).wrapping_add(ns as u64)
        };
        Self {
            inode: file.ino(),
            size: file.size(),
            modified_ns: ns(file.mtime(), file.mtime_nsec()),
            changed_ns: ns(file.ctime(), file.ctime_nsec()),
            unlinked: file.nlink() == 0,
        }
    }

    /// Whether this is still the file that had `stamp`.
    pub fn has(&self, stamp: &Stamp) -> bool {
        (self.inode, self.size) == (stamp.inode, stamp.size)
            && (self.changed_ns == stamp.changed_ns
                || self.unlinked && self.modified_ns <= stamp.changed_ns)
    }

    /// Whether an open file has gone unwritten since it had the attributes `earlier`.
    pub fn continues(&self, earlier: &Self) -> bool {
        (self.size, self.modified_ns) == (earlier.size, earlier.modified_ns)
            && (self.changed_ns == earlier.changed_ns || self.unlinked)
    }
}
