//! Many threads at once.

use std::collections::{HashMap, HashSet};
use std::thread;

use wakeline_model::Value;
use wakeline_sdk::{Builder, span};

use crate::support::record;

#[test]
fn every_span_of_many_threads_arrives_once() {
    let log = record(|| {
        // The second wave carries on in the shards of the first.
        for _ in 0..2 {
            thread::scope(|scope| {
                for worker in 0..16 {
                    scope.spawn(move || {
                        let _worker = span!("worker", round = worker);
                        (0..2000).for_each(|_| drop(span!("item")));
                    });
                }
            });
        }
    });
    let workers: HashMap<_, _> = log.all("worker").map(|it| (it.id, it)).collect();
    assert_eq!(workers.len(), 32);
    assert!(workers.values().all(|worker| worker.parent.is_none()));
    for item in log.all("item") {
        let worker = workers[&item.parent.unwrap()];
        assert_eq!((item.tid, item.round), (worker.tid, worker.round));
        assert!(item.duration_ns.is_some());
    }
    let ids: HashSet<_> = log.all("item").map(|item| item.id).collect();
    assert_eq!((ids.len(), log.spans.len()), (64_000, 64_032));
}

#[test]
fn a_span_is_handed_to_another_thread() {
    let log = record(|| {
        let request = span!("request", round = 5);
        let mut job = Builder::new("job").start();
        job.set("queued", true);
        drop(span!("meanwhile"));
        let link = request.link();
        let worker = thread::spawn(move || {
            job.set("worker", 1);
            let inside = job.enter();
            drop(span!("part"));
            drop(inside);
            drop(span!("idle"));
            drop(Builder::new("linked").parent(link).enter());
            job.end();
        });
        worker.join().unwrap();
    });
    let (request, job, part) = (log.only("request"), log.only("job"), log.only("part"));
    assert_eq!((job.parent, job.tid), (Some(request.id), request.tid));
    assert_eq!(
        (part.parent, part.depth, part.round),
        (Some(job.id), 2, Some(5))
    );
    assert_ne!(part.tid, job.tid);
    assert!(job.start_ns + job.duration_ns.unwrap() >= part.start_ns);
    let expected = [("queued", Value::Bool(true)), ("worker", Value::Integer(1))];
    assert_eq!(log.attributes(job), expected);
    let parents = ["meanwhile", "linked", "idle"].map(|name| log.only(name).parent);
    assert_eq!(parents, [Some(request.id), Some(request.id), None]);
}
