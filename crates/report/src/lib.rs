//! Terminal, JSON and CSV presentation.
//!
//! Every figure comes from `wakeline_analysis`; this crate chooses words and layout. The caller
//! supplies a buffered writer and says whether it is a terminal. The only files opened here are
//! source files, to quote a site's line. Nothing from an input is written without being escaped.

#![forbid(unsafe_code)]

mod checks;
pub mod escape;
mod events;
mod file_facts;
mod json;
mod source_text;
mod text;
mod units;

pub use checks::{Check, Health};
pub use events::{EventFormat, EventWriter};
pub use file_facts::{FileFacts, SectionFacts};
pub use json::{write_info_json, write_report_json};
pub use text::{TextStyle, describe_gap, write_info, write_report, write_run_summary};
pub use {json::write_checks_json, text::write_checks};
pub use {json::write_diff_json, text::describe_change, text::write_diff};
