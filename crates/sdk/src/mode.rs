//! One word that says who wants to hear of spans, and the recorder to tell.
//!
//! Setting up takes no lock, which a fork could leave held: threads that race each do the same.

use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};

use wakeline_recorder::table::{self, Discount, Table};

/// Nobody has looked yet.
const UNKNOWN: u32 = 1 << 0;
/// A recorder takes spans.
pub(crate) const RECORDING: u32 = 1 << 1;
/// The logger writes them as markers.
pub(crate) const MARKERS: u32 = 1 << 2;
/// Counters are read around some of them.
pub(crate) const COUNTERS: u32 = 1 << 3;
/// The bits for which spans go through [`crate::observers`].
pub(crate) const OBSERVERS: u32 = MARKERS | COUNTERS;

static MODE: AtomicU32 = AtomicU32::new(UNKNOWN);

static OWN: Table = table::TABLE;
static RECORDER: AtomicPtr<Table> = AtomicPtr::new((&raw const OWN).cast_mut());
static DISCOUNT: AtomicPtr<Discount> = AtomicPtr::new(std::ptr::null_mut());

/// The bits, of which some other one is set if nobody has looked yet.
#[inline(always)]
pub(crate) fn peek() -> u32 {
    MODE.load(Ordering::Acquire)
}

/// The bits.
#[inline(always)]
pub(crate) fn get() -> u32 {
    match peek() {
        mode if mode & UNKNOWN == 0 => mode,
        _ => init(),
    }
}

pub(crate) fn set(bits: u32, on: bool) {
    get();
    match on {
        true => MODE.fetch_or(bits, Ordering::Release),
        false => MODE.fetch_and(!bits, Ordering::Release),
    };
}

/// The process's one recorder. It is settled once [`get`] has returned.
#[inline(always)]
pub(crate) fn recorder() -> &'static Table {
    // SAFETY: it points to our own static, or into a library that is never unloaded.
    unsafe { &*RECORDER.load(Ordering::Relaxed) }
}

/// Whether that is the recorder of `wakeline run`.
pub(crate) fn is_preloaded() -> bool {
    get();
    !std::ptr::eq(recorder(), &OWN)
}

/// To be called before the SDK reads or writes directly, or `wakeline run` would report a gap.
#[inline]
pub(crate) fn discount(read: usize, written: usize) {
    get();
    // SAFETY: it is null, or points into a library that is never unloaded.
    if let Some(discount) = unsafe { DISCOUNT.load(Ordering::Relaxed).as_ref() } {
        discount(read as u64, written as u64);
    }
}

#[cold]
fn init() -> u32 {
    let mut found = 0;
    if let Some(table) = preloaded() {
        RECORDER.store(table, Ordering::Relaxed);
        found |= RECORDING;
    }
    if crate::observers::wants_markers() {
        found |= MARKERS;
    }
    if crate::counters::wants_spans() {
        found |= COUNTERS;
    }
    let set = MODE.compare_exchange(UNKNOWN, found, Ordering::Release, Ordering::Acquire);
    set.err().unwrap_or(found)
}

fn preloaded() -> Option<*mut Table> {
    // SAFETY: the name is terminated. The symbol is a table, whose version comes first and says
    // that it has at least our functions.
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
        (*table.cast::<u32>() >= table::VERSION && ((*table).generation)() != 0).then_some(table)
    }
}
