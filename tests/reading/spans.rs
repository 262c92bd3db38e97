//! `spans`, and the other commands on text logs.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use wakeline_testing::in_repository;

use crate::sample::{Ran, Sample};

const FIXTURES: &str = "crates/formats/markers/tests/fixtures";

fn fixture(name: &str) -> String {
    fs::read_to_string(in_repository(FIXTURES).join(name)).unwrap()
}

/// Runs `wakeline` among files named `a`, `b` and so on, with the first as standard input too.
fn run(texts: &[&dyn AsRef<[u8]>], arguments: &str) -> Ran {
    let sample = Sample::new();
    for (name, text) in ('a'..).zip(texts) {
        fs::write(sample.path(&name.to_string()), text).unwrap();
    }
    let (from, mut to) = std::io::pipe().unwrap();
    to.write_all(texts[0].as_ref()).unwrap();
    drop(to);
    let mut command = sample.command(&sample.bytes(), arguments);
    command.stdin(from).output().unwrap().into()
}

fn parsed(ran: &Ran) -> Value {
    assert_eq!(ran.code, 0, "{ran:?}");
    serde_json::from_str(&ran.out).unwrap()
}

fn json_of(text: &str, options: &str) -> Value {
    parsed(&run(
        &[&text],
        format!("spans a --json {options}").trim_end(),
    ))
}

/// Each name's count and total, as `expected.json` has them.
fn totals(document: &Value) -> Value {
    let rows = document["spans"].as_array().unwrap().iter().map(|row| {
        let sums = json!({"count": row["count"], "total_ns": row["total_ns"]});
        (row["name"].as_str().unwrap().to_owned(), sums)
    });
    Value::Object(rows.collect())
}

fn gzip(text: &str) -> Vec<u8> {
    let mut gzip = Command::new("gzip");
    let mut gzip = (gzip.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()).unwrap();
    gzip.stdin
        .take()
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
    gzip.wait_with_output().unwrap().stdout
}

fn marker(pid: u32, depth: u32, name: &str, rest: &str) -> String {
    format!("[STRACE] v=1 pid={pid} tid={pid} inv=1 hid=0 depth={depth} name={name} {rest}\n")
}

#[test]
fn every_fixture_gives_its_answers_by_every_route() {
    let answers: Value = serde_json::from_str(&fixture("expected.json")).unwrap();
    assert_eq!(answers.as_object().unwrap().len(), 8);
    for (name, answer) in answers.as_object().unwrap() {
        let text = fixture(name);
        let mut documents = Vec::new();
        // A filter takes the route through blocks, and so does every other command.
        for arguments in ["a", "-", "b", "- --since 0"] {
            let arguments = format!("spans {arguments} --json --tree --rounds");
            let ran = run(&[&text, &gzip(&text)], &arguments);
            let mut document = parsed(&ran);
            assert_eq!(totals(&document), answer["spans"], "{name}");
            assert_eq!(document["torn"], answer["torn"], "{name}");
            assert_eq!(ran.err.lines().count(), answer["torn"], "{ran:?}");
            document["inputs"].take();
            documents.push(document);
        }
        assert!(documents.iter().all(|it| *it == documents[0]), "{name}");
    }
}

#[test]
fn text() {
    let more = marker(4021, 1, "kernel", "ts=9 dur=70 clk=gpu rank=0").repeat(2);
    let text = fixture("missing-span.log") + &more + "[STRACE] v=1 pid=";
    let ran = run(&[&text], "spans a --tree --rounds --expect-ranks 3");
    insta::assert_snapshot!(ran.out + "\n" + &ran.err);
}

#[test]
fn statistics() {
    let document = json_of(&fixture("clean.log"), "");
    let solve = json!({
        "name": "step.solve", "clock": null, "count": 6, "unfinished": 0, "total_ns": 27000,
        "self_ns": 27000, "mean_ns": 4500, "median_ns": 4500, "p99_ns": 5000, "min_ns": 4000,
        "max_ns": 5000, "exact": true,
    });
    assert_eq!(document["spans"][1], solve);
    assert_eq!(document["spans"][0]["self_ns"], 120_000 - 27_000 - 12_000);
}

#[test]
fn a_missing_span_is_null_and_a_repeated_one_is_summed() {
    let rounds = json_of(&fixture("missing-span.log"), "--rounds")["rounds"].take();
    let last = &rounds[5];
    assert_eq!([&last["round"], &last["rank"]], [3, 1]);
    assert_eq!(last["missing"], json!(["step.solve"]));
    assert_eq!(last["spans"][1]["total_ns"], Value::Null);

    let rounds = json_of(&fixture("repeated.log"), "--rounds")["rounds"].take();
    let cell = &rounds[0]["spans"][1];
    assert_eq!(
        [&rounds[0]["pid"], &cell["count"], &cell["total_ns"]],
        [7, 4, 271]
    );
}

#[test]
fn warm_up_rounds_are_the_lowest_wherever_they_are() {
    let clean = fixture("clean.log");
    let backwards: String = clean.split_inclusive('\n').rev().collect();
    let document = json_of(&backwards, "--skip 2");
    assert_eq!(document["skipped_rounds"], json!([1, 2]));
    assert_eq!(
        totals(&document)["step.load"],
        json!({"count": 2, "total_ns": 6000})
    );
    assert!(
        run(&[&clean], "spans a --skip 9")
            .err
            .contains("skip fewer")
    );
}

#[test]
fn filters_choose_spans_by_process_and_start() {
    let clean = fixture("clean.log");
    for (filter, total_ns) in [
        ("--rank 1", 15_000),
        ("--pid 4021", 12_000),
        ("--since 100us --until 200us", 9000),
    ] {
        let solve = totals(&json_of(&clean, filter))["step.solve"].take();
        assert_eq!(solve["total_ns"], total_ns, "{filter}");
    }
    assert_eq!(run(&[&clean], "spans a --path x").code, 2);
}

#[test]
fn ranks_are_told_apart_by_attribute_even_with_one_pid() {
    let text = [
        marker(1, 1, "inner", "ts=1 dur=2"),
        marker(1, 0, "outer", "ts=0 dur=10 rank=0"),
        marker(1, 0, "outer", "ts=0 dur=20 rank=1"),
    ];
    let document = json_of(&text.concat(), "--rounds");
    assert_eq!(document["spans"][0]["self_ns"], 28);
    let missing = [0, 1].map(|rank| &document["rounds"][rank]["missing"]);
    assert_eq!(missing, [&json!([]), &json!(["inner"])]);
}

#[test]
fn expected_ranks_are_gaps_when_absent_or_exceeded() {
    let clean = fixture("clean.log");
    let is_kept = |line: &&str| !line.contains("tid=4022 inv=2");
    let partial: String = clean.split_inclusive('\n').filter(is_kept).collect();
    assert_eq!(
        run(&[&clean], "spans a --rounds --expect-ranks 2 --strict").code,
        0
    );
    for (text, ranks, words) in [
        (&clean, 5, "no span is from ranks 2-4"),
        (&clean, 1, "spans from rank 1"),
        (&partial, 2, "Round 2 has no span from rank 1"),
        (&fixture("repeated.log"), 1, "no span has a rank"),
    ] {
        let ran = run(
            &[text],
            &format!("spans a --rounds --expect-ranks {ranks} --strict"),
        );
        assert!(ran.code == 1 && ran.err.contains(words), "{ran:?}");
    }
}

#[test]
fn torn_records_of_many_inputs_get_one_warning() {
    let texts: [&dyn AsRef<[u8]>; 2] = [&fixture("torn.log"), &fixture("cut-at-end.log")];
    let ran = run(&texts, "spans a b --json");
    assert_eq!(totals(&parsed(&ran))["step"]["count"], 11);
    assert!(ran.err.lines().count() == 1 && ran.err.contains("2 torn records"));
    assert_eq!(run(&texts, "spans a b --strict").code, 1);
}

#[test]
fn a_file_with_no_markers_says_so() {
    let (prose, clean) = ("grep for [STRACE] lines\n", fixture("clean.log"));
    for arguments in [
        "spans a",
        "spans -",
        "spans b",
        "spans a b",
        "info a",
        "events a",
    ] {
        let ran = run(&[&prose, &gzip(prose)], arguments);
        assert!(
            ran.code == 1 && ran.err.contains("no [STRACE] span markers"),
            "{ran:?}"
        );
    }
    let ran = run(&[&clean, &prose, &""], "spans a b c --json");
    assert_eq!(totals(&parsed(&ran))["step"]["count"], 6);
    assert_eq!(ran.err.matches("no_markers").count(), 2, "{ran:?}");
    assert!(run(&[&""], "spans job.wake").err.contains("holds no spans"));
}

#[test]
fn damage_and_other_versions_are_reported_beside_the_rest() {
    let clean = fixture("clean.log");
    let packed = gzip(&clean);
    let ran = run(&[&&packed[..packed.len() - 4]], "spans a --json");
    assert_eq!(totals(&parsed(&ran))["step"]["count"], 6);
    assert!(ran.err.contains("damaged"), "{ran:?}");

    let ran = run(&[&clean.replacen(" v=1", " v=2", 3)], "spans a --json");
    assert_eq!(
        [&parsed(&ran)["other_versions"], &parsed(&ran)["torn"]],
        [3, 0]
    );
    assert!(ran.err.contains("3 marker records"), "{ran:?}");
}

#[test]
fn names_stay_text() {
    let text = marker(1, 0, "a%1B%5B2J%0A%C2%9B", "ts=0 dur=1 clk=%1B%07");
    for arguments in ["spans a --tree --rounds", "spans a --tree --rounds --json"] {
        let ran = run(&[&text], arguments);
        assert!(ran.out.contains("[2J"), "{ran:?}");
        assert!(
            !ran.out.replace('\n', "").contains(char::is_control),
            "{ran:?}"
        );
    }
}

#[test]
fn info_and_report_take_a_text_log() {
    let info = parsed(&run(&[&fixture("torn.log")], "info a --json"));
    assert_eq!(
        [&info["format"], &info["whole"]],
        [&json!("markers"), &json!(false)]
    );
    assert_eq!(
        [&info["processes"], &info["accounting"][0]["recorded"]],
        [2, 17]
    );
    let report = parsed(&run(&[&fixture("torn.log")], "report a --json"));
    let gaps = report["gaps"].as_array().unwrap();
    assert!(gaps.len() == 1 && gaps[0]["reason"] == "torn", "{gaps:?}");
}
