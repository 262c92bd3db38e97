//! `inspect scopes`.

use std::io::{self, Write};

use wakeline_instrumentation::{GaugeRow, ScopeRow, ScopeTable};

use crate::text::page::{ALERT, PLAIN, Page, STRONG, TextStyle, keep_ends};
use crate::{escape, units};

/// Deeper scopes are indented no further.
const MAX_INDENT: usize = 20;

/// Writes the tree of scopes, and each gauge's high-water mark in each.
pub fn write_scopes(out: &mut dyn Write, table: &ScopeTable, style: TextStyle) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    if table.rows.is_empty() {
        let remedy = "A program records them with scopes::enter.";
        super::nothing(page, &table.completeness, "scopes", remedy)?;
    } else {
        write_tree(page, &table.rows)?;
        write_gauges(page, &table.rows)?;
    }
    super::completeness(page, &table.completeness)
}

fn write_tree(page: &mut Page<'_>, all: &[ScopeRow]) -> io::Result<()> {
    let rows = &all[..all.len().min(page.style.top)];
    page.line("", STRONG, "Scopes")?;
    let cells = rows.iter().map(|row| {
        let [total, own, max] = [row.total_ns, row.self_ns, row.max_ns].map(units::measured);
        [units::count(row.entries), total, own, max]
    });
    let leads = page.columns(["Entries", "Total", "Self", "Longest"], "Scope", cells)?;
    for (lead, row) in leads.iter().zip(rows) {
        let lead = format!(
            "{lead}{}",
            "  ".repeat((row.path.len() - 1).min(MAX_INDENT))
        );
        let name = escape::name(row.path[row.path.len() - 1].as_bytes());
        let mut text = keep_ends(&name, page.room(lead.len()));
        if row.unfinished > 0 {
            text += &format!(" ({} unfinished)", units::count(row.unfinished));
        }
        page.line(&lead, PLAIN, &text)?;
    }
    page.left_out(rows.len(), all.len(), "scope")
}

fn write_gauges(page: &mut Page<'_>, rows: &[ScopeRow]) -> io::Result<()> {
    let mut all: Vec<(&ScopeRow, &GaugeRow)> = (rows.iter())
        .flat_map(|row| row.gauges.iter().map(move |gauge| (row, gauge)))
        .collect();
    if all.is_empty() {
        return Ok(());
    }
    all.sort_by_key(|(_, gauge)| (gauge.over_capacity == 0, &gauge.name));
    let shown = &all[..all.len().min(page.style.top)];
    page.heading(STRONG, "High-water marks")?;
    let cells = shown.iter().map(|(_, gauge)| {
        let capacity = gauge.capacity.map_or_else(|| "-".to_owned(), units::count);
        [
            units::count(gauge.peak),
            capacity,
            super::percent(gauge.utilization()),
        ]
    });
    let leads = page.columns(["Peak", "Capacity", "Used"], "Gauge", cells)?;
    for (lead, (row, gauge)) in leads.iter().zip(shown) {
        let text = format!("{} in {}", gauge.name, row.path.join(" > "));
        let text = keep_ends(&escape::name(text.as_bytes()), page.room(lead.len()));
        match gauge.over_capacity {
            0 => page.line(lead, PLAIN, &text)?,
            visits => {
                let visits = units::counted(visits, "visit");
                page.line(lead, ALERT, &format!("{text} (over capacity in {visits})"))?;
            }
        }
    }
    page.left_out(shown.len(), all.len(), "mark")
}
