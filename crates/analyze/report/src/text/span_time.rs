//! The split of a run's time, by span and by round.

use std::cmp::Reverse;
use std::io;

use wakeline_summary::{Cause, PartTime, Summary};

use super::page::{FAINT, Page, STRONG};
use super::{verdict, words};
use crate::{escape, units};

/// A line is named if it has at least one part in so many of its row's time.
const LEAST_SHARE: u64 = 10;

pub(super) fn tables(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    for run in &summary.runs {
        let time = &run.time_by_span;
        let whose = match summary.runs.len() {
            1 => String::new(),
            _ => format!(" of {}", escape::name(&run.name)),
        };
        if !time.spans.is_empty() {
            page.heading(STRONG, &format!("Time by span{whose}"))?;
            table(page, "Span", Vec::from_iter(&time.spans))?;
            page.left_out(page.style.top, time.spans.len(), "name")?;
        }
        if !time.rounds.is_empty() {
            let first = if time.lacks_late_rounds {
                "the first "
            } else {
                ""
            };
            let count = units::count(time.round_count as u64);
            let median = units::duration(time.median_round_ns);
            page.heading(
                STRONG,
                &format!("Longest rounds{whose}, of {first}{count} (median {median})"),
            )?;
            let mut rounds = Vec::from_iter(&time.rounds);
            rounds.sort_by_key(|it| Reverse(it.time.total_ns()));
            table(page, "Round", rounds)?;
            page.left_out(page.style.top, time.rounds.len(), "round")?;
        }
    }
    Ok(())
}

fn table(page: &mut Page<'_>, title: &str, mut rows: Vec<&PartTime>) -> io::Result<()> {
    rows.truncate(page.style.top);
    let cells = rows.iter().map(|row| {
        let total_ns = row.time.total_ns();
        let main = Cause::ALL
            .into_iter()
            .max_by_key(|cause| row.time.ns(*cause));
        [
            units::duration(total_ns),
            units::share(Some(row.time.io_ns()), total_ns),
            units::share(Some(row.waiting_ns), total_ns),
            main.map_or("-", verdict::cause).to_owned(),
        ]
    });
    let leads = page.columns(["Time", "I/O", "For others", "Mostly"], title, cells)?;
    for (lead, row) in leads.iter().zip(&rows) {
        let span = row.span.as_ref().map(|name| escape::name(name.as_bytes()));
        let site = (row.site.as_ref()).filter(|_| row.site_ns >= row.time.total_ns() / LEAST_SHARE);
        match (row.round, span) {
            (Some(round), Some(span)) if site.is_some() => {
                page.named_line(lead, &format!("{round}, in {span}"))?
            }
            (Some(round), _) => page.named_line(lead, &round.to_string())?,
            (None, Some(span)) => page.named_line(lead, &span)?,
            (None, None) => page.line(lead, FAINT, "(outside all spans)")?,
        }
        if let Some(site) = site {
            let lead = format!("      {} at ", units::duration(row.site_ns));
            let site = words::site(site, page.room(lead.chars().count()));
            page.line("", FAINT, &(lead + &site))?;
        }
    }
    Ok(())
}
