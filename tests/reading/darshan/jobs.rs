//! `wakeline jobs`.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{STORED, json, run_at, samples};

const WAKE: &[u8] = include_bytes!("../../../crates/formats/wake/tests/fixtures/format-1.wake");

fn jobs(folder: &Path) -> Vec<Value> {
    let mut listed = json(run_at(folder, "jobs --json"));
    assert_eq!(listed["schema"], 1);
    serde_json::from_value(listed["jobs"].take()).unwrap()
}

/// A folder `logs` with these files.
fn tree(files: &[(&str, &[u8])]) -> (tempfile::TempDir, std::path::PathBuf) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("logs");
    fs::create_dir(&folder).unwrap();
    for (name, bytes) in files {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    (scratch, folder)
}

#[track_caller]
fn assert_agrees_with_report(job: &Value, log: &Path) {
    let report = json(run_at(log, "report --json"));
    let run = &report["runs"][0];
    for key in ["job_id", "command", "ranks", "duration_ns", "verdict"] {
        assert_eq!(job[key], run[key], "{key} of {log:?}");
    }
    assert_eq!(job["io_share"], run["verdict"]["io_share"]);
    for key in ["bytes_read", "bytes_written"] {
        assert_eq!(job[key], report["totals"][key], "{key} of {log:?}");
    }
    assert_eq!(job["finding"], report["findings"][0], "{log:?}");
    assert!(job["error"].is_null());
}

#[test]
fn every_log_of_a_tree_is_a_row_in_order_of_path() {
    let (_scratch, folder) = tree(&[
        ("2026/2/b.darshan", STORED),
        ("2026/1/no-ending", STORED),
        ("a.wake", WAKE),
        ("notes.txt", b"no log"),
    ]);
    std::os::unix::fs::symlink("a.wake", folder.join("again.wake")).unwrap();
    std::os::unix::fs::symlink(".", folder.join("loop")).unwrap();
    let jobs = jobs(&folder);
    let names = Vec::from_iter(jobs.iter().map(|it| it["input"].as_str().unwrap()));
    assert_eq!(
        names,
        [
            "logs/2026/1/no-ending",
            "logs/2026/2/b.darshan",
            "logs/a.wake"
        ]
    );
    for (job, name) in jobs.iter().zip(names) {
        assert_agrees_with_report(job, &folder.parent().unwrap().join(name));
    }
    let figure = |key: &str| jobs[0][key].as_f64().unwrap();
    let seconds = figure("io_share") * figure("duration_ns") / 1e9;
    let rate = (figure("bytes_read") + figure("bytes_written")) / seconds;
    assert!((figure("bytes_per_second") / rate - 1.0).abs() < 1e-6);
}

#[test]
fn public_logs_have_the_figures_of_their_reports() {
    let mut logs = samples::logs();
    logs.sort();
    let Some(first) = logs.first() else { return };
    let jobs = jobs(first.parent().unwrap());
    assert_eq!(jobs.len(), logs.len());
    for (job, log) in jobs.iter().zip(&logs).step_by(4) {
        assert_agrees_with_report(job, log);
    }
}

#[test]
fn a_damaged_log_is_a_row_that_says_so_and_spoils_no_other() {
    let (_scratch, folder) = tree(&[
        ("1-empty.darshan", b""),
        ("2-header.darshan", &STORED[..100]),
        ("3-end.darshan", &STORED[..STORED.len() - 20]),
        ("4-noise.wake", &[0xfe; 64]),
        ("5-whole.darshan", STORED),
        ("6-packed.darshan.gz", &[0x1f, 0x8b, 8, 0]),
    ]);
    // Nothing will ever write to it.
    let pipe = std::process::Command::new("mkfifo")
        .arg(folder.join("pipe.darshan"))
        .status();
    assert!(pipe.unwrap().success());
    let jobs = jobs(&folder);
    let has = |key: &str| Vec::from_iter(jobs.iter().map(|it| !it[key].is_null()));
    assert_eq!(has("error"), [true, true, true, true, false, true]);
    assert_eq!(has("io_share"), [false, false, false, false, true, false]);
    assert_eq!(
        has("bytes_written"),
        [false, false, true, false, true, false]
    );
    assert!(jobs[0]["error"].as_str().unwrap().contains("it is empty"));

    let text = run_at(&folder, "jobs");
    assert_eq!((text.code, text.out.matches("(damaged)").count()), (0, 5));
    assert!(text.err.contains("5 logs could not be read in full"));
    let named = run_at(&folder.join("1-empty.darshan"), "jobs");
    assert!(named.code == 0 && named.out.contains("it is empty"));
}

#[test]
fn more_logs_than_a_batch_stay_in_order() {
    let names = Vec::from_iter((0..1100).map(|number| format!("{number:04}.darshan")));
    let log = |number: usize| {
        if number.is_multiple_of(100) {
            STORED
        } else {
            b""
        }
    };
    let files = names
        .iter()
        .enumerate()
        .map(|(number, name)| (&**name, log(number)));
    let (_scratch, folder) = tree(&Vec::from_iter(files));
    let jobs = jobs(&folder);
    assert_eq!(jobs.len(), names.len());
    for (number, job) in jobs.iter().enumerate() {
        assert_eq!(job["input"], format!("logs/{}", names[number]));
        assert_eq!(job["error"].is_null(), number.is_multiple_of(100));
    }
}

#[test]
fn csv_has_the_same_rows_and_names_stay_text() {
    let (_scratch, folder) = tree(&[("=a,\"b\"\n\x1b[2J.darshan", STORED), ("z.darshan", b"")]);
    let (jobs, ran) = (jobs(&folder), run_at(&folder, "jobs --csv"));
    let mut reader = csv::Reader::from_reader(ran.out.as_bytes());
    let header = reader.headers().unwrap().clone();
    let rows = Vec::from_iter(reader.records().map(Result::unwrap));
    assert_eq!((rows.len(), ran.out.lines().count()), (2, 3));
    for (row, job) in rows.iter().zip(&jobs) {
        for key in [
            "ranks",
            "duration_ns",
            "io_share",
            "bytes_read",
            "bytes_written",
        ] {
            let cell = &row[header.iter().position(|it| it == key).unwrap()];
            assert_eq!(cell.parse().ok(), job[key].as_f64(), "{key}");
        }
    }
    let text = run_at(&folder, "jobs").out;
    assert!(text.lines().count() == 3 && !text.contains('\x1b') && !ran.out.contains('\x1b'));
    let formula = fs::read_dir(&folder)
        .unwrap()
        .map(|it| it.unwrap().path())
        .min();
    assert!(
        run_at(&formula.unwrap(), "jobs --csv")
            .out
            .contains("\n\"'=a,")
    );
}

#[test]
fn a_wrong_name_or_a_folder_without_logs_is_an_error() {
    let (_scratch, folder) = tree(&[("notes.txt", b"no log")]);
    for (path, cause) in [
        (folder.join("absent"), "no such file"),
        (folder, "no Darshan or Wakeline log"),
    ] {
        let ran = run_at(&path, "jobs");
        assert!(
            ran.code == 1 && ran.out.is_empty() && ran.err.contains(cause),
            "{ran:?}"
        );
    }
}
