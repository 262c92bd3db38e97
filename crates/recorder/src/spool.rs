//! A process's access to the spool file.
//!
//! The file is open only for a moment, when the process starts. Later segments are mapped by
//! duplicating the control mapping. So a program never finds a descriptor taken, and recording
//! survives `chroot`, a change of user, a full descriptor table and deletion of the spool.

use core::ptr::NonNull;
use core::sync::atomic::Ordering;

use wakeline_shard::{Control, DropCause, Header, RecordKind, Session, Slot};

use crate::sys::{self, PAGE, call};
use crate::text::Text;

const READ_WRITE: usize = (libc::PROT_READ | libc::PROT_WRITE) as usize;

/// The longest session value: a path, a link under `/proc` and a number.
const SESSION_BYTES: usize = libc::PATH_MAX as usize + 64;

pub(crate) struct Spool {
    control: Option<Control>,
    /// 0 if the file system has no locks: the sealer then keeps open segments until the end.
    pub lease: u32,
    /// A copy, as programs that set their title overwrite the environment.
    pub session: Text<SESSION_BYTES>,
}

/// # Safety
///
/// If `address` is not 0, the range there is ours to replace.
unsafe fn map_shared(file: usize, address: usize, bytes: usize, offset: u64) -> Option<*mut u8> {
    let flags = libc::MAP_SHARED | if address == 0 { 0 } else { libc::MAP_FIXED };
    let arguments = [
        address,
        bytes,
        READ_WRITE,
        flags as usize,
        file,
        offset as usize,
    ];
    // SAFETY: the caller's promise.
    Some(unsafe { call(libc::SYS_mmap, arguments) }.ok()? as *mut u8)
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

fn take_lease(file: usize, control: Control) -> u32 {
    let lease = control.header().last_lease.fetch_add(1, Ordering::Relaxed) + 1;
    let lock = libc::flock {
        l_type: libc::F_WRLCK as i16,
        l_whence: libc::SEEK_SET as i16,
        l_start: lease.into(),
        l_len: 1,
        l_pid: 0,
    };
    let arguments = [file, libc::F_OFD_SETLK as usize, &raw const lock as usize];
    // SAFETY: the command takes a `flock`, and never waits.
    unsafe { call(libc::SYS_fcntl, arguments) }.map_or(0, |_| lease)
}

impl Spool {
    pub const fn detached() -> Self {
        Self {
            control: None,
            lease: 0,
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

    /// Maps the control area and takes a lease. In a forked child the new mapping replaces the
    /// parent's at the same address; a child that cannot open the file shares the parent's lease.
    pub fn attach(&mut self) {
        let inherited = self.control;
        let attached = Self::with_file(&self.session, |file, bytes| {
            let address = inherited.map_or(0, |old| core::ptr::from_ref(old.header()).addr());
            // SAFETY: a nonzero address is our own mapping of the same bytes. The header was
            // checked, and the area is never unmapped.
            let control =
                unsafe { Control::at(NonNull::new(map_shared(file, address, bytes, 0)?)?.cast()) };
            Some((control, take_lease(file, control)))
        });
        if let Some((control, lease)) = attached {
            self.control = Some(control);
            self.lease = lease;
        }
    }

    /// Maps a slot and makes sure that storing to it cannot raise `SIGBUS`.
    pub fn map(&self, control: Control, slot: Slot) -> Result<(NonNull<u8>, usize), DropCause> {
        let extent = control.geometry().extent(slot);
        let bytes = (extent.end - extent.start) as usize;
        // Opening the file takes a descriptor that another thread could notice, so it is only for
        // emulators that cannot duplicate a mapping.
        let address = map_by_duplication(control, extent.start as usize, bytes)
            .or_else(|| self.map_by_name(extent.start, bytes));
        let address = address.and_then(NonNull::new).ok_or(DropCause::NoMemory)?;
        if !populate(address.as_ptr(), bytes) {
            // SAFETY: mapped above, and not yet used.
            unsafe { sys::unmap(address.as_ptr(), bytes) };
            return Err(DropCause::DiskFull);
        }
        Ok((address, bytes))
    }

    /// Puts zeros where the control area was. A thread that still looks there finds no slot.
    #[cfg(feature = "hosted")]
    pub fn retire(&self) {
        let Some(control) = self.control else { return };
        let address = core::ptr::from_ref(control.header()).addr();
        let flags = (libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_FIXED) as usize;
        let bytes = control.geometry().control_bytes();
        // SAFETY: the range is our own mapping and stays writable, and zeros are a valid header.
        let _ = unsafe {
            call(
                libc::SYS_mmap,
                [address, bytes, READ_WRITE, flags, usize::MAX, 0],
            )
        };
    }

    fn map_by_name(&self, offset: u64, bytes: usize) -> Option<*mut u8> {
        // SAFETY: the kernel chooses the address.
        Self::with_file(&self.session, |file, _| unsafe {
            map_shared(file, 0, bytes, offset)
        })
    }
}

/// How much address space may be taken for a moment without making the program's allocations fail.
fn spare_address_space() -> usize {
    const AT_LEAST: usize = 1 << 20;
    let mut limit = [libc::RLIM_INFINITY; 2];
    let arguments = [0, libc::RLIMIT_AS as usize, 0, limit.as_mut_ptr() as usize];
    // SAFETY: an `rlimit` is two such numbers, and no limit is set.
    let _ = unsafe { call(libc::SYS_prlimit64, arguments) };
    (limit[0] as usize / 256 / PAGE * PAGE).max(AT_LEAST)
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
        let _ = call(libc::SYS_munlock, [base, PAGE]);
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

/// Has the kernel fault the pages in for writing. Where a store would get `SIGBUS`, it gets an
/// error instead.
fn populate(address: *mut u8, bytes: usize) -> bool {
    let arguments = [address as usize, bytes, libc::MADV_POPULATE_WRITE as usize];
    // SAFETY: the range is a claimed slot, whose contents do not matter yet.
    match unsafe { call(libc::SYS_madvise, arguments) } {
        Ok(_) => true,
        // Before Linux 5.14, any call that stores to each page serves.
        Err(libc::EINVAL) => (0..bytes).step_by(PAGE).all(|page| {
            // SAFETY: as above; it stores one integer.
            unsafe { call(libc::SYS_getcpu, [address as usize + page]) }.is_ok()
        }),
        Err(_) => false,
    }
}

/// Wakes the sealer, without waiting for it.
pub(crate) fn ring(control: Control) {
    let doorbell = &control.header().doorbell;
    doorbell.fetch_add(1, Ordering::Release);
    let arguments = [doorbell.as_ptr() as usize, libc::FUTEX_WAKE as usize, 1];
    // SAFETY: the word is mapped, and waking has no other effect.
    let _ = unsafe { call(libc::SYS_futex, arguments) };
}

pub(crate) fn count_drop(control: Control, kind: RecordKind, cause: DropCause) {
    let drops = control.header().drops(kind, cause);
    drops.fetch_add(1, Ordering::Relaxed);
}
