//! The MPI files that are open, by their handles.

use core::cell::Cell;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

use wakeline_mpi_abi::Handle;
use wakeline_recorder::{FileName, SharedPath, active};

use super::requests::Pending;
use crate::keyed::Keyed;

/// An open file that is being recorded.
pub struct File {
    pub path: SharedPath,
    pub is_sequential: AtomicBool,
    pub has_empty_view: AtomicBool,
    /// The split collective in progress, if its ticket is not 0.
    pub split: Cell<Pending>,
}

// SAFETY: MPI lets only one thread at a time open a handle or use its split collective.
unsafe impl Sync for File {}

// SAFETY: zero bytes are a valid `File`.
pub static FILES: Keyed<File> = unsafe { Keyed::zeroed() };

impl File {
    pub fn find(handle: Handle) -> Option<&'static Self> {
        FILES
            .find(handle)
            .next()
            .filter(|_| active())
            .map(|entry| &**entry)
    }

    pub fn name(&self) -> FileName<'_> {
        FileName::Shared(&self.path)
    }

    /// Whether the library may be asked about positions. ROMIO divides by the view's size.
    pub fn has_positions(&self) -> bool {
        !self.is_sequential.load(Relaxed) && !self.has_empty_view.load(Relaxed)
    }
}
