//! The recorder to tell of spans: that of `wakeline run` if it is there, or else the SDK's own.
//!
//! Finding it takes no lock, which a fork could leave held: threads that race each do the same.

use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};

use wakeline_recorder::table::{self, Discount, Table};

static HAS_LOOKED: AtomicBool = AtomicBool::new(false);
static OWN: Table = wakeline_recorder::TABLE;
static RECORDER: AtomicPtr<Table> = AtomicPtr::new((&raw const OWN).cast_mut());
static DISCOUNT: AtomicPtr<Discount> = AtomicPtr::new(std::ptr::null_mut());

/// The process's one recorder. It is settled once [`is_preloaded`] has returned.
#[inline(always)]
pub(crate) fn recorder() -> &'static Table {
    // SAFETY: it points to our own static, or into a library that is never unloaded.
    unsafe { &*RECORDER.load(Ordering::Relaxed) }
}

/// Whether that is the recorder of `wakeline run`.
pub(crate) fn is_preloaded() -> bool {
    settle();
    !std::ptr::eq(recorder(), &OWN)
}

/// To be called before the SDK reads or writes directly, or `wakeline run` would report a gap.
#[inline]
pub(crate) fn discount(read: usize, written: usize) {
    settle();
    // SAFETY: it is null, or points into a library that is never unloaded.
    if let Some(discount) = unsafe { DISCOUNT.load(Ordering::Relaxed).as_ref() } {
        discount(read as u64, written as u64);
    }
}

#[inline]
fn settle() {
    if !HAS_LOOKED.load(Ordering::Acquire) {
        if let Some(table) = preloaded() {
            RECORDER.store(table, Ordering::Relaxed);
        }
        HAS_LOOKED.store(true, Ordering::Release);
    }
}

#[cold]
fn preloaded() -> Option<*mut Table> {
    // SAFETY: the name is terminated. The symbol is a table, which begins with its version and
    // `generation` in every release.
    unsafe {
        let table = libc::dlsym(libc::RTLD_DEFAULT, table::SYMBOL.as_ptr()).cast::<Table>();
        if table.is_null() {
            // The program must not find our failure among its own.
            libc::dlerror();
            return None;
        }
        let discount = libc::dlsym(libc::RTLD_DEFAULT, table::DISCOUNT_SYMBOL.as_ptr());
        if discount.is_null() {
            libc::dlerror();
        }
        DISCOUNT.store(discount.cast(), Ordering::Relaxed);
        if ((*table).generation)() == 0 {
            return None;
        }
        let is_too_old = *table.cast::<u32>() < table::VERSION;
        if is_too_old && !HAS_LOOKED.swap(true, Ordering::AcqRel) {
            warn(
                "wakeline: warning: this program's SDK is newer than `wakeline run`, so its spans \
                 and collectors are not recorded; upgrade wakeline\n",
            );
        }
        (!is_too_old).then_some(table)
    }
}

/// Writes a line to descriptor 2. Not through `Stderr`, whose lock a fork can leave held.
pub(crate) fn warn(line: &str) {
    discount(0, line.len());
    let _ = rustix::io::write(rustix::stdio::stderr(), line.as_bytes());
}
