use std::fs::File;

use serde_json::Value;

use crate::sample::{LOG, Ran, Sample};

#[test]
fn text() {
    // Sizes follow the compressor's version, and the section list the format's.
    let text = Sample::new().text("info job.wake");
    let has_size =
        |line: &&str| line.contains(" B") || line.contains("KiB") || line.contains("Size");
    let (sized, rest): (Vec<_>, Vec<_>) = text.lines().partition(has_size);
    assert!(sized[0].starts_with("Format    wakeline 1, "), "{text}");
    assert!(sized.iter().any(|line| line.ends_with(" events")), "{text}");
    insta::assert_snapshot!(rest.join("\n"));
}

#[test]
fn json() {
    let sample = Sample::new();
    let mut info = sample.json("info job.wake --json");
    assert_eq!(info["size_bytes"].take(), sample.bytes().len());
    let sections = info["sections"].take();
    let mut sections = sections.as_array().unwrap().iter();
    let events = sections.find(|it| it["kind"] == "events").unwrap();
    assert_eq!(events["count"], 2);
    assert!(events["size_bytes"].as_u64().unwrap() > 0);
    insta::assert_snapshot!(serde_json::to_string_pretty(&info).unwrap());
}

#[test]
fn a_dash_is_standard_input() {
    let sample = Sample::new();
    let mut command = sample.command(&sample.bytes(), "info - --json");
    command.stdin(File::open(sample.path(LOG)).unwrap());
    let ran = Ran::from(command.output().unwrap());
    assert_eq!(
        serde_json::from_str::<Value>(&ran.out).unwrap()["events"],
        8
    );
}
