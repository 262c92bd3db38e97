//! What a page says of a run before any view, and its gaps, in the terminal's words.

use serde::Serialize;
use wakeline_summary::{Cause, GapRow, RunRow, Summary};

use super::texts::{Text, Texts, clip};
use crate::text::{describe_gap, phrases, verdict};
use crate::{escape, units};

const MAX_RUNS: usize = 5;
const MAX_GAPS_OF_A_REASON: usize = 20;
const MAX_GAP_REASONS: usize = 50;
const MAX_SENTENCE: usize = 300;

#[derive(Serialize)]
pub(super) struct Opening {
    title: String,
    /// The gravest of its runs'.
    state: Option<&'static str>,
    failures: Vec<String>,
    verdict: Vec<String>,
    /// The key and the name of each part of a split.
    causes: Vec<[&'static str; 2]>,
    runs: Vec<Run>,
    facts: Vec<String>,
}

#[derive(Serialize)]
struct Run {
    /// Its name, how it ended, and its ranks.
    course: String,
    /// Where its time went, and its pace.
    sentences: Vec<String>,
    /// Its elapsed time, in the order of the causes.
    split: Vec<u64>,
}

fn sentences(all: impl IntoIterator<Item = Option<String>>) -> Vec<String> {
    let present = all.into_iter().flatten();
    present.map(|text| clip(&text, 2 * MAX_SENTENCE)).collect()
}

impl Opening {
    pub(super) fn new(summary: &Summary) -> Self {
        let failure = |(what, place): (String, Option<String>)| {
            Some(clip(&what, MAX_SENTENCE) + &place.map(|it| format!(", {it}")).unwrap_or_default())
        };
        let states = summary.runs.iter().map(|row| row.verdict.state);
        let runs = summary.runs.iter().enumerate().take(MAX_RUNS);
        Self {
            title: clip(&title(summary), MAX_SENTENCE),
            state: states.min().map(|state| state.name()),
            failures: sentences(
                verdict::failures(summary, MAX_SENTENCE)
                    .into_iter()
                    .map(failure),
            ),
            verdict: sentences([
                verdict::judgement(summary),
                verdict::grounds(summary, MAX_SENTENCE),
            ]),
            causes: (Cause::ALL.into_iter())
                .map(|it| [it.name(), verdict::cause(it)])
                .chain([["unmeasured", "not measured"]])
                .collect(),
            runs: runs
                .map(|(input, row)| Run::new(summary, input, row))
                .collect(),
            facts: facts(summary),
        }
    }
}

impl Run {
    fn new(summary: &Summary, input: usize, row: &RunRow) -> Self {
        let lead = (summary.runs.len() > 1).then(|| format!("Log {}, ", input + 1));
        let job = phrases::job(row).map(|job| format!("; {job}"));
        let [lead, job] = [lead, job].map(Option::unwrap_or_default);
        let course = format!(
            "{lead}{}: {}{job}",
            escape::name(&row.name),
            phrases::course(row)
        );
        let mut split =
            Vec::from(Cause::ALL.map(|it| row.time.and_then(|time| time.ns(it)).unwrap_or(0)));
        let measured_ns = split.iter().fold(0, |sum, ns| ns.saturating_add(sum));
        let rest_ns = row
            .time
            .and(row.verdict.elapsed_ns)
            .unwrap_or(0)
            .saturating_sub(measured_ns);
        split.push(rest_ns);
        // The legend of a whole split says the same.
        let time = verdict::time(row).filter(|_| row.is_coarse());
        let waited = phrases::waiting(row).map(|it| format!("It waited {it}"));
        Self {
            course: clip(&course, 2 * MAX_SENTENCE),
            sentences: sentences([time, verdict::pace(summary, input), waited]),
            split,
        }
    }
}

fn title(summary: &Summary) -> String {
    match &summary.runs[..] {
        [only] if only.run.command.is_empty() => escape::name(&only.name).into_owned(),
        [only] => escape::command(&only.run.command),
        runs => units::counted(runs.len() as u64, "log"),
    }
}

fn facts(summary: &Summary) -> Vec<String> {
    let (runs, totals) = (&summary.runs, &summary.totals);
    let more = runs.len().saturating_sub(MAX_RUNS) as u64;
    let is_partly_traced = runs.iter().any(|row| row.is_counted && row.events > 0);
    let lacks_lines = summary
        .sites
        .iter()
        .any(|row| row.site.lacks_debug_information());
    let fixed = [
        (runs.len() > 1, "Times count from the start of each log."),
        (
            is_partly_traced,
            "Totals come from counters; the plots show only the calls that were also traced.",
        ),
        (lacks_lines, phrases::COMPILE_WITH_G),
    ];
    let counted = [
        (more, "And", "more log", ""),
        (totals.unfinished, "There is no end to", "call", ""),
        (
            totals.buffered_calls,
            "Buffers of stdio served",
            "more call",
            ", which no total has",
        ),
    ];
    let counted = counted.map(|(count, start, noun, end)| {
        (count > 0).then(|| format!("{start} {}{end}.", units::counted(count, noun)))
    });
    sentences(
        counted
            .into_iter()
            .chain(fixed.map(|(holds, text)| holds.then(|| text.to_owned()))),
    )
}

/// What is missing.
#[derive(Serialize)]
pub(super) struct Gaps {
    count: usize,
    /// Each with its reason and its detail.
    shown: Vec<(String, Text)>,
    balances: Vec<String>,
}

impl Gaps {
    pub(super) fn new(summary: &Summary, names_input: bool, texts: &mut Texts) -> Self {
        let reasons = summary.gaps.chunk_by(|a, b| a.gap.reason == b.gap.reason);
        let shown = (reasons.take(MAX_GAP_REASONS))
            .flat_map(|alike| alike.iter().take(MAX_GAPS_OF_A_REASON));
        let describe = |row: &GapRow| {
            let lead = names_input
                .then(|| format!("in {}: ", escape::name(&summary.runs[row.input].name)));
            let detail = texts.add(lead.unwrap_or_default() + &describe_gap(row));
            (clip(&escape::prose(&row.gap.reason), 24), detail)
        };
        let balances = summary.accounting.iter().take(MAX_GAP_REASONS);
        Self {
            count: summary.gaps.len(),
            shown: shown.map(describe).collect(),
            balances: sentences(balances.map(|kind| Some(phrases::balance(kind)))),
        }
    }
}
