//! Work that is handed to other processes.

#[path = "../../examples/task_runtime/runtime.rs"]
mod runtime;

use std::thread;

use serde_json::json;
use wakeline_sdk::scopes::{self, Gauge};
use wakeline_sdk::tasks::{self, Task};
use wakeline_sdk::tensors::{self, View};
use wakeline_sdk::{Builder, Link, Session, span};

use crate::support::{Program, column, in_fork, list, named, stderr};

#[test]
fn the_task_runtime_has_every_count_right() {
    let (log, output) = Program::new(|_| runtime::main().unwrap()).trace_with(&[], "");
    assert!(output.status.success(), "{}", stderr(&output));
    wakeline_testing::check_task_runtime(&log.path, &stderr(&output));
}

#[test]
fn gauges_and_the_budget_are_the_same_for_forks_as_for_threads() {
    let program = Program::new(|way| {
        let _session = Session::open(format!("run-{way}.wake")).unwrap();
        // Only the workers name the shared gauge, and only they spend.
        let work = || {
            let _scope = scopes::enter("worker");
            Gauge::shared("queue", Some(150)).unwrap().add(1);
            Gauge::per_thread("arena", None).unwrap().add(7);
            tensors::dump("ones", &View::new(&[1u8; 100], &[100])).unwrap();
        };
        let _scope = scopes::enter("parent");
        if !way.ends_with("unused") {
            Gauge::per_thread("arena", None).unwrap().set(1000);
        }
        for _ in 0..200 {
            match way.starts_with("fork") {
                true => in_fork(work),
                false => thread::spawn(work).join().unwrap(),
            }
        }
    })
    .env("WAKELINE_TENSOR_BUDGET", "350");
    program.alone("fork-session");
    let session = program.log("run-fork-session.wake");
    for log in [
        program.trace("thread"),
        program.trace("fork"),
        program.trace("fork-unused"),
        session,
    ] {
        let scopes = &log.json("scopes")["scopes"];
        let peak = |scope, gauge| named(&named(scopes, scope)["gauges"], gauge)["peak"].clone();
        let peaks = [
            peak("parent", "queue"),
            peak("worker", "queue"),
            peak("worker", "arena"),
        ];
        assert_eq!(peaks, [200, 200, 7]);
        let contents = column(&log.json("tensors")["tensors"], "content");
        assert_eq!(
            list(&contents).iter().filter(|it| *it == "whole").count(),
            3
        );
    }
}

#[test]
fn handles_from_elsewhere_are_no_part_of_a_run() {
    let program = Program::new(|argument| {
        if argument == "first" {
            let (step, task) = (span!("step"), tasks::Builder::new("task").submit().unwrap());
            let bytes = [&step.link().to_bytes()[..], &task.to_bytes()].concat();
            return std::fs::write("handles", bytes).unwrap();
        }
        let bytes = std::fs::read("handles").unwrap();
        let link = Link::from_bytes(*bytes.first_chunk().unwrap());
        let _same_id = span!("step");
        let _span = Builder::new("work").parent(link).enter();
        tasks::Builder::new("task").submit().unwrap();
        drop(Task::from_bytes(*bytes.last_chunk().unwrap()).run());
    });
    program.trace("first");
    let log = program.trace("second");
    assert_eq!(log.tree(), ["0 step 1", "0 work 1"]);
    let json = log.json("tasks");
    assert_eq!(column(&json["graphs"][0]["tasks"], "runs"), json!([0]));
    assert_eq!(json["accounting"][0]["dropped_by_cause"]["invalid"], 1);
}
