//! The findings, tied to the page's sites and files.

use std::collections::HashMap;

use serde::Serialize;
use wakeline_model::Stack;
use wakeline_summary::{self as analysis, Amount, Site, Summary};

use super::texts::{Text, Texts, short_place, source_line};
use crate::text::phrases;
use crate::units;

pub(super) const MAX_FINDINGS: usize = 50;
const MAX_FRAMES: usize = 40;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Finding {
    title: &'static str,
    ns: u64,
    /// That of its site.
    place: Option<Text>,
    source: Option<Text>,
    site: Option<usize>,
    object: Option<Text>,
    /// `12 files`; `None` for one.
    file_count: Option<String>,
    /// Whether `paths` has them all.
    has_all_paths: bool,
    /// Each with its position, if it is listed.
    paths: Vec<(Text, Option<usize>)>,
    call: Text,
    /// Its name, if there are several.
    log: Option<Text>,
    evidence: String,
    advice: &'static str,
    call_path: Vec<Text>,
}

/// The sites and files that a page lists, in its order.
pub(super) struct Places<'a> {
    pub(super) sites: Vec<Option<&'a Site>>,
    pub(super) files: HashMap<Vec<u8>, usize>,
}

impl Places<'_> {
    pub(super) fn site(&self, site: &Site) -> Option<usize> {
        let is_same = |it: &Site| it.line == site.line && it.is_same_place(site);
        self.sites.iter().position(|it| it.is_some_and(is_same))
    }
}

pub(super) fn list<'a>(
    findings: impl IntoIterator<Item = &'a analysis::Finding>,
    summary: &Summary,
    places: &Places<'_>,
    texts: &mut Texts,
) -> Vec<Finding> {
    let shown = findings.into_iter().take(MAX_FINDINGS);
    shown
        .map(|finding| pack(finding, summary, places, texts))
        .collect()
}

fn pack(
    finding: &analysis::Finding,
    summary: &Summary,
    places: &Places<'_>,
    texts: &mut Texts,
) -> Finding {
    let site = finding.site.as_ref();
    let start_unix_ns = summary.runs[finding.input].run.start_unix_ns;
    let frames = finding.stack.iter().take(MAX_FRAMES);
    let more = finding.stack.len().saturating_sub(MAX_FRAMES) as u64;
    let call_path = (frames.map(|frame| phrases::site(frame, usize::MAX)))
        .chain((more > 0).then(|| format!("… {}", units::counted(more, "more caller"))))
        .chain(finding.stack_cut.then(|| Stack::CUT.into()));
    let paths = finding.paths.iter();
    Finding {
        title: finding.title,
        ns: finding.saving_ns,
        place: site.map(|site| texts.add(short_place(site))),
        source: site.map(|site| source_line(site, start_unix_ns, texts)),
        site: site.and_then(|site| places.site(site)),
        object: finding
            .object
            .as_ref()
            .map(|name| texts.name(name.as_bytes())),
        file_count: (finding.files.value() > 1).then(|| format!("{} files", finding.files)),
        has_all_paths: finding.files == Amount::Count(finding.paths.len() as u64),
        paths: paths
            .map(|path| (texts.name(path), places.files.get(&path[..]).copied()))
            .collect(),
        call: texts.prose(&finding.call.name),
        log: (summary.runs.len() > 1).then(|| texts.name(&summary.runs[finding.input].name)),
        evidence: finding.reason.clone(),
        advice: finding.advice.unwrap_or_default(),
        call_path: call_path.map(|frame| texts.add(frame)).collect(),
    }
}
