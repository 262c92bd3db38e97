//! Turning values into text, or text into values or characters, takes much of the run.

use wakeline_summary::Amount;

use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::library_time::Work;

pub(super) const RULE: Rule = Rule {
    name: "text_conversion",
    title: "Converting text",
    judge,
};

/// Text is a fair format for anything that costs less.
const MIN_SHARE_OF_RUN: f64 = 0.2;
const MIN_NS: f64 = 50e6;
const SMALL_BYTES: f64 = 1024.0;
/// A binary format has some cost of its own.
const SAVED: f64 = 0.9;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let [formatting, decoding] = [Work::Formatting, Work::Decoding].map(|it| group.around.ns(it));
    let load = group.load(Class::TRANSFERS) + group.load(&[Class::Held]);
    // Around small calls, most of a text layer's time is their overhead.
    let is_small = load.mean_bytes() < SMALL_BYTES;
    let least_ns = if is_small { load.waited_ns * 3.0 } else { 0.0 };
    if formatting + decoding < MIN_NS.max(least_ns) || load.bytes == 0.0 {
        return None;
    }
    let (bytes, time) = (
        load.figures().bytes,
        Amount::Nanoseconds((formatting + decoding) as u64),
    );
    let (problem, doing) = match (formatting > decoding, group.is_write()) {
        (true, true) => (
            Problem::Formatting,
            format!("Formatting values as {bytes} of text"),
        ),
        (true, false) => (
            Problem::Parsing,
            format!("Parsing {bytes} of formatted text"),
        ),
        (false, true) => (Problem::Decoding, format!("Encoding {bytes} in text mode")),
        (false, false) => (Problem::Decoding, format!("Decoding {bytes} in text mode")),
    };
    let calls = Amount::Nanoseconds(load.waited_ns as u64);
    let reason = format!(
        "{doing} takes {time}, beside {calls} in the {}s.",
        group.call.op.name()
    );
    let work = if formatting > decoding {
        Work::Formatting
    } else {
        Work::Decoding
    };
    // Text mode also fixes the size of requests.
    let requests = group
        .load(&[Class::Medium])
        .times(f64::from(problem == Problem::Decoding));
    Some(Diagnosis {
        claims: vec![(Class::Medium, f64::from(problem == Problem::Decoding))],
        saving_ns: group.overhead_ns(requests),
        work: vec![
            (Work::Formatting, SAVED),
            (Work::Decoding, SAVED),
            (Work::PerCall, SAVED),
        ],
        position: Some(group.around.position(work)),
        least_share_of_run: MIN_SHARE_OF_RUN,
        evidence: vec![("text_ns", time)],
        ..Diagnosis::new(problem, load, reason)
    })
}
