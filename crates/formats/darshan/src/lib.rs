//! The logs of the Darshan I/O profiler, versions 3.00 to 3.41, in either byte order.
//!
//! A [`Log`] holds the job and the names, and decodes modules as streams, so its memory does not
//! follow their size. The file is not trusted: a damaged region gives what is intact and then a
//! [`Damage`], and [`limits`] bounds what a log may claim. Interpreting counters is left to the
//! caller. Logs of Darshan 1.x and 2.x are recognised, and not read.
//!
//! ```no_run
//! use wakeline_darshan::{Log, Module, Record, counters::posix};
//!
//! let log = Log::open(std::fs::File::open("job.darshan")?)?;
//! for record in log.records(Module::Posix) {
//!     if let Record::Counters(file) = record? {
//!         let name = String::from_utf8_lossy(log.names().get(file.id).unwrap_or_default());
//!         println!("{name:?}: {} bytes", file.integers[posix::BYTES_WRITTEN]);
//!     }
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

pub mod counters;
mod error;
mod job;
pub mod limits;
mod module;
mod read;
mod record;
pub mod text;
pub mod trailer;
mod write;

pub use error::{Damage, Error, Fault, Region};
pub use job::{Job, Mount, Timestamp};
pub use module::Module;
pub use read::{
    ByteOrder, Component, Compression, Dxt, Extent, Header, Log, MpiRank, MpiSummary, Names,
    PREFIX_BYTES, Record, Records, Router, RouterSummary, Slot, Striping, Version, is_log,
    old_version,
};
pub use record::{ALL_RANKS, CounterRecord, Direction, DxtHead, Extra, Heatmap, Segment};
pub use write::{Writer, record_id};
