//! Exporting interposers, and finding the functions that they hide.

mod lookup;
mod next;
mod offers;
mod patch;
mod private;
pub mod repeats;

pub use elf::{LinkMap, locked};
pub use lookup::{
    find_beside, find_next, first_definition, is_part_of_libc, own_name, own_path, set_own_name,
};
pub use next::{Next, has_other_interposer};
pub use offers::HOOK;
pub use patch::{overwrite, while_writable};
pub use private::use_plain_string_functions;

/// Called from the library's constructor.
pub fn start() {
    // In case no object has the start files' call of the hook.
    loads::look();
    sanitizer::stop_hiding();
    wakeline_runtimes::init();
    wakeline_unwind::list_modules();
}

/// The definition of a function that follows this library's, as a pointer of the given type.
macro_rules! next {
    ($name:ident $(@ $version:literal)?: $type:ty) => {{
        static NEXT: $crate::link::Next = $crate::link::Next::new(stringify!($name), concat!($($version)?));
        // SAFETY: the symbol is a function, and the caller gives its C signature.
        #[allow(unused_unsafe)]
        unsafe {
            core::mem::transmute::<usize, $type>(NEXT.address())
        }
    }};
}

/// libc's own definition, for a call that libc would have made where no interposer sees it.
macro_rules! libc_own {
    ($name:ident: $type:ty) => {{
        static OWN: $crate::link::Next = $crate::link::Next::libc_own(stringify!($name));
        // SAFETY: the symbol is a function, and the caller gives its C signature.
        #[allow(unused_unsafe)]
        unsafe {
            core::mem::transmute::<usize, $type>(OWN.address())
        }
    }};
}

/// Exports functions, several names to a body. In the body, `$next` is the hidden function.
///
/// The body is an unsafe context: the arguments are the program's own, and are as valid as the
/// real function needs them to be.
macro_rules! interpose {
    ($($($name:ident)|+ ($($parameters:tt)*) -> $result:ty = |$next:ident| $body:expr;)*) => {
        $(interpose!(@each [$($name)+] ($($parameters)*) -> $result = |$next| $body);)*
    };
    (@each [$($name:ident)+] $parameters:tt -> $result:ty = |$next:ident| $body:expr) => {
        $(interpose!(@one $name $parameters -> $result = |$next| $body);)+
    };
    (@one $name:ident ($($argument:ident: $type:ty),*) -> $result:ty = |$next:ident| $body:expr) => {
        // Apart from the code that every process runs as it starts, which then takes fewer faults.
        #[cfg_attr(not(test), unsafe(no_mangle), unsafe(link_section = ".text.interposers"))]
        unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            static HIDDEN: $crate::link::Next = $crate::link::Next::new(stringify!($name), "");
            type Signature = unsafe extern "C" fn($($type),*) -> $result;
            // SAFETY: the hidden function has the interposer's own.
            let $next = unsafe { core::mem::transmute::<usize, Signature>(HIDDEN.address()) };
            // SAFETY: see the macro's description.
            #[allow(unused_unsafe)]
            unsafe { $body }
        }
    };
}

/// Like [`interpose!`], for recorded functions: `$call` is the function's [`wakeline_spool_format::Call`],
/// and `$real` calls the hidden function with the same arguments.
macro_rules! record {
    ($($($name:ident)|+ ($($parameters:tt)*) -> $result:ty = |$call:ident, $real:ident| $body:expr;)*) => {
        $(record!(@each [$($name)+] ($($parameters)*) -> $result = |$call, $real| $body);)*
    };
    (@each [$($name:ident)+] $parameters:tt -> $result:ty = |$call:ident, $real:ident| $body:expr) => {
        $(record!(@one $name $parameters -> $result = |$call, $real| $body);)+
    };
    (@one $name:ident ($($argument:ident: $type:ty),*) -> $result:ty = |$call:ident, $real:ident| $body:expr) => {
        interpose!(@one $name ($($argument: $type),*) -> $result = |next| {
            let $call = wakeline_spool_format::Call::$name;
            let $real = move || next($($argument),*);
            // A frame of its own, which no other call pays for.
            #[cold]
            #[inline(never)]
            unsafe extern "C" fn announced($($argument: $type),*) -> $result {
                let outer = $crate::link::repeats::enter(wakeline_spool_format::Call::$name);
                let target = outer.map_or(HIDDEN.address(), |_| $name as *const () as usize);
                // SAFETY: either is a function of this signature, and these are its arguments.
                let result = unsafe { core::mem::transmute::<usize, Signature>(target)($($argument),*) };
                outer.map($crate::link::repeats::leave);
                result
            }
            if $crate::link::repeats::is_to_be_announced($call, &HIDDEN) {
                return announced($($argument),*);
            }
            $body
        });
    };
}

/// Like [`interpose!`], for a function that behaves differently in each of its glibc versions. A
/// program gets the one that it was linked with. Its versions are those that `arch` lists for its
/// family.
macro_rules! versioned {
    ($name:ident like $family:ident, $($rest:tt)*) => {
        with_glibc_versions!($family versioned $name, $($rest)*);
    };
    ([$current:literal $($old:literal)*] $name:ident, $parameters:tt -> $result:ty = |$next:ident| $body:expr) => {
        #[cfg(any(test, not(symbol_versions)))]
        interpose!(@one $name $parameters -> $result = |$next| $body);
        versioned!(@one $name "@@" $current $parameters -> $result = |$next| $body);
        $(versioned!(@one $name "@" $old $parameters -> $result = |$next| $body);)*
    };
    (@one $name:ident $at:literal $version:literal ($($argument:ident: $type:ty),*) -> $result:ty = |$next:ident| $body:expr) => {
        #[cfg(all(symbol_versions, not(test)))]
        const _: () = {
            unsafe extern "C" fn body($($argument: $type),*) -> $result {
                let $next = next!($name @ $version: unsafe extern "C" fn($($type),*) -> $result);
                // SAFETY: see `interpose!`.
                #[allow(unused_unsafe)]
                unsafe { $body }
            }
            export_version!(body as $name $at $version);
        };
    };
}

// Last, because they use the macros above.
mod elf;
mod hooks;
mod loads;
mod sanitizer;
