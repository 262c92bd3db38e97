//! Reports for a terminal.

mod absences;
mod checks;
pub(crate) mod collected;
mod diff;
mod file_setup;
pub(crate) mod findings;
mod gaps;
mod info;
mod layers;
mod left_out;
mod overview;
pub(crate) mod page;
mod ranks;
mod report;
mod run_summary;
mod sites;
mod span_io;
mod span_time;
mod spans;
mod storage;
mod tables;
pub(crate) mod verdict;
pub(crate) mod words;

pub use checks::write_checks;
pub use diff::{describe_change, write_diff};
pub use file_setup::write_file_setups;
pub use gaps::describe_gap;
pub use info::write_info;
pub use layers::{write_layers, write_objects};
pub use page::TextStyle;
pub use report::write_report;
pub use run_summary::write_run_summary;
pub use spans::write_spans;

/// The wording that the page shares with the terminal.
pub(crate) mod phrases {
    pub(crate) use super::gaps::{balance, waiting};
    pub(crate) use super::layers::facts as object_facts;
    pub(crate) use super::overview::course;
    pub(crate) use super::ranks::job;
    pub(crate) use super::words::{COMPILE_WITH_G, site, why_empty, why_no_sites};
}
