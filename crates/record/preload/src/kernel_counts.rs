//! Noting how many bytes the kernel says that the process has read and written.
//!
//! The sealer holds these counts against the recorded calls. They are read when a program starts
//! and when it ends, since reading them takes a descriptor for a moment.

use core::ffi::CStr;
use core::mem::MaybeUninit;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_recorder::{active, note, sys};
use wakeline_spool_format::{ByteCounts, KernelCounts, ProcessEvent};

use crate::calls::io_uring;
use crate::files;

const OF_THREAD: &CStr = c"/proc/thread-self/io";

/// Says that libc or the loader may read up to this many bytes on its own account.
pub fn discount_reads(bytes: u64) {
    sys::DISCOUNTED_READS.fetch_add(bytes, Relaxed);
}

/// The same for writes. It is noted at once, since those are judged even if the process is killed.
#[inline(never)]
pub fn discount_writes(bytes: u64) {
    if bytes > 0 {
        note(&ProcessEvent::DiscountedWrites(bytes));
    }
}

/// Both at once.
pub extern "C" fn discount(read: u64, written: u64) {
    discount_reads(read);
    discount_writes(written);
}

#[inline(never)]
fn read_counts(path: &CStr) -> Option<ByteCounts> {
    // The first two lines, each with a number of up to 20 digits.
    let mut text = [0u8; 64];
    let length = sys::read_file(path, &mut text)?;
    let mut lines = str::from_utf8(text.get(..length)?).ok()?.lines();
    let mut number = |name: &str| lines.next()?.strip_prefix(name)?.parse().ok();
    Some(ByteCounts {
        read: number("rchar: ")?,
        written: number("wchar: ")?,
    })
}

/// The kernel adds a child's counts to its parent's when that has waited for it.
#[inline(never)]
fn has_reaped_nobody() -> bool {
    let mut usage = MaybeUninit::<libc::rusage>::uninit();
    let arguments = [libc::RUSAGE_CHILDREN as usize, usage.as_mut_ptr() as usize];
    // SAFETY: the kernel fills the whole structure on success.
    unsafe {
        sys::call(libc::SYS_getrusage, arguments).is_ok() && {
            let usage = usage.assume_init_ref();
            usage.ru_maxrss == 0 && usage.ru_minflt == 0
        }
    }
}

/// Called from the library's constructor. What has been read and written so far was the loader's,
/// or a sanitizer's.
pub fn note_start() {
    sys::DISCOUNTED_READS.store(0, Relaxed);
    if let Some(counts) = read_counts(OF_THREAD) {
        note(&ProcessEvent::Loaded(counts));
    }
}

/// To be called before the program exits or is replaced.
#[inline(never)]
pub fn note_end() {
    if active() {
        crate::sampling::finish();
        sys::without_signals(|| {
            files::audit_all();
            io_uring::collect_all();
            io_uring::notice_earlier_use();
            note_counts()
        });
    }
}

fn note_counts() -> Option<()> {
    let thread = read_counts(OF_THREAD)?;
    note(&ProcessEvent::Counted(KernelCounts {
        thread,
        process: read_counts(c"/proc/self/io").unwrap_or(thread),
        includes_children: !has_reaped_nobody(),
        discounted_reads: sys::DISCOUNTED_READS.load(Relaxed),
    }));
    Some(())
}
