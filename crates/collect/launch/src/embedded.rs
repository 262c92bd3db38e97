//! The preloaded library, carried inside the executable.

use std::path::PathBuf;

use crate::{LibraryError, PassedOver};

static LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libwakeline_preload.so"));

/// Writes the library out, unless a sound copy is already there, and gives its path.
pub fn install_library() -> Result<PathBuf, LibraryError> {
    library_place().map(|(library, _)| library)
}

/// The same, with the folders that were tried first.
pub fn library_place() -> Result<(PathBuf, PassedOver), LibraryError> {
    crate::library::install(LIBRARY)
}
