use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;
use wakeline_findings::summarize;
use wakeline_model::{CallId, Event, Gap, Stack, StackId};
use wakeline_summary::Filter;

use crate::sample::{LOG, Sample};

#[test]
fn text() {
    insta::assert_snapshot!(Sample::new().text("report job.wake"));
}

#[test]
fn json() {
    insta::assert_snapshot!(Sample::new().text("report job.wake --json --top 1"));
}

fn with_gaps() -> Sample {
    let mut sample = Sample::new();
    let gap = |name| Gap::new("static", format!("/bin/{name} is linked statically."));
    sample.catalog.gaps = ["a", "a", "b", "c"].map(gap).into();
    sample.catalog.accounting[0].dropped = [("spool_full".into(), 1200)].into();
    sample
}

#[test]
fn cut_to_the_top_rows_with_every_kind_of_gap() {
    insta::assert_snapshot!(with_gaps().text("report job.wake --top 1"));
}

pub fn run_summary_of(sample: &Sample) -> String {
    fs::write(sample.path(LOG), sample.bytes()).unwrap();
    let input = wakeline_input::open(&sample.path(LOG)).unwrap();
    let summary = summarize(input.source(), &Filter::default(), &|_| ());
    let mut out = Vec::new();
    wakeline_report::write_run_summary(&mut out, &summary, "my job.wake".as_ref()).unwrap();
    String::from_utf8(out).unwrap()
}

#[test]
fn run_summary() {
    insta::assert_snapshot!(run_summary_of(&with_gaps()));
}

#[test]
fn source_is_quoted_unless_it_changed_after_the_run_began() {
    let mut sample = Sample::new();
    let source = sample.path("solver.c");
    fs::write(&source, "int x;\n\tpwrite(fd, \"\\n\x1b[2J\", n);\n").unwrap();
    sample.catalog.locations[0].frames[0].file = Some(source.to_str().unwrap().into());
    let report = sample.text("report job.wake");
    assert!(report.contains("modified after the run began"), "{report}");
    assert!(!report.contains("pwrite(fd"), "{report}");

    let before = UNIX_EPOCH + Duration::from_nanos(sample.catalog.run.start_unix_ns - 1);
    File::open(&source).unwrap().set_modified(before).unwrap();
    let report = sample.text("report job.wake");
    assert!(
        report.contains(r#"│ pwrite(fd, "\n\x1b[2J", n);"#),
        "{report}"
    );
}

#[test]
fn an_empty_report_says_why() {
    let mut sample = Sample::new();
    let says = |sample: &Sample, arguments, words| {
        let report = sample.text(arguments);
        assert!(
            report.contains(words) && report.contains("Gaps"),
            "{report}"
        );
    };
    says(
        &sample,
        "report job.wake --pid 7",
        "No event matches the filter",
    );
    sample.catalog.run.stacks = false;
    sample.events.iter_mut().for_each(|it| it.stack = None);
    says(&sample, "report job.wake", "Stacks were not recorded");
    assert_eq!(
        sample.json("report job.wake --json")["without_site"]["calls"],
        8
    );
    sample.events.clear();
    says(&sample, "report job.wake", "No file I/O was recorded");
}

#[test]
fn several_inputs_make_one_summary() {
    let (sample, mut other) = (Sample::new(), Sample::new());
    other.catalog.paths.set(1, "/data/other.txt");
    fs::write(sample.path("b.wake"), other.bytes()).unwrap();
    let report = sample.json("report job.wake b.wake --json");
    let length = |key: &str| report[key].as_array().unwrap().len();
    assert_eq!(
        ["runs", "files", "sites", "processes"].map(length),
        [2, 5, 4, 6]
    );
    assert_eq!(report["files"][0]["bytes_written"], 4 << 20);
    assert_eq!(report["runs"][1]["input"], "b.wake");
    assert!(sample.text("report job.wake b.wake").contains("b.wake"));
}

#[test]
fn time_that_was_not_measured_is_null() {
    let report = Sample::new().json("report job.wake --json --since 2.2");
    assert_eq!(report["files"][0]["seconds"], json!(null));
    assert_eq!(report["files"][0]["unfinished"], 1);
}

#[test]
fn filters_mean_the_same_as_in_events() {
    let mut sample = Sample::new();
    let path = sample.path("in/a.txt");
    sample.catalog.paths.set(1, path.to_str().unwrap());
    for (filter, calls) in [
        ("--path in", 1),
        ("--path ./in/*.txt --path /data/missing", 2),
        ("--path *.tmp", 3),
        ("--path /data/out.bin", 4),
        ("--path /dat", 0),
        ("--pid 100", 5),
        ("--pid 100,102", 8),
        ("--rank 3", 3),
        ("--site solver.c:2", 2),
        ("--site solver.c", 5),
        ("--site olver.c", 0),
        ("--site lo?d --site pack+0x2a0", 4),
        ("--site main --until 1s", 1),
        ("--object *", 0),
        ("--span *", 0),
        ("--span=", 8),
        ("--since 1.5", 3),
        ("--until 1.5s", 5),
        ("--since 200ms --until 1.5 --rank 3", 2),
    ] {
        let report = sample.json(&format!("report job.wake --json {filter}"));
        assert_eq!(report["totals"]["calls"], calls, "{filter}");
        let events = sample.text(&format!("events job.wake --format jsonl {filter}"));
        assert_eq!(events.lines().count(), calls, "{filter}");
    }
}

#[test]
fn a_finding_says_that_its_stack_is_cut() {
    for cut in [true, false] {
        let mut sample = Sample::new();
        sample.catalog.stacks[0].cut = cut;
        let small_write = |number: u64| Event {
            start_ns: number * 200_000,
            duration_ns: Some(100_000),
            call: CallId(1),
            stack: Some(StackId(0)),
            offset: Some(number),
            bytes: Some(1),
            ..Event::default()
        };
        sample.events = (0..2000).map(small_write).collect();
        let report = sample.json("report job.wake --json");
        assert_eq!(report["findings"][0]["stack_cut"], cut);
        assert_eq!(sample.text("report job.wake").contains(Stack::CUT), cut);
    }
}
