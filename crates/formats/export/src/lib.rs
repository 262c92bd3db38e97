//! Files for other tools, one module a format, and one entry of [`FORMATS`].
//!
//! Each format takes a [`Request`] and an empty output, and gives an [`Exported`]. The caller opens
//! the input, gives the finished output its name, and shows what was left out. This crate does not
//! know how the input was read, and prints nothing. A format fails if its output cannot be written.

#![forbid(unsafe_code)]

pub mod darshan;
mod frames;
mod labels;
mod parquet;
mod profile;
mod request;
mod timeline;
mod wire;

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

pub use request::{Exported, Request};

/// One value of `wakeline export --to`.
pub struct Format {
    /// That value.
    pub name: &'static str,
    /// Its line in the help.
    pub about: &'static str,
    /// What writes it.
    pub writer: Writer,
}

/// Fills an empty file. The caller flushes it.
pub type FileWriter = fn(&Request<'_>, &mut BufWriter<&File>) -> io::Result<Exported>;
/// Fills an empty folder.
pub type FolderWriter = fn(&Request<'_>, &Path) -> io::Result<Exported>;

/// What a format's output is.
#[derive(Clone, Copy)]
pub enum Writer {
    /// One file.
    File(FileWriter),
    /// A data set.
    Folder(FolderWriter),
}

/// Every format.
pub static FORMATS: &[Format] = &[
    Format {
        name: "darshan",
        about: "A Darshan 3.41 log, for darshan-parser, PyDarshan and Drishti",
        writer: Writer::File(|request, out| darshan::export(request, out)),
    },
    Format {
        name: "perfetto",
        about: "A protobuf timeline, for Perfetto",
        writer: Writer::File(|request, out| timeline::export_perfetto(request, out)),
    },
    Format {
        name: "chrome",
        about: "The same timeline in Chrome's JSON format",
        writer: Writer::File(|request, out| timeline::export_chrome(request, out)),
    },
    Format {
        name: "pprof",
        about: "A profile of calls, bytes and time, for pprof",
        writer: Writer::File(|request, out| profile::export_pprof(request, out)),
    },
    Format {
        name: "folded",
        about: "Folded stacks, for flame graph tools",
        writer: Writer::File(|request, out| profile::export_folded(request, out)),
    },
    Format {
        name: "parquet",
        about: "A folder of Parquet tables: events, stacks, files and spans",
        writer: Writer::Folder(parquet::export),
    },
];

/// A count, for formats whose numbers have a sign.
fn signed(count: u64) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
