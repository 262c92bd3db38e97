//! `info --json`.

use std::io::{self, Write};

use serde::Serialize;
use wakeline_summary::Inventory;

use super::parts::{Accounting, Gap, Name, Run, list};
use crate::{FileFacts, SectionFacts};

#[derive(Serialize)]
struct Info<'a> {
    schema: u32,
    path: Name<'a>,
    format: &'a str,
    format_version: u32,
    size_bytes: u64,
    whole: bool,
    run: Run<'a>,
    events: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    counted_calls: Option<u64>,
    unfinished: u64,
    spans: u64,
    unfinished_spans: u64,
    blocks: usize,
    processes: usize,
    files: usize,
    stacks: usize,
    sites: usize,
    modules: usize,
    sections: &'a [SectionFacts],
    accounting: Vec<Accounting<'a>>,
    gaps: Vec<Gap<'a>>,
}

/// Writes what an input is as one JSON object.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_info_json(
    out: &mut dyn Write,
    file: &FileFacts,
    inventory: &Inventory,
) -> io::Result<()> {
    let info = Info {
        schema: super::SCHEMA,
        path: Name(&file.path),
        format: &file.format,
        format_version: file.format_version,
        size_bytes: file.size_bytes,
        whole: file.whole,
        run: Run::from(&inventory.run),
        events: inventory.events,
        counted_calls: inventory.counted_calls,
        unfinished: inventory.unfinished,
        spans: inventory.spans.iter().map(|row| row.count).sum(),
        unfinished_spans: inventory.spans.iter().map(|row| row.unfinished).sum(),
        blocks: inventory.blocks,
        processes: inventory.processes,
        files: inventory.files,
        stacks: inventory.stacks,
        sites: inventory.sites,
        modules: inventory.modules,
        sections: &file.sections,
        accounting: list(&inventory.accounting),
        gaps: list(&inventory.gaps),
    };
    super::write_document(out, &info)
}
