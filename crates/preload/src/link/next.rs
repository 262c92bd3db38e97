//! Finding the definition that an interposer hides.
//!
//! `dlsym` will not do: it takes a lock, may allocate, frees the text that `dlerror` returned, and
//! does not see libraries opened with `RTLD_LOCAL`. This walks the loader's list itself.

use core::ffi::c_void;
use core::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use super::elf::LinkMap;

/// The start of the loader's `struct r_debug`.
#[repr(C)]
struct Rendezvous {
    version: i32,
    first: *const LinkMap,
}

unsafe extern "C" {
    static _r_debug: Rendezvous;
    static _DYNAMIC: c_void;
}

fn objects() -> impl Iterator<Item = &'static LinkMap> {
    // SAFETY: the objects loaded at start, libc among them, come first and are never removed. The
    // walk only goes further for a function of a library that is calling it.
    unsafe { core::iter::successors(_r_debug.first.as_ref(), |object| object.next.as_ref()) }
}

/// This library and the objects loaded after it.
pub(super) fn from_own_object() -> impl Iterator<Item = &'static LinkMap> {
    objects().skip_while(|object| object.dynamic != &raw const _DYNAMIC)
}

/// The definition of a symbol that every object is bound to.
pub fn first_definition(name: &str) -> Option<usize> {
    objects().find_map(|object| object.lookup(name, ""))
}

/// The path from which this library was loaded.
pub fn own_path() -> &'static [u8] {
    from_own_object().next().map_or(&[], LinkMap::name)
}

/// Stands in where nothing else defines the function, for a program that looked for it at run time.
extern "C" fn missing() -> isize {
    crate::memory::set_errno(libc::ENOSYS);
    -1
}

/// The next definition of one symbol, found on first use.
pub struct Next {
    address: AtomicUsize,
    in_libc: AtomicBool,
    name: &'static str,
    version: &'static str,
    only_libc: bool,
}

impl Next {
    /// An empty `version` means the default one.
    pub const fn new(name: &'static str, version: &'static str) -> Self {
        Self {
            address: AtomicUsize::new(0),
            in_libc: AtomicBool::new(false),
            name,
            version,
            only_libc: false,
        }
    }

    /// Passes over other interposers.
    pub const fn libc_own(name: &'static str) -> Self {
        Self {
            only_libc: true,
            ..Self::new(name, "")
        }
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        match self.address.load(Ordering::Acquire) {
            0 => self.resolve(),
            address => address,
        }
    }

    /// The address, if it is that of another interposer and not libc's own function.
    #[inline(always)]
    pub fn foreign(&self) -> Option<usize> {
        let address = self.address();
        (!self.in_libc.load(Ordering::Relaxed)).then_some(address)
    }

    #[cold]
    fn resolve(&self) -> usize {
        // Every interposer comes here first, which makes it the one place that precedes all stream
        // I/O, even that in other libraries' constructors.
        crate::streams::install_hooks();
        let own = self.only_libc.then(|| Self::find_in_libc(self.name));
        let own = own.flatten().map(|address| (address, true));
        let Some((address, in_libc)) = own.or_else(|| Self::find(self.name, self.version)) else {
            return missing as *const () as usize;
        };
        self.in_libc.store(in_libc, Ordering::Relaxed);
        self.address.store(address, Ordering::Release);
        address
    }

    /// Looks a symbol up afresh, and also says whether it is libc's.
    pub fn find(name: &str, version: &str) -> Option<(usize, bool)> {
        from_own_object().skip(1).find_map(|object| {
            let address = object.lookup(name, version)?;
            Some((address, object.is_libc()))
        })
    }

    /// Looks a symbol up in libc alone.
    pub fn find_in_libc(name: &str) -> Option<usize> {
        from_own_object()
            .find(|object| object.is_libc())?
            .lookup(name, "")
    }
}
