//! What a span costs the thread that makes it.

use std::process::Command;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::figure::{Figures, Target};
use crate::harness::Harness;
use crate::recorded::expect;

#[derive(Deserialize)]
struct Timed {
    span_ns: f64,
    /// The CPU time of all other threads, for each span. In a session, that is the sealing.
    other_ns: f64,
    /// The spans that reached fastrace's reporter.
    reported: u64,
}

#[derive(Deserialize)]
struct Info {
    spans: u64,
    unfinished_spans: u64,
    gaps: Vec<serde_json::Value>,
}

pub(super) fn workload(tracer: &str, threads: u64, spans: u64) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name("span-costs"));
    command.args([tracer, &threads.to_string(), &spans.to_string()]);
    Ok(command)
}

pub(super) fn check_log(harness: &Harness, spans: u64) -> Result<()> {
    let info: Info = harness.json_of("info")?;
    ensure!(info.gaps.is_empty(), "the log has gaps: {:?}", info.gaps);
    expect("unfinished spans", info.unfinished_spans, 0)?;
    expect("spans", info.spans, spans)
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let spans = harness.size(2_000_000, 100_000);
    for _ in 0..harness.size(9, 3) {
        let traced = |threads| -> Result<f64> {
            let finished = harness.measure_traced(&workload("wakeline", threads, spans)?)?;
            check_log(harness, threads * spans)?;
            Ok(finished.json::<Timed>()?.span_ns)
        };
        let (one, two) = (traced(1)?, traced(2)?);

        let peer: Timed = harness.measure(&workload("fastrace", 1, spans)?)?.json()?;
        ensure!(peer.reported == spans, "fastrace lost spans");

        let in_session = |tracer| -> Result<Timed> {
            let timed = harness.measure(workload(tracer, 1, spans)?.arg(harness.log()))?;
            check_log(harness, spans)?;
            timed.json()
        };
        let (alone, attributed) = (in_session("wakeline")?, in_session("attributed")?);
        let clock: Timed = harness.measure(&workload("clock", 1, spans)?)?.json()?;

        let disabled = workload("wakeline", 1, 50 * spans)?;
        let disabled: Timed = harness.measure(&disabled)?.json()?;

        for (name, target, value) in [
            ("under wakeline run, ns", Target::Unset, one),
            ("in a session, ns", Target::Unset, alone.span_ns),
            ("with an attribute, ns", Target::Unset, attributed.span_ns),
            ("two clock readings, ns", Target::Unset, clock.span_ns),
            (
                "over the readings, ratio",
                Target::AtMost(1.5),
                one / clock.span_ns,
            ),
            (
                "in a session over the readings, ratio",
                Target::AtMost(1.5),
                alone.span_ns / clock.span_ns,
            ),
            ("fastrace, ns", Target::Unset, peer.span_ns),
            (
                "over fastrace, ratio",
                Target::AtMost(0.333),
                one / peer.span_ns,
            ),
            ("sealing, ns", Target::Unset, alone.other_ns),
            (
                "sealing over making, ratio",
                Target::Under(1.0),
                alone.other_ns / alone.span_ns,
            ),
            (
                "the same with an attribute, ratio",
                Target::Under(1.0),
                attributed.other_ns / attributed.span_ns,
            ),
            ("two threads, ns", Target::Unset, two),
            (
                "two threads over one, ratio",
                Target::AtMost(1.1),
                two / one,
            ),
            ("disabled, ns", Target::AtMost(2.0), disabled.span_ns),
        ] {
            figures.sample(name, target, value);
        }
    }
    Ok(())
}
