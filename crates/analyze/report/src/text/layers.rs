//! The tables of layers and objects.

use std::io::{self, Write};

use wakeline_model::dimensions;
use wakeline_summary::{LayerRow, ObjectRow, Summary};

use super::gaps;
use super::page::{FAINT, PLAIN, Page, STRONG, TextStyle, keep_start};
use super::tables::{read, written};
use crate::{escape, units};

/// An object's amplification is a lower bound, so only one that is clearly above 1 is put in words.
const NOTABLE_AMPLIFICATION: f64 = 1.5;

/// Writes the table of layers alone.
pub fn write_layers(out: &mut dyn Write, summary: &Summary, style: TextStyle) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    layers(page, summary)?;
    gaps::section(page, &summary.gaps, &summary.runs, &summary.accounting)
}

/// Writes the table of datasets and variables alone.
pub fn write_objects(out: &mut dyn Write, summary: &Summary, style: TextStyle) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    if summary.objects.is_empty() {
        let text = "No call was on a dataset or variable. HDF5, netCDF and PnetCDF are seen only as \
            shared libraries, so link them dynamically.";
        page.prose("", text)?;
    }
    objects(page, summary)?;
    gaps::section(page, &summary.gaps, &summary.runs, &summary.accounting)
}

/// Without a library above another layer, the totals say as much.
pub(super) fn are_of_interest(summary: &Summary) -> bool {
    (summary.layers.iter()).any(|row| row.layer.has_objects() || row.amplification().is_some())
}

pub(super) fn of_asked(row: &LayerRow) -> String {
    row.amplification().map_or_else(|| "-".into(), units::ratio)
}

pub(super) fn rate(bytes_per_second: Option<f64>) -> String {
    bytes_per_second.map_or_else(|| "-".into(), |it| format!("{}/s", units::bytes(it as u64)))
}

pub(super) fn layers(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    page.heading(STRONG, "Layers, each with the time of those beneath it")?;
    let cells = summary.layers.iter().map(|row| {
        [
            units::measured(row.totals.measured_ns()),
            units::count(row.totals.calls),
            read(&row.totals),
            written(&row.totals),
            rate(row.bytes_per_second()),
            of_asked(row),
        ]
    });
    let titles = ["Time", "Calls", "Read", "Written", "Rate", "Of asked"];
    let leads = page.columns(titles, "Layer", cells)?;
    (leads.iter().zip(&summary.layers))
        .try_for_each(|(lead, row)| page.line(lead, PLAIN, row.layer.name()))?;
    if summary.runs.iter().any(|run| run.job.is_some()) {
        page.prose("  ", "A rate is that of one rank while it is in a call.")?;
    }
    Ok(())
}

/// `15×20, chunks 5×4, deflate; 3 transfers of 1×20`.
pub(crate) fn facts(row: &ObjectRow) -> String {
    let object = &row.object;
    let layout = [
        (!object.shape.is_empty()).then(|| dimensions(&object.shape)),
        (!object.chunk.is_empty()).then(|| format!("chunks {}", dimensions(&object.chunk))),
        (!object.filters.is_empty()).then(|| object.filter_names().join("+")),
        (object.cache_bytes > 0).then(|| format!("cache {}", units::bytes(object.cache_bytes))),
    ];
    let layout = Vec::from_iter(layout.into_iter().flatten()).join(", ");
    let moved = row
        .amplification()
        .filter(|it| *it >= NOTABLE_AMPLIFICATION);
    let facts = [
        Some(layout).filter(|it| !it.is_empty()),
        (row.selection.as_ref()).map(|(selection, calls)| {
            format!("{} of {selection}", units::counted(*calls, "transfer"))
        }),
        moved.map(|it| format!("the kernel moved {} as much", units::ratio(it))),
    ];
    Vec::from_iter(facts.into_iter().flatten()).join("; ")
}

/// `/run/grid in /data/out.h5`.
pub(super) fn object_name(row: &ObjectRow) -> String {
    format!(
        "{} in {}",
        escape::prose(&row.object.name),
        escape::name(&row.path)
    )
}

pub(super) fn objects(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    let all = &summary.objects;
    if all.is_empty() {
        return Ok(());
    }
    page.heading(STRONG, "Datasets and variables by time")?;
    let rows = &all[..all.len().min(page.style.top)];
    let cells = rows.iter().map(|row| {
        [
            units::measured(row.totals.measured_ns()),
            units::count(row.totals.calls),
            read(&row.totals),
            written(&row.totals),
            rate(row.bytes_per_second()),
            row.object.layer.name().into(),
        ]
    });
    let leads = page.columns(
        ["Time", "Calls", "Read", "Written", "Rate", "Layer"],
        "Object",
        cells,
    )?;
    for (lead, row) in leads.iter().zip(rows) {
        page.named_line(lead, &object_name(row))?;
        let facts = facts(row);
        if !facts.is_empty() {
            page.line("      ", FAINT, &keep_start(&facts, page.room(6)))?;
        }
    }
    page.left_out(rows.len(), all.len(), "object")
}
