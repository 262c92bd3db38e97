//! The `tracing` layer.

use tracing::{field, info_span};
use tracing_subscriber::prelude::*;
use wakeline_model::Value;

use crate::support::record;

#[test]
fn tracing_spans_nest_with_the_sdks_own() {
    let log = record(|| {
        let subscriber = tracing_subscriber::registry().with(wakeline_sdk::Layer::new());
        tracing::subscriber::with_default(subscriber, || {
            let step = info_span!("step", round = 4, loss = field::Empty, shape = ?[2, 3]);
            step.in_scope(|| {
                let _native = wakeline_sdk::span!("native");
                info_span!("contextual").in_scope(|| {});
                drop(info_span!(parent: None, "root"));
            });
            step.record("loss", 0.25);
            let child = info_span!(parent: &step, "explicit");
            let worker = std::thread::spawn(move || {
                child.in_scope(|| drop(wakeline_sdk::span!("moved")));
            });
            worker.join().unwrap();
            drop(wakeline_sdk::span!("outside"));
        });
    });
    for (child, parent) in [
        ("native", Some("step")),
        ("contextual", Some("native")),
        ("explicit", Some("step")),
        ("moved", Some("explicit")),
        ("root", None),
        ("outside", None),
    ] {
        let span = log.only(child);
        assert_eq!(span.parent, parent.map(|name| log.only(name).id), "{child}");
        assert_eq!(span.round, parent.map(|_| 4), "{child}");
        assert!(span.duration_ns.is_some());
    }
    let expected = [
        ("shape", Value::Text("[2, 3]".into())),
        ("loss", Value::Float(0.25)),
    ];
    assert_eq!(log.attributes(log.only("step")), expected);
}
