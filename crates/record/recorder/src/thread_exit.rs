//! Having a function called when a thread ends.

use core::ffi::c_void;
use core::sync::atomic::{AtomicU32, Ordering};

/// The key whose destructor that function is, plus one; 0 if there is none.
static KEY: AtomicU32 = AtomicU32::new(0);

/// Makes `destructor` the function, for the threads that [`request`] it.
pub(crate) fn watch(destructor: unsafe extern "C" fn(*mut c_void)) {
    /// glibc keeps the values of later keys in memory from `calloc`.
    const INLINE_KEYS: libc::pthread_key_t = 32;
    let create = |destructor| {
        let mut key = 0;
        // SAFETY: the pointer is valid, and the destructor is never unloaded.
        (unsafe { libc::pthread_key_create(&mut key, destructor) } == 0).then_some(key)
    };
    // A copy of libc that `dlmopen` brings hands out the same keys from 0, for the same places in
    // each thread. So the low ones are passed over.
    let mut passed = 0u64;
    while !cfg!(feature = "hosted")
        && let Some(key) = create(None)
    {
        if key >= INLINE_KEYS - 1 {
            // SAFETY: it was just made.
            unsafe { libc::pthread_key_delete(key) };
            break;
        }
        passed |= 1 << key;
    }
    if let Some(key) =
        create(Some(destructor)).filter(|key| *key < INLINE_KEYS || cfg!(feature = "hosted"))
    {
        KEY.store(key + 1, Ordering::Release);
    }
    for key in (0..INLINE_KEYS).filter(|key| passed >> key & 1 != 0) {
        // SAFETY: it was made above.
        unsafe { libc::pthread_key_delete(key) };
    }
}

/// Has the function called when the calling thread ends, and says whether it will be.
pub(crate) fn request() -> bool {
    let key = KEY.load(Ordering::Acquire).checked_sub(1);
    // SAFETY: the key exists, and where glibc must not allocate for it, it is low enough.
    key.is_some_and(|key| unsafe { libc::pthread_setspecific(key, core::ptr::dangling()) } == 0)
}
