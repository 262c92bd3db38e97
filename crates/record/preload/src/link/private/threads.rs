//! Thread-specific data, found at run time.
//!
//! Before glibc 2.34 it is in libpthread, which a program may load late or never. From then on,
//! linking to it would demand that version.

use core::ffi::{c_int, c_void};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicUsize};

use libc::pthread_key_t;

use super::super::{find_beside, find_next};

const NAMES: [&str; 3] = [
    "pthread_key_create",
    "pthread_setspecific",
    "pthread_key_delete",
];

static ADDRESSES: [AtomicUsize; NAMES.len()] = [const { AtomicUsize::new(0) }; _];
static WAS_MISSED: AtomicBool = AtomicBool::new(false);

/// # Safety
///
/// The arguments suit the function that `NAMES[index]` names.
unsafe fn call(index: usize, first: usize, second: usize) -> c_int {
    type Function = unsafe extern "C" fn(usize, usize) -> c_int;
    if wakeline_arch::has_foreign_threads() {
        return libc::EAGAIN;
    }
    if ADDRESSES[index].load(Relaxed) == 0 {
        let Some((address, _)) = find_next(NAMES[index], "") else {
            WAS_MISSED.store(true, Relaxed);
            return libc::EAGAIN;
        };
        ADDRESSES[index].store(address, Release);
    }
    // SAFETY: the caller's promise; libpthread is never unloaded.
    unsafe {
        core::mem::transmute::<usize, Function>(ADDRESSES[index].load(Acquire))(first, second)
    }
}

pub unsafe extern "C" fn key_create(key: *mut pthread_key_t, destructor: usize) -> c_int {
    // SAFETY: the caller's own arguments.
    unsafe { call(0, key as usize, destructor) }
}

pub unsafe extern "C" fn key_delete(key: pthread_key_t) -> c_int {
    // SAFETY: the caller's own argument.
    unsafe { call(2, key as usize, 0) }
}

pub unsafe extern "C" fn set_specific(key: pthread_key_t, value: *const c_void) -> c_int {
    // SAFETY: the caller's own arguments.
    unsafe { call(1, key as usize, value as usize) }
}

/// Called after a `dlopen`, which may have brought libpthread.
pub fn look_again() {
    if WAS_MISSED.load(Relaxed)
        && let [Some(create), Some(set), Some(delete)] =
            NAMES.map(|name| find_beside(NAMES[0], name))
    {
        WAS_MISSED.store(false, Relaxed);
        ADDRESSES[0].store(create, Release);
        ADDRESSES[1].store(set, Release);
        ADDRESSES[2].store(delete, Release);
        wakeline_recorder::watch_thread_exits();
    }
}
