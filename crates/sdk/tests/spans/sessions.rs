//! Opening and closing.

use std::fs;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::thread;

use wakeline_sdk::{Builder, Session, SessionError, current, is_enabled, span};

use crate::support::{Log, in_child, record_in_turn, turn};

#[test]
fn without_a_session_nothing_is_done_or_worked_out() {
    let _turn = turn();
    let mut worked_out = false;
    let guard = span!("idle", cost = std::mem::replace(&mut worked_out, true));
    assert_eq!(
        (is_enabled(), guard.is_enabled(), worked_out),
        (false, false, false)
    );
    assert_eq!(current(), None);
}

#[test]
fn a_second_session_holds_nothing_of_the_first() {
    let (_turn, mut left_open) = (turn(), None);
    let first = record_in_turn(|| {
        left_open = Some((span!("guard", round = 1), Builder::new("handed").start()));
    });
    assert_eq!(first.names(), ["guard", "handed"]);
    assert!(first.spans.iter().all(|span| span.duration_ns.is_none()));

    drop(span!("between"));
    let second = record_in_turn(|| {
        let (guard, mut handed) = left_open.unwrap();
        let _inside = Builder::new("fresh").parent(handed.link()).enter();
        guard.set("stale", 1);
        handed.set("stale", 2);
        drop((guard, handed));
    });
    assert_eq!(second.catalog.names, ["fresh"]);
    let fresh = second.only("fresh");
    assert_eq!((fresh.parent, fresh.depth, fresh.round), (None, 0, None));
}

#[test]
fn sessions_come_and_go_while_threads_record() {
    let (_turn, done, closed) = (turn(), AtomicBool::new(false), AtomicU64::new(0));
    let logs = thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while !done.load(SeqCst) {
                    let outer = span!("outer");
                    (0..20).for_each(|_| drop(span!("inner")));
                    // Read after the span began, so it is never below its session's number.
                    outer.set("closed", closed.load(SeqCst));
                    drop(outer);
                    thread::sleep(std::time::Duration::from_micros(100));
                }
            });
        }
        let session = |_| {
            let log = record_in_turn(|| {
                let _own = span!("own");
                thread::sleep(std::time::Duration::from_millis(10));
            });
            closed.fetch_add(1, SeqCst);
            log
        };
        let logs = Vec::from_iter((0..12).map(session));
        done.store(true, SeqCst);
        logs
    });
    assert!(logs.iter().any(|log| log.all("outer").count() > 0));
    for (number, log) in (0..).zip(&logs) {
        assert!(log.only("own").duration_ns.is_some());
        assert_eq!(log.catalog.gaps, []);
        for attribute in log.all("outer").flat_map(|span| &span.attributes) {
            assert_eq!(attribute.value, wakeline_model::Value::Integer(number));
        }
    }
}

#[test]
fn a_closed_session_leaves_only_its_log() {
    let (_turn, folder) = (turn(), tempfile::tempdir().unwrap());
    // In a child, since other tests have threads and files of their own.
    let status = in_child(|| {
        // SAFETY: the child has one thread.
        unsafe { std::env::set_var("WAKELINE_SPOOL", folder.path()) };
        let descriptors = || fs::read_dir("/proc/self/fd").unwrap().count();
        let before = descriptors();
        let session = Session::open(folder.path().join("log.wake")).unwrap();
        drop(span!("here"));
        thread::spawn(|| drop(span!("there"))).join().unwrap();
        drop(session);
        assert_eq!(descriptors(), before);
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        assert!(!maps.contains(folder.path().to_str().unwrap()), "{maps}");
    });
    assert_eq!((status, fs::read_dir(&folder).unwrap().count()), (0, 1));
    assert_eq!(Log::read(&folder.path().join("log.wake")).spans.len(), 2);
}

#[test]
fn exit_closes_the_session() {
    let (_turn, folder) = (turn(), tempfile::tempdir().unwrap());
    let path = folder.path().join("log.wake");
    let status = in_child(|| {
        let _session = Session::open(&path).unwrap();
        let _open = span!("open");
        // SAFETY: no pointers.
        unsafe { libc::exit(0) };
    });
    assert_eq!((status, Log::read(&path).names()), (0, vec!["open"]));
}

#[test]
fn failures_to_open_say_what_to_do_and_no_file_is_lost() {
    let (_turn, folder) = (turn(), tempfile::tempdir().unwrap());
    let error = Session::open(folder.path().join("absent/log.wake")).unwrap_err();
    let error = error.to_string();
    assert!(
        error.contains("absent/log.wake") && error.ends_with("writable folder"),
        "{error}"
    );

    let path = folder.path().join("thesis");
    fs::write(&path, "years of work").unwrap();
    let session = Session::open(&path).unwrap();
    assert!(matches!(
        Session::open(&path),
        Err(SessionError::AlreadyOpen)
    ));
    session.close().unwrap();
    let backup = fs::read_to_string(folder.path().join("thesis.backup-1"));
    assert_eq!(backup.unwrap(), "years of work");
}
