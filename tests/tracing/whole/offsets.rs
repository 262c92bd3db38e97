//! An offset is where the bytes really are in the file, or null.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::{gap_detail, gap_reasons};
use crate::support::{Event, Job, Scratch, Trace};

fn compile(scratch: &Scratch) -> PathBuf {
    scratch.compile("whole/offsets.c", &["-luring"])
}

fn stamps(scratch: &Scratch, trace: &Trace) -> Vec<Event> {
    trace.assert_complete();
    stamps_so_far(scratch, trace)
}

fn stamps_so_far(scratch: &Scratch, trace: &Trace) -> Vec<Event> {
    let mut writes = trace.events_with(&["--path", &scratch.logged("data")]);
    writes.retain(|event| event.op == "write" && event.bytes == Some(8));
    writes
}

/// Looks for each write's stamp at its offset. Gives the counts of known and of null offsets.
#[track_caller]
fn look_up(scratch: &Scratch, writes: Vec<Event>, way: &str) -> (usize, usize) {
    let content = fs::read(scratch.logged("data")).unwrap();
    let (mut counts, mut known, mut null) = (HashMap::<u32, u32>::new(), 0, 0);
    for write in writes {
        let count = counts.entry(write.tid).or_default();
        *count += 1;
        let stamp = [write.tid, *count].map(u32::to_ne_bytes).concat();
        match write.offset.map(|offset| offset as usize) {
            Some(at) => {
                assert_eq!(
                    content.get(at..at + 8),
                    Some(&stamp[..]),
                    "{way}: {write:#?}"
                );
                known += 1;
            }
            None => null += 1,
        }
    }
    (known, null)
}

/// The same for a whole log, whose gap must count the null ones.
#[track_caller]
fn check(scratch: &Scratch, trace: &Trace, way: &str) -> (usize, usize) {
    let (known, null) = look_up(scratch, stamps(scratch, trace), way);
    match null {
        // The ring's own write has no stamp, and a gap of its own.
        0 if way == "io_uring" => {}
        0 => assert!(!gap_reasons(trace).contains(&"offset".into()), "{way}"),
        _ => assert!(gap_detail(trace, "offset").contains(&format!(" {null} transfer"))),
    }
    (known, null)
}

fn all_are_known(ways: &[(&str, usize)]) {
    let scratch = Scratch::new();
    let job = scratch.job(compile(&scratch));
    for (way, writes) in ways {
        scratch.empty_work();
        assert_eq!(
            check(&scratch, &job.clone().arg(way).trace(), way),
            (*writes, 0),
            "{way}"
        );
    }
}

#[test]
fn descriptors_that_share_a_file_or_a_position() {
    all_are_known(&[
        ("two_appenders", 11),
        ("pwrite_append", 3),
        ("flag_set_later", 2),
        ("two_opens", 11),
        ("duplicates", 29),
        ("duplicate_closed", 3),
        ("fork", 4),
        ("sent", 11),
    ]);
}

#[test]
fn positions_that_move_where_no_interposer_sees_it() {
    all_are_known(&[
        ("psiginfo", 3),
        ("backtrace", 2),
        ("wordexp", 2),
        ("io_uring", 2),
    ]);
}

#[test]
fn redirections_of_the_shell() {
    let scratch = Scratch::new();
    let program = compile(&scratch);
    let script = r#"printf old > data
        { "$0" stdout; printf x; "$0" stdout; } 1<>data 2>&1
        "$0" stdout >> data 2>> data"#;
    let trace = scratch.job("sh").args(["-c", script]).arg(program).trace();
    assert_eq!(check(&scratch, &trace, "redirections"), (9, 0));
}

fn bursts<'a>(scratch: &'a Scratch, program: &Path, redirection: &str, between: &str) -> Job<'a> {
    scratch.empty_work();
    let script = format!(r#"exec "$0" bursts {between} {redirection} data 2>&1"#);
    scratch.job("sh").args(["-c", &script]).arg(program)
}

#[test]
fn bursts_on_a_shared_position_keep_their_offsets_when_sharers_take_turns() {
    let scratch = Scratch::new();
    let program = compile(&scratch);
    for redirection in [">", ">>"] {
        for (between, writes) in [
            ("nothing", 3000),
            ("duplicate", 6000),
            ("partner", 6000),
            ("seek", 3000),
            ("child", 3000),
        ] {
            let trace = bursts(&scratch, &program, redirection, between).trace();
            assert_eq!(check(&scratch, &trace, between), (writes, 0), "{between}");
        }
    }
}

#[test]
fn bursts_of_appends_keep_their_offsets_beside_another_open() {
    let scratch = Scratch::new();
    let trace = bursts(&scratch, &compile(&scratch), ">>", "another_open").trace();
    assert_eq!(check(&scratch, &trace, "another_open"), (3003, 0));
}

#[test]
fn a_burst_that_the_kernel_does_not_confirm_is_null_and_never_wrong() {
    let scratch = Scratch::new();
    let program = compile(&scratch);
    for between in ["outsider", "threads"] {
        let trace = bursts(&scratch, &program, ">", between).trace();
        let (known, null) = check(&scratch, &trace, between);
        assert!(known + null == 3000 && null <= 512, "{known} and {null}");
    }

    let trace = bursts(&scratch, &program, ">", "killed").trace_any_ending();
    let (known, null) = look_up(&scratch, stamps_so_far(&scratch, &trace), "killed");
    assert!(known + null == 3001 && null <= 512, "{known} and {null}");
    assert_eq!(null > 0, gap_reasons(&trace).contains(&"offset".into()));
}

#[test]
fn racing_writers_get_null_and_never_a_wrong_offset() {
    let scratch = Scratch::new();
    let job = scratch.job(compile(&scratch));
    for who in ["threads", "processes"] {
        for how in ["shared", "shared_append", "own_append"] {
            scratch.empty_work();
            let way = format!("racing_{who}_{how}");
            let (known, null) = check(&scratch, &job.clone().arg(&way).trace(), &way);
            assert!(
                known + null == 15_002 && known >= 2,
                "{way}: {known} and {null}"
            );
            // A private descriptor's position says where its append ended.
            assert!(how != "own_append" || null == 0, "{way}: {null}");
        }
    }
}

#[test]
fn racing_seeks_give_null_and_never_a_wrong_offset() {
    let scratch = Scratch::in_memory();
    let job = scratch.job(compile(&scratch));
    for way in [
        "seeking_thread",
        "seeking_process",
        "seeking_process_program",
    ] {
        scratch.empty_work();
        let trace = job.clone().arg(way).trace();
        let found = Vec::from_iter(trace.outcome.stdout.lines().map(|at| at.parse().ok()));
        let writes = stamps(&scratch, &trace);
        assert_eq!(writes.len(), 1 + found.len());
        let pairs = writes[1..].iter().zip(found);
        let wrong = pairs.filter(|(write, at)| write.offset.is_some() && write.offset != *at);
        assert_eq!(wrong.count(), 0, "{way}");
    }
}

#[test]
fn a_substitution_that_cannot_be_traced_is_a_gap() {
    let scratch = Scratch::new();
    let job = scratch.job(compile(&scratch));
    assert_eq!(gap_reasons(&job.clone().arg("wordexp").trace()), [""; 0]);
    assert!(gap_detail(&job.arg("cleared_wordexp").trace(), "untraced").contains("wordexp"));
}
