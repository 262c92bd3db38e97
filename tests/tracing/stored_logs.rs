//! Every release reads the logs of earlier ones, and says the same of them.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;
use wakeline_testing::in_repository;

use crate::support::Log;

fn fixture(name: &str) -> PathBuf {
    in_repository("tests/fixtures").join(name)
}

/// Requires all that is `stored`. An object may have gained keys; nothing else may differ.
fn assert_holds(actual: &Value, stored: &Value, at: &str) {
    match (actual, stored) {
        (Value::Object(actual), Value::Object(stored)) => {
            for (key, stored) in stored {
                let actual = actual
                    .get(key)
                    .unwrap_or_else(|| panic!("{at}.{key} is gone"));
                assert_holds(actual, stored, &format!("{at}.{key}"));
            }
        }
        (Value::Array(actual), Value::Array(stored)) => {
            assert_eq!(actual.len(), stored.len(), "the length of {at}");
            for (index, (actual, stored)) in actual.iter().zip(stored).enumerate() {
                assert_holds(actual, stored, &format!("{at}[{index}]"));
            }
        }
        _ => assert_eq!(actual, stored, "{at}"),
    }
}

/// The JSON values in `text`, of which there is one unless it is JSON Lines.
fn values(text: &str) -> Value {
    let values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    values.map(Result::unwrap).collect()
}

/// `snapshots` are the commands, each with the ending of the file that holds its output.
fn assert_unchanged(name: &str, snapshots: &[(&str, &str)]) {
    let log = Log::at(&fixture(&format!("{name}.wake")));
    for (command, ending) in snapshots {
        let stored = format!("{name}.{ending}");
        let expected = values(&fs::read_to_string(fixture(&stored)).unwrap());
        let actual = log.read(&Vec::from_iter(command.split(' ')));
        assert_holds(&values(&actual), &expected, &stored);
    }
}

#[test]
fn format_1() {
    let snapshots = [
        ("events --format jsonl --stacks --strict", "events.jsonl"),
        ("report --json --strict", "report.json"),
        ("info --json --strict", "info.json"),
    ];
    assert_unchanged("format-1", &snapshots);
}

#[test]
fn retracted_offsets_and_calls_that_were_left_out() {
    let snapshots = [
        ("events --format jsonl --stacks", "events.jsonl"),
        ("report --json", "report.json"),
    ];
    assert_unchanged("unseen-1", &snapshots);
}

#[test]
fn layers_objects_hints_views_and_stripes() {
    let tables = ["layers", "objects", "hints", "views", "stripes"];
    let snapshots = tables.map(|it| (format!("inspect {it} --json"), format!("{it}.json")));
    assert_unchanged("layers-1", &snapshots.each_ref().map(|(a, b)| (&**a, &**b)));
}

#[test]
fn time_slices_mounts_and_the_properties_of_calls() {
    let snapshots = [
        ("events --format jsonl --stacks", "events.jsonl"),
        ("report --json", "report.json"),
    ];
    assert_unchanged("time-1", &snapshots);
}

/// `programs-1.sh` made it.
#[test]
fn rings_languages_libraries_and_spans_across_processes() {
    let snapshots = [
        ("events --format jsonl --stacks", "events.jsonl"),
        ("report --json", "report.json"),
        ("info --json", "info.json"),
        ("inspect tasks --json", "tasks.json"),
    ];
    assert_unchanged("programs-1", &snapshots);
}

/// The others are from x86-64. These outputs were made on AArch64 too.
#[test]
fn a_log_from_aarch64() {
    let snapshots = [
        ("events --format jsonl --stacks --strict", "events.jsonl"),
        ("report --json --strict", "report.json"),
    ];
    assert_unchanged("aarch64-1", &snapshots);
}
