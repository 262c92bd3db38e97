//! Recognises a file by its content, or a job's folder of parts, and opens it as records.
//!
//! This is the one place that knows which formats exist. It analyses nothing and prints nothing:
//! damage is left in the catalog's gaps for the caller to show.

#![forbid(unsafe_code)]

mod darshan;
mod error;
mod folder;
mod format;
mod input;
mod ownership;
mod parts;
mod recognise;
mod stream;
mod text;

pub use darshan::{darshan_gaps, darshan_trailer};
pub use error::Error;
pub use folder::{Folder, LogKind, LogWalk, logs_in};
pub use input::{Input, open, open_darshan, open_with};
pub use ownership::{assign_owners, owner_rules};
pub use text::{TextOptions, VisitSpan};
pub use wakeline_wake::SectionTotal;
