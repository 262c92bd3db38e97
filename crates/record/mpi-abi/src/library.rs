//! The loaded library, and the questions that the recorder asks of it.
//!
//! A bad argument would invoke the program's error handler, which usually ends the job. So callers
//! only ask about handles that the library has just accepted.

use core::ffi::{CStr, c_int};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use crate::abi::{Abi, AccessMode, Constant, Handle, MPICH, OPEN_MPI, STANDARD};

/// How symbols are found.
#[derive(Clone, Copy)]
pub struct Symbols {
    /// A function of the library's, passing over the caller's own interposers.
    pub function: fn(&str) -> Option<usize>,
    /// A variable, as the library itself sees it: the executable may hold the only live copy.
    pub variable: fn(&str) -> Option<usize>,
}

/// A loaded MPI.
#[derive(Clone, Copy)]
pub struct Mpi {
    abi: &'static Abi,
    symbols: Symbols,
}

/// Changes whenever the library may be another one, or at another address.
static GENERATION: AtomicUsize = AtomicUsize::new(1);

/// A fact about the library, found once in each generation.
pub(crate) struct Cached {
    generation: AtomicUsize,
    value: AtomicUsize,
}

impl Cached {
    pub const fn new() -> Self {
        Self {
            generation: AtomicUsize::new(0),
            value: AtomicUsize::new(0),
        }
    }

    /// `find` never gives 0.
    #[inline]
    fn get(&self, find: impl FnOnce() -> Option<usize>) -> Option<usize> {
        let generation = GENERATION.load(Acquire);
        if self.generation.load(Acquire) != generation {
            self.value.store(find().unwrap_or(0), Relaxed);
            self.generation.store(generation, Release);
        }
        Some(self.value.load(Relaxed)).filter(|value| *value != 0)
    }
}

/// Calls a function with word-sized arguments, and gives `Some(())` if it exists and succeeds.
macro_rules! pmpi {
    ($mpi:expr, $name:ident($($argument:expr),*)) => {{
        static ADDRESS: $crate::library::Cached = $crate::library::Cached::new();
        $mpi.invoke(&ADDRESS, stringify!($name), &[$($argument as usize),*])
    }};
}
pub(crate) use pmpi;

impl Mpi {
    /// The loaded MPI, if its ABI is known.
    pub fn find(symbols: Symbols) -> Option<Self> {
        static ABI: Cached = Cached::new();
        let abi = ABI.get(|| Some(&raw const *Self::recognise(symbols)? as usize))?;
        // SAFETY: it is the address of a static.
        let abi = unsafe { &*(abi as *const Abi) };
        Some(Self { abi, symbols })
    }

    fn recognise(symbols: Symbols) -> Option<&'static Abi> {
        let (abi, mut major, mut minor): (_, c_int, c_int) = (&STANDARD, -1, -1);
        // A library with an ABI of its own lacks this function, or answers -1.
        // SAFETY: it may be called at any time, and its results are C integers.
        unsafe {
            pmpi!(
                Self { abi, symbols },
                PMPI_Abi_get_version(&raw mut major, &raw mut minor)
            )
        };
        match major {
            1 => Some(&STANDARD),
            2.. => None,
            _ if (symbols.variable)("ompi_mpi_comm_world").is_some() => Some(&OPEN_MPI),
            // `MPI_DUP_FN` is this function in every library with MPICH's ABI.
            _ => (symbols.function)("MPIR_Dup_fn").map(|_| &MPICH),
        }
    }

    /// To be called when a library with MPI's functions has been loaded or unloaded.
    pub fn forget() {
        GENERATION.fetch_add(1, Release);
    }

    fn constant(&self, cache: &Cached, constant: Constant) -> Handle {
        match constant {
            Constant::Value(value) => value,
            Constant::AddressOf(name) => cache.get(|| (self.symbols.variable)(name)).unwrap_or(0),
        }
    }

    pub(crate) fn world(&self) -> Handle {
        static WORLD: Cached = Cached::new();
        self.constant(&WORLD, self.abi.comm_world)
    }

    pub(crate) fn byte(&self) -> Handle {
        static BYTE: Cached = Cached::new();
        self.constant(&BYTE, self.abi.byte)
    }

    /// # Safety
    ///
    /// The arguments suit the function, which takes at most six, all integers or pointers.
    pub(crate) unsafe fn invoke(&self, cache: &Cached, name: &str, given: &[usize]) -> Option<()> {
        type Function = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> c_int;
        let address = cache.get(|| (self.symbols.function)(name))?;
        let [a, b, c, d, e, f] =
            core::array::from_fn(|index| given.get(index).copied().unwrap_or(0));
        // SAFETY: the caller's promise; a function ignores registers that it has no parameter for.
        let code = unsafe { core::mem::transmute::<usize, Function>(address)(a, b, c, d, e, f) };
        (code == 0).then_some(())
    }

    /// The rank and size in `MPI_COMM_WORLD`, if this is the library that was initialised.
    ///
    /// # Safety
    ///
    /// MPI has not been finalised.
    pub unsafe fn rank_and_size(&self) -> Option<(u32, u32)> {
        let (mut is_initialised, mut rank, mut size) = (0u32, 0u32, 0u32);
        // SAFETY: the caller's promise; the results are C integers.
        unsafe {
            pmpi!(self, PMPI_Initialized(&raw mut is_initialised))?;
            (is_initialised != 0).then_some(())?;
            pmpi!(self, PMPI_Comm_rank(self.world(), &raw mut rank))?;
            pmpi!(self, PMPI_Comm_size(self.world(), &raw mut size))?;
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
        static NULL: Cached = Cached::new();
        self.differ(info, self.constant(&NULL, self.abi.info_null))
    }

    /// Whether a datatype argument is anything but `MPI_DATATYPE_NULL`.
    pub fn is_datatype(&self, datatype: Handle) -> bool {
        static NULL: Cached = Cached::new();
        self.differ(datatype, self.constant(&NULL, self.abi.datatype_null))
    }

    fn differ(&self, one: Handle, other: Handle) -> bool {
        match self.abi.has_integer_handles {
            true => one as u32 != other as u32,
            false => one != other,
        }
    }

    /// Gives `visit` each key of an info object, with its value.
    ///
    /// # Safety
    ///
    /// `info` is valid.
    pub unsafe fn each_hint(
        &self,
        info: Handle,
        visit: &mut dyn FnMut(&[u8], &[u8]),
    ) -> Option<()> {
        // No library has longer keys. A value that is longer is given as `...`.
        let (mut key, mut value, mut count, mut found) = ([0u8; 257], [0u8; 257], 0u32, 0u32);
        // SAFETY: the caller's promise; there is room for each result.
        unsafe {
            pmpi!(self, PMPI_Info_get_nkeys(info, &raw mut count))?;
            for index in 0..count {
                pmpi!(self, PMPI_Info_get_nthkey(info, index, key.as_mut_ptr()))?;
                let mut length = 0u32;
                // Some libraries take a value that does not fit for an error.
                pmpi!(
                    self,
                    PMPI_Info_get_valuelen(info, key.as_ptr(), &raw mut length, &raw mut found)
                )?;
                value[..4].copy_from_slice(b"...\0");
                if (length as usize) < value.len() - 1 {
                    pmpi!(
                        self,
                        PMPI_Info_get(
                            info,
                            key.as_ptr(),
                            value.len() - 1,
                            value.as_mut_ptr(),
                            &raw mut found
                        )
                    )?;
                }
                let [key, value] = [&key, &value].map(|text| CStr::from_bytes_until_nul(text));
                visit(key.ok()?.to_bytes(), value.ok()?.to_bytes());
            }
        }
        Some(())
    }

    /// The same for the hints that the library says a file has.
    ///
    /// # Safety
    ///
    /// `file` is open.
    pub unsafe fn each_hint_of_file(
        &self,
        file: Handle,
        visit: &mut dyn FnMut(&[u8], &[u8]),
    ) -> Option<()> {
        let mut info: Handle = 0;
        // SAFETY: the caller's promise; the info object is a new one, and this function's to free.
        unsafe {
            pmpi!(self, PMPI_File_get_info(file, &raw mut info))?;
            self.is_info(info).then_some(())?;
            self.each_hint(info, visit);
            pmpi!(self, PMPI_Info_free(&raw mut info))
        }
    }

    /// The access mode that an argument of `MPI_File_open` stands for.
    pub fn access_mode(&self, mode: usize) -> AccessMode {
        self.abi.access_mode(mode as u32)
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
        status == self.abi.status_ignore
    }

    /// The bytes that entry `index` of an array of statuses reports.
    ///
    /// # Safety
    ///
    /// The library has filled that entry in.
    pub unsafe fn status_bytes(&self, statuses: usize, index: usize) -> Option<u64> {
        let (status, mut bytes) = (statuses + index * self.abi.status_bytes, -1i64);
        // SAFETY: the caller's promise; the result is an `MPI_Count`.
        unsafe {
            pmpi!(
                self,
                PMPI_Get_elements_x(status, self.byte(), &raw mut bytes)
            )
        }?;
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
            match self.abi.has_integer_handles {
                true => *(requests as *const u32).add(index) as usize,
                false => *(requests as *const usize).add(index),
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
