//! Pages that stay readable once they are, and so need to be asked about only once.
//!
//! Those are the pages of the executable, of the heap below the break, and of the top of the first
//! thread's stack: nothing in libc unmaps them. The interposers in `calls::protection` end the
//! shortcut for a program that could take one away itself.

use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicUsize};

use wakeline_recorder::sys::PAGE;

/// The kernel puts no other mapping this near the top of the stack.
const STACK_BYTES: usize = 1 << 20;
/// Further from the executable than this, the break may have ordinary mappings below it, as when
/// the loader is run as a program.
const FURTHEST_BREAK: usize = 4 << 30;

unsafe extern "C" {
    /// libc's record of the break; 0 until it is first moved.
    static __curbrk: AtomicUsize;
}

/// Both are 0 until the library's constructor has run.
static EXECUTABLE: AtomicUsize = AtomicUsize::new(0);
static STACK_END: AtomicUsize = AtomicUsize::new(0);
static IS_DOUBTED: AtomicBool = AtomicBool::new(false);
/// The numbers of lasting pages that were found readable. Page 0 never lasts.
static READABLE: [AtomicUsize; 64] = [const { AtomicUsize::new(0) }; 64];

/// Called from the library's constructor.
pub fn start() {
    let errno = super::errno();
    // SAFETY: it reads a table that the loader has filled.
    let [headers, name] = [libc::AT_PHDR, libc::AT_EXECFN].map(|it| unsafe { libc::getauxval(it) });
    super::set_errno(errno as i32);
    EXECUTABLE.store(headers as usize / PAGE * PAGE, Relaxed);
    STACK_END.store((name as usize).next_multiple_of(PAGE), Relaxed);
}

/// The executable with the heap, and the stack. Either may be empty.
#[inline]
fn regions() -> [(usize, usize); 2] {
    // SAFETY: libc defines it as a pointer, which has the same layout.
    let heap_end = unsafe { __curbrk.load(Relaxed) };
    let stack_end = STACK_END.load(Relaxed);
    [
        (EXECUTABLE.load(Relaxed), heap_end),
        (stack_end.saturating_sub(STACK_BYTES), stack_end),
    ]
}

/// Whether the page of `address` can be read. `ask` finds out, if that is not known.
#[inline]
pub fn readable(address: usize, ask: impl FnOnce() -> bool) -> bool {
    let is_lasting = regions().into_iter().any(|(start, end)| {
        start != 0 && (start..end).contains(&address) && end - start < FURTHEST_BREAK
    });
    if !is_lasting || IS_DOUBTED.load(Relaxed) {
        return ask();
    }
    let page = address / PAGE;
    let known = &READABLE[page % READABLE.len()];
    let is_readable = known.load(Relaxed) == page || ask();
    if is_readable {
        known.store(page, Relaxed);
    }
    is_readable
}

/// To be called when the program maps this range, or is about to make it unreadable.
#[inline]
pub fn note_change(address: usize, bytes: usize) {
    let end = address.saturating_add(bytes);
    // Before the constructor, anything below the break may be the heap.
    if regions().iter().any(|it| address < it.1 && it.0 < end) {
        IS_DOUBTED.store(true, SeqCst);
    }
}
