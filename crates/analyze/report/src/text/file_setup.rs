//! Each file's stripes, hints and views.

use std::io::{self, Write};
use std::sync::Arc;

use wakeline_summary::{HintRow, StripeRow, Summary, ViewRow};

use super::gaps;
use super::page::{Page, STRONG, TextStyle, label};
use crate::{escape, units};

/// Of the hints that the program did not pass, a report shows those that decide who writes, and how much.
const TELLING: [&str; 4] = [
    "cb_nodes",
    "cb_buffer_size",
    "striping_factor",
    "striping_unit",
];
const VIEWS_IN_A_REPORT: usize = 3;

/// Writes all that is known of how each file was set up.
pub fn write_file_setups(
    out: &mut dyn Write,
    summary: &Summary,
    style: TextStyle,
) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    if summary.hints.is_empty() && summary.views.is_empty() && summary.stripes.is_empty() {
        page.prose(
            "",
            "No file had MPI-IO hints or views, or stripes on Lustre.",
        )?;
    }
    section(page, summary, true)?;
    gaps::section(page, &summary.gaps, &summary.runs, &summary.accounting)
}

/// `rows` are sorted by path.
fn of_file<'a, R>(rows: &'a [R], path: &[u8], own: fn(&R) -> &Arc<[u8]>) -> &'a [R] {
    let rows = &rows[rows.partition_point(|it| **own(it) < *path)..];
    &rows[..rows.partition_point(|it| **own(it) == *path)]
}

fn stripes(row: &StripeRow) -> String {
    let it = &row.component;
    let size = units::bytes(it.stripe_bytes);
    let spread = match it.count() {
        Some(0) => "on the metadata server".into(),
        Some(count) => format!("{} of {size}", units::count(count)),
        None => format!("{size} on every target"),
    };
    match it.extent.start {
        0 => spread,
        start => format!("from {}, {spread}", units::bytes(start)),
    }
}

fn hint(row: &HintRow) -> String {
    let key = escape::prose(&row.key);
    let [given, in_effect] =
        [&row.given, &row.in_effect].map(|it| it.as_deref().map(escape::prose));
    match (given, in_effect) {
        (Some(given), Some(used)) if given != used => format!("{key}={used} (given {given})"),
        (Some(given), Some(_)) => format!("{key}={given} (given)"),
        (Some(given), None) => format!("{key}={given} (given, not reported back)"),
        (None, used) => format!("{key}={}", used.unwrap_or_default()),
    }
}

fn view(row: &ViewRow) -> String {
    let shape = row.pieces.map_or("without holes".into(), |it| {
        let [piece, bytes, extent] = [it.piece_bytes, it.bytes, it.extent].map(units::bytes);
        format!("of {bytes} in every {extent}, in pieces of {piece}")
    });
    format!("{} {shape}", units::count(row.calls))
}

/// The costliest files come first. Unless it `is_whole`, it has only what is likely to matter.
pub(super) fn section(page: &mut Page<'_>, summary: &Summary, is_whole: bool) -> io::Result<()> {
    if summary.hints.is_empty() && summary.views.is_empty() && summary.stripes.is_empty() {
        return Ok(());
    }
    let (top, mut files) = (page.style.top, 0);
    for file in summary.files.iter() {
        let striping = of_file(&summary.stripes, file.path, |it| &it.path);
        let hints = of_file(&summary.hints, file.path, |it| &it.path).iter();
        let is_shown =
            |it: &&HintRow| is_whole || it.given.is_some() || TELLING.contains(&&*it.key);
        let hints = Vec::from_iter(hints.filter(is_shown));
        let views = of_file(&summary.views, file.path, |it| &it.path);
        let has_views = views.iter().any(|it| is_whole || it.pieces.is_some());
        if striping.is_empty() && hints.is_empty() && !has_views {
            continue;
        }
        files += 1;
        if files == 1 {
            page.heading(STRONG, "Stripes, hints and views")?;
        } else if files > top {
            continue;
        }
        let mount = file.mount.map(|it| format!(", on {}", escape::name(it)));
        page.named_line(
            "  ",
            &(escape::name(file.path).into_owned() + &mount.unwrap_or_default()),
        )?;
        let most = if is_whole { top } else { VIEWS_IN_A_REPORT };
        let mut shapes = Vec::from_iter(views.iter().take(most).filter(|_| has_views).map(view));
        if views.len() > most {
            shapes.push(units::counted((views.len() - most) as u64, "more shape"));
        }
        for (name, facts) in [
            ("Stripes", Vec::from_iter(striping.iter().map(stripes))),
            ("Hints", hints.into_iter().map(hint).collect()),
            ("Views", shapes),
        ] {
            if !facts.is_empty() {
                page.prose(&format!("    {}", label(name)), &facts.join("; "))?;
            }
        }
    }
    page.left_out(top, files, "file")
}
