//! Findings: what to change, and about how much time that would save.
//!
//! `gather` sorts an input's calls into groups, by line and function, and each group's calls into
//! classes. Each of the `rules` in turn may then claim some of the time, which no later rule sees.
//! `caller` knows what advice fits whom.

#![forbid(unsafe_code)]

mod caller;
mod claims;
mod gather;
mod geometry;
mod group;
mod library_time;
mod library_use;
mod load;
mod position;
mod rules;
mod traffic;

use wakeline_model::{Event, PathId, Source};
use wakeline_summary::{Cause, FileFacts, Filter, Finding, Observer, Summarizer, Summary};

pub use caller::code_advice;
use gather::Gatherer;

/// An empty summary of the events that pass `filter`, which will have findings.
pub fn summarizer(filter: &Filter) -> Summarizer<'_> {
    Summarizer::with_observer(filter, |observed| Box::new(Gatherer::new(observed)))
}

/// Summarises one input, with its findings. `progress` is called as by [`Summarizer::add`].
pub fn summarize(source: &dyn Source, filter: &Filter, progress: &(dyn Fn(u64) + Sync)) -> Summary {
    summarizer(filter).of(source, progress)
}

impl Observer for Gatherer<'_> {
    fn observe_recorded(&self, events: &[Event]) {
        Gatherer::observe_recorded(self, events);
    }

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
    // A busy machine makes a run longer, and no fault smaller.
    let runnable = gatherer.time.and_then(|it| {
        Some(it.split.ns(Cause::Runnable)? as f64 / it.split.total_ns().max(1) as f64)
    });
    let run_ns =
        gatherer.selection.duration_ns().unwrap_or(0) as f64 * (1.0 - runnable.unwrap_or(0.0));
    let gathered = gatherer.finish(facts);
    let mut findings = claims::findings(catalog, gathered.groups, run_ns);
    findings
        .iter_mut()
        .for_each(|finding| finding.input = input);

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
