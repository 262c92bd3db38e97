//! An opened input, whatever its format.

use std::fs::File;
use std::io::{IsTerminal, Read};
use std::path::Path;

use wakeline_log::{Reader, SectionTotal};
use wakeline_model::{Gap, Source};

use crate::error::{Cause, Error};
use crate::recognise::{Format, PREFIX_BYTES, recognise};
use crate::stream;

/// An opened input.
#[derive(Debug)]
pub struct Input {
    reader: Reader,
    size_bytes: u64,
}

/// Opens a file or a pipe. A damaged input opens, with gaps in its catalog.
///
/// # Errors
///
/// The input is missing, unreadable, empty, a directory, or in no format that this release reads.
pub fn open(path: &Path) -> Result<Input, Error> {
    open_unnamed(path).map_err(|cause| Error {
        path: path.to_owned(),
        cause,
    })
}

fn open_unnamed(path: &Path) -> Result<Input, Cause> {
    let mut file = File::open(path)?;
    if file.is_terminal() {
        return Err(Cause::Terminal);
    }
    let mut prefix = Vec::new();
    (&file).take(PREFIX_BYTES as u64).read_to_end(&mut prefix)?;
    // Before any copying, so that an endless stream of something else cannot fill the disk.
    let format = recognise(&prefix)?;
    if !file.metadata()?.is_file() {
        file = stream::to_temporary_file(&prefix, file)?;
    }
    let size_bytes = file.metadata()?.len();
    let reader = match format {
        Format::Wakeline => Reader::open(file)?,
    };
    Ok(Input { reader, size_bytes })
}

impl Input {
    /// Its records.
    pub fn source(&self) -> &dyn Source {
        &self.reader
    }

    /// The name of its format: `wakeline`.
    pub fn format(&self) -> &str {
        "wakeline"
    }

    /// The version of that format.
    pub fn format_version(&self) -> u32 {
        self.reader.format_version()
    }

    /// Its size when it was opened.
    pub fn size_bytes(&self) -> u64 {
        self.size_bytes
    }

    /// Whether it was finished, and opening it met no damage.
    pub fn is_whole(&self) -> bool {
        self.reader.is_whole()
    }

    /// The count and size of its sections, by kind.
    pub fn sections(&self) -> Vec<SectionTotal> {
        self.reader.sections()
    }

    /// Checks every checksum, and returns the damage that the catalog's gaps do not yet name.
    pub fn verify(&self) -> Vec<Gap> {
        self.reader.verify()
    }
}
