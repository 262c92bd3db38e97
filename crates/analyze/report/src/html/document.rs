//! All the data of a report's page.

use serde::Serialize;
use wakeline_instrumentation::Instrumented;
use wakeline_summary::{Breakdown, HeatMap, Kind, Summary};

use super::collected;
use super::findings::{self, Finding, Places};
use super::members::{self, Members};
use super::opening::{Gaps, Opening};
use super::packing::{self, Packed};
use super::reported::Reported;
use super::sheet::Sheet;
use super::task_graph::{self, TaskGraph};
use super::texts::{Text, Texts};
use super::tree::Tree;
use crate::text::{phrases, verdict};
use crate::{escape, units};

/// Tables that do not fit are left out, which takes very large numbers in all of them.
const MAX_TABLE_BYTES: usize = 1_800_000;
const MAX_COMMAND_WORDS: usize = 50;

/// The arguments that a page was made with, from which it builds the commands that have more detail.
#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The inputs as they were named.
    pub inputs: Vec<Vec<u8>>,
    /// Each flag that chooses calls or sites, with its value.
    pub flags: Vec<(&'static str, Vec<u8>)>,
}

impl Invocation {
    /// Each a flag, which is empty for an input, and a word for the shell.
    pub(super) fn words(&self, texts: &mut Texts) -> Vec<(&'static str, Text)> {
        let inputs = self
            .inputs
            .iter()
            .take(MAX_COMMAND_WORDS)
            .map(|input| ("", input));
        let words = inputs.chain(self.flags.iter().map(|(flag, value)| (*flag, value)));
        words
            .map(|(flag, value)| (flag, texts.add(escape::shell_word(value))))
            .collect()
    }
}

/// A heat map with its times.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Timeline {
    start_ns: u64,
    end_ns: u64,
    column_ns: u64,
    columns: u32,
    heat: Packed,
    has_activity: bool,
    is_spread: bool,
}

impl Timeline {
    pub(super) fn new(breakdown: &Breakdown) -> Self {
        Self {
            start_ns: breakdown.axes.start_ns,
            end_ns: breakdown.axes.end_ns,
            column_ns: breakdown.axes.column_ns,
            columns: HeatMap::COLUMNS,
            heat: packing::heat(&breakdown.heat),
            has_activity: breakdown.has_activity,
            is_spread: breakdown.is_spread,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Document {
    opening: Opening,
    words: Vec<(&'static str, Text)>,
    cost: Packed,
    rate: Option<String>,
    is_counted: bool,
    why_empty: Option<String>,
    why_no_sites: Option<String>,
    why_no_events: Option<String>,
    finding_count: usize,
    findings: Vec<Finding>,
    members: Members,
    calls: Vec<[Text; 3]>,
    layers: Vec<(&'static str, Packed, Option<f64>, String)>,
    /// Each with the numbers of its two kinds.
    tables: Vec<([u8; 2], Packed)>,
    time_shift: u32,
    timeline: Timeline,
    lanes: Vec<(String, u32, u32)>,
    transfers: Vec<Packed>,
    tree: Tree,
    size_labels: Vec<String>,
    sheets: Vec<Sheet>,
    tasks: Option<TaskGraph>,
    gaps: Gaps,
    texts: Texts,
}

impl Document {
    pub(super) fn new(
        summary: &Summary,
        breakdown: &Breakdown,
        instrumented: &[Instrumented],
        invocation: &Invocation,
    ) -> Self {
        let mut texts = Texts::default();
        let rows = |kind: Kind| breakdown.members[kind as usize].iter().map(|it| it.row);
        let places = Places {
            sites: rows(Kind::Site)
                .map(|row| Some(&summary.sites[row].site))
                .collect(),
            files: rows(Kind::File)
                .map(|row| summary.files.row(row).path.to_vec())
                .zip(0..)
                .collect(),
        };
        let reported = Reported::new(summary, breakdown);
        let mut sheets = reported.sheets(&mut texts);
        sheets.extend(collected::sheets(instrumented, &mut texts));
        sheets.retain(|sheet| !sheet.rows.is_empty());
        Self {
            opening: Opening::new(summary),
            words: invocation.words(&mut texts),
            cost: packing::cost(&summary.totals),
            rate: match &summary.runs[..] {
                [only] => verdict::rate(summary, only),
                _ => None,
            },
            is_counted: summary.runs.iter().any(|row| row.is_counted),
            why_empty: (summary.totals.calls == 0
                && summary.sites.is_empty()
                && summary.layers.is_empty())
            .then(|| phrases::why_empty(summary).into()),
            why_no_sites: summary
                .sites
                .is_empty()
                .then(|| phrases::why_no_sites(summary).into()),
            why_no_events: why_no_events(summary),
            finding_count: summary.findings.len(),
            findings: findings::list(&summary.findings, summary, &places, &mut texts),
            members: Members::new(summary, breakdown, &mut texts),
            calls: members::calls(breakdown, &mut texts),
            layers: members::layers(summary, &reported),
            tables: tables(breakdown),
            time_shift: breakdown.time_shift,
            timeline: Timeline::new(breakdown),
            lanes: packing::lanes(&breakdown.lanes, summary.runs.len()),
            transfers: breakdown.transfers.iter().map(packing::transfers).collect(),
            tree: Tree::new(&breakdown.tree, Some, &mut texts),
            size_labels: size_labels(&breakdown.size_limits),
            sheets,
            tasks: task_graph::largest(instrumented, &mut texts),
            gaps: Gaps::new(summary, summary.runs.len() > 1, &mut texts),
            texts,
        }
    }
}

fn tables(breakdown: &Breakdown) -> Vec<([u8; 2], Packed)> {
    let mut room = MAX_TABLE_BYTES;
    let packed =
        (breakdown.tables.iter()).map(|it| (it.kinds.map(|kind| kind as u8), packing::table(it)));
    let fitting = packed.filter(|(_, cells)| {
        room.checked_sub(cells.len())
            .inspect(|left| room = *left)
            .is_some()
    });
    fitting.collect()
}

fn why_no_events(summary: &Summary) -> Option<String> {
    let reason = summary.runs.iter().find_map(|row| row.lacks_events.clone());
    reason.filter(|_| summary.runs.iter().all(|row| row.events == 0))
}

fn size_labels(limits: &[u64]) -> Vec<String> {
    let size = |&limit: &u64| units::bytes(limit).replace(".00 ", " ").replace(".0 ", " ");
    let last = limits.last().map(|limit| format!("> {}", size(limit)));
    limits
        .iter()
        .map(|limit| format!("≤ {}", size(limit)))
        .chain(last)
        .collect()
}
