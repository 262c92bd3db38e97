//! All the data of one page.

use serde::Serialize;
use wakeline_instrumentation::Instrumented;
use wakeline_summary::{Breakdown, HeatMap, SiteRow, Summary};

use super::findings::{self, Finding};
use super::packing::{self, Cost, LaneRun, PackedFacet, PackedTransfers};
use super::sheets::{self, Sheet};
use super::task_graph::{self, TaskGraph};
use super::texts::{Text, Texts, clip, source_line};
use crate::text::{describe_gap, phrases, verdict};
use crate::{escape, units};

const MAX_RUNS: usize = 5;
const MAX_GAPS_OF_A_REASON: usize = 20;
const MAX_GAP_REASONS: usize = 50;
const MAX_SENTENCE: usize = 300;

/// Its short place, function, full place, source line and main call.
type PackedSite = (Text, Text, Text, Text, Text, Cost, PackedFacet);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Document {
    title: String,
    facts: Vec<String>,
    cost: Cost,
    all: PackedFacet,
    why_empty: Option<String>,
    why_no_sites: Option<String>,
    why_no_events: Option<String>,
    failures: Vec<String>,
    verdict: Vec<String>,
    findings_note: String,
    findings: Vec<Finding>,
    site_count: usize,
    file_count: usize,
    sites: Vec<PackedSite>,
    files: Vec<(Text, Cost, PackedFacet, PackedTransfers)>,
    pairs: Vec<u64>,
    nodes: Vec<i64>,
    leaves: Vec<i64>,
    lanes: Vec<LaneRun>,
    start_ns: u64,
    column_ns: u64,
    columns: u32,
    size_labels: Vec<String>,
    sheets: Vec<Sheet>,
    tasks: Option<TaskGraph>,
    gaps: Vec<(String, Text)>,
    gap_count: usize,
    balances: Vec<String>,
    texts: Texts,
}

impl Document {
    pub(super) fn new(
        summary: &Summary,
        breakdown: &Breakdown,
        instrumented: &[Instrumented],
        mut texts: Texts,
    ) -> Self {
        let buckets = breakdown.size_limits.len() + 1;
        let sites = (breakdown.sites.iter())
            .map(|(row, facet)| {
                site(
                    &summary.sites[*row],
                    packing::facet(facet, buckets),
                    &mut texts,
                )
            })
            .collect();
        let files = (breakdown.files.iter().zip(&breakdown.transfers))
            .map(|((row, facet), transfers)| {
                let row = summary.files.row(*row);
                (
                    texts.name(row.path),
                    packing::cost(&row.totals),
                    packing::facet(facet, buckets),
                    packing::transfers(transfers),
                )
            })
            .collect();
        let balances = summary
            .accounting
            .iter()
            .take(MAX_GAP_REASONS)
            .map(phrases::balance);
        Self {
            title: clip(&title(summary), MAX_SENTENCE),
            facts: facts(summary),
            cost: packing::cost(&summary.totals),
            all: packing::facet(&breakdown.all, buckets),
            why_empty: (summary.totals.calls == 0).then(|| phrases::why_empty(summary).into()),
            why_no_sites: summary
                .sites
                .is_empty()
                .then(|| phrases::why_no_sites(summary).into()),
            why_no_events: why_no_events(summary),
            failures: verdict::failures(summary, MAX_SENTENCE)
                .into_iter()
                .map(|(what, place)| {
                    clip(&what, MAX_SENTENCE)
                        + &place.map(|it| format!(", {it}")).unwrap_or_default()
                })
                .collect(),
            verdict: opening(summary),
            findings_note: findings::note(summary),
            findings: findings::list(summary, breakdown, &mut texts),
            site_count: summary.sites.len(),
            file_count: summary.files.len(),
            sites,
            files,
            pairs: packing::pairs(&breakdown.pairs),
            nodes: packing::nodes(&breakdown.tree, &mut texts),
            leaves: packing::leaves(&breakdown.tree),
            lanes: packing::lanes(&breakdown.lanes, summary.runs.len()),
            start_ns: breakdown.start_ns,
            column_ns: breakdown.column_ns,
            columns: HeatMap::COLUMNS,
            size_labels: size_labels(&breakdown.size_limits),
            sheets: sheets::list(summary, instrumented, &mut texts),
            tasks: task_graph::largest(instrumented, &mut texts),
            gaps: gaps(summary, &mut texts),
            gap_count: summary.gaps.len(),
            balances: balances.map(|text| clip(&text, MAX_SENTENCE)).collect(),
            texts,
        }
    }
}

/// The verdict, and where each run's time went.
fn opening(summary: &Summary) -> Vec<String> {
    let judged = [
        verdict::judgement(summary),
        verdict::grounds(summary, MAX_SENTENCE),
    ];
    let runs = summary.runs.iter().take(MAX_RUNS);
    let times = runs.flat_map(|row| [verdict::time(row), verdict::pace(summary, row)]);
    judged
        .into_iter()
        .chain(times)
        .chain([phrases::summed(summary).map(str::to_owned)])
        .flatten()
        .map(|text| clip(&text, 2 * MAX_SENTENCE))
        .collect()
}

fn why_no_events(summary: &Summary) -> Option<String> {
    let reason = summary.runs.iter().find_map(|row| row.lacks_events.clone());
    reason.filter(|_| summary.runs.iter().all(|row| row.events == 0))
}

fn title(summary: &Summary) -> String {
    match &summary.runs[..] {
        [only] if only.run.command.is_empty() => escape::name(&only.name).into_owned(),
        [only] => escape::command(&only.run.command),
        runs => units::counted(runs.len() as u64, "log"),
    }
}

fn facts(summary: &Summary) -> Vec<String> {
    let runs = &summary.runs;
    let describe = |(index, row): (usize, &wakeline_summary::RunRow)| {
        let name = escape::name(&row.name);
        let lead = if runs.len() > 1 {
            format!("Log {}, {name}", index + 1)
        } else {
            name.into_owned()
        };
        let job = phrases::job(row).map(|job| format!("; {job}"));
        clip(
            &format!(
                "{lead}: {}{}",
                phrases::course(row),
                job.unwrap_or_default()
            ),
            MAX_SENTENCE,
        )
    };
    let mut facts: Vec<_> = runs
        .iter()
        .enumerate()
        .take(MAX_RUNS)
        .map(describe)
        .collect();
    if runs.len() > MAX_RUNS {
        facts.push(format!(
            "And {} more.",
            units::count((runs.len() - MAX_RUNS) as u64)
        ));
    }
    if runs.len() > 1 {
        facts.push("Times count from the start of each log.".into());
    }
    if summary.runs.iter().any(|row| row.is_counted) && why_no_events(summary).is_none() {
        facts.push("Totals, sizes and files come from counters; the plots show only the calls that were also traced.".into());
    }
    if summary.filtered {
        facts.push("Only the records that passed the filter are shown.".into());
    }
    if let Some(first) = summary.unfinished.first() {
        let place = first
            .site
            .as_deref()
            .map(|site| format!(" at {}", packing::short_place(site)));
        let text = format!(
            "{} did not finish. The first is {} on {}{}.",
            units::counted(summary.totals.unfinished, "call"),
            escape::prose(&first.call.name),
            escape::name(&first.path),
            place.unwrap_or_default(),
        );
        facts.push(clip(&text, MAX_SENTENCE));
    }
    if summary
        .sites
        .iter()
        .any(|row| row.site.lacks_debug_information())
    {
        facts.push(phrases::COMPILE_WITH_G.into());
    }
    facts
}

fn site(row: &SiteRow, facet: PackedFacet, texts: &mut Texts) -> PackedSite {
    (
        texts.add(packing::short_place(&row.site)),
        texts.prose(row.site.function.as_deref().unwrap_or_default()),
        texts.add(phrases::site(&row.site, usize::MAX)),
        source_line(&row.site, row.run_start_unix_ns, texts),
        texts.prose(&row.main_call.name),
        packing::cost(&row.totals),
        facet,
    )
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

fn gaps(summary: &Summary, texts: &mut Texts) -> Vec<(String, Text)> {
    let reasons = summary
        .gaps
        .chunk_by(|a, b| a.gap.reason == b.gap.reason)
        .take(MAX_GAP_REASONS);
    let shown = reasons.flat_map(|alike| alike.iter().take(MAX_GAPS_OF_A_REASON));
    let describe = |row: &wakeline_summary::GapRow| {
        let lead = (summary.runs.len() > 1)
            .then(|| format!("in {}: ", escape::name(&summary.runs[row.input].name)));
        let detail = texts.add(lead.unwrap_or_default() + &describe_gap(row));
        (clip(&escape::prose(&row.gap.reason), 24), detail)
    };
    shown.map(describe).collect()
}
