//! Looking symbols up in the program's objects.
//!
//! `dlsym` will not do: it takes a lock, may allocate, frees the text that `dlerror` returned, and
//! does not see libraries opened with `RTLD_LOCAL`.

use core::ffi::{CStr, c_char};
use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::elf::{LinkMap, from_own_object, initial, locked};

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

/// Set where no loader knows this library.
static OWN_NAME: AtomicPtr<c_char> = AtomicPtr::new(core::ptr::null_mut());

pub fn set_own_name(name: &'static CStr) {
    OWN_NAME.store(name.as_ptr().cast_mut(), Relaxed);
}

/// The path from which this library was loaded.
pub fn own_name() -> &'static CStr {
    match OWN_NAME.load(Relaxed) {
        name if name.is_null() => from_own_object().next().map_or(c"", LinkMap::c_name),
        // SAFETY: `set_own_name` was given that string.
        name => unsafe { CStr::from_ptr(name) },
    }
}

/// The same without its terminator.
pub fn own_path() -> &'static [u8] {
    own_name().to_bytes()
}

/// Looks a symbol up in the initial objects after this one, and also says whether it is libc's.
pub fn find_next(name: &str, version: &str) -> Option<(usize, bool)> {
    from_own_object().skip(1).find_map(|object| {
        let address = object.lookup(name, version)?;
        Some((address, object.is_libc()))
    })
}

/// Whether this is the path of libc, or of one of the parts that were apart from it before glibc 2.34.
pub fn is_part_of_libc(path: &[u8]) -> bool {
    let names: [&[u8]; 3] = [b"/libc.so.6", b"/libpthread.so.0", b"/librt.so.1"];
    names.iter().any(|name| path.ends_with(name))
}

/// Whether another library after this one takes the place of that function of libc's.
pub fn is_interposed(name: &str) -> bool {
    let defining = || {
        from_own_object()
            .skip(1)
            .filter(|object| object.lookup(name, "").is_some())
    };
    let mut are_libc = defining().map(|object| is_part_of_libc(object.name()));
    are_libc.next() == Some(false) && are_libc.any(|is_libc| is_libc)
}

/// Looks a symbol up in libc alone.
pub fn find_in_libc(name: &str) -> Option<usize> {
    from_own_object()
        .find(|object| object.is_libc())?
        .lookup(name, "")
}

#[cfg(all(test, not(miri)))]
mod tests {
    use super::*;

    #[test]
    fn a_function_is_found_where_the_loader_finds_it() {
        // SAFETY: the name is terminated.
        let expected = unsafe { libc::dlsym(libc::RTLD_NEXT, c"getpid".as_ptr()) }.addr();
        assert_eq!(find_next("getpid", ""), Some((expected, true)));
        assert_eq!(
            find_beside("gnu_get_libc_version", "getpid"),
            Some(expected)
        );
        assert_eq!(find_next("getpid", "NO_SUCH_VERSION"), None);
    }
}
