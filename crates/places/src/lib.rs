//! Where a recording goes on disk: a private [`Spool`] folder, and an [`Output`] that never loses an
//! earlier log. This crate knows nothing of what either holds.

#![forbid(unsafe_code)]

mod output;
mod spool;

pub use output::{Output, OutputError};
pub use spool::{Spool, SpoolError, SpoolMedium};
