//! Futures that take what they have open with them.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::thread;

use serde_json::json;
use wakeline_sdk::{Builder, FutureExt, scopes, span, tasks};

use crate::support::{Program, column, named};

async fn pause() {
    let mut has_paused = false;
    poll_fn(|_| match std::mem::replace(&mut has_paused, true) {
        true => Poll::Ready(()),
        false => Poll::Pending,
    })
    .await;
}

fn poll(future: Pin<&mut (impl Future<Output = ()> + ?Sized)>) -> bool {
    future
        .poll(&mut Context::from_waker(Waker::noop()))
        .is_ready()
}

#[test]
fn guards_that_are_held_across_await_stay_with_their_future() {
    let log = Program::new(|_| {
        let job = async |name| {
            let _open = (wakeline_sdk::enter(name), scopes::enter(name));
            pause().await;
            drop(wakeline_sdk::enter(&format!("in {name}")));
        };
        let around = (span!("spawner"), scopes::enter("spawner"));
        let mut jobs = ["a", "b", "cancelled"].map(|it| Box::pin(job(it).in_current_context()));
        drop(around);
        assert!(jobs.iter_mut().all(|job| !poll(job.as_mut())));
        drop(span!("executor"));
        assert!(jobs[..2].iter_mut().all(|job| poll(job.as_mut())));
    })
    .trace("");
    let tree = [
        "0 executor 1",
        "0 spawner 1",
        "1 a 1",
        "1 b 1",
        "1 cancelled 1",
        "2 in a 1",
        "2 in b 1",
    ];
    assert_eq!(log.tree(), tree);
    let scopes = &log.json("scopes --strict")["scopes"];
    let paths = json!([
        ["spawner"],
        ["spawner", "a"],
        ["spawner", "b"],
        ["spawner", "cancelled"]
    ]);
    assert_eq!(
        (column(scopes, "path"), column(scopes, "unfinished")),
        (paths, json!([0, 0, 0, 0]))
    );
}

#[test]
fn a_future_moves_between_threads_with_all_that_it_is_in() {
    let log = Program::new(|_| {
        let steps = async {
            for _ in 0..3 {
                drop((span!("inner"), scopes::enter("inner")));
                pause().await;
            }
        };
        let task = tasks::Builder::new("task").submit().unwrap();
        let steps = steps.measured("measured").in_scope("scope").in_task(task);
        let mut steps = Box::pin(steps.in_span(Builder::new("span").start()));
        let mut step = || {
            let is_done = poll(steps.as_mut());
            drop(span!("executor"));
            is_done
        };
        while !thread::scope(|scope| scope.spawn(&mut step).join().unwrap()) {}
    })
    .trace("");
    assert_eq!(
        log.tree(),
        ["0 executor 4", "0 span 1", "1 measured 1", "2 inner 3"]
    );
    let scopes = &log.json("scopes --strict")["scopes"];
    assert_eq!(
        column(scopes, "path"),
        json!([["scope"], ["scope", "inner"]])
    );
    assert_eq!(column(scopes, "unfinished"), json!([0, 0]));
    assert_eq!(
        named(&log.json("counters")["spans"], "measured")["readings"],
        1
    );
    let task = &log.json("tasks")["graphs"][0]["tasks"][0];
    assert_eq!(
        (&task["runs"], &task["unfinished"]),
        (&json!(1), &json!(false))
    );
}
