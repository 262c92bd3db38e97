//! `info --json`.

use std::io::{self, Write};

use wakeline_summary::Inventory;

use super::parts::{Accounting, Gap, Name, Run, list};
use crate::{FileFacts, object};

/// Writes what an input is as one JSON object.
pub fn write_info_json(
    out: &mut dyn Write,
    file: &FileFacts,
    inventory: &Inventory,
) -> io::Result<()> {
    let info = object!(Info {
        schema: super::SCHEMA,
        path: Name(&file.path),
        format: &file.format,
        format_version: file.format_version,
        size_bytes: file.size_bytes,
        whole: file.whole,
        run: Run::from(&inventory.run),
        events: inventory.events,
        #[serde(flatten)]
        counted: inventory
            .counted_calls
            .map(|counted_calls| object!(Counted { counted_calls })),
        unfinished: inventory.unfinished,
        spans: inventory.spans.iter().map(|row| row.count).sum::<u64>(),
        unfinished_spans: inventory
            .spans
            .iter()
            .map(|row| row.unfinished)
            .sum::<u64>(),
        blocks: inventory.blocks,
        processes: inventory.processes,
        files: inventory.files,
        stacks: inventory.stacks,
        sites: inventory.sites,
        modules: inventory.modules,
        sections: &file.sections,
        accounting: list::<_, Accounting>(&inventory.accounting),
        gaps: list::<_, Gap>(&inventory.gaps),
    });
    super::write_document(out, &info)
}
