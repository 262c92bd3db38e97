//! Where a recording goes on disk: a private [`Spool`] folder, and an [`Output`] that never loses an
//! earlier log. This module knows nothing of what either holds.

mod medium;
mod output;
mod partial;
mod pointer;
mod spool;

pub use medium::SpoolMedium;
pub use output::{FileVersion, Output, OutputError};
pub use partial::PartialLog;
pub use spool::{Spool, SpoolError, hide_from_git};

/// Whether an error is for want of room or of another resource, and so no mistake of the user's.
pub fn is_shortage(error: &std::io::Error) -> bool {
    use libc::{EDQUOT, EMFILE, ENFILE, ENOMEM, ENOSPC};
    matches!(
        error.raw_os_error(),
        Some(ENOSPC | EDQUOT | EMFILE | ENFILE | ENOMEM)
    )
}
