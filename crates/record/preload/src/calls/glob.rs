//! `glob`, which is one event whose path is the pattern.

use core::ffi::{c_char, c_int, c_void};

use wakeline_spool_format::Call;

use crate::files::Path;
use crate::trace::on_path;

const GLOB_ALTDIRFUNC: c_int = 1 << 9;

macro_rules! globs {
    ($($glob:ident)*) => {$(
        versioned!($glob like glob,
            (pattern: *const c_char, flags: c_int, on_error: usize, found: *mut c_void) -> c_int = |next| {
                let real = || (next(pattern, flags, on_error, found), 0);
                match flags & GLOB_ALTDIRFUNC {
                    0 => on_path(Call::$glob.into(), Path::new(pattern), real).0,
                    // The program lists the folders itself, and is recorded doing so.
                    _ => real().0,
                }
            });
    )*};
}

globs!(glob glob64);
