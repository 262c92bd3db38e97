//! Findings: what to change, and about how much time that would save.
//!
//! `gather` sorts an input's calls into groups, by line and function, and each group's calls into
//! classes. Each of the `rules` in turn may then claim some of the time, which no later rule sees.
//! `caller` knows what advice fits whom.
//!
//! A finding's seconds follow these rules:
//!
//! - A call counts as far as the run waited for it. A worker with no line of the user's is charged
//!   to the user's line that waits.
//! - A line's time in libraries goes with its calls, or else with those of its function or file.
//!   Work that a fix makes needless takes all of it along; joined calls take only what is spent on
//!   each call.
//! - Overhead is the calls' time, less what their bytes would take in the run's large, aligned
//!   requests of the same direction under the same top folder. With under 1 MiB of those, or if
//!   they were slower, a call's fixed cost is taken to equal that of 4 KiB, and a sync's that of 1
//!   MiB.
//! - The longest of 16 or more alike calls may be a pause, and counts as an ordinary one.
//! - Calls beneath an MPI-IO call count as that call.
//! - Without time slices, the run is cut into at most 32 parts. In each, threads or ranks that work
//!   side by side save the time of one, and those that take turns save the sum. All findings
//!   together never exceed the time during which the run was in I/O calls.
//! - Shares of the run leave out its waits for a core.
//!
//! Findings depend neither on the order in which blocks are read, nor on the number of threads.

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
