//! Findings on real programs. No test bounds a time: a fault that is too quick to be worth a
//! finding is run again with more work, and silence is required only where counts decide it.

mod advice;
mod examples;
mod healthy;
mod stripes;

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::support::{Frame, Line, Log};

#[derive(Debug, Deserialize)]
struct Finding {
    rule: String,
    seconds: f64,
    site: Option<Frame>,
    stack: Vec<Frame>,
    path: Option<String>,
    object: Option<String>,
    reason: String,
    advice: String,
    evidence: BTreeMap<String, u64>,
}

impl Finding {
    fn place(&self) -> Option<Line> {
        self.site.as_ref()?.place()
    }
}

/// Also checks what holds for every report.
fn findings(log: &Log) -> Vec<Finding> {
    let mut report: serde_json::Value =
        serde_json::from_str(&log.read(&["report", "--json"])).unwrap();
    let found: Vec<Finding> = serde_json::from_value(report["findings"].take()).unwrap();
    assert!(
        found.is_sorted_by(|a, b| a.seconds >= b.seconds),
        "{found:#?}"
    );
    let saved: f64 = found.iter().map(|finding| finding.seconds).sum();
    assert!(
        saved <= report["runs"][0]["duration_ns"].as_f64().unwrap() / 1e9,
        "{found:#?}"
    );
    for finding in &found {
        assert!(finding.seconds >= 0.01, "{finding:#?}");
        assert!(!finding.reason.contains('{'), "{finding:#?}");
    }
    found
}

/// The first finding that `is_wanted`, from the smallest scale that gives one.
#[track_caller]
fn at_some_scale(
    trace: impl Fn(&str) -> Log,
    is_wanted: impl Fn(&Finding) -> bool,
) -> (Finding, Log, &'static str) {
    let mut others = Vec::new();
    for scale in ["1", "4", "16", "64"] {
        let log = trace(scale);
        others = findings(&log);
        if let Some(position) = others.iter().position(&is_wanted) {
            return (others.swap_remove(position), log, scale);
        }
    }
    panic!("the wanted finding is not among {others:#?}");
}
