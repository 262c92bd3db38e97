//! The loaded library, and the questions that the recorder asks of it.
//!
//! A bad argument would invoke the program's error handler, which usually ends the job. So callers
//! only ask about handles that the library has just accepted.

use core::ffi::c_int;
use core::sync::atomic::{AtomicUsize, Ordering};

use crate::abi::{Abi, Handle, MPICH_BYTE, MPICH_COMM_WORLD, MPICH_INFO_NULL};

/// How symbols are found.
#[derive(Clone, Copy)]
pub struct Symbols {
    /// A function, passing over the caller's own interposers.
    pub function: fn(&str) -> Option<usize>,
    /// A variable, as the library itself sees it: the executable may hold the only live copy.
    pub variable: fn(&str) -> Option<usize>,
}

/// A loaded MPI.
#[derive(Clone, Copy)]
pub struct Mpi {
    pub(crate) abi: Abi,
    pub(crate) world: Handle,
    pub(crate) byte: Handle,
    pub(crate) symbols: Symbols,
}

/// Calls a function with word-sized arguments, and gives `Some(())` if it exists and succeeds.
macro_rules! pmpi {
    ($mpi:expr, $name:ident($($argument:expr),*)) => {{
        static ADDRESS: core::sync::atomic::AtomicUsize = core::sync::atomic::AtomicUsize::new(0);
        $mpi.invoke(&ADDRESS, stringify!($name), &[$($argument as usize),*])
    }};
}
pub(crate) use pmpi;

impl Mpi {
    /// The loaded MPI, if its ABI is one of the two.
    pub fn find(symbols: Symbols) -> Option<Self> {
        static WORLD: AtomicUsize = AtomicUsize::new(0);
        static BYTE: AtomicUsize = AtomicUsize::new(0);
        if WORLD.load(Ordering::Acquire) == 0 {
            let open_mpi = ["ompi_mpi_comm_world", "ompi_mpi_byte"].map(symbols.variable);
            let (world, byte) = match open_mpi {
                [Some(world), Some(byte)] => (world, byte),
                // `MPI_DUP_FN` is this function in every library with MPICH's ABI.
                _ => (symbols.function)("MPIR_Dup_fn").map(|_| (MPICH_COMM_WORLD, MPICH_BYTE))?,
            };
            BYTE.store(byte, Ordering::Relaxed);
            WORLD.store(world, Ordering::Release);
        }
        let (world, byte) = (WORLD.load(Ordering::Acquire), BYTE.load(Ordering::Relaxed));
        let abi = if byte == MPICH_BYTE {
            Abi::Mpich
        } else {
            Abi::OpenMpi
        };
        Some(Self {
            abi,
            world,
            byte,
            symbols,
        })
    }

    /// # Safety
    ///
    /// The arguments suit the function, which takes at most six, all integers or pointers.
    pub(crate) unsafe fn invoke(
        &self,
        cache: &AtomicUsize,
        name: &str,
        given: &[usize],
    ) -> Option<()> {
        type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> c_int;
        if cache.load(Ordering::Relaxed) == 0 {
            cache.store((self.symbols.function)(name)?, Ordering::Relaxed);
        }
        let [a, b, c, d, e, f] =
            core::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
        // SAFETY: the caller's promise; a function ignores registers that it has no parameter for.
        let code = unsafe {
            core::mem::transmute::<usize, Function>(cache.load(Ordering::Relaxed))(a, b, c, d, e, f)
        };
        (code == 0).then_some(())
    }

    /// The rank and size in `MPI_COMM_WORLD`.
    ///
    /// # Safety
    ///
    /// MPI is initialised.
    pub unsafe fn rank_and_size(&self) -> Option<(u32, u32)> {
        let (mut rank, mut size) = (0u32, 0u32);
        // SAFETY: the caller's promise; both results are C integers.
        unsafe {
            pmpi!(self, PMPI_Comm_rank(self.world, &raw mut rank))?;
            pmpi!(self, PMPI_Comm_size(self.world, &raw mut size))?;
        }
        Some((rank, size))
    }

    /// How many ranks a communicator has.
    ///
    /// # Safety
    ///
    /// `communicator` is valid.
    pub unsafe fn size(&self, communicator: Handle) -> Option<u32> {
        let mut size = 0u32;
        // SAFETY: the caller's promise; the result is a C integer.
        unsafe { pmpi!(self, PMPI_Comm_size(communicator, &raw mut size)) }?;
        Some(size)
    }

    /// Whether an info argument is anything but `MPI_INFO_NULL`.
    pub fn is_info(&self, info: Handle) -> bool {
        static NULL: AtomicUsize = AtomicUsize::new(0);
        if self.abi == Abi::Mpich {
            return info as u32 != MPICH_INFO_NULL;
        }
        if NULL.load(Ordering::Relaxed) == 0 {
            let null = (self.symbols.variable)("ompi_mpi_info_null");
            NULL.store(null.unwrap_or(0), Ordering::Relaxed);
        }
        info != NULL.load(Ordering::Relaxed)
    }

    /// The bytes of data in one element of a datatype.
    ///
    /// # Safety
    ///
    /// `datatype` is valid.
    pub unsafe fn type_bytes(&self, datatype: Handle) -> Option<u64> {
        let mut bytes = -1i64;
        // SAFETY: the caller's promise; the result is an `MPI_Count`.
        unsafe { pmpi!(self, PMPI_Type_size_x(datatype, &raw mut bytes)) }?;
        bytes.try_into().ok()
    }

    /// The individual file pointer, in elements of the view.
    ///
    /// # Safety
    ///
    /// `file` is open, not for sequential access, and its view is not empty.
    pub unsafe fn position(&self, file: Handle) -> Option<i64> {
        let mut position = 0i64;
        // SAFETY: the caller's promise; the result is an `MPI_Offset`.
        unsafe { pmpi!(self, PMPI_File_get_position(file, &raw mut position)) }?;
        Some(position)
    }

    /// Where in the file a position in the view lies.
    ///
    /// # Safety
    ///
    /// As for [`Self::position`], and `position` is not negative.
    pub unsafe fn byte_offset(&self, file: Handle, position: i64) -> Option<u64> {
        let mut offset = -1i64;
        // SAFETY: the caller's promise; the result is an `MPI_Offset`.
        unsafe {
            pmpi!(
                self,
                PMPI_File_get_byte_offset(file, position, &raw mut offset)
            )
        }?;
        offset.try_into().ok()
    }

    /// Whether a status argument is the constant for wanting none.
    pub fn is_ignored(&self, status: usize) -> bool {
        status == self.abi.status_ignore()
    }

    /// The bytes that entry `index` of an array of statuses reports.
    ///
    /// # Safety
    ///
    /// The library has filled that entry in.
    pub unsafe fn status_bytes(&self, statuses: usize, index: usize) -> Option<u64> {
        let (status, mut bytes) = (statuses + index * self.abi.status_bytes(), -1i64);
        // SAFETY: the caller's promise; the result is an `MPI_Count`.
        unsafe { pmpi!(self, PMPI_Get_elements_x(status, self.byte, &raw mut bytes)) }?;
        bytes.try_into().ok()
    }

    /// Entry `index` of an array of requests.
    ///
    /// # Safety
    ///
    /// The array has that entry.
    pub unsafe fn request(&self, requests: usize, index: usize) -> Handle {
        // SAFETY: the caller's promise.
        unsafe {
            match self.abi {
                Abi::Mpich => *(requests as *const u32).add(index) as usize,
                Abi::OpenMpi => *(requests as *const usize).add(index),
            }
        }
    }

    /// The nearest `errno` to a result of the library's, or 0 for success.
    pub fn errno(&self, code: c_int) -> u32 {
        if code == 0 {
            return 0;
        }
        let mut class: c_int = 0;
        // SAFETY: the code is the library's own, and the result is a C integer.
        unsafe { pmpi!(self, PMPI_Error_class(code, &raw mut class)) };
        self.abi.errno(class) as u32
    }
}
