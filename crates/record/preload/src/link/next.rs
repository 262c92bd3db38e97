//! Remembering the definition that an interposer hides.

use core::ptr;
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicUsize, Ordering};

use wakeline_recorder::sys;

use super::lookup::{find_in_libc, find_next, is_interposed};
use super::offers;

/// Stands in for a function that nothing defines, in a program that was bound to it all the same.
extern "C" fn missing() -> isize {
    crate::memory::set_errno(libc::ENOSYS);
    -1
}

/// A text that is held in place. The loader would have to relocate a pointer in every process, and so
/// copy each page of these statics.
struct Name<const N: usize> {
    length: u8,
    bytes: [u8; N],
}

impl<const N: usize> Name<N> {
    const fn new(text: &str) -> Self {
        let mut bytes = [0; N];
        (bytes.split_at_mut(text.len()).0).copy_from_slice(text.as_bytes());
        let length = text.len() as u8;
        Self { length, bytes }
    }

    fn text(&self) -> &str {
        // SAFETY: `new` copied that many bytes of a text.
        unsafe { str::from_utf8_unchecked(self.bytes.get_unchecked(..self.length.into())) }
    }
}

static HAS_OTHER_INTERPOSER: AtomicBool = AtomicBool::new(false);

/// Whether another library has been found between an interposer and libc.
pub fn has_other_interposer() -> bool {
    HAS_OTHER_INTERPOSER.load(Ordering::Relaxed)
}

const LIBC: u8 = 1;
const INTERPOSER: u8 = 2;

/// The next definition of one symbol, found on first use.
pub struct Next {
    address: AtomicUsize,
    /// Used instead for a function that `dlopen` brings, and that `dlclose` may take away again.
    late: AtomicPtr<AtomicUsize>,
    /// Whose it is: [`LIBC`], [`INTERPOSER`], or 0 for a function that libc lacks.
    owner: AtomicU8,
    name: Name<33>,
    version: Name<11>,
    only_libc: bool,
}

impl Next {
    /// An empty `version` means the default one.
    pub const fn new(name: &'static str, version: &'static str) -> Self {
        Self {
            address: AtomicUsize::new(0),
            late: AtomicPtr::new(ptr::null_mut()),
            owner: AtomicU8::new(0),
            name: Name::new(name),
            version: Name::new(version),
            only_libc: false,
        }
    }

    /// Passes over other interposers.
    pub const fn libc_own(name: &'static str) -> Self {
        Self {
            only_libc: true,
            ..Self::new(name, "")
        }
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        match self.address.load(Ordering::Acquire) {
            0 => self.resolve(),
            address => address,
        }
    }

    /// The address, if it is that of another interposer and not libc's own function.
    #[inline(always)]
    pub fn foreign(&self) -> Option<usize> {
        let address = self.address();
        (self.owner.load(Ordering::Relaxed) != LIBC).then_some(address)
    }

    /// Whether it has been found to hide libc's in its turn.
    #[inline(always)]
    pub fn is_interposer(&self) -> bool {
        self.owner.load(Ordering::Relaxed) == INTERPOSER
    }

    #[cold]
    fn resolve(&self) -> usize {
        if self.late.load(Ordering::Relaxed).is_null()
            && let Some(address) = sys::without_signals(|| self.look_up())
        {
            return address;
        }
        // SAFETY: the pointer is null or to a static.
        let late = unsafe { self.late.load(Ordering::Relaxed).as_ref() };
        match late.map_or(0, |late| late.load(Ordering::Acquire)) {
            0 => missing as *const () as usize,
            address => address,
        }
    }

    /// Sets `address` and gives it, or else sets `late`.
    fn look_up(&self) -> Option<usize> {
        // Every interposer comes here first, which makes it the one place that precedes all stream
        // I/O, even that in other libraries' constructors.
        crate::streams::install_hooks();
        let (name, version) = (self.name.text(), self.version.text());
        let own = self.only_libc.then(|| find_in_libc(name));
        let own = own.flatten().map(|address| (address, true));
        if let Some((address, in_libc)) = own.or_else(|| find_next(name, version)) {
            if in_libc {
                self.owner.store(LIBC, Ordering::Relaxed);
            } else if is_interposed(name) {
                HAS_OTHER_INTERPOSER.store(true, Ordering::Relaxed);
                self.owner.store(INTERPOSER, Ordering::Relaxed);
            }
            self.address.store(address, Ordering::Release);
            return Some(address);
        }
        let late = offers::replaced(name, version);
        let late = late.map_or(ptr::null(), ptr::from_ref);
        self.late.store(late.cast_mut(), Ordering::Relaxed);
        None
    }
}
