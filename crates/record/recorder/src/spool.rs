//! A process's access to the spool file.
//!
//! The file is open only for a moment, when the process starts. Later segments are mapped by
//! duplicating the control mapping. So a program never finds a descriptor taken, and recording
//! survives `chroot`, a change of user, a full descriptor table and deletion of the spool.

pub(crate) mod slots;

use core::cell::Cell;
use core::ops::Range;
use core::ptr::NonNull;
use core::sync::atomic::Ordering;

use wakeline_spool_format::{Control, Header, Session};

use crate::sys::{self, call, page_size};
use crate::text::Text;
use slots::Windows;

const READ_WRITE: usize = (libc::PROT_READ | libc::PROT_WRITE) as usize;

/// The longest session value: a path, a link under `/proc` and a number.
const SESSION_BYTES: usize = libc::PATH_MAX as usize + 64;

pub(crate) struct Spool {
    control: Option<Control>,
    /// See [`SegmentInfo::image`](wakeline_spool_format::SegmentInfo::image).
    pub image: Cell<u32>,
    windows: Windows,
    /// A copy, as programs that set their title overwrite the environment.
    pub session: Text<SESSION_BYTES>,
}

fn map_shared(file: usize, bytes: usize, offset: u64) -> Option<*mut u8> {
    let flags = libc::MAP_SHARED as usize;
    let arguments = [0, bytes, READ_WRITE, flags, file, offset as usize];
    // SAFETY: the kernel chooses the address.
    let address = unsafe { call(libc::SYS_mmap, arguments) }.ok()?;
    // Valgrind cannot duplicate a mapping, so under it all are made here.
    wakeline_unwind::valgrind::ignore_races(address, bytes);
    Some(address as *mut u8)
}

/// Puts private zeros in the place of a part of the spool.
///
/// # Safety
///
/// The range is our own mapping, and whoever still uses it can do with zeros.
unsafe fn blank(address: usize, bytes: usize) {
    let flags = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED) as usize;
    // SAFETY: the caller's promise; the range stays writable.
    let _ = unsafe {
        call(
            libc::SYS_mmap,
            [address, bytes, READ_WRITE, flags, usize::MAX, 0],
        )
    };
}

/// The size of the control area, if `file` is the spool with this nonce.
fn control_bytes(file: usize, nonce: u64) -> Option<usize> {
    let mut header = core::mem::MaybeUninit::<Header>::zeroed();
    let arguments = [file, header.as_mut_ptr() as usize, size_of::<Header>(), 0];
    // SAFETY: the buffer has that size, and any bytes are a valid `Header`.
    let header = unsafe {
        call(libc::SYS_pread64, arguments).ok()?;
        header.assume_init_ref()
    };
    let geometry = header.geometry().filter(|_| header.nonce() == nonce)?;
    Some(geometry.control_bytes())
}

impl Spool {
    pub const fn detached() -> Self {
        Self {
            control: None,
            image: Cell::new(0),
            windows: Windows::new(),
            session: Text::new(),
        }
    }

    #[inline]
    pub fn control(&self) -> Option<Control> {
        self.control
    }

    pub fn control_ref(&self) -> Option<&Control> {
        self.control.as_ref()
    }

    /// Opens the spool by its path, or else through the launcher.
    fn with_file<T>(
        session: &Text<SESSION_BYTES>,
        work: impl Fn(usize, usize) -> Option<T>,
    ) -> Option<T> {
        // The path ends the text, so it is terminated where it lies.
        let whole = session.as_c_str();
        let Session { nonce, link, path } = Session::parse(whole.to_bytes())?;
        let path = &whole[whole.count_bytes() - path.len()..];
        let mut copy = Text::<48>::new();
        [path, copy.push(link).as_c_str()]
            .into_iter()
            .find_map(|name| {
                sys::with_file(libc::AT_FDCWD, name, libc::O_RDWR, |file| {
                    work(file, control_bytes(file, nonce)?)
                })
            })
    }

    /// Maps the control area of the spool that `session` names. Forked children inherit it.
    pub fn open(&mut self, session: &[u8]) {
        self.session.assign(session);
        let map = |file, bytes| {
            let header = NonNull::new(map_shared(file, bytes, 0)?)?;
            // SAFETY: the header was checked, and the area is never unmapped.
            Some(unsafe { Control::at(header.cast()) })
        };
        self.control = Self::with_file(&self.session, map);
    }

    /// To be called once in each process, and after each `exec`.
    pub fn begin_image(&self, control: Control) {
        (self.image).set(control.header().last_image.fetch_add(1, Ordering::Relaxed) + 1);
    }

    /// Maps a part of the file.
    fn map(&self, control: Control, extent: Range<u64>) -> Option<NonNull<u8>> {
        let bytes = (extent.end - extent.start) as usize;
        // Opening the file takes a descriptor that another thread could notice, so it is only for
        // emulators that cannot duplicate a mapping.
        let by_name = |file, _| map_shared(file, bytes, extent.start);
        map_by_duplication(control, extent.start as usize, bytes)
            .or_else(|| Self::with_file(&self.session, by_name))
            .and_then(NonNull::new)
    }

    /// Puts zeros where the spool was. A thread that still looks there finds no slot.
    #[cfg(feature = "hosted")]
    pub fn retire(&self) {
        let Some(control) = self.control else { return };
        self.windows.retire(control);
        let address = core::ptr::from_ref(control.header()).addr();
        // SAFETY: it is our mapping, and zeros are a valid header.
        unsafe { blank(address, control.geometry().control_bytes()) };
    }
}

/// How much address space may be taken without making the program's allocations fail.
fn spare_address_space() -> usize {
    const AT_LEAST: usize = 1 << 20;
    (sys::limit(libc::RLIMIT_AS) as usize / 256 / page_size() * page_size()).max(AT_LEAST)
}

/// A duplicate starts where its original does, so a slot is reached by mapping what lies before it
/// and cutting that off: in several strides, if address space is limited.
fn map_by_duplication(control: Control, offset: usize, bytes: usize) -> Option<*mut u8> {
    let base = core::ptr::from_ref(control.header()).addr();
    let (flags, longest_stride) = (libc::MREMAP_MAYMOVE as usize, spare_address_space());
    let (mut reached, mut held, mut remaining) = (base, 0, offset);
    // SAFETY: with an old size of 0, `mremap` leaves the control mapping alone and makes a second
    // one of the same file, which is then ours to grow and to cut.
    unsafe {
        // After `mlockall`, the duplicate would be locked too, and so fill the whole spool.
        let _ = call(libc::SYS_munlock, [base, page_size()]);
        while remaining > 0 {
            let stride = remaining.min(longest_stride);
            let Ok(start) = call(libc::SYS_mremap, [reached, held, stride + bytes, flags]) else {
                if held > 0 {
                    sys::unmap(reached as *mut u8, held);
                }
                return None;
            };
            sys::unmap(start as *mut u8, stride);
            (reached, held, remaining) = (start + stride, bytes, remaining - stride);
        }
    }
    Some(reached as *mut u8)
}

/// Wakes the sealer, without waiting for it.
pub(crate) fn wake_sealer(control: Control) {
    let doorbell = &control.header().requests.doorbell;
    doorbell.add(1);
    let arguments = [
        doorbell.futex().as_ptr() as usize,
        libc::FUTEX_WAKE as usize,
        1,
    ];
    // SAFETY: the word is mapped, and waking has no other effect.
    let _ = unsafe { call(libc::SYS_futex, arguments) };
}
