//! Findings: what to change, and about how much time that would save.
//!
//! `gather` sorts an input's calls into the classes of a group. Each rule in turn may then
//! claim some of a group's time, which no later rule sees.

#![forbid(unsafe_code)]

mod caller;
mod gather;
mod group;
mod rules;

use std::sync::Arc;

use wakeline_model::{Catalog, Event, PathId, Source};
use wakeline_summary::{Amount, FileFacts, Filter, Finding, Observer, Site, Summarizer, Summary};

use gather::Gatherer;
use group::CallGroup;
use rules::{Diagnosis, Rule};

/// A saving below this share of the run is not worth a change, even if it passes the minimum.
const MIN_SHARE_OF_RUN: f64 = 0.001;
/// The same for an installed program, whose code the user would not change.
const MIN_SHARE_FOR_INSTALLED: f64 = 0.25;

/// An empty summary of the events that pass `filter`, which will have findings.
pub fn summarizer(filter: &Filter) -> Summarizer<'_> {
    Summarizer::with_observer(filter, |observed| Box::new(Gatherer::new(observed)))
}

/// Summarises one input, with its findings. `progress` is called as by [`Summarizer::add`].
pub fn summarize(source: &dyn Source, filter: &Filter, progress: &(dyn Fn(u64) + Sync)) -> Summary {
    summarizer(filter).of(source, progress)
}

impl Observer for Gatherer<'_> {
    fn observe(&self, block: usize, events: &[Event]) {
        Gatherer::observe(self, block, events);
    }

    fn finish(self: Box<Self>, facts: &dyn Fn(PathId) -> FileFacts) -> Vec<Finding> {
        find(*self, facts)
    }
}

/// The findings of one input.
fn find(gatherer: Gatherer<'_>, facts: &dyn Fn(PathId) -> FileFacts) -> Vec<Finding> {
    let (catalog, input) = (gatherer.catalog, gatherer.input);
    let run_ns = gatherer.selection.duration_ns().unwrap_or(0) as f64;
    let gathered = gatherer.finish(facts);
    let mut findings = Vec::new();
    for mut group in gathered.groups {
        for rule in rules::IN_ORDER_OF_CLAIM {
            let Some(diagnosis) = (rule.judge)(&group) else {
                continue;
            };
            // Without advice, the pattern is the very job that such a program is run for: an
            // archiver must visit every file, and a linker must seek.
            let Some(advice) = group.caller.advice(diagnosis.problem) else {
                continue;
            };
            let least_share = match group.caller.is_installed {
                true => MIN_SHARE_FOR_INSTALLED,
                false => diagnosis.least_share_of_run.max(MIN_SHARE_OF_RUN),
            };
            let overlap = if diagnosis.is_of_one_rank {
                1.0
            } else {
                group.elapsed_share
            };
            let saving_ns = diagnosis.saving_ns * overlap;
            if saving_ns >= (run_ns * least_share).max(Finding::MIN_SAVING_NS as f64) {
                for &(class, share) in &diagnosis.claims {
                    group.claim(class, share);
                }
                findings.push(Finding {
                    input,
                    saving_ns: saving_ns as u64,
                    advice,
                    ..describe(catalog, rule, &group, diagnosis)
                });
            }
        }
    }

    // Threads that are slow at different lines at the same time cannot each save that time.
    let available_ns = match catalog.run.duration_ns {
        Some(ns @ 1..) => gathered.elapsed_ns.min(ns as f64),
        _ => gathered.elapsed_ns,
    };
    let claimed_ns: f64 = findings.iter().map(|it| it.saving_ns as f64).sum();
    if claimed_ns > available_ns {
        for finding in &mut findings {
            finding.saving_ns = (finding.saving_ns as f64 * available_ns / claimed_ns) as u64;
        }
        findings.retain(|finding| finding.saving_ns >= Finding::MIN_SAVING_NS);
    }
    findings
}

fn describe(catalog: &Catalog, rule: &Rule, group: &CallGroup, diagnosis: Diagnosis) -> Finding {
    let frames = group.stack.into_iter().flat_map(|id| catalog.frames(id));
    let calls = group.total.calls as u64;
    let (paths, files) = match (&diagnosis.path, group.files.count) {
        (Some(path), _) => (std::slice::from_ref(path), Amount::Count(1)),
        (None, Amount::Estimate(files)) => {
            (&group.files.paths[..], Amount::Estimate(files.min(calls)))
        }
        (None, exact) => (&group.files.paths[..], exact),
    };
    let is_sampled = group.is_sampled || diagnosis.is_sampled;
    let caveat = if is_sampled {
        " These figures are estimated from a sample."
    } else {
        ""
    };
    let figures = diagnosis.load.figures();
    let mut evidence = vec![("calls", figures.calls), ("mean_ns", figures.mean_ns)];
    if diagnosis.load.bytes > 0.0 {
        evidence.extend([("bytes", figures.bytes), ("mean_bytes", figures.mean_bytes)]);
    }
    evidence.extend(diagnosis.evidence);
    let name = |path: &PathId| Arc::from(&catalog.paths[path.index()][..]);
    Finding {
        rule: rule.name,
        title: rule.title,
        input: 0,
        saving_ns: 0,
        duration_ns: diagnosis.load.ns as u64,
        calls: diagnosis.load.calls.round() as u64,
        call: group.call.clone(),
        site: (group.stack.and_then(|id| catalog.site(id))).map(Site::from),
        stack: frames.map(Site::from).collect(),
        stack_cut: (group.stack).is_some_and(|id| catalog.stacks[id.index()].cut),
        paths: paths.iter().map(name).collect(),
        files,
        is_sampled,
        reason: diagnosis.reason + caveat,
        evidence,
        advice: "",
    }
}
