//! A finding in `report --json`.

use std::collections::BTreeMap;

use serde::Serialize;
use wakeline_summary::{self as analysis, Amount};

use super::parts::{Call, Frame, Name, list, seconds};

const LISTED_PATHS: usize = 10;

#[derive(Serialize)]
pub(super) struct Finding<'a> {
    rule: &'static str,
    seconds: f64,
    site: Option<Frame<'a>>,
    path: Option<Name<'a>>,
    object: Option<&'a str>,
    advice: &'static str,
    title: &'static str,
    reason: String,
    evidence: BTreeMap<&'static str, u64>,
    #[serde(flatten)]
    call: Call<'a>,
    calls: u64,
    call_seconds: f64,
    files: u64,
    files_exact: bool,
    paths: Vec<Name<'a>>,
    stack: Vec<Frame<'a>>,
    stack_cut: bool,
    sampled: bool,
    run: usize,
}

impl<'a> From<&'a analysis::Finding> for Finding<'a> {
    fn from(finding: &'a analysis::Finding) -> Self {
        let evidence = finding.evidence.iter();
        Self {
            rule: finding.rule,
            seconds: seconds(finding.saving_ns),
            site: finding.site.as_ref().map(Frame::from),
            path: finding.paths.first().map(|path| Name(path)),
            object: finding.object.as_deref(),
            advice: finding.advice.unwrap_or_default(),
            title: finding.title,
            reason: finding.reason.clone(),
            evidence: evidence.map(|(name, it)| (*name, it.value())).collect(),
            call: Call::from(&finding.call),
            calls: finding.calls,
            call_seconds: seconds(finding.duration_ns),
            files: finding.files.value(),
            files_exact: matches!(finding.files, Amount::Count(_)),
            paths: finding
                .paths
                .iter()
                .take(LISTED_PATHS)
                .map(|path| Name(path))
                .collect(),
            stack: list(&finding.stack),
            stack_cut: finding.stack_cut,
            sampled: finding.is_sampled,
            run: finding.input,
        }
    }
}
