//! Reports for a terminal.

mod checks;
pub(crate) mod collected;
mod diff;
pub(crate) mod findings;
mod gaps;
mod info;
mod overview;
pub(crate) mod page;
mod ranks;
mod report;
mod run_summary;
mod sites;
mod span_io;
mod spans;
mod tables;
pub(crate) mod words;

pub use checks::write_checks;
pub use diff::{describe_change, write_diff};
pub use gaps::describe_gap;
pub use info::write_info;
pub use page::TextStyle;
pub use report::write_report;
pub use run_summary::write_run_summary;
pub use spans::write_spans;
