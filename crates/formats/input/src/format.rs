//! What each format supplies once it is open.

use std::fmt::Debug;

use wakeline_model::{Catalog, Gap, Source};
use wakeline_wake::{Reader, SectionTotal};

/// An opened file of one format. [`Input`](crate::Input) documents the methods.
pub(crate) trait Opened: Debug + Send + Sync {
    fn source(&self) -> &dyn Source;

    /// The catalog, if the format has stacks.
    fn catalog_mut(&mut self) -> Option<&mut Catalog> {
        None
    }

    fn format(&self) -> &'static str;

    fn format_version(&self) -> u32;

    fn version_name(&self) -> String {
        self.format_version().to_string()
    }

    fn is_whole(&self) -> bool;

    fn sections(&self) -> Vec<SectionTotal> {
        Vec::new()
    }

    fn verify(&self) -> Vec<Gap> {
        Vec::new()
    }
}

impl Opened for Reader {
    fn source(&self) -> &dyn Source {
        self
    }

    fn catalog_mut(&mut self) -> Option<&mut Catalog> {
        Some(Reader::catalog_mut(self))
    }

    fn format(&self) -> &'static str {
        "wakeline"
    }

    fn format_version(&self) -> u32 {
        Reader::format_version(self)
    }

    fn is_whole(&self) -> bool {
        Reader::is_whole(self)
    }

    fn sections(&self) -> Vec<SectionTotal> {
        Reader::sections(self)
    }

    fn verify(&self) -> Vec<Gap> {
        Reader::verify(self)
    }
}
