//! How a log is divided into sections, whatever they hold.

pub(crate) mod compression;
pub(crate) mod file_header;
pub(crate) mod index;
pub(crate) mod scan;
pub(crate) mod section;
