//! What every topic uses: a folder, a compiled program, a run, and what the log says about it.

mod job;
mod records;
mod scratch;
mod script;
mod slices;
mod source;
mod strace;
mod trace;

pub use job::{Job, Outcome, Running, files_in};
pub use records::{Event, Frame};
pub use scratch::Scratch;
pub use script::{check_script, scripted_calls};
pub use slices::Slice;
pub use source::{Line, line, source};
pub use trace::{Log, Trace};

pub const WAKELINE: &str = env!("CARGO_BIN_EXE_wakeline");
