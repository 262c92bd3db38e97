//! The tables of layers and objects, for a run that used a library with objects.

use std::io;

use unicode_width::UnicodeWidthStr;
use wakeline_model::{Object, Selection};
use wakeline_summary::Summary;

use super::page::{FAINT, PLAIN, Page, STRONG, keep_ends, keep_start};
use super::tables::{read, written};
use crate::{escape, units};

pub(super) fn layers(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    if !summary.layers.iter().any(|row| row.layer.has_objects()) {
        return Ok(());
    }
    page.heading(STRONG, "Layers, each with the time of those beneath it")?;
    let cells = summary.layers.iter().map(|row| {
        let rate = row
            .bytes_per_second()
            .map(|rate| format!("{}/s", units::bytes(rate as u64)));
        [
            units::measured(row.totals.measured_ns()),
            units::count(row.totals.calls),
            read(&row.totals),
            written(&row.totals),
            rate.unwrap_or_default(),
            row.amplification().map(units::ratio).unwrap_or_default(),
        ]
    });
    let titles = ["Time", "Calls", "Read", "Written", "Rate", "Of asked"];
    let leads = page.columns(titles, "Layer", cells)?;
    (leads.iter().zip(&summary.layers))
        .try_for_each(|(lead, row)| page.line(lead, PLAIN, row.layer.name()))
}

fn times(lengths: impl IntoIterator<Item = impl ToString>) -> String {
    Vec::from_iter(lengths.into_iter().map(|it| it.to_string())).join("×")
}

fn layout(object: &Object) -> String {
    let shape = (!object.shape.is_empty()).then(|| times(&object.shape));
    let chunk = (!object.chunk.is_empty()).then(|| format!("chunks {}", times(&object.chunk)));
    let filters = (!object.filters.is_empty()).then(|| object.filter_names().join("+"));
    Vec::from_iter([shape, chunk, filters].into_iter().flatten()).join(", ")
}

fn selection((selection, calls): &(Selection, u64)) -> String {
    let what = match selection {
        Selection::Regular(slabs) if !slabs.is_empty() => {
            times(slabs.iter().map(|it| match it.count {
                1 => it.block.to_string(),
                count => format!("({count} of {} every {})", it.block, it.stride),
            }))
        }
        Selection::Irregular { pieces, bounds } => format!(
            "{} within {}",
            units::counted(*pieces, "piece"),
            times(bounds)
        ),
        _ => "all of it".into(),
    };
    format!("{} of {what}", units::counted(*calls, "transfer"))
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
            row.object.layer.name().into(),
        ]
    });
    let leads = page.columns(
        ["Time", "Calls", "Read", "Written", "Layer"],
        "Object",
        cells,
    )?;
    for (lead, row) in leads.iter().zip(rows) {
        let name = format!(
            "{} in {}",
            escape::prose(&row.object.name),
            escape::name(&row.path)
        );
        page.line(lead, PLAIN, &keep_ends(&name, page.room(lead.width())))?;
        let facts = [
            Some(layout(&row.object)),
            row.selection.as_ref().map(selection),
        ];
        let facts = Vec::from_iter(facts.into_iter().flatten().filter(|it| !it.is_empty()));
        if !facts.is_empty() {
            page.line(
                "      ",
                FAINT,
                &keep_start(&facts.join("; "), page.room(6)),
            )?;
        }
    }
    page.left_out(rows.len(), all.len(), "object")
}
