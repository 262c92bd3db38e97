//! Whole stacks, and the moments at which they are hard to read.

use std::fs;
use std::time::{Duration, Instant};

use wakeline_model::{Catalog, Location};
use wakeline_seal::Output;

use super::interpreters::{Python, build_extension};
use super::{events, line, python_frames, witness};
use crate::support::{Log, Scratch, WAKELINE};

const NO_UNWIND_TABLES: &[&str] = &["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"];

#[test]
fn every_kind_of_frame_is_as_python_itself_sees_it() {
    for python in Python::all() {
        let scratch = Scratch::in_memory();
        let trace = python.job(&scratch, "shapes.py").trace();
        assert!(witness::check(&trace, &scratch) > 700);
        assert_eq!(trace.outcome.stderr, "");
        assert!(trace.report().gaps.is_empty(), "{:?}", trace.report().gaps);
    }
}

#[test]
fn code_at_a_reused_address_has_its_own_lines() {
    // One version for each way of linking frames.
    for python in ["3.9", "3.10", "3.11", "3.13", "3.14t"]
        .into_iter()
        .filter_map(Python::conda)
    {
        let scratch = Scratch::in_memory();
        let trace = python.job(&scratch, "reuse.py").trace();
        assert_eq!(witness::check(&trace, &scratch), 3900);
    }
}

#[test]
fn threads_without_a_gil_have_the_lines_of_their_own_copies_of_the_code() {
    for python in Python::all().filter(|python| python.is_free_threaded) {
        let scratch = Scratch::in_memory();
        let trace = python.job(&scratch, "crowd.py").trace();
        assert_eq!(witness::check(&trace, &scratch), 40 * 5 * 21);
    }
}

#[test]
fn too_deep_a_stack_keeps_its_innermost_frames() {
    for python in Python::all() {
        let scratch = Scratch::new();
        let trace = python.job(&scratch, "too_deep.py").trace();
        let open = &events(&trace, &scratch, "deep", "open")[0];
        assert_eq!(open.own_lines(), vec![line("too_deep.py", "descend"); 1024]);
        assert_eq!(open.stack_cut, Some(true));
    }
}

#[test]
fn python_frames_lie_between_the_native_frames_that_they_ran_between() {
    let scratch = Scratch::new();
    build_extension(&scratch, &[]);
    let (c, py) = (|at| line("extension.c", at), |at| line("mixed.py", at));
    let middle = py("middle");
    let expected = [
        c("save"),
        py("save"),
        c("call"),
        middle.clone(),
        middle,
        c("call"),
        py("outer"),
    ];
    for python in Python::all() {
        let trace = python.job(&scratch, "mixed.py").trace();
        let write = &events(&trace, &scratch, "extension", "write")[0];
        assert_eq!(write.own_lines(), expected);
        assert_eq!(
            (write.place(), write.stack_cut),
            (Some(c("save")), Some(false))
        );
        let from_python = write.frames().iter().skip_while(|at| at.module.is_some());
        let mut modules = from_python.filter_map(|frame| frame.module.as_deref());
        assert!(
            modules.all(|module| python.program != *module),
            "{write:#?}"
        );
    }
}

#[test]
fn a_cut_native_stack_keeps_its_python_frames() {
    let scratch = Scratch::new();
    build_extension(&scratch, NO_UNWIND_TABLES);
    let expected = ["save", "middle", "middle", "outer"].map(|at| line("mixed.py", at));
    for python in Python::all() {
        // Nothing is recorded from a stack that reaches the interpreter.
        let job = python.job(&scratch, "mixed.py");
        let trace = job
            .run_flags(["--include", &scratch.logged("extension")])
            .trace();
        let write = &events(&trace, &scratch, "extension", "write")[0];
        let lines = python_frames(write).into_iter().filter_map(|at| at.place());
        assert_eq!(Vec::from_iter(lines), expected);
        assert_eq!(write.stack_cut, Some(true));
    }
}

#[test]
fn a_handler_that_interrupts_the_interpreter_gets_true_frames_or_none() {
    // Outermost first; the program's other stacks are beginnings of these.
    const POSSIBLE: [&[&str]; 3] = [
        &["<module>", "churn", "leaf"],
        &["<module>", "churn", "values", "leaf"],
        &["<module>", "churn", "fresh", "<module>", "leaf"],
    ];
    let scratch = Scratch::in_memory();
    build_extension(&scratch, &[]);
    for python in Python::all() {
        let trace = python.job(&scratch, "interrupted.py").trace();
        let writes = events(&trace, &scratch, "extension", "write");
        assert_eq!(writes.len().to_string(), trace.outcome.stdout.trim());
        let mut with_frames = 0;
        for write in &writes {
            let frames = python_frames(write).into_iter().rev();
            let names = Vec::from_iter(frames.filter_map(|frame| frame.function.as_deref()));
            let is_possible = POSSIBLE.iter().any(|stack| stack.starts_with(&names));
            assert!(is_possible, "{write:#?}");
            with_frames += usize::from(!names.is_empty());
        }
        assert!(with_frames > writes.len() / 2, "{with_frames}");
    }
}

#[test]
fn daemon_threads_go_on_after_their_states_are_freed() {
    let scratch = Scratch::in_memory();
    build_extension(&scratch, &[]);
    for python in Python::all() {
        // Makes freed memory useless at once.
        let job = python
            .job(&scratch, "daemons.py")
            .env("PYTHONMALLOC", "debug");
        let writes = events(&job.trace(), &scratch, "extension", "write");
        let (first, last) = (writes.first().unwrap(), writes.last().unwrap());
        assert_eq!(first.own_lines().get(1), Some(&line("daemons.py", "save")));
        assert!(python_frames(last).is_empty(), "{last:#?}");
        scratch.empty_work();
    }
}

#[test]
fn recovery_keeps_the_frames_of_a_checkpoint_and_shares_them_with_later_ones() {
    let is_earlier = |location: &&Location| {
        (location.frames.iter()).any(|frame| frame.function.as_deref() == Some("earlier"))
    };
    let count_earlier = |catalog: &Catalog| catalog.locations.iter().filter(is_earlier).count();

    let (python, scratch) = (Python::all().next().unwrap(), Scratch::new());
    let spools = scratch.path("spools");
    fs::create_dir(&spools).unwrap();
    let job = python.job(&scratch, "killed.py");
    let (mut running, log) = job.run_flags(["--spool".as_ref(), &*spools]).start_traced();
    running.wait_for(&scratch.work().join("first-half"));

    let partial = fs::File::open(&Output::partials_of(&log.path)[0]).unwrap();
    let deadline = Instant::now() + Duration::from_secs(120);
    while count_earlier(&wakeline_wake::resume(&partial, Vec::new()).unwrap().catalog) == 0 {
        assert!(Instant::now() < deadline, "no checkpoint holds the frame");
        std::thread::sleep(Duration::from_millis(20));
    }
    fs::write(scratch.work().join("checkpointed"), "").unwrap();
    running.wait_for(&scratch.work().join("second-half"));
    drop(running);

    let recovered = scratch.path("recovered.wake");
    let recover = scratch.job(WAKELINE).arg("recover").arg(&spools);
    recover.arg("-o").arg(&recovered).succeed();
    let log = Log::at(&recovered);
    assert_eq!(witness::check(&log, &scratch), 3);
    let input = wakeline_input::open(&recovered).unwrap();
    assert_eq!(count_earlier(input.source().catalog()), 1);
    // Native frames from before the checkpoint are resolved too.
    let write = &events(&log, &scratch, "witness-*", "write")[0];
    assert!(
        write
            .frames()
            .iter()
            .any(|at| at.module.is_some() && at.function.is_some())
    );
}
