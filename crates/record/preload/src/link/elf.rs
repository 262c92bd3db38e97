//! The loader's list of objects.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::sync::atomic::{AtomicUsize, Ordering};

use libc::dl_phdr_info;
use wakeline_unwind::Exports;

/// The public part of the loader's `struct link_map`.
#[repr(C)]
pub struct LinkMap {
    pub bias: usize,
    name: *const c_char,
    dynamic: *const c_void,
    next: *const LinkMap,
}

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

impl LinkMap {
    pub fn name(&self) -> &[u8] {
        // SAFETY: the loader gives every object a name, if only an empty one.
        unsafe { CStr::from_ptr(self.name) }.to_bytes()
    }

    pub fn is_libc(&self) -> bool {
        self.name().ends_with(b"/libc.so.6")
    }

    pub fn is_own(&self) -> bool {
        self.dynamic == &raw const _DYNAMIC
    }

    /// Whether a shared library has this function. Linkers put code before the dynamic section.
    pub fn has_function(&self, address: usize) -> bool {
        (self.bias..self.dynamic.addr()).contains(&address)
    }

    pub fn exports(&self) -> Exports {
        // SAFETY: an object stays loaded for as long as its link map exists.
        unsafe { Exports::new(self.bias, self.dynamic) }
    }

    /// The address of `name`: of that version, or of the default one if `version` is empty.
    pub fn lookup(&self, name: &str, version: &str) -> Option<usize> {
        self.exports().lookup(name, version)
    }
}

/// How many objects the program started with. Until that is known, there are no others.
static INITIAL: AtomicUsize = AtomicUsize::new(usize::MAX);

fn first(count: usize) -> impl Iterator<Item = &'static LinkMap> + Clone {
    // SAFETY: the callers ask only for objects that cannot be unloaded meanwhile.
    unsafe { core::iter::successors(_r_debug.first.as_ref(), |object| object.next.as_ref()) }
        .take(count)
}

/// The objects that the program started with. They come first, and are never removed.
pub fn initial() -> impl Iterator<Item = &'static LinkMap> + Clone {
    first(INITIAL.load(Ordering::Relaxed))
}

/// This library and the initial objects after it.
pub fn from_own_object() -> impl Iterator<Item = &'static LinkMap> + Clone {
    initial().skip_while(|object| !object.is_own())
}

/// The whole list, while nothing can be added to it or removed.
pub struct Locked {
    /// How many objects have ever been loaded.
    pub loads: u64,
    /// A number that changes whenever one is unloaded.
    pub unloads: u64,
}

impl Locked {
    pub fn objects(&self) -> impl Iterator<Item = &LinkMap> + Clone {
        first(usize::MAX).map(|object| object as &LinkMap)
    }

    /// Takes the present objects to be the initial ones.
    pub fn count_initial(&self) {
        INITIAL.store(self.objects().count(), Ordering::Relaxed);
    }
}

/// Runs `work` under the loader's lock, so never for a function that a signal handler may call.
pub fn locked(mut work: &mut dyn FnMut(&Locked)) {
    type Visitor = unsafe extern "C" fn(&dl_phdr_info, usize, *mut c_void) -> c_int;

    unsafe extern "C" fn visit(info: &dl_phdr_info, _: usize, work: *mut c_void) -> c_int {
        let (loads, unloads) = (info.dlpi_adds, info.dlpi_subs);
        // SAFETY: it is the argument below.
        unsafe { (*work.cast::<&mut dyn FnMut(&Locked)>())(&Locked { loads, unloads }) };
        1
    }

    let iterate = libc_own!(dl_iterate_phdr: unsafe extern "C" fn(Visitor, *mut c_void) -> c_int);
    // SAFETY: `visit` matches the data that it is given.
    unsafe { iterate(visit, (&raw mut work).cast()) };
}
