//! Memory that a process shares with those that it forks, as its threads share all of its own.
//!
//! It must be there before the first fork, whichever process is the first to use it. So it is
//! mapped as soon as anything records.

use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use rustix::mm::{self, MapFlags, ProtFlags};

/// A value that is mapped at first use, and never unmapped.
pub(crate) struct Shared<T>(AtomicPtr<T>, &'static extern "C" fn());

impl<T: Sync> Shared<T> {
    /// `constructor` is from [`mapped_at_start`].
    ///
    /// # Safety
    ///
    /// `T` is made of atomic integers, so that zeros and whatever another process stores are valid.
    pub const unsafe fn new(constructor: &'static extern "C" fn()) -> Self {
        Self(AtomicPtr::new(null_mut()), constructor)
    }

    /// The value, if it has been mapped.
    #[inline]
    pub fn existing(&self) -> Option<&'static T> {
        // SAFETY: it is null or a mapping that stays, and is valid as `new` was promised.
        unsafe { self.0.load(Ordering::Acquire).as_ref() }
    }

    /// `None` if there is no memory.
    pub fn get(&self) -> Option<&'static T> {
        // Refers to the constructor, which the linker would otherwise leave in a static library.
        std::hint::black_box(self.1);
        self.existing().or_else(|| {
            // Threads that race here each map one, and all but one stay unused.
            let (fresh, order) = (Self::map()?, Ordering::Acquire);
            let _ = (self.0).compare_exchange(null_mut(), fresh, Ordering::AcqRel, order);
            self.existing()
        })
    }

    /// Starts from zeros, and leaves the old value to the other processes.
    #[cfg(feature = "session")]
    pub fn renew(&self) {
        (self.0).store(Self::map().unwrap_or(null_mut()), Ordering::Release);
    }

    fn map() -> Option<*mut T> {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        let flags = MapFlags::SHARED | MapFlags::NORESERVE;
        // SAFETY: the kernel chooses the address, so no mapping is replaced.
        let mapped = unsafe { mm::mmap_anonymous(null_mut(), size_of::<T>(), access, flags) };
        mapped.ok().map(<*mut _>::cast)
    }
}

/// Has a static [`Shared`] mapped as the library is loaded under `wakeline run`.
macro_rules! mapped_at_start {
    ($shared:ident) => {{
        extern "C" fn start() {
            if $crate::recorder::is_preloaded() {
                $shared.get();
            }
        }
        #[used]
        #[unsafe(link_section = ".init_array")]
        static CONSTRUCTOR: extern "C" fn() = start;
        &CONSTRUCTOR
    }};
}
pub(crate) use mapped_at_start;
