//! A row for each log, written as it comes. So the text's columns have fixed widths.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;
use wakeline_summary::JobRow;

use crate::json::{self, SCHEMA};
use crate::text::page::{ALERT, FAINT, PLAIN, Page, TextStyle, keep_ends, keep_start};
use crate::text::verdict;
use crate::{escape, units};

const CSV_HEADER: &str = "input,job_id,command,start_unix_ns,ranks,duration_ns,io_share,bytes_read,\
    bytes_written,bytes_per_second,state,finding,finding_seconds,finding_path,gaps,error";

/// The titles of the text's right-aligned columns, and their widths.
const FIGURES: [(&str, usize); 7] = [
    ("Job", 10),
    ("Ranks", 7),
    ("Elapsed", 7),
    ("I/O", 4),
    ("Read", 8),
    ("Written", 8),
    ("Rate", 10),
];
const COMMAND_WIDTH: usize = 16;
const FINDING_WIDTH: usize = 24;

/// How to write the rows.
#[derive(Clone, Copy, Debug)]
pub enum JobsFormat {
    /// A table for people.
    Text(TextStyle),
    /// One object, with the rows in `jobs`.
    Json,
    /// A header, and a line a row.
    Csv,
}

/// Writes a list of logs, holding none of it.
pub struct JobsWriter<'a> {
    out: &'a mut dyn Write,
    format: JobsFormat,
    is_first: bool,
}

impl<'a> JobsWriter<'a> {
    /// Writes what precedes the rows.
    pub fn begin(out: &'a mut dyn Write, format: JobsFormat) -> io::Result<Self> {
        match format {
            JobsFormat::Text(style) => {
                let titles = lead(FIGURES.map(|it| it.0.into()), "Command", "First finding");
                Page::new(out, style).line("", FAINT, &(titles + "Log"))?;
            }
            JobsFormat::Json => write!(out, "{{\n  \"schema\": {SCHEMA},\n  \"jobs\": [")?,
            JobsFormat::Csv => writeln!(out, "{CSV_HEADER}")?,
        }
        let is_first = true;
        Ok(Self {
            out,
            format,
            is_first,
        })
    }

    /// Writes one row.
    pub fn write(&mut self, row: &JobRow) -> io::Result<()> {
        let comma = if std::mem::take(&mut self.is_first) {
            ""
        } else {
            ","
        };
        match self.format {
            JobsFormat::Text(style) => text(&mut Page::new(self.out, style), row),
            JobsFormat::Json => write!(self.out, "{comma}\n    {}", json::jobs::encode(row)),
            JobsFormat::Csv => writeln!(self.out, "{}", csv(row).join(",")),
        }
    }

    /// Writes what follows the rows.
    pub fn end(self) -> io::Result<()> {
        match self.format {
            JobsFormat::Json => writeln!(self.out, "\n  ]\n}}"),
            _ => Ok(()),
        }
    }
}

fn lead(figures: [String; FIGURES.len()], command: &str, finding: &str) -> String {
    let right = |(cell, (_, width)): (&String, (&str, usize))| format!("{cell:>width$}  ");
    let left = |text: &str, width: usize| {
        format!("{text}{}  ", " ".repeat(width.saturating_sub(text.width())))
    };
    let figures = String::from_iter(figures.iter().zip(FIGURES).map(right));
    figures + &left(command, COMMAND_WIDTH) + &left(finding, FINDING_WIDTH)
}

fn text(page: &mut Page<'_>, row: &JobRow) -> io::Result<()> {
    let (run, bytes) = (&row.run.run, row.bytes());
    let figures = [
        run.job_id.as_ref().map(|id| escape::prose(id).into()),
        run.ranks.map(|ranks| units::count(ranks.into())),
        run.duration_ns.map(units::duration),
        verdict::io_share(&row.run),
        bytes.map(|it| units::bytes(it[0])),
        bytes.map(|it| units::bytes(it[1])),
        (row.run.bytes_per_second()).map(|rate| format!("{}/s", units::bytes(rate as u64))),
    ];
    let program = run
        .command
        .first()
        .and_then(|it| it.rsplit(|&byte| byte == b'/').next());
    let program = keep_start(&escape::name(program.unwrap_or(b"-")), COMMAND_WIDTH);
    let finding = match (row.damage(), &row.finding) {
        (Some(_), _) => "(damaged)".to_owned(),
        (None, Some(finding)) => finding.rule.to_owned(),
        (None, None) => format!("({})", row.run.verdict.state.name()),
    };
    let lead = lead(
        figures.map(|it| it.unwrap_or_else(|| "-".into())),
        &program,
        &finding,
    );
    let name = keep_ends(&escape::name(&row.run.name), page.room(lead.width()));
    match row.damage() {
        Some(damage) => page.line(
            &format!("{lead}{name}: "),
            ALERT,
            &escape::prose(&damage.gap.detail),
        ),
        None => page.line(&lead, PLAIN, &name),
    }
}

/// What is not known is empty.
fn csv(row: &JobRow) -> [String; 16] {
    fn number(value: Option<impl ToString>) -> String {
        value.map(|it| it.to_string()).unwrap_or_default()
    }
    let name = |text: Option<&[u8]>| escape::csv(&escape::name(text.unwrap_or_default()));
    let (run, finding) = (&row.run.run, row.finding.as_ref());
    let gaps = Vec::from_iter(row.gaps.iter().map(|it| &*it.gap.reason));
    [
        name(Some(&row.run.name)),
        name(run.job_id.as_deref().map(str::as_bytes)),
        escape::csv(&escape::command(&run.command)),
        number(Some(run.start_unix_ns).filter(|&ns| ns > 0)),
        number(run.ranks),
        number(run.duration_ns),
        number(row.run.io_share()),
        number(row.bytes().map(|it| it[0])),
        number(row.bytes().map(|it| it[1])),
        number(row.run.bytes_per_second().map(f64::round)),
        row.run.verdict.state.name().into(),
        finding.map_or("", |it| it.rule).into(),
        number(finding.map(|it| it.saving_ns as f64 / 1e9)),
        name(finding.and_then(|it| Some(&**it.paths.first()?))),
        escape::csv(&escape::prose(&gaps.join(" "))),
        escape::csv(&escape::prose(row.damage().map_or("", |it| &it.gap.detail))),
    ]
}
