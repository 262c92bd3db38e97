//! Where the two ABIs differ.

use core::ffi::c_int;

/// A communicator, datatype, file, operation or request.
pub type Handle = usize;

/// Room for either ABI's `MPI_Status`.
#[derive(Default)]
#[repr(C, align(8))]
pub struct Status([u8; 24]);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Abi {
    Mpich,
    OpenMpi,
}

pub(crate) const MPICH_COMM_WORLD: Handle = 0x4400_0000;
pub(crate) const MPICH_INFO_NULL: u32 = 0x1c00_0000;
pub(crate) const MPICH_BYTE: Handle = 0x4c00_010d;

impl Abi {
    pub fn status_bytes(self) -> usize {
        match self {
            Self::Mpich => 20,
            Self::OpenMpi => 24,
        }
    }

    /// `MPI_STATUS_IGNORE`, which is also `MPI_STATUSES_IGNORE`.
    pub fn status_ignore(self) -> usize {
        match self {
            Self::Mpich => 1,
            Self::OpenMpi => 0,
        }
    }

    /// The nearest `errno` to an error class.
    pub fn errno(self, class: c_int) -> c_int {
        /// MPICH's number, Open MPI's, and the meaning.
        const CLASSES: [[c_int; 3]; 7] = [
            [20, 20, libc::EACCES],
            [25, 28, libc::EEXIST],
            [32, 35, libc::EIO],
            [36, 41, libc::ENOSPC],
            [37, 42, libc::ENOENT],
            [39, 44, libc::EDQUOT],
            [40, 45, libc::EROFS],
        ];
        let found = CLASSES.iter().find(|row| row[self as usize] == class);
        found.map_or(libc::EINVAL, |row| row[2])
    }
}
