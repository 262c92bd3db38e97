//! What an input is, for people.

use std::io::{self, Write};

use wakeline_summary::Inventory;

use super::page::{ALERT, PLAIN, Page, STRONG, TextStyle, label};
use super::{gaps, overview, span_io};
use crate::{FileFacts, escape, units};

/// Writes what an input is, what it holds and whether it is whole.
pub fn write_info(
    out: &mut dyn Write,
    file: &FileFacts,
    inventory: &Inventory,
    style: TextStyle,
) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    let run = &inventory.run.run;
    page.line(&label("File"), STRONG, &escape::name(&file.path))?;
    let size = units::bytes(file.size_bytes);
    let mut format = format!("{} {}, {size}", file.format, file.version_name);
    if !run.recorder.is_empty() {
        format += &format!(", recorded by {}", escape::prose(&run.recorder));
    }
    page.field("Format", &format)?;
    // Text has no sections, and so no checksums.
    let has_sections = !file.sections.is_empty();
    if file.whole && !has_sections {
        page.field("Whole", "yes, as far as can be told without checksums")?;
    } else if file.whole {
        page.field("Whole", "yes; every checksum holds")?;
    } else {
        page.line(
            &label("Whole"),
            ALERT,
            "no; the counts are of the intact part",
        )?;
    }
    overview::run(page, &inventory.run)?;

    let counted = |count: usize, noun| units::counted(count as u64, noun);
    let blocks = counted(inventory.blocks, "block");
    let mut events = format!("{} in {blocks}", units::count(inventory.events));
    if inventory.unfinished > 0 {
        events += &format!(", {} unfinished", units::count(inventory.unfinished));
    }
    match &inventory.run.lacks_events {
        Some(why) => page.field("Events", why)?,
        None => page.field("Events", &events)?,
    }
    if let Some(calls) = inventory.counted_calls {
        page.field("Calls", &format!("{} counted", units::count(calls)))?;
    }
    let ranks = inventory.run.job.filter(|_| inventory.run.is_counted);
    let processes = ranks.map_or(inventory.processes, |job| job.ranks_recorded);
    let processes = counted(processes, "process");
    let files = counted(inventory.files, "file");
    page.field("", &format!("from {processes}, on {files}"))?;
    if let Some(spans) = span_io::census(&inventory.spans) {
        page.field("Spans", &spans)?;
    }
    let stacks = format!(
        "{}, with {} and {}",
        units::count(inventory.stacks as u64),
        counted(inventory.sites, "site"),
        counted(inventory.modules, "module")
    );
    let has_stacks = run.stacks || inventory.stacks > 0;
    let why = inventory
        .run
        .lacks_sites
        .as_deref()
        .unwrap_or("not recorded");
    page.field("Stacks", if has_stacks { &stacks } else { why })?;

    if has_sections {
        page.heading(STRONG, "Sections")?;
        let sections = file.sections.iter();
        let cells = sections.map(|it| [units::count(it.count), units::bytes(it.size_bytes)]);
        let leads = page.columns(["Count", "Size"], "Kind", cells)?;
        for (lead, section) in leads.iter().zip(&file.sections) {
            page.line(lead, PLAIN, &escape::prose(&section.kind))?;
        }
    }
    gaps::section(page, &inventory.gaps, &[], &inventory.accounting)
}
