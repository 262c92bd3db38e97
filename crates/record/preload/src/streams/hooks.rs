//! Recording the system calls of streams, by replacing five entries in glibc's method tables.
//!
//! glibc checks that a stream's table is one of its own, but not what the entries point to.

use core::ffi::{c_int, c_void};
use core::sync::atomic::{AtomicU8, AtomicUsize, Ordering};

use libc::FILE;
use wakeline_spool_format::Op;

use super::{current_call, descriptor_of, received};
use crate::calls::count;
use crate::files::At;
use crate::link::{find_next, while_writable};
use crate::{memory, trace};

/// The tables for byte streams and for wide ones.
const TABLES: [&str; 2] = ["_IO_file_jumps", "_IO_wfile_jumps"];
/// The functions that both must hold, from [`FIRST_ENTRY`] on.
const METHODS: [&str; 5] = [
    "_IO_file_read",
    "_IO_file_write",
    "_IO_file_seek",
    "_IO_file_close",
    "_IO_file_stat",
];
const FIRST_ENTRY: usize = 14;

static ORIGINALS: [AtomicUsize; METHODS.len()] = [const { AtomicUsize::new(0) }; _];

const UNTRIED: u8 = 0;
const TRIED: u8 = 1;
const FAILED: u8 = 2;
static STATE: AtomicU8 = AtomicU8::new(UNTRIED);

/// Installs the hooks once, and says whether that worked.
pub fn install() -> bool {
    let order = Ordering::AcqRel;
    if (STATE.compare_exchange(UNTRIED, TRIED, order, Ordering::Acquire)).is_ok()
        && patch_tables().is_none()
    {
        STATE.store(FAILED, Ordering::Release);
    }
    STATE.load(Ordering::Acquire) != FAILED
}

fn patch_tables() -> Option<()> {
    let mut expected = [0; METHODS.len()];
    for ((name, expected), original) in METHODS.iter().zip(&mut expected).zip(&ORIGINALS) {
        *expected = find_next(name, "")?.0;
        original.store(*expected, Ordering::Release);
    }
    let hooks = [
        read as *const (),
        write as _,
        seek as _,
        close as _,
        stat as _,
    ]
    .map(|hook| hook as usize);
    for name in TABLES {
        let entries = (find_next(name, "")?.0 as *mut usize).wrapping_add(FIRST_ENTRY);
        // SAFETY: nothing is changed unless the table holds exactly the expected functions. Each
        // hook has the signature of the one it replaces, and each store is a single word.
        unsafe {
            if memory::read(entries.cast::<[usize; METHODS.len()]>())? != expected {
                return None;
            }
            while_writable(entries.addr()..entries.addr() + size_of_val(&hooks), || {
                for (index, hook) in hooks.into_iter().enumerate() {
                    AtomicUsize::from_ptr(entries.add(index)).store(hook, Ordering::Release);
                }
            })?;
        }
    }
    Some(())
}

/// # Safety
///
/// `F` is the signature of `METHODS[index]`.
#[inline(always)]
unsafe fn original<F>(index: usize) -> F {
    // SAFETY: the caller's promise; the address was stored before any hook was installed.
    unsafe { core::mem::transmute_copy(&ORIGINALS[index].load(Ordering::Acquire)) }
}

type SimpleTransfer = unsafe extern "C" fn(*mut FILE, *mut c_void, isize) -> isize;

unsafe extern "C" fn read(stream: *mut FILE, buffer: *mut c_void, bytes: isize) -> isize {
    // SAFETY: glibc's own arguments, passed on to its own method.
    unsafe {
        let real = || original::<SimpleTransfer>(0)(stream, buffer, bytes);
        let (what, fd) = ((current_call(), Op::Read), descriptor_of(stream));
        let result = trace::transfer(what, fd, At::READ, Some(bytes as usize), real, count);
        received().set(received().get().wrapping_add(count(result)));
        result
    }
}

unsafe extern "C" fn write(stream: *mut FILE, buffer: *mut c_void, bytes: isize) -> isize {
    // SAFETY: as for `read`.
    unsafe {
        // The method retries short writes, so a short result means an error.
        let real = || {
            let written = original::<SimpleTransfer>(1)(stream, buffer, bytes);
            (written, if written < bytes { memory::errno() } else { 0 })
        };
        let (what, fd) = ((current_call(), Op::Write), descriptor_of(stream));
        let moved = |(written, _)| count(written);
        trace::transfer(what, fd, At::WRITE, Some(bytes as usize), real, moved).0
    }
}

unsafe extern "C" fn seek(stream: *mut FILE, offset: i64, whence: c_int) -> i64 {
    type Seek = unsafe extern "C" fn(*mut FILE, i64, c_int) -> i64;
    // SAFETY: as for `read`.
    unsafe {
        let real = || original::<Seek>(2)(stream, offset, whence);
        match current_call() {
            // The descriptor is not in the table yet, and the seek is part of the open.
            call if super::open::opens_by_name(call) => real(),
            call => trace::seek(call, descriptor_of(stream), real),
        }
    }
}

unsafe extern "C" fn close(stream: *mut FILE) -> c_int {
    // SAFETY: as for `read`.
    unsafe {
        let real = || original::<unsafe extern "C" fn(*mut FILE) -> c_int>(3)(stream);
        trace::close(current_call(), descriptor_of(stream), real)
    }
}

/// A stream asks for its file's block size or length. That is part of having one, and no event.
unsafe extern "C" fn stat(stream: *mut FILE, out: *mut c_void) -> c_int {
    // SAFETY: as for `read`.
    trace::unrecorded(|| unsafe {
        original::<unsafe extern "C" fn(*mut FILE, *mut c_void) -> c_int>(4)(stream, out)
    })
}
