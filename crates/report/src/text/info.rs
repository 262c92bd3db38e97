//! What an input is, for people.

use std::io::{self, Write};

use wakeline_analysis::Inventory;

use super::page::{ALERT, PLAIN, Page, STRONG, TextStyle, label};
use super::{gaps, overview};
use crate::{FileFacts, escape, units};

/// Writes what an input is, what it holds and whether it is whole.
///
/// # Errors
///
/// Writing to `out` failed.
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
    let mut format = format!("{} {}, {size}", file.format, file.format_version);
    if !run.recorder.is_empty() {
        format += &format!(", recorded by {}", escape::prose(&run.recorder));
    }
    page.field("Format", &format)?;
    if file.whole {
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
    page.field("Events", &events)?;
    let processes = counted(inventory.processes, "process");
    let files = counted(inventory.files, "file");
    page.field("", &format!("from {processes}, on {files}"))?;
    let stacks = format!(
        "{}, with {} and {}",
        units::count(inventory.stacks as u64),
        counted(inventory.sites, "site"),
        counted(inventory.modules, "module")
    );
    let has_stacks = run.stacks || inventory.stacks > 0;
    page.field("Stacks", if has_stacks { &stacks } else { "not recorded" })?;

    page.heading(STRONG, "Sections")?;
    let sections = file.sections.iter();
    let cells = sections.map(|it| [units::count(it.count), units::bytes(it.size_bytes)]);
    let leads = page.columns(["Count", "Size"], "Kind", cells)?;
    for (lead, section) in leads.iter().zip(&file.sections) {
        page.line(lead, PLAIN, &escape::prose(&section.kind))?;
    }
    gaps::section(page, &inventory.gaps, &[], &inventory.accounting)
}
