//! What to change. The first five lines give the costliest finding's place, reason and advice.

use std::io;

use unicode_width::UnicodeWidthStr;
use wakeline_model::{Origin, Stack};
use wakeline_summary::{Amount, Finding, Summary};

use super::page::{FAINT, PLAIN, Page, STRONG, keep_ends};
use super::{sites, words};
use crate::{escape, units};

/// The callers shown above a site.
const CALLERS: usize = 3;

pub(super) fn section(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    let shown = &summary.findings[..summary.findings.len().min(page.style.top)];
    for (position, finding) in shown.iter().enumerate() {
        if position > 0 {
            page.line("", PLAIN, "")?;
        }
        in_full(page, summary, finding)?;
    }
    page.left_out(shown.len(), summary.findings.len(), "finding")?;
    page.line("", PLAIN, "")
}

fn in_full(page: &mut Page<'_>, summary: &Summary, finding: &Finding) -> io::Result<()> {
    let lead = format!("{:>9}  ", units::duration(finding.saving_ns));
    let indent = " ".repeat(lead.width());
    let room = page.room(indent.len());
    page.line(&lead, STRONG, &place(finding, room))?;
    page.prose(&indent, &reason(finding))?;
    fix(page, &indent, finding)?;
    let run = &summary.runs[finding.input];
    let mut call = escape::prose(&finding.call.name).to_string();
    if let Some(object) = &finding.object {
        call += &format!(" of {}", keep_ends(&escape::prose(object), room / 3));
    }
    let Some(site) = &finding.site else {
        return page.line(
            &indent,
            FAINT,
            &format!("in {call} calls; the input has no source line for them"),
        );
    };
    sites::quote(page, &indent, site, run.run.start_unix_ns)?;
    let files = files(finding, room.saturating_sub(call.width() + 4));
    if !finding.paths.is_empty() {
        page.line(&indent, PLAIN, &format!("{call} on {files}"))?;
    }
    let outer = finding.stack.iter().skip_while(|it| *it != site).skip(1);
    for caller in outer.filter(|it| it.origin == Origin::User).take(CALLERS) {
        let caller = words::site(caller, room.saturating_sub(5));
        page.line(&indent, FAINT, &format!("from {caller}"))?;
    }
    if finding.stack_cut {
        page.line(&indent, FAINT, Stack::CUT)?;
    }
    if summary.runs.len() > 1 {
        page.line(&indent, FAINT, &format!("in {}", escape::name(&run.name)))?;
    }
    Ok(())
}

/// The costliest finding with its reason and advice, and a line for each of the next two.
pub(super) fn brief(page: &mut Page<'_>, summary: &Summary) -> io::Result<()> {
    for (position, finding) in summary.findings.iter().take(page.style.top).enumerate() {
        let saving = units::duration(finding.saving_ns);
        let joint = if finding.site.is_some() { "at" } else { "on" };
        let lead = match position {
            0 => format!("  Save about {saving} {joint} "),
            _ => format!("  Also {saving} ({}) {joint} ", finding.rule),
        };
        page.line(&lead, PLAIN, &place(finding, page.room(lead.width())))?;
        if position == 0 {
            page.prose("    ", &reason(finding))?;
            fix(page, "    ", finding)?;
        }
    }
    match summary.findings.len().saturating_sub(page.style.top) {
        0 => Ok(()),
        more => page.prose("  and ", &units::counted(more as u64, "more finding")),
    }
}

fn fix(page: &mut Page<'_>, indent: &str, finding: &Finding) -> io::Result<()> {
    (finding.advice).map_or(Ok(()), |advice| {
        page.prose(&format!("{indent}Fix: "), advice)
    })
}

fn reason(finding: &Finding) -> String {
    format!("{}: {}", finding.title, finding.reason)
}

/// The site, or without one, the files.
fn place(finding: &Finding, room: usize) -> String {
    match &finding.site {
        Some(site) => words::site(site, room),
        None => files(finding, room),
    }
}

/// `/data/a`, `3 files, led by /data/a`, or `about 4,000 files, such as /data/a`.
fn files(finding: &Finding, room: usize) -> String {
    let count = finding.files;
    let lead = match finding.files {
        Amount::Count(..=1) => String::new(),
        Amount::Count(_) => format!("{count} files, led by "),
        _ => format!("{count} files, such as "),
    };
    let path = finding.paths.first().map_or(&[][..], |path| path);
    let path = keep_ends(&escape::name(path), room.saturating_sub(lead.len()));
    lead + &path
}
