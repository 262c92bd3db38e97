use std::thread;

use serde_json::{Value, json};
use wakeline_sdk::CollectorError;
use wakeline_sdk::scopes::{self, Gauge};

use crate::support::{Program, column, named};

fn gauge<'a>(table: &'a Value, scope: &str, gauge: &str) -> &'a Value {
    named(&named(&table["scopes"], scope)["gauges"], gauge)
}

#[test]
fn a_mark_is_the_highest_value_between_entry_and_exit() {
    let log = Program::new(|_| {
        let arena = Gauge::per_thread("arena", Some(1000)).unwrap();
        arena.set(5000);
        arena.set(10);
        let _outer = scopes::enter("outer");
        for bytes in [300, 1200, 500] {
            let _step = scopes::enter("step");
            arena.add(bytes);
            arena.sub(bytes);
        }
        arena.set(2000);
        arena.set(40);
        drop(scopes::enter("idle"));
    })
    .trace("");
    let table = log.json("scopes");
    let paths = json!([["outer"], ["outer", "idle"], ["outer", "step"]]);
    assert_eq!(column(&table["scopes"], "path"), paths);
    assert_eq!(column(&table["scopes"], "entries"), json!([1, 1, 3]));
    for (scope, peak, over) in [("outer", 2000, 1), ("step", 1210, 1), ("idle", 40, 0)] {
        let mark = gauge(&table, scope, "arena");
        assert_eq!(
            [&mark["peak"], &mark["capacity"], &mark["over_capacity"]],
            [peak, 1000, over]
        );
    }
    assert!(
        log.text("scopes")
            .contains("arena in outer > step (over capacity in 1 visit)")
    );
}

#[test]
fn a_scope_sees_other_threads_in_a_shared_gauge_only() {
    let log = Program::new(|_| {
        let queue = Gauge::shared("queue", None).unwrap();
        let arena = Gauge::per_thread("arena", Some(10)).unwrap();
        let _waiting = scopes::enter("waiting");
        arena.set(1);
        let worker = move || {
            let _working = scopes::enter("working");
            Gauge::per_thread("arena", Some(99)).unwrap().add(50);
            Gauge::shared("queue", None).unwrap().add(8);
            queue.sub(8);
        };
        (0..2).for_each(|_| thread::spawn(worker).join().unwrap());
    })
    .trace("");
    let table = log.json("scopes");
    assert_eq!(gauge(&table, "waiting", "queue")["peak"], 8);
    for (scope, expected) in [("waiting", [1, 10]), ("working", [50, 99])] {
        let mark = gauge(&table, scope, "arena");
        assert_eq!([&mark["peak"], &mark["capacity"]], expected);
    }
}

#[test]
fn limits_are_errors_or_counted_drops() {
    let log = Program::new(|_| {
        let gauges: Vec<_> = (0..257)
            .map(|it| Gauge::shared(&format!("g{it}"), None))
            .collect();
        assert_eq!(gauges[256], Err(CollectorError::TooManyGauges));
        gauges[255].unwrap().set(3);
        Gauge::from_bits(u64::MAX).set(1);
        let outermost = scopes::begin("deep");
        (1..1030).for_each(|_| _ = scopes::begin("deep"));
        scopes::end(outermost).unwrap();
    })
    .trace("");
    let text = log.text("scopes --top 1");
    assert!(
        text.contains("g255 in deep") && text.contains("1,023 more scopes"),
        "{text}"
    );
    assert!(
        text.contains("2,048 recorded + 8 dropped (invalid 2, nesting 6)"),
        "{text}"
    );
}
