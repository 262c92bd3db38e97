//! A program that uses the SDK, under `wakeline run`. The program is this test executable.

use std::fs::{self, File};
use std::io::Write;
use std::process::Command;
use std::thread;

use rustix::process::{Signal, kill_process};
use serde_json::{Value, json};
use wakeline_sdk::{Builder, Name, Session, span};

use crate::support::{Job, Log, Scratch};

const ROLE: &str = "WAKELINE_TEST_ROLE";
const ONLY_THE_PROGRAM: [&str; 4] = ["--exact", "spans::program", "--ignored", "--nocapture"];
const HOSTILE: &str = "=a,\"b\"\n\u{1b}[2J";

fn write(name: &str, bytes: usize) {
    fs::write(name, vec![0; bytes]).unwrap();
}

fn phases() {
    write("before", 1);
    let step = span!("step", round = 3, loss = 0.5);
    write("in-step", 10);
    {
        let _load = span!("load");
        // Enough to need several segments, each of which must be told the span again.
        let mut file = File::create("in-load").unwrap();
        (0..5000).for_each(|_| file.write_all(&[0; 2]).unwrap());
    }
    let job = Builder::new("job").start();
    let worker = thread::spawn(move || {
        write("beside", 2);
        let _inside = job.enter();
        write("in-job", 100);
    });
    worker.join().unwrap();
    (Builder::new("kernel").record_on(Name::new("gpu0"), 5, 7, &[])).unwrap();
    wakeline_sdk::enter(HOSTILE).set(HOSTILE, HOSTILE);
    write("in-step-again", 20);
    drop(step);
    write("after", 4);
}

fn flood() {
    // While `run` is stopped, nothing empties the spool. Otherwise it can keep up.
    let run = rustix::process::getppid().unwrap();
    kill_process(run, Signal::STOP).unwrap();
    (0..200_000).for_each(|_| drop((span!("outer"), span!("inner"))));
    kill_process(run, Signal::CONT).unwrap();
}

fn workers() {
    let _parent = span!("parent");
    // SAFETY: the child uses only the allocator, which glibc keeps usable, and then ends.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            write("unspanned", 1);
            let _forked = span!("forked");
            write("forked", 2);
            libc::raise(libc::SIGKILL);
        }
        libc::waitpid(child, std::ptr::null_mut(), 0);
    }
    let mut spawned = Command::new(std::env::current_exe().unwrap());
    let spawned = spawned.args(ONLY_THE_PROGRAM).env(ROLE, "session");
    assert!(spawned.status().unwrap().success());
}

#[test]
#[ignore = "the program that the other tests run"]
fn program() {
    match std::env::var(ROLE).as_deref() {
        Ok("phases") => phases(),
        Ok("workers") => workers(),
        Ok("session") => {
            let session = Session::open("own.wake").unwrap();
            drop(span!("in a session"));
            session.close().unwrap();
            drop(span!("after the session"));
        }
        Ok("flood") => flood(),
        Ok("hang") => {
            let _hung = span!("hung", step = 1);
            (0..100_000).for_each(|_| drop(span!("done")));
            // Lets the sealer take the early segments, so that `hung` is in a checkpoint.
            thread::sleep(std::time::Duration::from_millis(300));
            write("ready", 1);
            thread::park();
        }
        _ => {}
    }
}

fn job<'a>(scratch: &'a Scratch, role: &str) -> Job<'a> {
    let job = scratch.job(std::env::current_exe().unwrap());
    let only_work = ["--no-stacks".into(), "--include".into(), scratch.work()];
    // A job that is killed leaves its spool.
    let job = job.env("WAKELINE_SPOOL", scratch.path("spools"));
    job.args(ONLY_THE_PROGRAM)
        .env(ROLE, role)
        .run_flags(only_work)
}

fn lines(log: &Log, flags: &[&str]) -> Vec<Value> {
    let text = log.read(&[&["events", "--format", "jsonl"], flags].concat());
    Vec::from_iter(text.lines().map(|line| serde_json::from_str(line).unwrap()))
}

fn document(log: &Log, command: &str) -> Value {
    serde_json::from_str(&log.read(&[command, "--json"])).unwrap()
}

#[track_caller]
fn with<'a>(rows: &'a [Value], key: &str, value: &str) -> &'a Value {
    (rows.iter().find(|row| row[key] == value)).unwrap_or_else(|| panic!("no {key} {value}"))
}

#[test]
fn io_belongs_to_the_span_around_it() {
    let scratch = Scratch::new();
    let trace = job(&scratch, "phases").trace();
    trace.assert_complete();
    let events = lines(&trace, &[]);
    for (file, span) in [
        ("before", None),
        ("in-step", Some("step")),
        ("in-load", Some("load")),
        ("beside", None),
        ("in-job", Some("job")),
        ("in-step-again", Some("step")),
        ("after", None),
    ] {
        let calls = Vec::from_iter(
            events
                .iter()
                .filter(|it| it["path"] == scratch.logged(file)),
        );
        assert!(calls.len() >= 3, "{file}");
        for call in calls {
            assert_eq!(call["span"], json!(span), "{file}");
            let Some(span) = span.map(|name| with(&events, "name", name)) else {
                continue;
            };
            let ns = |row: &Value, key| row[key].as_u64().unwrap();
            let lasted = ns(span, "start_ns")..=ns(span, "start_ns") + ns(span, "duration_ns");
            assert!(lasted.contains(&ns(call, "start_ns")), "{call} {span}");
        }
    }

    let (last, timely) = events.split_last().unwrap();
    assert!(timely.is_sorted_by_key(|row| row["start_ns"].as_u64()));
    assert_eq!(
        (&last["clock"], &last["start_ns"]),
        (&json!("gpu0"), &json!(5))
    );
    let (step, load) = (with(&events, "name", "step"), with(&events, "name", "load"));
    assert_eq!(
        (&step["kind"], &step["attributes"]),
        (&json!("span"), &json!({"loss": 0.5}))
    );
    assert_eq!((&load["parent"], &load["round"]), (&step["id"], &json!(3)));
    assert!(
        lines(&trace, &["--path", "*"])
            .iter()
            .all(|row| row["kind"] == "io")
    );
    let since = lines(&trace, &["--since", &format!("{}ns", load["start_ns"])]);
    let names = Vec::from_iter(since.iter().filter_map(|row| row["name"].as_str()));
    assert_eq!(names, ["load", "job", HOSTILE]);

    let report = document(&trace, "report");
    let rows = report["spans"].as_array().unwrap();
    let written = ["step", "load", "job"].map(|name| &with(rows, "name", name)["bytes_written"]);
    assert_eq!(written, [30, 10_000, 100]);
    assert_eq!(report["without_span"]["bytes_written"], 7);
    assert_eq!(document(&trace, "info")["spans"], 5);
    let text = trace.read(&["report"]);
    assert!(
        text.contains("I/O by span") && text.contains("(outside all spans)"),
        "{text}"
    );

    assert!(!(text + &trace.read(&["events"])).contains('\u{1b}'));
    for flags in [&[][..], &["--stacks"]] {
        let table = trace.read(&[&["events", "--format", "csv"], flags].concat());
        let rows = csv::Reader::from_reader(table.as_bytes()).into_deserialize();
        let rows: Vec<std::collections::HashMap<String, String>> =
            rows.map(Result::unwrap).collect();
        assert_eq!(rows.len(), events.len());
        let hostile = rows
            .iter()
            .find(|row| row["span"].starts_with("'=a,"))
            .unwrap();
        let attributes: Value = serde_json::from_str(&hostile["attributes"]).unwrap();
        assert_eq!(
            (attributes, &*hostile["round"]),
            (json!({HOSTILE: HOSTILE}), "3")
        );
    }
}

#[test]
fn forked_and_spawned_workers_need_no_set_up() {
    let scratch = Scratch::new();
    let events = lines(&job(&scratch, "workers").trace(), &[]);
    let names = ["parent", "forked", "in a session", "after the session"];
    let [parent, forked, spawned, later] = names.map(|name| with(&events, "name", name));
    assert!(parent["pid"] != forked["pid"] && parent["pid"] != spawned["pid"]);
    assert_eq!(spawned["pid"], later["pid"]);
    assert_eq!(
        (&forked["unfinished"], &forked["depth"]),
        (&json!(true), &json!(0))
    );
    let span_of = |file| &with(&events, "path", &scratch.logged(file))["span"];
    assert_eq!(
        (span_of("unspanned"), span_of("forked")),
        (&Value::Null, &json!("forked"))
    );
    assert!(!scratch.work().join("own.wake").exists());
}

#[test]
fn a_log_of_spans_alone_gives_a_report() {
    let scratch = Scratch::new();
    job(&scratch, "session").succeed();
    let log = Log::at(&scratch.work().join("own.wake"));
    let text = log.read(&["report", "--strict"]);
    assert!(
        text.contains("only spans") && text.contains("in a session"),
        "{text}"
    );
    assert_eq!(lines(&log, &[]).len(), 1);
}

#[test]
fn spans_that_find_the_spool_full_are_counted() {
    let scratch = Scratch::new();
    let trace = job(&scratch, "flood")
        .run_flags(["--spool-limit", "32K"])
        .trace();
    let info = document(&trace, "info");
    let account = with(info["accounting"].as_array().unwrap(), "kind", "span");
    assert_eq!(
        (&account["attempted"], &account["recorded"]),
        (&json!(400_000), &info["spans"])
    );
    assert_ne!(account["dropped"], 0);
}

#[test]
fn a_running_job_shows_its_open_span() {
    let scratch = Scratch::new();
    let (mut running, log) = job(&scratch, "hang").start_traced();
    running.wait_for(&scratch.work().join("ready"));
    let report = document(&log, "report");
    let rows = report["spans"].as_array().unwrap();
    let counts = |name| ["count", "unfinished_spans"].map(|key| &with(rows, "name", name)[key]);
    assert_eq!([counts("hung"), counts("done")], [[1, 1], [100_000, 0]]);
}
