//! Children of a process that has a session.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use wakeline_sdk::{Session, begin, end, span};

use crate::support::{Log, fork, in_child, record, record_in_turn, turn, wait};

#[test]
fn children_forked_while_another_thread_records_join_the_session() {
    let done = AtomicBool::new(false);
    let log = record(|| {
        thread::scope(|scope| {
            scope.spawn(|| {
                while !done.load(Relaxed) {
                    (0..50).for_each(|_| drop(span!("busy")));
                    thread::sleep(Duration::from_micros(200));
                }
            });
            let parent = begin("parent".into());
            let work = || {
                (0..500).for_each(|_| drop(span!("child")));
                thread::spawn(|| drop(span!("child"))).join().unwrap();
                end(parent).unwrap();
            };
            let children = Vec::from_iter((0..16).map(|_| fork(work)));
            let statuses = Vec::from_iter(children.into_iter().map(wait));
            done.store(true, Relaxed);
            assert_eq!(statuses, [0; 16]);
        });
    });
    let parent = log.only("parent");
    assert_eq!(parent.duration_ns, None, "only its own process can end it");
    let children: HashSet<_> = log.all("child").map(|span| span.process).collect();
    assert_eq!((children.len(), log.all("child").count()), (16, 16 * 501));
    for child in children {
        assert_eq!(
            log.catalog.processes[child.index()].parent,
            Some(parent.process)
        );
    }
    assert!(log.all("child").all(|span| span.parent.is_none()));
    assert!(log.all("busy").all(|span| span.process == parent.process));
}

#[test]
fn a_span_that_is_open_at_a_crash_is_unfinished() {
    let log = record(|| {
        let status = in_child(|| {
            let _doomed = span!("doomed", step = 3);
            drop(span!("done"));
            // SAFETY: no pointers.
            unsafe { libc::raise(libc::SIGKILL) };
        });
        assert_eq!(status, libc::SIGKILL);
    });
    let doomed = log.only("doomed");
    assert_eq!((doomed.duration_ns, doomed.attributes.len()), (None, 1));
    assert!(log.only("done").duration_ns.is_some());
}

#[test]
fn a_child_cannot_close_its_parents_session_but_can_open_its_own() {
    let (_turn, folder) = (turn(), tempfile::tempdir().unwrap());
    let mut session = Some(Session::open(folder.path().join("log.wake")).unwrap());
    let status = in_child(|| {
        assert_eq!(session.take().unwrap().close().unwrap(), None);
        drop(span!("shared"));
        assert_eq!(record_in_turn(|| drop(span!("own"))).names(), ["own"]);
    });
    drop(span!("later"));
    let log = Log::read(&session.unwrap().close().unwrap().unwrap());
    assert_eq!((status, log.names()), (0, vec!["shared", "later"]));
}
