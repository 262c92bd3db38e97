use serde_json::Value;

use crate::sample::Sample;

#[test]
fn text() {
    insta::assert_snapshot!(Sample::new().text("events job.wake"));
}

#[test]
fn text_with_stacks() {
    insta::assert_snapshot!(Sample::new().text("events job.wake --stacks --until 250ms"));
}

#[test]
fn jsonl() {
    insta::assert_snapshot!(Sample::new().text("events job.wake --format jsonl --stacks"));
}

#[test]
fn csv() {
    insta::assert_snapshot!(Sample::new().text("events job.wake --format csv --stacks"));
}

fn objects(sample: &Sample, flags: &str) -> Vec<Value> {
    let text = sample.text(&format!("events job.wake --format jsonl{flags}"));
    let lines = text.lines();
    lines.map(|it| serde_json::from_str(it).unwrap()).collect()
}

#[test]
fn csv_and_json_agree_with_and_without_stacks() {
    let mut sample = Sample::new();
    sample.events[0].stack = None;
    sample.catalog.stacks[2].locations.clear();
    for flags in ["", " --stacks"] {
        let text = sample.text(&format!("events job.wake --format csv{flags}"));
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let columns = reader.headers().unwrap().clone();
        let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
        assert_eq!(rows.len(), sample.events.len());
        for (row, object) in rows.iter().zip(objects(&sample, flags)) {
            assert_eq!(object.get("stack").is_some(), !flags.is_empty());
            for (column, field) in columns.iter().zip(row) {
                match object.get(column).unwrap_or(&object["site"][column]) {
                    Value::Array(frames) => {
                        assert_eq!(field.split_terminator(" <- ").count(), frames.len());
                    }
                    Value::Null => assert_eq!(field, "", "{column}"),
                    Value::String(text) => assert_eq!(field, text, "{column}"),
                    value => assert_eq!(field, value.to_string(), "{column}"),
                }
            }
        }
    }
}

#[test]
fn json_names_are_exact_or_at_least_distinct() {
    let path = |name: &[u8]| objects(&Sample::named(name), " --stacks")[2]["path"].clone();
    let valid = "a \"b\"\n\\xff\x1b\u{9b}\u{202e}é";
    assert_eq!(path(valid.as_bytes()), format!("/{valid}"));
    let names: [&[u8]; 4] = [b"\xff", b"\xfe", b"\\xff", "\u{fffd}".as_bytes()];
    assert_eq!(names.map(path), ["/\0ff", "/\0fe", "/\\xff", "/\u{fffd}"]);
}

#[test]
fn no_csv_field_is_a_formula() {
    for name in ["=1+1", "+1", "-1,\"x\"", "@a", "\t=1", " =1", "\r=1"] {
        let text = Sample::named(name.as_bytes()).text("events job.wake --format csv --stacks");
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let rows: Vec<_> = reader.records().map(Result::unwrap).collect();
        assert_eq!(rows.len(), 8);
        for field in rows.iter().flatten() {
            assert!(!field.trim().starts_with(['=', '+', '-', '@']), "{field}");
        }
    }
}

#[test]
fn an_empty_list_is_explained_on_standard_error() {
    let mut sample = Sample::new();
    let ran = sample.run("events job.wake --format jsonl --pid 7");
    assert!(
        ran.out.is_empty() && ran.err.contains("no event matches"),
        "{ran:?}"
    );
    sample.catalog.run.stacks = false;
    let ran = sample.run("events job.wake --stacks");
    assert!(ran.err.contains("stacks were not recorded"), "{ran:?}");
    sample.events.clear();
    let ran = sample.run("events job.wake --format jsonl");
    assert!(ran.code == 0 && ran.err.contains("no events"), "{ran:?}");
}
