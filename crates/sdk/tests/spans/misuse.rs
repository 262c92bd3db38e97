//! Bad input is an error value or a counted drop.

use std::cell::Cell;
use std::thread;

use wakeline_sdk::{Builder, Error, Guard, Name, Token, begin, end, set_attribute, span};

use crate::support::record;

#[test]
fn an_unbalanced_end_is_an_error_and_changes_nothing() {
    let log = record(|| {
        let token = begin("once".into());
        let elsewhere = thread::spawn(move || end(token));
        assert_eq!(elsewhere.join().unwrap(), Err(Error::Unbalanced));
        for bit in 0..63 {
            let _ = end(Token::from_bits(token.to_bits() ^ 1 << bit));
        }
        assert_eq!(set_attribute(token, "open".into(), true.into()), Ok(()));
        assert_eq!((end(token), end(token)), (Ok(()), Err(Error::Unbalanced)));
        let late = set_attribute(token, "late".into(), true.into());
        assert_eq!(late, Err(Error::Unbalanced));
    });
    let once = log.only("once");
    assert_eq!(
        (once.duration_ns.is_some(), once.attributes.len()),
        (true, 1)
    );
}

#[test]
fn a_span_that_ends_before_it_starts_is_counted_as_dropped() {
    let log = record(|| {
        let backwards = Builder::new("kernel").record_on(Name::new("gpu0"), 5, 4, &[]);
        assert_eq!(backwards, Err(Error::Backwards));
    });
    assert_eq!((log.spans.len(), log.dropped("span", "invalid")), (0, 1));
}

#[test]
fn past_the_limits_spans_and_attributes_are_counted_as_dropped() {
    let log = record(|| {
        let nest = || {
            let tokens = Vec::from_iter((0..65_540).map(|_| begin("deep".into())));
            (tokens.into_iter().rev()).for_each(|token| end(token).unwrap());
        };
        thread::spawn(nest).join().unwrap();
        let wide = span!("wide");
        (0..4100).for_each(|n| wide.set("n", n));
    });
    assert_eq!(log.all("deep").map(|span| span.depth).max(), Some(65_535));
    assert_eq!(
        (log.all("deep").count(), log.dropped("span", "nesting")),
        (65_536, 4)
    );
    let kept = log.only("wide").attributes.len();
    assert_eq!((kept, log.dropped("span_detail", "budget")), (4096, 4));
    assert!(log.spans.iter().all(|span| span.duration_ns.is_some()));
}

#[test]
fn spans_work_while_a_thread_is_torn_down() {
    struct Farewell(Cell<Option<Guard>>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            drop(span!("in a destructor"));
        }
    }
    thread_local!(static FAREWELL: Farewell = const { Farewell(Cell::new(None)) });
    unsafe extern "C" fn last_words(_: *mut libc::c_void) {
        drop(span!("after the recorder's own destructor"));
    }

    let log = record(|| {
        let thread = thread::spawn(|| {
            FAREWELL.with(|it| it.0.set(Some(span!("until the end"))));
            let mut key = 0;
            // SAFETY: the pointer is valid, and the value is never read.
            unsafe {
                libc::pthread_key_create(&mut key, Some(last_words));
                libc::pthread_setspecific(key, std::ptr::dangling());
            }
        });
        thread.join().unwrap();
    });
    assert_eq!(log.spans.len(), 3);
    assert!(log.spans.iter().all(|span| span.duration_ns.is_some()));
}
