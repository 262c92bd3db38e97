//! A cut or changed log gives its intact part and a warning, or a clear error.

use std::collections::BTreeSet;

use serde_json::Value;
use wakeline_model::Gap;

use crate::sample::Sample;

/// Checks all three commands on one broken log, and returns how many events survived.
fn survivors(sample: &Sample, log: &[u8], all_events: &str) -> Option<usize> {
    let info = sample.run_on(log, "info job.wake --json");
    if info.code != 0 {
        assert_eq!((info.code, info.out.as_str()), (1, ""), "{info:?}");
        assert!(info.err.starts_with("wakeline: error: ") && info.err.contains("job.wake"));
        return None;
    }
    let events = sample.run_on(log, "events job.wake --format jsonl");
    let report = sample.run_on(log, "report job.wake --json");
    let text = sample.run_on(log, "report job.wake --strict");
    assert_eq!([events.code, report.code, text.code], [0, 0, 1]);
    assert!(text.out.contains("damaged: "), "{text:?}");
    for ran in [&info, &events, &report] {
        assert!(ran.err.contains("warning: job.wake: damaged: "), "{ran:?}");
    }
    let [info, report] = [info, report].map(|it| serde_json::from_str::<Value>(&it.out).unwrap());
    assert_eq!(info["whole"], false);
    assert_eq!(report["gaps"][0]["reason"], "damaged");
    assert_eq!(info["gaps"], report["gaps"]);
    for line in events.out.lines() {
        let start = &serde_json::from_str::<Value>(line).unwrap()["start_ns"];
        assert!(
            all_events.contains(&format!("\"start_ns\":{start},")),
            "{line}"
        );
    }
    let count = events.out.lines().count();
    assert_eq!([&info["events"], &report["totals"]["calls"]], [count; 2]);
    Some(count)
}

/// The log's own tests try every byte; this checks what the commands make of each outcome.
fn outcomes(harm: impl Fn(&mut Vec<u8>, usize)) -> BTreeSet<Option<usize>> {
    let sample = Sample::new();
    let (log, all_events) = (
        sample.bytes(),
        sample.text("events job.wake --format jsonl"),
    );
    let outcome = |position| {
        let mut log = log.clone();
        harm(&mut log, position);
        survivors(&sample, &log, &all_events)
    };
    (0..log.len()).step_by(23).map(outcome).collect()
}

#[test]
fn cut() {
    let seen = outcomes(|log, position| log.truncate(position));
    assert_eq!(seen, [None, Some(0), Some(5), Some(8)].into());
}

#[test]
fn changed() {
    let seen = outcomes(|log, position| log[position] ^= 0x55);
    assert!(
        seen.is_superset(&[Some(3), Some(5), Some(8)].into()),
        "{seen:?}"
    );
}

#[test]
fn strict_fails_on_any_gap_and_still_prints() {
    let mut sample = Sample::new();
    let commands = ["report", "events", "info"].map(|it| format!("{it} job.wake --strict"));
    for command in &commands {
        let ran = sample.run(command);
        assert_eq!((ran.code, ran.err.as_str()), (0, ""));
    }
    sample.catalog.gaps = vec![Gap::new("mmap", "Bytes in mappings are not counted.")];
    for command in &commands {
        let ran = sample.run(command);
        assert!(
            ran.code == 1 && !ran.out.is_empty() && ran.err.contains("(mmap)"),
            "{ran:?}"
        );
    }
    assert_eq!(sample.json("info job.wake --json")["whole"], true);
}
