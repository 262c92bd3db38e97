//! Futures on Tokio's threads, which steal them from each other.

use std::collections::HashMap;
use std::future::pending;

use tokio::runtime;
use tokio::sync::oneshot;
use tokio::task::{spawn, yield_now};
use wakeline_sdk::{Builder, FutureExt, span};

use crate::support::record;

const JOBS: u64 = 64;
const STEPS: usize = 50;

async fn job(number: u64) {
    for _ in 0..STEPS {
        drop(span!("step", job = number));
        yield_now().await;
    }
    let spawned = async move { drop(span!("spawned", job = number)) };
    spawn(spawned.in_current_context()).await.unwrap();
    // It follows no future, so it must find nothing left on its thread.
    spawn(async { drop(span!("bare")) }).await.unwrap();

    let (began, has_begun) = oneshot::channel();
    let endless = async {
        began.send(()).unwrap();
        pending::<()>().await;
    };
    let mut span = Builder::new("aborted").start();
    span.set("job", number);
    let endless = spawn(endless.in_span(span));
    has_begun.await.unwrap();
    endless.abort();
    assert!(endless.await.unwrap_err().is_cancelled());
}

#[test]
fn each_future_keeps_its_own_span_when_it_is_stolen_or_aborted() {
    let log = record(|| {
        let mut builder = runtime::Builder::new_multi_thread();
        let runtime = builder.worker_threads(4).build().unwrap();
        let jobs = Vec::from_iter((0..JOBS).map(|number| {
            let mut span = Builder::new("job").start();
            span.set("job", number);
            runtime.spawn(job(number).in_span(span))
        }));
        (jobs.into_iter()).for_each(|job| runtime.block_on(job).unwrap());
    });
    let jobs: HashMap<_, _> = log.all("job").map(|it| (it.id, it)).collect();
    for (name, each) in [("step", STEPS), ("spawned", 1), ("aborted", 1)] {
        assert_eq!(log.all(name).count(), each * JOBS as usize, "{name}");
        for span in log.all(name) {
            let parent = jobs[&span.parent.unwrap()];
            assert_eq!(log.attributes(span), log.attributes(parent), "{name}");
        }
    }
    let outside = log.all("bare").filter(|span| span.parent.is_none());
    assert_eq!(outside.count(), JOBS as usize);
    assert!(log.spans.iter().all(|span| span.duration_ns.is_some()));
}
