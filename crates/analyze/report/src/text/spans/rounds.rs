//! The table by round and rank. Its rows are made once to be measured and again to be printed, as
//! there can be too many to hold.

use std::collections::HashSet;
use std::io;
use std::ops::Range;

use unicode_width::UnicodeWidthStr;
use wakeline_instrumentation::{RoundCell, RoundRow, Rounds, SpanRow};

use super::full_name;
use crate::text::page::{FAINT, PLAIN, Page, STRONG, keep_ends};
use crate::units;

const GAP: usize = 2;
/// The round and the rank, which every panel repeats.
const FIXED_COLUMNS: usize = 2;

pub(super) fn table(page: &mut Page<'_>, rounds: &Rounds, names: &[SpanRow]) -> io::Result<()> {
    page.heading(STRONG, "Rounds")?;
    if rounds.columns().is_empty() {
        return page.prose("  ", "No span belongs to a round.");
    }
    let has_ranks = rounds.rows().any(|row| row.rank.is_some());
    // Processes without a rank have different parts to play, and lack only what they have elsewhere.
    let mut played = HashSet::new();
    for row in rounds.rows().filter(|row| row.rank.is_none()) {
        let present = (0..).zip(&row.cells).filter(|it| !it.1.is_missing());
        played.extend(present.map(|(column, _)| (row.pid, column)));
    }
    let texts = |row: RoundRow| {
        let cell = |(column, it)| match row.rank.is_some() || played.contains(&(row.pid, column)) {
            true => cell(it),
            false => "-".to_owned(),
        };
        let owner = match (row.rank, row.pid) {
            (None, Some(pid)) if has_ranks => format!("pid {pid}"),
            (rank, pid) => rank.or(pid).unwrap_or_default().to_string(),
        };
        let fixed = [row.round.to_string(), owner].into_iter();
        fixed
            .chain((0usize..).zip(row.cells.iter().cloned()).map(cell))
            .collect()
    };
    let fixed = ["Round", if has_ranks { "Rank" } else { "Pid" }].map(str::to_owned);
    let title = |row: &usize| keep_ends(&full_name(&names[*row]), page.room(24));
    let titles = fixed.into_iter().chain(rounds.columns().iter().map(title));
    let titles: Vec<_> = titles.collect();

    let mut widths: Vec<_> = titles.iter().map(|title| title.width()).collect();
    for row in rounds.rows().map(texts) {
        let row: Vec<String> = row;
        (widths.iter_mut().zip(row)).for_each(|(width, text)| *width = text.width().max(*width));
    }
    for panel in panels(&widths, page.room(0)) {
        if panel.start > FIXED_COLUMNS {
            page.line("", PLAIN, "")?;
        }
        let aligned = |texts: &[String]| {
            let mut line = String::new();
            for column in (0..FIXED_COLUMNS).chain(panel.clone()) {
                let padding = GAP + widths[column] - texts[column].width();
                line.extend(std::iter::repeat_n(' ', padding));
                line += &texts[column];
            }
            line
        };
        page.line("", FAINT, &aligned(&titles))?;
        for row in rounds.rows().map(texts) {
            page.line("", PLAIN, &aligned(&row))?;
        }
    }
    Ok(())
}

/// `5.00 µs`, `5.00 µs (4×)` for a sum of several, `unfinished` or `missing`.
fn cell(cell: RoundCell) -> String {
    let mut text = match (cell.total_ns, cell.count) {
        (None, _) if cell.is_missing() => return "missing".to_owned(),
        (None, _) => return "unfinished".to_owned(),
        (Some(ns), 1) => units::duration(ns),
        (Some(ns), count) => format!("{} ({}×)", units::duration(ns), units::count(count)),
    };
    if cell.unfinished > 0 {
        text += " + unfinished";
    }
    text
}

/// The names' columns, in groups that fit the screen.
fn panels(widths: &[usize], room: usize) -> Vec<Range<usize>> {
    let fixed: usize = widths[..FIXED_COLUMNS].iter().map(|it| GAP + it).sum();
    let (mut panels, mut used) = (Vec::<Range<usize>>::new(), 0);
    for (column, width) in widths.iter().enumerate().skip(FIXED_COLUMNS) {
        used += GAP + width;
        match panels.last_mut().filter(|_| fixed + used <= room) {
            Some(panel) => panel.end += 1,
            None => {
                panels.push(column..column + 1);
                used = GAP + width;
            }
        }
    }
    panels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_column_is_in_one_panel_however_wide() {
        let widths = [5, 4, 10, 10, 90, 10, 10];
        assert_eq!(panels(&widths, 37), [2..4, 4..5, 5..7]);
        assert_eq!(panels(&widths, 36).len(), 5);
    }
}
