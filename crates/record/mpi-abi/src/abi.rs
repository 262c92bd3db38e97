//! Where the ABIs differ.

use core::ffi::c_int;

/// A communicator, datatype, file, operation or request.
pub type Handle = usize;

/// Room for any ABI's `MPI_Status`.
#[derive(Default)]
#[repr(C, align(8))]
pub struct Status([u8; 32]);

/// A predefined handle.
#[derive(Clone, Copy)]
pub(crate) enum Constant {
    Value(Handle),
    AddressOf(&'static str),
}

pub(crate) struct Abi {
    pub comm_world: Constant,
    pub byte: Constant,
    pub info_null: Constant,
    pub datatype_null: Constant,
    /// Whether handles, but for those of files, are C integers and not pointers.
    pub has_integer_handles: bool,
    pub status_bytes: usize,
    /// `MPI_STATUS_IGNORE`, which is also `MPI_STATUSES_IGNORE`.
    pub status_ignore: usize,
    /// The error classes that mean [`ERRNOS`].
    error_classes: [c_int; ERRNOS.len()],
    /// The bit for each of the access modes that [`AccessMode`] lists, from its lowest bit up.
    modes: [u32; 9],
}

const ERRNOS: [c_int; 7] = [
    libc::EACCES,
    libc::EEXIST,
    libc::EIO,
    libc::ENOSPC,
    libc::ENOENT,
    libc::EDQUOT,
    libc::EROFS,
];

pub(crate) static MPICH: Abi = Abi {
    comm_world: Constant::Value(0x4400_0000),
    byte: Constant::Value(0x4c00_010d),
    info_null: Constant::Value(0x1c00_0000),
    datatype_null: Constant::Value(0x0c00_0000),
    has_integer_handles: true,
    status_bytes: 20,
    status_ignore: 1,
    error_classes: [20, 25, 32, 36, 37, 39, 40],
    modes: [1, 2, 4, 8, 16, 32, 64, 128, 256],
};

pub(crate) static OPEN_MPI: Abi = Abi {
    comm_world: Constant::AddressOf("ompi_mpi_comm_world"),
    byte: Constant::AddressOf("ompi_mpi_byte"),
    info_null: Constant::AddressOf("ompi_mpi_info_null"),
    datatype_null: Constant::AddressOf("ompi_mpi_datatype_null"),
    has_integer_handles: false,
    status_bytes: 24,
    status_ignore: 0,
    error_classes: [20, 28, 35, 41, 42, 44, 45],
    modes: MPICH.modes,
};

/// The ABI of the MPI 5 standard.
pub(crate) static STANDARD: Abi = Abi {
    comm_world: Constant::Value(0x101),
    byte: Constant::Value(0x247),
    info_null: Constant::Value(0x130),
    datatype_null: Constant::Value(0x200),
    has_integer_handles: false,
    status_bytes: 32,
    status_ignore: 0,
    error_classes: OPEN_MPI.error_classes,
    modes: [2, 16, 256, 32, 4, 128, 8, 1, 64],
};

/// A file's access mode as MPICH and Open MPI write it, whatever the ABI. From the lowest up, its
/// bits are `MPI_MODE_CREATE`, `RDONLY`, `WRONLY`, `RDWR`, `DELETE_ON_CLOSE`, `UNIQUE_OPEN`, `EXCL`,
/// `APPEND` and `SEQUENTIAL`.
#[derive(Clone, Copy)]
pub struct AccessMode(pub u32);

impl AccessMode {
    /// Whether it has `MPI_MODE_SEQUENTIAL`.
    pub fn is_sequential(self) -> bool {
        self.0 & 256 != 0
    }

    /// The nearest `O_*` flags.
    pub fn open_flags(self) -> u32 {
        let meanings = [
            (1, libc::O_CREAT),
            (4, libc::O_WRONLY),
            (8, libc::O_RDWR),
            (64, libc::O_EXCL),
            (128, libc::O_APPEND),
        ];
        let set = meanings.into_iter().filter(|(bit, _)| self.0 & bit != 0);
        set.fold(0, |flags, (_, flag)| flags | flag as u32)
    }
}

impl Abi {
    /// The nearest `errno` to an error class.
    pub fn errno(&self, class: c_int) -> c_int {
        let found = self.error_classes.iter().position(|known| *known == class);
        found.map_or(libc::EINVAL, |index| ERRNOS[index])
    }

    pub fn access_mode(&self, mode: u32) -> AccessMode {
        let set = (0..).zip(self.modes).filter(|(_, bit)| mode & bit != 0);
        AccessMode(set.fold(0, |bits, (index, _)| bits | 1 << index))
    }
}
