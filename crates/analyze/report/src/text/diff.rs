//! `diff`, for people.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;
use wakeline_model::dimensions;
use wakeline_summary::{
    Change, Compared, Diff, FileRow, Finding, LayerRow, Measure, ObjectRow, SiteRow, Verdict,
};

use super::page::{ALERT, FAINT, PLAIN, Page, STRONG, TextStyle, keep_ends, label};
use super::{gaps, layers, overview, verdict, words};
use crate::{escape, units};

/// Writes what got better and worse.
///
/// # Errors
///
/// Writing to `out` failed.
pub fn write_diff(out: &mut dyn Write, diff: &Diff<'_>, style: TextStyle) -> io::Result<()> {
    let page = &mut Page::new(out, style);
    for (name, summary) in [("Before", diff.before), ("After", diff.after)] {
        for row in &summary.runs {
            page.field(
                name,
                &format!("{}: {}", escape::name(&row.name), overview::course(row)),
            )?;
        }
    }
    for (name, measure) in ["I/O time", "Calls", "Bytes"].into_iter().zip(Measure::ALL) {
        page.line(
            &label(name),
            STRONG,
            &describe_change(&diff.totals(), measure),
        )?;
    }
    time(page, diff)?;
    findings(page, "Findings that are gone", &diff.resolved)?;
    findings(page, "New findings", &diff.introduced)?;
    if let Some(summary) = [diff.before, diff.after]
        .into_iter()
        .find(|it| it.sites.is_empty() && it.totals.calls > 0)
    {
        page.heading(STRONG, "Sites")?;
        page.prose("  ", words::why_no_sites(summary))?;
    } else {
        changes(page, "Site", diff.sites.iter().copied(), site)?;
    }
    changes(
        page,
        "File",
        diff.files.iter(),
        |row: &Compared<FileRow<'_>>, room| keep_ends(&escape::name(row.latest().path), room),
    )?;
    if [diff.before, diff.after]
        .into_iter()
        .any(layers::are_of_interest)
    {
        by_layer(page, &diff.layers)?;
    }
    changes(page, "Object", diff.objects.iter().copied(), object)?;

    let runs = [&diff.before.runs[..], &diff.after.runs].concat();
    gaps::section(page, &diff.gaps(), &runs, &[])
}

/// The elapsed time by cause.
fn time(page: &mut Page<'_>, diff: &Diff<'_>) -> io::Result<()> {
    let mut rows = Vec::from_iter(diff.time().map(|(cause, ns)| (verdict::cause(cause), ns)));
    rows.retain(|(_, ns)| ns.iter().any(|&ns| ns > Some(0)));
    if rows.is_empty() {
        return Ok(());
    }
    let elapsed = [diff.before, diff.after].map(|it| it.runs.first()?.verdict.elapsed_ns);
    rows.push(("the whole run", elapsed));
    page.heading(STRONG, "Elapsed time")?;
    let cells = rows.iter().map(|&(_, [before, after])| {
        let change = before.zip(after).map_or_else(|| "-".to_owned(), signed);
        [units::measured(before), units::measured(after), change]
    });
    let leads = page.columns(["Before", "After", "Change"], "Cause", cells)?;
    (leads.iter().zip(rows)).try_for_each(|(lead, (name, _))| page.line(lead, PLAIN, name))
}

fn by_layer(page: &mut Page<'_>, rows: &[Compared<&LayerRow>]) -> io::Result<()> {
    page.heading(STRONG, "Layers")?;
    let cells = rows.iter().map(|row| {
        let both = |cell: fn(&LayerRow) -> String| {
            let [before, after] = [row.before, row.after].map(|it| it.map_or("-".into(), cell));
            if before == after {
                after
            } else {
                format!("{before} → {after}")
            }
        };
        [
            both(|it| units::measured(it.totals.measured_ns())),
            both(|it| units::bytes(it.totals.bytes())),
            both(|it| layers::rate(it.bytes_per_second())),
            both(layers::of_asked),
        ]
    });
    let leads = page.columns(["Time", "Bytes", "Rate", "Of asked"], "Layer", cells)?;
    (leads.iter().zip(rows))
        .try_for_each(|(lead, row)| page.line(lead, PLAIN, row.latest().layer.name()))
}

fn object(row: &Compared<&ObjectRow>, room: usize) -> String {
    let chunk = |it: &ObjectRow| match &it.object.chunk[..] {
        [] => "none".into(),
        chunk => dimensions(chunk),
    };
    let note = match (row.before.map(chunk), row.after.map(chunk)) {
        (Some(before), Some(after)) if before != after => format!(", chunks {before} → {after}"),
        _ => String::new(),
    };
    keep_ends(
        &layers::object_name(row.latest()),
        room.saturating_sub(note.width()).max(room / 2),
    ) + &note
}

/// `+3.00 ms`.
fn signed((before, after): (u64, u64)) -> String {
    let sign = if after < before { '-' } else { '+' };
    format!("{sign}{}", units::duration(before.abs_diff(after)))
}

/// `340 ms → 3.00 ms (-99.1%)`.
pub fn describe_change(change: &Change, measure: Measure) -> String {
    let (before, after) = change.of(measure);
    let percent = match change.percent(measure) {
        _ if before == after => "no change".to_owned(),
        Some(percent) if percent < -99.95 && after > 0 => "-99.9% or more".to_owned(),
        Some(percent) if percent.abs() < 0.05 => "under 0.1%".to_owned(),
        Some(percent) => format!("{percent:+.1}%"),
        None => "new".to_owned(),
    };
    format!(
        "{} → {} ({percent})",
        amount(measure, before),
        amount(measure, after)
    )
}

fn amount(measure: Measure, value: u64) -> String {
    match measure {
        Measure::Time => units::duration(value),
        Measure::Calls => units::count(value),
        Measure::Bytes => units::bytes(value),
    }
}

fn findings(page: &mut Page<'_>, title: &str, findings: &[&Finding]) -> io::Result<()> {
    if findings.is_empty() {
        return Ok(());
    }
    page.heading(STRONG, title)?;
    let shown = &findings[..findings.len().min(page.style.top)];
    let leads = page.columns(
        ["To save"],
        "Finding",
        shown.iter().map(|it| [units::duration(it.saving_ns)]),
    )?;
    for (lead, finding) in leads.iter().zip(shown) {
        let rule = finding.title;
        let room = page.room(lead.width() + rule.len() + 2);
        let place = match (&finding.site, finding.paths.first()) {
            (Some(site), _) => format!(": {}", words::site(site, room)),
            (None, Some(path)) => format!(": {}", keep_ends(&escape::name(path), room)),
            (None, None) => String::new(),
        };
        page.line(lead, PLAIN, &format!("{rule}{place}"))?;
    }
    page.left_out(shown.len(), findings.len(), "finding")
}

fn site(row: &Compared<&SiteRow>, room: usize) -> String {
    let earlier_line = row.before.and_then(|it| it.site.line);
    match earlier_line.filter(|&line| Some(line) != row.latest().site.line) {
        Some(line) => {
            let note = format!(", was line {line}");
            words::site(&row.latest().site, room.saturating_sub(note.len())) + &note
        }
        None => words::site(&row.latest().site, room),
    }
}

fn changes<Row>(
    page: &mut Page<'_>,
    noun: &str,
    rows: impl Iterator<Item = Compared<Row>>,
    name: impl Fn(&Compared<Row>, usize) -> String,
) -> io::Result<()> {
    // The first rows of each verdict, and how many it has.
    let mut by_verdict = [(); 3].map(|()| (Vec::new(), 0));
    for row in rows {
        let (shown, count) = &mut by_verdict[row.change.verdict() as usize];
        *count += 1;
        if shown.len() < page.style.top {
            shown.push(row);
        }
    }
    for (verdict, style, word) in [
        (Verdict::Worse, ALERT, "worse"),
        (Verdict::Better, STRONG, "better"),
    ] {
        let (shown, count) = &by_verdict[verdict as usize];
        if shown.is_empty() {
            continue;
        }
        page.heading(style, &format!("{noun}s that got {word}"))?;
        let time = |row: &Compared<Row>| [signed(row.change.whole_ns())];
        let leads = page.columns(["Time"], noun, shown.iter().map(time))?;
        for (lead, row) in leads.iter().zip(shown) {
            page.line(lead, PLAIN, &name(row, page.room(lead.width())))?;
            page.line(&" ".repeat(lead.width()), FAINT, &figures(row))?;
        }
        page.left_out(shown.len(), *count, &noun.to_lowercase())?;
    }
    match by_verdict[Verdict::Same as usize].1 as u64 {
        0 => Ok(()),
        same => page.heading(
            FAINT,
            &format!(
                "{} stayed the same.",
                units::counted(same, &noun.to_lowercase())
            ),
        ),
    }
}

/// `340 ms → 3.00 ms; 250,000 → 62 calls; 1.91 MiB`.
fn figures<Row>(row: &Compared<Row>) -> String {
    let pair = |measure| match measure {
        Measure::Time => row.change.whole_ns(),
        _ => row.change.of(measure),
    };
    let figure = |measure| match pair(measure) {
        (only, _) if row.after.is_none() => amount(measure, only),
        (before, after) if row.before.is_none() || before == after => amount(measure, after),
        (before, after) => format!("{} → {}", amount(measure, before), amount(measure, after)),
    };
    let state = match (&row.before, &row.after) {
        (None, _) => "new: ",
        (_, None) => "gone: ",
        _ => "",
    };
    let [time, calls, bytes] = Measure::ALL.map(figure);
    let noun = if calls == "1" { "call" } else { "calls" };
    let bytes = (row.change.of(Measure::Bytes) != (0, 0)).then(|| format!("; {bytes}"));
    format!("{state}{time}; {calls} {noun}{}", bytes.unwrap_or_default())
}
