//! Python frames, under every interpreter that `scripts/test` installs.

mod embedding;
mod frames;
mod interpreters;
mod layouts;
mod samples;
mod sites;
mod witness;
mod workers;

use crate::support::{Event, Frame, Line, Log, Scratch};

/// A marked line of a program in `programs/python`.
#[track_caller]
fn line(program: &str, marker: &str) -> Line {
    crate::support::line(&format!("python/{program}"), marker)
}

/// The events of one operation, with their stacks, on the working files that match `pattern`.
fn events(log: &Log, scratch: &Scratch, pattern: &str, op: &str) -> Vec<Event> {
    let mut events = log.events_with(&["--stacks", "--path", &scratch.logged(pattern)]);
    events.retain(|event| event.op == op);
    assert!(!events.is_empty(), "no {op} of {pattern}");
    events
}

/// Innermost first.
fn python_frames(event: &Event) -> Vec<&Frame> {
    let frames = event.frames().iter();
    Vec::from_iter(frames.filter(|frame| frame.module.is_none()))
}
