//! What one thread can say.

use std::time::{Duration, Instant};

use wakeline_model::Value;
use wakeline_sdk::{Builder, Link, Name, begin, current, end, enter, span};

use crate::support::record;

#[test]
fn spans_nest_and_pass_their_round_on() {
    let log = record(|| {
        let step = span!("step", round = 7);
        assert_eq!(current(), Some(step.link()));
        drop(span!("first"));
        let _second = span!("second");
        let _inner = span!("inner", round = 8);
        let _root = Builder::new("root").parent(Link::default()).enter();
    });
    let shape = |name| {
        let span = log.only(name);
        let parent = log.spans.iter().find(|it| Some(it.id) == span.parent);
        (parent.map(|it| log.name(it)), span.depth, span.round)
    };
    assert_eq!(shape("step"), (None, 0, Some(7)));
    assert_eq!(shape("first"), (Some("step"), 1, Some(7)));
    assert_eq!(shape("second"), (Some("step"), 1, Some(7)));
    assert_eq!(shape("inner"), (Some("second"), 2, Some(8)));
    assert_eq!(shape("root"), (None, 0, None));
    assert_eq!(log.catalog.gaps, []);
}

#[test]
fn a_span_lasts_as_long_as_its_scope() {
    let mut around = Duration::ZERO;
    let log = record(|| {
        let start = Instant::now();
        let guard = span!("sleep");
        std::thread::sleep(Duration::from_millis(20));
        drop(guard);
        around = start.elapsed();
    });
    let duration_ns = log.only("sleep").duration_ns.unwrap();
    let bounds = 19_900_000..around.as_nanos() as u64 + 100_000;
    assert!(bounds.contains(&duration_ns), "{duration_ns}");
}

#[test]
fn attributes_keep_their_types_and_order() {
    let long = "é".repeat(40_000);
    let log = record(|| {
        let guard = span!(
            "load",
            cached = true,
            offset = -3,
            ratio = 0.5,
            path = "a\n\"b"
        );
        guard.set("huge", u64::MAX);
        guard.set("long", &long);
    });
    let expected = [
        ("cached", Value::Bool(true)),
        ("offset", Value::Integer(-3)),
        ("ratio", Value::Float(0.5)),
        ("path", Value::Text("a\n\"b".into())),
        ("huge", Value::Float(u64::MAX as f64)),
        ("long", Value::Text("é".repeat(30_000))),
    ];
    assert_eq!(log.attributes(log.only("load")), expected);
}

#[test]
fn times_on_another_clock_are_kept_as_given() {
    let log = record(|| {
        let _launch = span!("launch", round = 2);
        let attributes = [(Name::new("stream"), 4.into())];
        let kernel = Builder::new("kernel");
        (kernel.record_on(Name::new("gpu0"), u64::MAX - 9, u64::MAX, &attributes)).unwrap();
    });
    let kernel = log.only("kernel");
    assert_eq!(
        (kernel.start_ns, kernel.duration_ns),
        (u64::MAX - 9, Some(9))
    );
    assert_eq!(log.catalog.names[kernel.clock.unwrap().index()], "gpu0");
    assert_eq!(
        (kernel.parent, kernel.round),
        (Some(log.only("launch").id), Some(2))
    );
    assert_eq!(log.attributes(kernel), [("stream", Value::Integer(4))]);
}

#[test]
fn spans_may_end_in_any_order() {
    let log = record(|| {
        let [a, b, c] = ["a", "b", "c"].map(|name| begin(name.into()));
        end(b).unwrap();
        drop(span!("in c"));
        end(c).unwrap();
        drop(span!("in a"));
        end(a).unwrap();
        drop(span!("outside"));
    });
    assert_eq!(log.only("in c").parent, Some(log.only("c").id));
    assert_eq!(log.only("in a").parent, Some(log.only("a").id));
    assert_eq!(log.only("outside").parent, None);
    assert!(log.spans.iter().all(|span| span.duration_ns.is_some()));
}

#[test]
fn run_time_names_and_long_spans_cross_many_segments() {
    let names = Vec::from_iter((0..30_000).map(|n| format!("item {}", n % 5000)));
    let log = record(|| {
        let outer = span!("outer", early = 1);
        for (n, name) in names.iter().enumerate() {
            enter(name).set("n", n);
        }
        outer.set("late", 2);
    });
    let outer = log.only("outer");
    let expected = [("early", Value::Integer(1)), ("late", Value::Integer(2))];
    assert_eq!(log.attributes(outer), expected);
    assert_eq!(log.names()[1..], names);
    for (n, span) in (0..).zip(&log.spans[1..]) {
        assert_eq!((span.parent, span.depth), (Some(outer.id), 1));
        assert_eq!(log.attributes(span), [("n", Value::Integer(n))]);
        assert!(span.duration_ns.is_some());
    }
}
