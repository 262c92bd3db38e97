//! Unmounting, which fails while the sealer is reading a binary there. Nothing is recorded.

use core::ffi::{c_char, c_int};

/// Once the sealer has caught up, it has copies of the binaries that have run, and no more to read.
pub fn before_unmounting() {
    wakeline_recorder::await_flush(false);
}

interpose! {
    umount (path: *const c_char) -> c_int = |next| {
        before_unmounting();
        next(path)
    };
    umount2 (path: *const c_char, flags: c_int) -> c_int = |next| {
        before_unmounting();
        next(path, flags)
    };
}
