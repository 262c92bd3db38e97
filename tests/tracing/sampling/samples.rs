//! Samples of the time on a core.

use wakeline_model::Doing;

use crate::support::{Scratch, Slice, Trace, line};

const NAME: &str = "sampling/phases.c";

fn phases(scratch: &Scratch, which: &str, flags: &[&str]) -> Trace {
    let job = scratch.job(scratch.compile(NAME, &[])).arg(which);
    let trace = job.run_flags(flags).trace();
    trace.assert_complete();
    trace
}

/// The milliseconds of `doing` on the marked line.
fn spent(trace: &Trace, doing: Doing, marker: &str) -> u64 {
    let line = Some(line(NAME, marker));
    trace.milliseconds(|slice| slice.doing == doing && slice.line == line)
}

fn is_sample(slice: &Slice) -> bool {
    matches!(
        slice.doing,
        Doing::Running | Doing::RunningInCall | Doing::Faulting
    )
}

#[test]
fn threads_and_children_are_sampled_where_they_compute() {
    let scratch = Scratch::new();
    let trace = phases(&scratch, "computing", &[]);
    for marker in ["main", "thread", "after", "child"] {
        let spent = spent(&trace, Doing::Running, marker);
        assert!((100..260).contains(&spent), "{marker}: {spent} ms");
    }
    let all = trace.milliseconds(is_sample);
    assert!((790..850).contains(&all), "{all} ms");
    assert!(trace.slices().iter().all(|it| it.doing != Doing::Unsampled));
}

#[test]
fn samples_in_calls_are_marked_and_those_in_libc_keep_its_frames() {
    let scratch = Scratch::new();
    let trace = phases(&scratch, "calls", &[]);
    let in_calls =
        trace.milliseconds(|it| it.doing == Doing::RunningInCall && it.functions.is_empty());
    assert!((100..300).contains(&in_calls), "{in_calls} ms");
    let formatting = trace.milliseconds(|slice| {
        slice.line == Some(line(NAME, "format"))
            && slice.functions.iter().any(|it| it.contains("printf"))
    });
    assert!((100..260).contains(&formatting), "{formatting} ms");
}

#[test]
fn page_faults_have_their_file_and_those_on_the_heap_are_computing() {
    let scratch = Scratch::new();
    let trace = phases(&scratch, "faulting", &[]);
    let faults = Vec::from_iter(
        trace
            .slices()
            .into_iter()
            .filter(|it| it.doing == Doing::Faulting),
    );
    for name in ["first", "second"] {
        let on_line = Vec::from_iter(faults.iter().filter(|it| it.line == Some(line(NAME, name))));
        assert!(
            on_line
                .iter()
                .all(|it| it.path == Some(scratch.logged(name))),
            "{on_line:#?}"
        );
        assert!(on_line.iter().any(|it| it.bytes > 0), "{name}");
    }
    for marker in ["heap", "reused"] {
        assert_eq!(spent(&trace, Doing::Faulting, marker), 0, "{marker}");
        assert!(spent(&trace, Doing::Running, marker) > 100, "{marker}");
    }
}

#[test]
fn without_stacks_samples_keep_their_files() {
    let slices = phases(&Scratch::new(), "faulting", &["--no-stacks"]).slices();
    assert!(slices.iter().all(|slice| slice.functions.is_empty()));
    assert!(
        slices
            .iter()
            .any(|it| it.doing == Doing::Faulting && it.path.is_some())
    );
}

#[test]
fn without_samples_each_process_says_so() {
    let slices = phases(&Scratch::new(), "computing", &["--no-samples"]).slices();
    assert!(!slices.iter().any(is_sample));
    let lacks = slices
        .iter()
        .filter(|it| it.doing == Doing::Unsampled && it.is_main_thread);
    assert_eq!(lacks.count(), 2);
}
