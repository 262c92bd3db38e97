//! Streams instruction traces: DynamoRIO's final drmemtrace format, versions 1 to 7, and ChampSim's.
//!
//! [`Trace::open`] recognises a file or a folder by its content and lists its [`Stream`]s, which
//! are threads, or cores in a core-sharded trace. A [`Reader`] yields a stream's [`Instruction`]s
//! in order and allocates nothing for each. Its memory follows the size of the traced code, not the
//! length of the trace. [`Writer`] makes drmemtrace files.
//!
//! ```no_run
//! let trace = wakeline_sim_trace::Trace::open("drmemtrace.app.1234.0001.dir".as_ref())?;
//! let mut reader = trace.streams()[0].read()?;
//! while reader.advance()? {
//!     let instruction = reader.instruction();
//!     println!("{:#x} made {} accesses", instruction.pc, instruction.accesses.len());
//! }
//! # Ok::<(), wakeline_sim_trace::Error>(())
//! ```
//!
//! Instruction bytes are handed over as they are; decoding them is the caller's job. The tracer's
//! raw files are recognised and refused.

#![forbid(unsafe_code)]

mod census;
mod champsim;
mod container;
mod drmemtrace;
mod error;
mod folder;
mod header;
mod instruction;
mod modules;
mod reader;
mod recognise;
mod records;
mod stream;
mod trace;

pub use census::{Census, Counts};
pub use champsim::Registers;
pub use container::Container;
pub use drmemtrace::{Writer, timestamp};
pub use error::Error;
pub use header::{Architecture, Encodings, Format, Header};
pub use instruction::{Access, AccessKind, Instruction, Kind, Markers, SystemCall, Touch};
pub use modules::{Mapping, write_mappings};
pub use reader::Reader;
pub use stream::Stream;
pub use trace::{Trace, is_trace};
