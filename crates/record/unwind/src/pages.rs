//! The size of a page, and whether one can be read.

use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use wakeline_arch::raw_syscall;

use crate::valgrind;

/// The kernel's page size. It is safe to ask in a signal handler, and before any constructor.
#[inline(always)]
pub fn page_size() -> usize {
    1 << page_shift()
}

/// The number of the page that holds `address`.
#[inline(always)]
pub fn page_of(address: u64) -> u64 {
    address >> page_shift()
}

/// Kept as a shift, so that the compiler turns a division by the size into one.
#[inline(always)]
fn page_shift() -> u32 {
    static SHIFT: AtomicU32 = AtomicU32::new(0);
    #[cold]
    fn ask() -> u32 {
        // SAFETY: the kernel always supplies AT_PAGESZ, so `errno` is left alone.
        let shift = unsafe { libc::getauxval(libc::AT_PAGESZ) }.trailing_zeros();
        SHIFT.store(shift, Relaxed);
        shift
    }
    match SHIFT.load(Relaxed) {
        0 => ask(),
        shift => shift,
    }
}

/// Whether the page that holds `address` can be read. Costs one system call and changes nothing.
pub fn readable(address: usize) -> bool {
    const INVALID_HOW: usize = usize::MAX;
    const SIGNAL_SET_BYTES: usize = 8;
    // Aligning keeps what the kernel reads within one page.
    let word = address & !(SIGNAL_SET_BYTES - 1);
    if valgrind::is_running() {
        return readable_under_valgrind(word);
    }
    let arguments = [INVALID_HOW, word, 0, SIGNAL_SET_BYTES, 0, 0];
    // SAFETY: `rt_sigprocmask` copies the new set in before it looks at `how`, so it fails with
    // EFAULT or EINVAL and never changes the mask.
    unsafe { raw_syscall(libc::SYS_rt_sigprocmask, arguments) == -libc::EINVAL as isize }
}

/// Valgrind would complain of the other system call each time.
#[cold]
fn readable_under_valgrind(word: usize) -> bool {
    let compare = (libc::FUTEX_CMP_REQUEUE | libc::FUTEX_PRIVATE_FLAG) as usize;
    // SAFETY: the kernel only reads the word, and is told to wake and to move no waiter.
    let probe = || unsafe { raw_syscall(libc::SYS_futex, [word, compare, 0, 0, word, 0]) };
    valgrind::without_reports(probe) != -libc::EFAULT as isize
}
