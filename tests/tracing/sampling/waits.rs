//! Each kind of wait.

use std::collections::BTreeSet;

use wakeline_model::Doing;

use crate::support::{Scratch, source};

const NAME: &str = "sampling/waits.c";

#[test]
fn each_wait_has_its_line_and_what_it_is_for() {
    let scratch = Scratch::new();
    let trace = scratch
        .job(scratch.compile(NAME, &["-O0"]))
        .trace_unchanged();
    assert_eq!(
        trace.outcome.status.code(),
        Some(libc::SIGALRM),
        "{:#?}",
        trace.outcome
    );
    trace.assert_complete();

    let text = std::fs::read_to_string(source(NAME)).unwrap();
    let promise =
        |(number, line): (u64, &str)| Some((number, line.split_once("//= ")?.1.to_owned()));
    let promised = BTreeSet::from_iter((1..).zip(text.lines()).filter_map(promise));
    // A call on a socket counts as a wait too, if it happens to be held up.
    let may_wait = |number: u64| {
        text.lines()
            .nth(number as usize - 1)
            .unwrap()
            .contains("//?")
    };
    let (mut found, mut unfinished) = (BTreeSet::new(), Vec::new());
    for slice in trace.slices() {
        if let Doing::Waiting | Doing::WaitingLocally | Doing::WaitingRemotely | Doing::Sleeping =
            slice.doing
            && let Some(line) = slice.line.filter(|line| !may_wait(line.number))
        {
            unfinished.extend(slice.ns.is_none().then_some(line.number));
            found.insert((line.number, slice.doing.name().to_owned()));
        }
    }
    assert_eq!(found, promised);
    assert_eq!(unfinished, [promised.last().unwrap().0]);

    let report: serde_json::Value =
        serde_json::from_str(&trace.read(&["report", "--json"])).unwrap();
    let left_out = report["left_out"].to_string();
    assert!(
        left_out.contains("socket") && !left_out.contains("remote"),
        "{left_out}"
    );
}
