//! Finding the definition that an interposer hides.
//!
//! `dlsym` will not do: it takes a lock, may allocate, frees the text that `dlerror` returned, and
//! does not see libraries opened with `RTLD_LOCAL`. This walks the loader's list itself.

use core::ptr;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering};

use wakeline_recorder::sys;

use super::elf::{LinkMap, from_own_object, initial, locked};
use super::offers;

/// The definition of a symbol that every object is bound to, if the program started with one.
pub fn first_definition(name: &str) -> Option<usize> {
    initial().find_map(|object| object.lookup(name, ""))
}

/// Looks a symbol up in the first library that defines `landmark`. Takes the loader's lock.
pub fn find_beside(landmark: &str, name: &str) -> Option<usize> {
    let mut found = None;
    locked(&mut |list| {
        let mut libraries = list.objects().skip_while(|object| !object.is_own()).skip(1);
        let library = libraries.find(|object| object.lookup(landmark, "").is_some());
        found = library.and_then(|library| library.lookup(name, ""));
    });
    found
}

/// The path from which this library was loaded.
pub fn own_path() -> &'static [u8] {
    from_own_object().next().map_or(&[], LinkMap::name)
}

/// Stands in for a function that nothing defines, in a program that was bound to it all the same.
extern "C" fn missing() -> isize {
    crate::memory::set_errno(libc::ENOSYS);
    -1
}

/// The next definition of one symbol, found on first use.
pub struct Next {
    address: AtomicUsize,
    /// Used instead for a function that `dlopen` brings, and that `dlclose` may take away again.
    late: AtomicPtr<AtomicUsize>,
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
            late: AtomicPtr::new(ptr::null_mut()),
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
        if self.late.load(Ordering::Relaxed).is_null()
            && let Some(address) = sys::without_signals(|| self.look_up())
        {
            return address;
        }
        // SAFETY: the pointer is null or to a static.
        let late = unsafe { self.late.load(Ordering::Relaxed).as_ref() };
        match late.map_or(0, |late| late.load(Ordering::Acquire)) {
            0 => missing as *const () as usize,
            address => address,
        }
    }

    /// Sets `address` and gives it, or else sets `late`.
    fn look_up(&self) -> Option<usize> {
        // Every interposer comes here first, which makes it the one place that precedes all stream
        // I/O, even that in other libraries' constructors.
        crate::streams::install_hooks();
        let own = self.only_libc.then(|| Self::find_in_libc(self.name));
        let own = own.flatten().map(|address| (address, true));
        if let Some((address, in_libc)) = own.or_else(|| Self::find(self.name, self.version)) {
            self.in_libc.store(in_libc, Ordering::Relaxed);
            self.address.store(address, Ordering::Release);
            return Some(address);
        }
        let late = offers::replaced(self.name, self.version);
        let late = late.map_or(ptr::null(), ptr::from_ref);
        self.late.store(late.cast_mut(), Ordering::Relaxed);
        None
    }

    /// Looks a symbol up in the initial objects after this one, and also says whether it is libc's.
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
