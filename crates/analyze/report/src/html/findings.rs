//! The findings, tied to the listed sites and files.

use std::sync::Arc;

use serde::Serialize;
use wakeline_model::Stack;
use wakeline_summary::{self as analysis, Breakdown, Summary};

use super::packing::short_place;
use super::texts::{Text, Texts, source_line};
use crate::text::phrases;
use crate::units;

const MAX_FINDINGS: usize = 50;
const MAX_FRAMES: usize = 40;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Finding {
    title: &'static str,
    ns: u64,
    place: Text,
    source: Text,
    site: Option<usize>,
    files: Vec<usize>,
    evidence: String,
    advice: &'static str,
    call_path: Vec<Text>,
    paths: Vec<Text>,
}

/// What is said above the findings.
pub(super) fn note(summary: &Summary) -> String {
    match summary.findings.len() {
        0 => "None.".to_owned(),
        1..=MAX_FINDINGS => String::new(),
        _ => format!("These are the {MAX_FINDINGS} that save most."),
    }
}

pub(super) fn list(summary: &Summary, breakdown: &Breakdown, texts: &mut Texts) -> Vec<Finding> {
    let shown = summary.findings.iter().take(MAX_FINDINGS);
    shown
        .map(|finding| pack(finding, summary, breakdown, texts))
        .collect()
}

fn pack(
    finding: &analysis::Finding,
    summary: &Summary,
    breakdown: &Breakdown,
    texts: &mut Texts,
) -> Finding {
    let site = finding.site.as_ref();
    let listed_site = |site: &analysis::Site| {
        (breakdown.sites.iter()).position(|&(row, _)| summary.sites[row].site.is_same_place(site))
    };
    let listed_file = |path: &Arc<[u8]>| {
        (breakdown.files.iter()).position(|&(row, _)| *summary.files.row(row).path == **path)
    };
    let start_unix_ns = summary.runs[finding.input].run.start_unix_ns;
    let frames = finding.stack.iter().take(MAX_FRAMES);
    let more = finding.stack.len().saturating_sub(MAX_FRAMES) as u64;
    let call_path = (frames.map(|frame| phrases::site(frame, usize::MAX)))
        .chain((more > 0).then(|| format!("… {}", units::counted(more, "more caller"))))
        .chain(finding.stack_cut.then(|| Stack::CUT.into()));
    Finding {
        title: finding.title,
        ns: finding.saving_ns,
        place: match (site, finding.paths.first()) {
            (Some(site), _) => texts.add(short_place(site)),
            (None, path) => texts.name(path.map_or(&[], |path| path)),
        },
        source: match site {
            Some(site) => source_line(site, start_unix_ns, texts),
            None => texts.add(""),
        },
        site: site.and_then(listed_site),
        files: finding.paths.iter().filter_map(listed_file).collect(),
        evidence: finding.reason.clone(),
        advice: finding.advice.unwrap_or_default(),
        call_path: call_path.map(|frame| texts.add(frame)).collect(),
        paths: finding.paths.iter().map(|path| texts.name(path)).collect(),
    }
}
