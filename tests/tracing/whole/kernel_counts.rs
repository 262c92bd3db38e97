//! What the kernel counted is an event, a call that is left out, or an `unseen` gap.

use serde::Deserialize;

use super::{gap_reasons, report_json};
use crate::support::{Frame, Scratch, Trace, line};

fn unseen(trace: &Trace) -> String {
    let gaps = trace.report().gaps;
    assert!(gaps.iter().all(|gap| gap.reason == "unseen"), "{gaps:#?}");
    gaps.into_iter().map(|gap| gap.detail + "\n").collect()
}

fn offsets(trace: &Trace, path: &str) -> Vec<Option<u64>> {
    Vec::from_iter(trace.events_on(path, "write").iter().map(|it| it.offset))
}

#[test]
fn a_few_bytes_are_missed_with_a_gap_wherever_they_are_written() {
    let scratch = Scratch::new();
    let program = scratch.compile("whole/bypass.c", &[]);
    let places = "main thread exec _exit child parent parent_thread killed_child killed";
    let cases = places.split(' ').map(|place| ["pwrite", place]);
    for case in cases.chain([["write", "main"]]) {
        scratch.empty_work();
        let trace = scratch.job(&program).args(case).trace_any_ending();
        let gaps = unseen(&trace);
        assert!(
            gaps.contains("counted 3 bytes written by"),
            "{case:?}: {gaps}"
        );
        assert!(gaps.contains(program.to_str().unwrap()), "{case:?}: {gaps}");
        assert!(trace.outcome.stderr.contains("unseen"), "-q still warns");
        // Only the `pwrite` named its own offset.
        let written = offsets(&trace, &scratch.logged("data"));
        assert_eq!(written, [Some(0), None, None], "{case:?}");
        if case[1] == "child" {
            let innocent = offsets(&trace, &scratch.logged("innocent"));
            assert_eq!(innocent, [Some(0), Some(1)]);
        }

        scratch.empty_work();
        let control = scratch
            .job(&program)
            .args(["nothing", case[1]])
            .trace_any_ending();
        assert_eq!(unseen(&control), "", "{case:?}");
        let written = offsets(&control, &scratch.logged("data"));
        assert_eq!(written, [Some(0), Some(0), Some(1)]);
    }
}

#[test]
fn reads_and_seeks_are_missed_with_a_gap() {
    let scratch = Scratch::new();
    let program = scratch.compile("whole/bypass.c", &[]);
    for (what, words) in [
        ("read", "data (moved by 3 bytes)"),
        ("seek", "data (moved by 3 bytes)"),
        ("pread", "bytes read by"),
    ] {
        let trace = scratch.job(&program).args([what, "main"]).trace();
        assert!(unseen(&trace).contains(words), "{what}: {}", unseen(&trace));
        let written = offsets(&trace, &scratch.logged("data"));
        assert_eq!(written, [Some(0), None, None], "{what}");
    }
}

#[test]
fn a_descriptor_that_is_replaced_unseen_is_a_gap() {
    let scratch = Scratch::new();
    let program = scratch.compile("whole/bypass.c", &[]);
    let ways = "reopen reopen_at_once reopen_and_close reopen_then_libc_close reopen_then_dup2 \
                reopen_then_closefrom dup2 was_pipe";
    let ways = ways.split(' ').map(|what| [what, "main"]);
    for case in ways.chain([["reopen", "exec"], ["reopen", "_exit"]]) {
        let trace = scratch.job(&program).args(case).trace();
        let file = if case[0] == "was_pipe" {
            "other"
        } else {
            "data"
        };
        let words = format!("{} (closed or replaced)", scratch.logged(file));
        assert!(
            unseen(&trace).contains(&words),
            "{case:?}: {}",
            unseen(&trace)
        );
    }
}

#[test]
fn what_libc_and_the_loader_do_for_themselves_is_no_gap() {
    let scratch = Scratch::new();
    let program = scratch.compile("whole/libc_own.c", &[]);
    let uses = "loader refused locale processors users names semaphore counter copies aio reopen";
    for what in uses.split(' ') {
        let trace = scratch.job(&program).arg(what).trace();
        assert_eq!(unseen(&trace), "", "{what}");
    }
}

#[test]
fn what_the_loader_writes_is_no_gap() {
    let scratch = Scratch::new();
    let script = "echo a; export LD_PRELOAD=/absent.so; /bin/echo b; exec /bin/echo c";
    assert_eq!(unseen(&scratch.job("sh").args(["-c", script]).trace()), "");
}

#[test]
fn files_that_libc_opens_in_several_programs_at_once_keep_their_offsets() {
    let script = "for n in 1 2 3 4 5 6 7 8; do
        getent passwd $(yes root | head -500) >/dev/null &
        getent -s files hosts $(yes localhost | head -500) >/dev/null &
    done; wait";
    let scratch = Scratch::new();
    let trace = scratch.job("sh").args(["-c", script]).trace();
    assert_eq!(super::gap_reasons(&trace), [""; 0]);
}

#[test]
fn ordinary_programs_have_no_such_gap() {
    let script = r#"
        echo 'int main(void) { return 0; }' > a.c; printf 'a: a.c\n\tgcc a.c -o a\n' > Makefile
        make -s && ./a && tar czf all.tgz a a.c && tar xzf all.tgz && cp -r . ../copy
        ls -l | sort | uniq -c | sed s/a/b/ > list; date > /dev/null; id > /dev/null
        git init -q . && git add -A && git -c user.name=a -c user.email=a@b commit -qm first
        perl -e 'open F, ">p"; print F `cat a.c`; system "true"; exec "true"'
        python3 -c 'import json, multiprocessing as m, ssl; print(m.Pool(2).map(abs, [1, 2]))'
        yes | head -1; sleep 60 & kill -9 $!; wait; true"#;
    let scratch = Scratch::new();
    let job = scratch.job("bash").args(["-ec", script]);
    let gaps = job.env("LC_ALL", "C.UTF-8").trace().report().gaps;
    assert!(gaps.iter().all(|gap| gap.reason != "unseen"), "{gaps:#?}");
}

#[derive(Deserialize)]
struct LeftOut {
    kind: String,
    op: String,
    site: Option<Frame>,
    calls: u64,
    bytes: u64,
    seconds: f64,
}

#[test]
fn calls_that_are_left_out_are_counted_and_timed_by_site() {
    let scratch = Scratch::new();
    let job = scratch.job(scratch.compile("whole/left_out.c", &[]));
    let trace = job.run_flags(["--exclude", "*.secret"]).trace_any_ending();
    trace.assert_complete();
    assert_eq!(gap_reasons(&trace), [""; 0]);
    let events = trace.events();
    assert!(events.iter().all(|it| it.path == scratch.logged("kept")));
    assert_eq!(trace.info().accounting[0].recorded, events.len() as u64);

    let rows: Vec<LeftOut> =
        serde_json::from_value(report_json(&trace)["left_out"].take()).unwrap();
    for (kind, op, expected) in [
        ("pipe", "write", (1001, 3007)),
        ("socket", "write", (6, 30)),
        ("socket", "read", (7, 30)),
        ("other", "write", (5, 12)),
        ("other", "read", (1, 8)),
        ("other", "open", (1, 0)),
        ("other", "stat", (1, 0)),
        ("other", "close", (1, 0)),
    ] {
        let rows = rows.iter().filter(|row| row.kind == kind && row.op == op);
        let sums = rows.fold((0, 0), |sums, row| (sums.0 + row.calls, sums.1 + row.bytes));
        assert_eq!(sums, expected, "{kind} {op}");
    }
    let on_terminal = rows
        .iter()
        .filter(|row| row.kind == "terminal" && row.op == "write");
    let lengths = Vec::from_iter(on_terminal.map(|row| row.bytes));
    assert!(
        lengths.len() == 4 && lengths.iter().all(|bytes| *bytes >= 2),
        "{lengths:?}"
    );
    let at = |mark| {
        let place = Some(line("whole/left_out.c", mark));
        let is_there = |row: &&LeftOut| row.site.as_ref().and_then(Frame::place) == place;
        rows.iter().find(is_there).unwrap()
    };
    assert_eq!((at("many").calls, at("one").calls), (1000, 1));
    assert!(at("waits").seconds > 0.04);
    assert!(trace.read(&["report"]).contains("terminal"));
}
