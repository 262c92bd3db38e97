//! Turning values into text, or text into values or characters, takes much of the run.

use wakeline_summary::Amount;

use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::group::{CallGroup, Class, Work};

pub(super) const RULE: Rule = Rule {
    name: "text_conversion",
    title: "Converting text",
    judge,
};

/// Text is a fair format for anything that costs less.
const MIN_SHARE_OF_RUN: f64 = 0.2;
const MIN_NS: f64 = 100e6;
/// A binary format has some cost of its own.
const SAVED: f64 = 0.9;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let [formatting, decoding] = [Work::Formatting, Work::Decoding].map(|it| group.around.ns(it));
    let load = group.load(Class::TRANSFERS) + group.load(&[Class::Held]);
    if formatting + decoding < MIN_NS || load.bytes == 0.0 {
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
    Some(Diagnosis {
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
