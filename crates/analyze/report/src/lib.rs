//! Terminal, HTML, JSON and CSV presentation.
//!
//! Every figure comes from `wakeline_summary`; this crate chooses words and layout. The caller
//! supplies a buffered writer and says whether it is a terminal. The only files opened here are
//! source files, to quote a site's line. Nothing from an input is written without being escaped.
//! A function that writes fails if its writer does.

#![forbid(unsafe_code)]

mod checks;
mod collected;
mod events;
mod file_facts;
mod html;
mod jobs;
mod json;
mod object;
mod source_text;
mod tables;
mod text;
mod totals;

pub use checks::{Check, Health};
pub use collected::{NpyWriter, npy_file_name, write_counters_csv, write_tasks_dot};
pub use events::{EventFormat, EventWriter};
pub use file_facts::{FileFacts, SectionFacts};
pub use html::{Invocation, PAGE_START, write_diff_html, write_report_html};
pub use jobs::{JobsFormat, JobsWriter};
pub use json::collected::{
    write_counters_json, write_first_nan_json, write_scopes_json, write_tasks_json,
    write_tensor_comparison_json, write_tensors_json,
};
pub use json::{write_info_json, write_report_json};
pub use tables::{Field as TableField, Row as TableRow, write_table_csv};
pub use text::collected::{
    describe_counter_notice, write_counters, write_first_nan, write_scopes, write_tasks,
    write_tensor_comparison, write_tensors,
};
pub use text::{TextStyle, describe_gap, write_info, write_report, write_run_summary};
pub use totals::{TOTALS_COLUMNS, TotalsField};
pub use wakeline_model::escape;
pub use wakeline_summary::units;
pub use {json::write_checks_json, text::write_checks};
pub use {json::write_diff_json, text::describe_change, text::write_diff};
pub use {json::write_spans_json, text::write_spans};
pub use {
    json::write_table_json, text::write_file_setups, text::write_layers, text::write_objects,
};

/// What other crates need to present their results in the same way.
pub mod toolkit {
    pub use crate::json::parts::{Frame, Name};
    pub use crate::json::{SCHEMA, write_document};
    pub use crate::text::page::{ALERT, PLAIN, Page, STRONG, keep_ends, label};
    pub use crate::text::words::{COMPILE_WITH_G, site as describe_site};

    /// Numbers as people read them.
    pub mod units {
        pub use crate::units::{bytes, count, counted, share};
    }
}
