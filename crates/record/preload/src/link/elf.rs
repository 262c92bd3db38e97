//! The loader's list of objects.

use core::ffi::{CStr, c_char, c_int, c_void};
use core::sync::atomic::{AtomicPtr, AtomicUsize, Ordering};

use libc::dl_phdr_info;
use wakeline_unwind::Exports;

/// The public part of the loader's `struct link_map`.
#[repr(C)]
pub struct LinkMap {
    pub bias: usize,
    name: *const c_char,
    dynamic: *const c_void,
    /// The loader changes it under its lock.
    next: AtomicPtr<LinkMap>,
    previous: *const LinkMap,
}

/// The start of the loader's `struct r_debug`.
#[repr(C)]
struct Rendezvous {
    version: i32,
    first: AtomicPtr<LinkMap>,
}

unsafe extern "C" {
    static _r_debug: Rendezvous;
    static _DYNAMIC: c_void;
}

impl LinkMap {
    pub fn name(&self) -> &[u8] {
        self.c_name().to_bytes()
    }

    pub fn c_name(&self) -> &CStr {
        // SAFETY: the loader gives every object a name, if only an empty one.
        unsafe { CStr::from_ptr(self.name) }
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

    /// The dynamic sections of all the objects in this one's namespace. The caller holds the loader's lock.
    pub fn namespace(&self) -> impl Iterator<Item = usize> {
        // SAFETY: the lock keeps every object in the list.
        unsafe {
            let first = core::iter::successors(Some(self), |it| it.previous.as_ref()).last();
            core::iter::successors(first, |it| it.next.load(Ordering::Acquire).as_ref())
                .map(|it| it.dynamic.addr())
        }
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

/// The list, whose next link is followed only when that object is asked for.
///
/// # Safety
///
/// The objects that are asked for stay loaded for `'a`.
unsafe fn objects<'a>() -> impl Iterator<Item = &'a LinkMap> + Clone {
    // SAFETY: the loader fills it in before any other code runs.
    let mut link = unsafe { &_r_debug.first };
    core::iter::from_fn(move || {
        // SAFETY: the caller's promise.
        let object = unsafe { link.load(Ordering::Acquire).as_ref() }?;
        link = &object.next;
        Some(object)
    })
}

/// The objects that the program started with. They come first, and are never removed.
pub fn initial() -> impl Iterator<Item = &'static LinkMap> + Clone {
    static COUNT: AtomicUsize = AtomicUsize::new(0);
    // The first use is before any constructor, and before the interposer of `dlopen` lets it add one.
    if COUNT.load(Ordering::Relaxed) == 0 {
        let order = Ordering::Relaxed;
        locked(&mut |list| _ = COUNT.compare_exchange(0, list.objects().count(), order, order));
    }
    // SAFETY: only the initial objects are asked for.
    unsafe { objects() }.take(COUNT.load(Ordering::Relaxed))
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
    _private: (),
}

impl Locked {
    pub fn objects(&self) -> impl Iterator<Item = &LinkMap> + Clone {
        // SAFETY: this value exists only under the lock.
        unsafe { objects() }
    }
}

/// Runs `work` under the loader's lock, so never for a function that a signal handler may call.
pub fn locked(mut work: &mut dyn FnMut(&Locked)) {
    type Visitor = unsafe extern "C" fn(&dl_phdr_info, usize, *mut c_void) -> c_int;

    unsafe extern "C" fn visit(info: &dl_phdr_info, _: usize, work: *mut c_void) -> c_int {
        let (loads, unloads) = (info.dlpi_adds, info.dlpi_subs);
        // SAFETY: it is the argument below.
        unsafe {
            (*work.cast::<&mut dyn FnMut(&Locked)>())(&Locked {
                loads,
                unloads,
                _private: (),
            })
        };
        1
    }

    type Iterate = unsafe extern "C" fn(Visitor, *mut c_void) -> c_int;
    let libc_own = |object: &LinkMap| {
        object.lookup("gnu_get_libc_version", "")?;
        object.lookup("dl_iterate_phdr", "")
    };
    // SAFETY: libc is an initial object, and the search stops there.
    if let Some(iterate) = unsafe { objects() }.find_map(libc_own) {
        // SAFETY: that is its signature, and `visit` matches the data that it is given.
        unsafe { core::mem::transmute::<usize, Iterate>(iterate)(visit, (&raw mut work).cast()) };
    }
}
