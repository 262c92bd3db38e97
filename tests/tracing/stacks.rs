//! Call stacks, frame by frame, against known lines.

use std::collections::BTreeSet;

use crate::support::{Event, Line, Scratch, Trace, line};

const SHAPES: &str = "stacks/shapes.c";
const PLUGIN: &str = "stacks/plugin.c";
const LOADER: &str = "stacks/loader.c";
const ROUNDS: usize = 3;
const DEPTHS: usize = 40;

fn marks(scratch: &Scratch, trace: &Trace) -> Vec<Event> {
    trace.events_on(&scratch.logged("marks"), "write")
}

/// The markers of the stack that writes at `offset` in `shapes.c`.
fn expected_markers(offset: usize) -> Vec<&'static str> {
    match offset {
        0 => vec!["inner", "outer", "call_outer"],
        1 => vec!["leaf", "left", "call_left"],
        2 => vec!["leaf", "right", "call_right"],
        3 => vec!["leaf", "padded", "detour", "call_detour"],
        4 => vec!["leaf", "padded", "call_padded"],
        5 => vec!["leaf", "compare", "call_qsort"],
        6 => vec!["leaf", "handle", "call_raise"],
        7 => vec!["leaf", "work"],
        _ => {
            let descents = vec!["descend"; offset - 100];
            [&["leaf", "bottom"], &descents[..], &["call_descend"]].concat()
        }
    }
}

fn compile_shapes(scratch: &Scratch, flags: &[&str]) -> std::path::PathBuf {
    let sizes = [format!("-DROUNDS={ROUNDS}"), format!("-DDEPTHS={DEPTHS}")];
    scratch.compile(SHAPES, &[flags, &[&sizes[0], &sizes[1]]].concat())
}

fn check_shapes(flags: &[&str]) {
    let scratch = Scratch::new();
    let program = compile_shapes(&scratch, flags);
    let events = marks(&scratch, &scratch.job(&program).trace_unchanged());
    assert_eq!(events.len(), ROUNDS * (8 + DEPTHS));
    for event in &events {
        let markers = expected_markers(event.offset.unwrap() as usize);
        let expected = Vec::from_iter(markers.iter().map(|marker| line(SHAPES, marker)));
        assert_eq!(event.own_lines(), expected, "{markers:?}: {event:#?}");
        assert_eq!(event.place().as_ref(), expected.first());
        assert_eq!(event.stack_cut, Some(false), "{event:#?}");
        assert_eq!(event.tid != event.pid, markers.contains(&"work"));

        let site = event.site.as_ref().unwrap();
        assert_eq!(site.function.as_deref(), Some(markers[0]));
        assert_eq!(site.module.as_deref(), program.to_str());
    }
    let threads = BTreeSet::from_iter(events.iter().map(|event| event.tid));
    assert_eq!(threads.len(), 1 + ROUNDS);
}

#[test]
fn position_independent_without_frame_pointers() {
    check_shapes(&["-fPIE", "-pie", "-fomit-frame-pointer"]);
}

#[test]
fn at_a_fixed_address_without_frame_pointers() {
    check_shapes(&["-fno-PIE", "-no-pie", "-fomit-frame-pointer"]);
}

#[test]
fn unoptimised_with_frame_pointers() {
    check_shapes(&["-O0", "-fno-omit-frame-pointer"]);
}

#[test]
fn fortified_and_bound_without_a_linkage_table() {
    check_shapes(&["-D_FORTIFY_SOURCE=2", "-fno-plt", "-Wl,-z,now", "-gdwarf-4"]);
}

#[test]
fn a_stack_keeps_1024_frames_and_a_deeper_one_says_that_it_is_cut() {
    const DEEP: &str = "stacks/deep.c";
    let scratch = Scratch::new();
    let trace = scratch.job(scratch.compile(DEEP, &[])).trace();
    let [cut, whole] = &marks(&scratch, &trace)[..] else {
        panic!("the program makes two marks");
    };
    assert_eq!((whole.stack_cut, whole.frames().len()), (Some(false), 1024));
    assert_eq!(whole.own_lines().last(), Some(&line(DEEP, "whole")));
    assert_eq!(cut.stack_cut, Some(true));
    let lines = cut.own_lines();
    assert_eq!(lines[0], line(DEEP, "bottom"));
    assert_eq!(lines[1..1024], vec![line(DEEP, "descend"); 1023]);
}

#[test]
fn through_a_shared_library() {
    let scratch = Scratch::new();
    let library = scratch.compile_as("libsave.so", PLUGIN, &["-shared", "-fPIC"]);
    let program = scratch.compile("stacks/linked.c", &["-L..", "-lsave"]);
    // The loader then knows the library by a relative name.
    let trace = scratch.job(program).env("LD_LIBRARY_PATH", "..").trace();
    let event = &marks(&scratch, &trace)[0];
    let expected = [line(PLUGIN, "first"), line("stacks/linked.c", "call")];
    assert_eq!(event.own_lines(), expected);
    assert_eq!(event.frames()[0].module.as_deref(), library.to_str());
}

/// Nothing but the loader's list tells such objects apart, though their code is elsewhere.
#[test]
fn through_a_library_laid_out_like_the_program() {
    const SAME_PLACE: &str = "-Wl,--section-start=.dynamic=0x40000";
    let scratch = Scratch::new();
    let flags = ["-shared", "-fPIC", SAME_PLACE, "-Wl,-z,norelro"];
    scratch.compile_as("libsave.so", PLUGIN, &flags);
    let flags = ["-L..", "-lsave", SAME_PLACE, "-Wl,-z,norelro"];
    let program = scratch.compile("stacks/linked.c", &flags);
    let trace = scratch.job(program).env("LD_LIBRARY_PATH", "..").trace();
    let expected = [line(PLUGIN, "first"), line("stacks/linked.c", "call")];
    assert_eq!(marks(&scratch, &trace)[0].own_lines(), expected);
}

fn check_plugins(link_flag: &str, name: impl Fn(&Scratch, &str) -> String) {
    let scratch = Scratch::new();
    scratch.compile_as("first.so", PLUGIN, &["-shared", "-fPIC", link_flag]);
    let flags = ["-shared", "-fPIC", "-DSECOND", link_flag];
    scratch.compile_as("second.so", PLUGIN, &flags);
    let order = ["first", "first", "first", "second", "first", "second"];
    let job = scratch.job(scratch.compile(LOADER, &["-ldl"]));
    let trace = job.args(order.map(|which| name(&scratch, which))).trace();

    let addresses = Vec::from_iter(trace.outcome.stdout.lines());
    assert_eq!(addresses[2], addresses[3], "the addresses must be reused");
    let stacks: Vec<Vec<Line>> = (marks(&scratch, &trace).iter().map(Event::own_lines)).collect();
    let expected = order.map(|which| vec![line(PLUGIN, which), line(LOADER, "call")]);
    assert_eq!(stacks, expected);
}

#[test]
fn a_library_loaded_where_another_was_gets_its_own_lines() {
    check_plugins("-Wl,--build-id", |scratch, which| {
        format!("{}.so", scratch.path(which).display())
    });
}

#[test]
fn so_does_one_loaded_by_a_relative_path() {
    check_plugins("-Wl,--build-id", |_, which| format!("../{which}.so"));
}

#[test]
fn so_does_one_without_a_build_id() {
    check_plugins("-Wl,--build-id=none", |_, which| format!("../{which}.so"));
}

#[test]
fn a_stack_that_repeats_is_stored_once() {
    let scratch = Scratch::new();
    let job = scratch.job(compile_shapes(&scratch, &[]));
    let trace = job.run_flags(["--no-samples"]).trace();
    // One for each mark, and one for the open.
    assert_eq!(trace.info().stacks as usize, 8 + DEPTHS + 1);
}

#[test]
fn stacks_can_be_turned_off() {
    let scratch = Scratch::new();
    let program = compile_shapes(&scratch, &[]);
    for (flags, variable, has_stacks) in [
        (&["--no-stacks"][..], None, false),
        (&[], Some("0"), false),
        (&[], Some("1"), true),
        (&["--no-stacks"], Some("1"), false),
    ] {
        let mut job = scratch.job(&program).run_flags(flags);
        if let Some(value) = variable {
            job = job.env("DXT_ENABLE_STACK_TRACE", value);
        }
        let trace = job.trace();
        assert_eq!(trace.info().run.has_stacks, has_stacks);
        let events = marks(&scratch, &trace);
        assert_eq!(events.len(), ROUNDS * (8 + DEPTHS));
        for event in events {
            assert_eq!(event.site.is_some(), has_stacks, "{flags:?} {variable:?}");
            assert_eq!(event.frames().is_empty(), !has_stacks);
        }
    }
}
