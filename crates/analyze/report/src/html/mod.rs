//! `report --html`: one file that needs nothing else. Its script and style are in `page/`, and
//! `page/src/data.js` describes the data, which is private to the two.

mod assets;
mod document;
mod findings;
mod packing;
mod sheets;
mod task_graph;
mod texts;

use std::io::{self, Write};

use wakeline_instrumentation::Instrumented;
use wakeline_summary::{Breakdown, Summary};

use document::Document;
use texts::Texts;

/// How every page starts.
pub const PAGE_START: &str = "<!doctype html>\n<!-- Made by wakeline report. -->\n";

/// Writes the page, which is under 5 MB. `instrumented` has an entry for each input.
pub fn write_report_html(
    out: &mut dyn Write,
    summary: &Summary,
    breakdown: &Breakdown,
    instrumented: &[Instrumented],
) -> io::Result<()> {
    let document = Document::new(summary, breakdown, instrumented, Texts::default());
    let (before, after) = assets::around_data();
    out.write_all(PAGE_START.as_bytes())?;
    out.write_all(before.as_bytes())?;
    out.write_all(embeddable(&document).as_bytes())?;
    out.write_all(after.as_bytes())
}

/// JSON with no `<`, so that nothing in it can end its element or start a comment.
fn embeddable(value: &impl serde::Serialize) -> String {
    crate::json::encode(value).replace('<', "\\u003c")
}
