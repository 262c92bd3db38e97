//! `report --html` and `diff --html`: one file that needs nothing else. Its script and style are in
//! `page/`, whose `data.js` modules describe the data, which is private to the two.

mod assets;
mod collected;
mod comparison;
mod document;
mod findings;
mod members;
mod opening;
mod packing;
mod reported;
mod sheet;
mod task_graph;
mod texts;
mod tree;
mod values;

use std::io::{self, Write};

use wakeline_instrumentation::Instrumented;
use wakeline_summary::{Breakdown, Diff, Summary};

use comparison::Comparison;
use document::Document;
pub use document::Invocation;

/// How every page starts.
pub const PAGE_START: &str = "<!doctype html>\n<!-- Made by wakeline report. -->\n";

/// Writes the page, which is under 5 MB. `instrumented` has an entry for each input.
pub fn write_report_html(
    out: &mut dyn Write,
    summary: &Summary,
    breakdown: &Breakdown,
    instrumented: &[Instrumented],
    invocation: &Invocation,
) -> io::Result<()> {
    let document = Document::new(summary, breakdown, instrumented, invocation);
    write_page(out, assets::REPORT, &document)
}

/// Writes the page of two runs side by side, with a breakdown of each.
pub fn write_diff_html(
    out: &mut dyn Write,
    diff: &Diff<'_>,
    breakdowns: [&Breakdown; 2],
    invocation: &Invocation,
) -> io::Result<()> {
    write_page(
        out,
        assets::DIFF,
        &Comparison::new(diff, breakdowns, invocation),
    )
}

fn write_page(
    out: &mut dyn Write,
    modules: &[&str],
    data: &impl serde::Serialize,
) -> io::Result<()> {
    let (before, after) = assets::around_data(modules);
    let parts = [PAGE_START, &before, &texts::embeddable(data), &after];
    parts
        .iter()
        .try_for_each(|part| out.write_all(part.as_bytes()))
}
