//! The loaded libraries, the functions of theirs that are hooked, and one call of such a function.

use core::cell::Cell;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU16, AtomicU32, AtomicU64, AtomicUsize};

use wakeline_recorder::Text;
use wakeline_spool_format::Call;
use wakeline_unwind::Exports;

use crate::memory::{errno, set_errno};

/// As many as any hooked function takes. All are integers or pointers.
pub type Arguments = [usize; 11];

type Real = unsafe extern "C" fn(
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
    usize,
) -> usize;

/// A function as it is recorded, and a letter by which its family tells how its parameters go.
pub type Function = (Call, u8);

/// What is known of one library, whatever its release.
pub struct Family {
    /// A hooked function that every release has.
    pub landmark: &'static str,
    /// What a symbol is recorded as, if it is.
    pub classify: fn(&[u8]) -> Option<Function>,
    /// The functions by which the recorder asks about handles are this and then each of `queries`.
    pub prefix: &'static str,
    /// A tool that wraps the library lacks the first, and so does a release that is too old.
    pub queries: &'static [&'static str],
}

impl Family {
    fn query(&self, exports: &Exports, name: &str) -> Option<usize> {
        let mut symbol = Text::<64>::new();
        symbol.push(self.prefix.as_bytes()).push(name.as_bytes());
        Some(exports.find(symbol.as_bytes(), &[])?.address())
    }

    pub fn is_defined_by(&self, exports: &Exports) -> bool {
        self.query(exports, self.queries[0]).is_some()
    }
}

/// Declares the `Query` of a family, and their names as `QUERIES`.
macro_rules! queries {
    ($($name:ident)+) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy)]
        pub(super) enum Query { $($name,)+ }

        pub(super) const QUERIES: &[&str] = &[$(stringify!($name),)+];

        impl From<Query> for usize {
            fn from(query: Query) -> usize {
                query as usize
            }
        }
    };
}
pub(super) use queries;

pub(super) const MOST_QUERIES: usize = 48;

/// One loaded copy of a library.
pub struct Library {
    pub is_loaded: AtomicBool,
    /// Its range of [`HOOKS`], which a later library may take over.
    pub first_hook: AtomicUsize,
    pub room: AtomicUsize,
    /// Tells its handles from those of any other, and from its own before it was restarted.
    pub(super) serial: AtomicU32,
    /// Counts the calls that may have changed the shape of an object.
    pub(super) reshapes: AtomicU64,
    /// Whether the program has reached a group by a reference or an address.
    pub(super) has_unnamed_groups: AtomicBool,
    queries: [AtomicUsize; MOST_QUERIES],
}

// SAFETY: zero bytes are valid atomics.
pub static LIBRARIES: [Library; 32] = unsafe { core::mem::zeroed() };

impl Library {
    pub fn prepare(&self, family: &Family, exports: &Exports) {
        for (place, name) in self.queries.iter().zip(family.queries) {
            place.store(family.query(exports, name).unwrap_or(0), Relaxed);
        }
        self.forget_handles();
        self.is_loaded.store(true, Relaxed);
    }

    pub(super) fn forget_handles(&self) {
        static SERIAL: AtomicU32 = AtomicU32::new(1);
        self.serial.store(SERIAL.fetch_add(1, Relaxed), Relaxed);
    }

    pub(super) fn has(&self, query: impl Into<usize>) -> bool {
        self.queries[query.into()].load(Relaxed) != 0
    }

    /// The 64-bit result of a query, unless it is negative or the library lacks the function.
    ///
    /// # Safety
    ///
    /// The arguments suit the function.
    #[inline(always)]
    pub(super) unsafe fn ask_wide(
        &self,
        query: impl Into<usize>,
        given: &[usize],
    ) -> Option<usize> {
        // SAFETY: the caller's promise.
        unsafe { self.invoke(query.into(), given) }.filter(|result| *result as isize >= 0)
    }

    /// The same for a function that returns an `int`.
    ///
    /// # Safety
    ///
    /// As for [`Self::ask_wide`].
    #[inline(always)]
    pub(super) unsafe fn ask(&self, query: impl Into<usize>, given: &[usize]) -> Option<usize> {
        // SAFETY: the caller's promise.
        (unsafe { self.invoke(query.into(), given) }? as i32)
            .try_into()
            .ok()
    }

    #[inline(always)]
    unsafe fn invoke(&self, query: usize, given: &[usize]) -> Option<usize> {
        let address = Some(self.queries[query].load(Relaxed)).filter(|it| *it != 0)?;
        let arguments = core::array::from_fn(|at| given.get(at).copied().unwrap_or(0));
        // SAFETY: the caller's promise.
        Some(unsafe { call(address, arguments) })
    }
}

/// # Safety
///
/// The arguments suit the function, which ignores those that it has no parameter for.
#[inline(always)]
unsafe fn call(address: usize, [a, b, c, d, e, f, g, h, i, j, k]: Arguments) -> usize {
    // SAFETY: the caller's promise.
    unsafe { core::mem::transmute::<usize, Real>(address)(a, b, c, d, e, f, g, h, i, j, k) }
}

/// Enough for several copies of each library: PnetCDF has the most functions, about 900.
pub const MOST_HOOKS: usize = 4096;

/// What a numbered entry point stands for.
pub struct Hook {
    real: AtomicUsize,
    call: AtomicU16,
    form: AtomicU8,
    library: AtomicU8,
}

// SAFETY: zero bytes are valid atomics.
pub static HOOKS: [Hook; MOST_HOOKS] = unsafe { core::mem::zeroed() };

impl Hook {
    pub fn set(&self, library: usize, (call, form): Function, real: usize) {
        self.real.store(real, Relaxed);
        self.call.store(call as u16, Relaxed);
        self.form.store(form, Relaxed);
        self.library.store(library as u8, Relaxed);
    }

    pub fn real(&self) -> usize {
        self.real.load(Relaxed)
    }

    #[inline(always)]
    pub fn library(&self) -> &'static Library {
        &LIBRARIES[usize::from(self.library.load(Relaxed)) % LIBRARIES.len()]
    }
}

/// A call that the program is making.
pub struct Invocation {
    pub library: &'static Library,
    pub call: Call,
    pub form: u8,
    pub arguments: Arguments,
    /// `errno` as the program must find it, whatever the questions asked around the call do.
    pub errno: Cell<u32>,
    real: usize,
}

impl Invocation {
    #[inline(always)]
    pub(super) fn new(hook: &Hook, arguments: Arguments) -> Self {
        Self {
            library: hook.library(),
            call: Call::ALL[usize::from(hook.call.load(Relaxed))],
            form: hook.form.load(Relaxed),
            arguments,
            errno: Cell::new(errno()),
            real: hook.real(),
        }
    }

    /// Makes the real call.
    #[inline(always)]
    pub fn proceed(&self) -> usize {
        set_errno(self.errno.get() as i32);
        // SAFETY: the program's own arguments.
        let result = unsafe { call(self.real, self.arguments) };
        self.errno.set(errno());
        result
    }
}
