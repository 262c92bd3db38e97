//! What holds for all four collectors.

use std::os::unix::process::CommandExt;
use std::thread;

use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};
use wakeline_sdk::scopes::{self, Gauge};
use wakeline_sdk::tasks::{self, Range};
use wakeline_sdk::tensors::{self, View};
use wakeline_sdk::{CollectorError, Session, counters};

use crate::support::{Log, Program, column, in_fork, list, named, stderr};

const COLLECTORS: [&str; 4] = ["counters", "tasks", "tensors", "scopes"];

/// Uses each collector this many times, with this name for everything.
fn work(name: &str, times: u64) {
    let gauge = Gauge::shared(name, None).unwrap();
    for round in 0..times {
        let (_scope, _span) = (scopes::enter(name), counters::measure(name));
        let task = tasks::Builder::new(name)
            .updates(Range::bytes(0, 8))
            .submit()
            .unwrap();
        let _run = task.run();
        gauge.set(round);
        tensors::Builder::new(name)
            .after(task)
            .dump(&View::new(&[round; 64], &[64]))
            .unwrap();
    }
}

/// How often each collector recorded the name.
fn counts(log: &Log, name: &str) -> [u64; 4] {
    let [counters, tasks, tensors, scopes] = COLLECTORS.map(|collector| log.json(collector));
    let rows =
        |rows: &Value| Vec::from_iter(list(rows).iter().filter(|it| it["name"] == name).cloned());
    let sum = |of: &Value, key| rows(of).iter().map(|row| row[key].as_u64().unwrap()).sum();
    [
        sum(&counters["spans"], "readings"),
        list(&tasks["graphs"])
            .iter()
            .map(|graph| sum(&graph["tasks"], "runs"))
            .sum(),
        rows(&tensors["tensors"])
            .iter()
            .filter(|it| it["content"] == "whole")
            .count() as u64,
        sum(&scopes["scopes"], "entries"),
    ]
}

#[test]
fn threads_and_children_forked_among_them_lose_nothing_and_export_the_same_twice() {
    let program = Program::new(|_| {
        let mut inherited = Some((scopes::enter("parent"), counters::measure("parent")));
        thread::scope(|scope| {
            (0..32).for_each(|_| _ = scope.spawn(|| work("thread", 40)));
            for _ in 0..8 {
                in_fork(|| {
                    work("child", 5);
                    inherited.take();
                });
            }
        });
    });
    let log = program.trace("");
    assert_eq!(counts(&log, "thread"), [32 * 40; 4]);
    assert_eq!(counts(&log, "child"), [8 * 5; 4]);
    assert_eq!(counts(&log, "parent"), [1, 0, 0, 1]);
    let json = log.json("tasks");
    assert_eq!(json["accounting"][0]["attempted"], 3 * (32 * 40 + 8 * 5));
    for graph in list(&json["graphs"]) {
        let tasks = list(&graph["tasks"]).len();
        assert_eq!(
            column(&graph["tasks"], "number"),
            json!(Vec::from_iter(1..=tasks))
        );
        assert_eq!(list(&graph["edges"]).len(), tasks - 1);
    }
    let others = [
        "counters --csv --by-thread",
        "tasks --dot",
        "tensors --json",
        "scopes --json",
    ];
    for arguments in COLLECTORS.into_iter().chain(others) {
        assert_eq!(
            log.text(&format!("{arguments} --strict")),
            log.text(arguments)
        );
    }
}

#[test]
fn a_second_session_holds_nothing_of_the_first() {
    let program = Program::new(|_| {
        work("before", 2);
        // Just enough for the second session with its fork.
        tensors::set_budget(4 * 512);
        let session = Session::open("first.wake").unwrap();
        work("first", 3);
        let stale = tasks::Builder::new("first").submit().unwrap();
        let still_open = (
            scopes::enter("first"),
            counters::measure("first"),
            stale.run(),
        );
        session.close().unwrap();
        work("between", 2);
        let session = Session::open("second.wake").unwrap();
        tasks::Builder::new("second").after(stale).submit().unwrap();
        work("second", 3);
        drop(still_open);
        in_fork(|| work("child", 1));
        session.close().unwrap();
    });
    program.alone("");
    let (first, second) = (program.log("first.wake"), program.log("second.wake"));
    assert_eq!(counts(&first, "first"), [3, 4, 3, 4]);
    assert_eq!(counts(&second, "second"), [3; 4]);
    for collector in COLLECTORS {
        let text = second.text(&format!("{collector} --json --strict"));
        let is_foreign = |name| text.contains(&format!("\"{name}\""));
        assert!(
            !["before", "first", "between", "explicit"]
                .into_iter()
                .any(is_foreign),
            "{text}"
        );
    }
    assert_eq!(
        column(&second.json("tasks")["graphs"][0]["tasks"], "number"),
        json!([1, 2, 3, 4])
    );
}

#[test]
fn programs_that_one_process_runs_have_separate_graphs() {
    let log = Program::new(|argument| {
        work("step", 2);
        if argument == "first" {
            let mut words = std::env::args();
            let mut again = std::process::Command::new(words.next().unwrap());
            panic!(
                "{}",
                again
                    .args(words)
                    .env("COLLECTORS_TEST_ARGUMENT", "second")
                    .exec()
            );
        }
    })
    .trace("first");
    assert_eq!(counts(&log, "step"), [4; 4]);
    let graphs = &log.json("tasks")["graphs"];
    assert_eq!(column(graphs, "critical_path"), json!([[1, 2], [1, 2]]));
}

#[test]
fn what_is_open_at_a_crash_shows_as_unfinished() {
    let program = Program::new(|_| {
        work("done", 1);
        let _open = (
            scopes::enter("fatal"),
            tasks::Builder::new("fatal").submit().unwrap().run(),
        );
        // SAFETY: it ends the process.
        unsafe { libc::raise(libc::SIGKILL) };
    });
    let (log, _) = program.trace_with(&[], "");
    assert_eq!(counts(&log, "done"), [1; 4]);
    assert_eq!(
        named(&log.json("scopes")["scopes"], "fatal")["unfinished"],
        1
    );
    let json = log.json("tasks");
    let task = named(&json["graphs"][0]["tasks"], "fatal");
    assert!(
        task["start_ns"].is_u64() && task["duration_ns"].is_null(),
        "{task}"
    );
}

#[test]
fn a_full_spool_drops_records_and_counts_every_one() {
    let program = Program::new(|_| {
        // While `run` is stopped, nothing empties the spool. Otherwise it can keep up.
        let run = rustix::process::getppid().unwrap();
        kill_process(run, Signal::STOP).unwrap();
        tensors::dump("large", &View::new(&vec![1u64; 1 << 20], &[1 << 20])).unwrap();
        (0..20_000).for_each(|_| drop(scopes::enter("flood")));
        kill_process(run, Signal::CONT).unwrap();
    });
    let (log, output) = program.trace_with(&["--spool-limit", "64K"], "");
    assert!(output.status.success(), "{}", stderr(&output));
    let (scopes, pieces) = (
        &log.json("scopes")["accounting"][0],
        &log.json("tensors")["accounting"][1],
    );
    assert_eq!([&scopes["attempted"], &pieces["attempted"]], [40_000, 2048]);
    assert!(
        scopes["dropped"] != 0 && pieces["dropped"] != 0,
        "{scopes} {pieces}"
    );
}

#[test]
fn unbalanced_ends_and_calls_during_teardown_are_errors_or_counted_drops() {
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            work("late", 1);
        }
    }
    thread_local!(static LATE: Late = const { Late });

    let log = Program::new(|_| {
        let task = tasks::Builder::new("task").submit().unwrap();
        let (scope, run, span) = (
            scopes::begin("scope"),
            task.begin(),
            counters::begin("span"),
        );
        let end_all = move || [scopes::end(scope), tasks::end(run), counters::end(span)];
        let unbalanced = [Err(CollectorError::Unbalanced); 3];
        assert_eq!(thread::spawn(end_all).join().unwrap(), unbalanced);
        assert_eq!(end_all(), [Ok(()); 3]);
        assert_eq!(end_all(), unbalanced);
        // Destructors run in the opposite order to first use.
        thread::spawn(|| LATE.with(|_| work("early", 1)))
            .join()
            .unwrap();
    })
    .trace("");
    assert_eq!(counts(&log, "early"), [1; 4]);
    assert_eq!(counts(&log, "late"), [0, 0, 1, 0]);
    for collector in ["scopes", "tasks"] {
        let causes = &log.json(collector)["accounting"][0]["dropped_by_cause"];
        assert_eq!([&causes["unbalanced"], &causes["teardown"]], [2, 1]);
    }
    let counters = log.json("counters");
    assert_eq!(counters["accounting"][0]["dropped_by_cause"]["teardown"], 1);
}

#[test]
fn a_log_without_records_says_so_and_bad_usage_is_refused() {
    let program = Program::new(|_| {});
    let log = program.trace("");
    for collector in COLLECTORS {
        assert!(log.text(collector).starts_with("This input has no "));
    }
    let usages = [
        "scopes --path x",
        "tasks --dot --json",
        "tensors --atol 1",
        "tensors --diff x --rtol nan",
        "tensors --fail",
    ];
    for arguments in usages {
        assert_eq!(log.inspect(arguments).status.code(), Some(2), "{arguments}");
    }
    for (arguments, cause) in [
        ("tensors --diff run-.wake", "neither input"),
        ("tensors --npy run-.wake/x", "cannot write"),
    ] {
        let output = log.inspect(arguments);
        assert!(
            output.status.code() == Some(1) && stderr(&output).contains(cause),
            "{output:?}"
        );
    }
}

#[test]
fn the_loggers_own_writes_are_no_gap() {
    let program = Program::new(|_| {
        wakeline_sdk::log!(wakeline_sdk::logger::Level::Warn, "said directly");
        work("once", 1);
    });
    let (log, output) = program.trace_with(&[], "");
    let printed = stderr(&output);
    assert!(
        printed.contains("said directly") && !printed.contains("unseen"),
        "{printed}"
    );
    assert_eq!(counts(&log, "once"), [1; 4]);
}
