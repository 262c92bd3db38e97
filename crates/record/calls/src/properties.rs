//! What is known of a function besides its layer and operation.

/// A set of properties. The log stores its bits, so each keeps its meaning for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Properties(pub u32);

impl Properties {
    /// The empty set.
    pub const NONE: Self = Self(0);
    /// All the ranks that opened the file make this call together.
    pub const COLLECTIVE: Self = Self(1);
    /// It returns before its work is done.
    pub const ASYNCHRONOUS: Self = Self(1 << 1);
    /// It is the first half of a split collective.
    pub const SPLIT: Self = Self(1 << 2);
    /// It reads or writes at the file position, and moves that on.
    pub const USES_POSITION: Self = Self(1 << 3);
    /// It does so unless it is given an offset.
    pub const MAY_USE_POSITION: Self = Self(1 << 4);
    /// It uses the position that MPI's ranks share.
    pub const USES_SHARED_POSITION: Self = Self(1 << 5);
    /// It is there to set the position, and not only to ask for it.
    pub const SETS_POSITION: Self = Self(1 << 6);
    /// It opens or closes a folder.
    pub const ON_FOLDER: Self = Self(1 << 7);
    /// It gives a file's `struct stat`, or the like.
    pub const GIVES_STATUS: Self = Self(1 << 8);
    /// It waits until a file's data and attributes are on storage.
    pub const SYNCS_FILE: Self = Self(1 << 9);
    /// It waits for the data alone.
    pub const SYNCS_DATA: Self = Self(1 << 10);
    /// It starts writing back, and promises nothing.
    pub const STARTS_WRITEBACK: Self = Self(1 << 11);
    /// It is there to empty a stream's buffer.
    pub const FLUSHES: Self = Self(1 << 12);
    /// It reads or writes a stream, and is among the calls that a `StreamUse` counts.
    pub const COUNTED_ON_STREAM: Self = Self(1 << 13);
    /// It stands for reads or writes of a stream that no interposer sees, such as inline ones.
    pub const UNCOUNTED_ON_STREAM: Self = Self(1 << 14);
    /// The kernel leaves its bytes out of `rchar` and `wchar`.
    pub const UNCOUNTED_BY_KERNEL: Self = Self(1 << 15);
    /// The kernel counts its bytes in both, whatever the two ends are.
    pub const COUNTED_BOTH_WAYS: Self = Self(1 << 16);
    /// It makes a new file, group or dataset.
    pub const CREATES: Self = Self(1 << 17);
    /// It only queues its transfer, for a later `wait` to carry out.
    pub const QUEUES: Self = Self(1 << 18);

    /// Whether the two sets have a property in common.
    #[inline(always)]
    pub const fn intersects(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl core::ops::BitOr for Properties {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
