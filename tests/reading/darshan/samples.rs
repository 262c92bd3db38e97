//! The Darshan project's public logs, against the rows that its own parsers print.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use wakeline_testing::test_data;

use super::{json, rows, run_at};

/// Empty if they are absent.
pub fn logs() -> Vec<PathBuf> {
    let Some(folder) = test_data("darshan") else {
        return Vec::new();
    };
    let entries = fs::read_dir(&folder).unwrap();
    let mut logs: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    logs.retain(|path| path.extension().is_some_and(|it| it == "darshan"));
    assert!(logs.len() >= 55, "{folder:?} is incomplete");
    logs
}

/// A log that has no such rows has no such file.
fn expected(log: &Path, kind: &str) -> String {
    let path = log.with_extension(format!("{kind}.xz"));
    if !path.exists() {
        return String::new();
    }
    let unpacked = Command::new("xz").arg("-dc").arg(path).output().unwrap();
    assert!(unpacked.status.success());
    String::from_utf8(unpacked.stdout).unwrap()
}

/// Whether two rows differ only in a value that `darshan-parser` misreads from old POSIX records.
fn is_misread(ours: &str, theirs: &str, log: &Path, text: &str) -> bool {
    let [ours, theirs] = [ours, theirs].map(|row| Vec::from_iter(row.split('\t')));
    let region = text.lines().find(|it| it.starts_with("# POSIX module:"));
    let is_old = region.is_some_and(|line| !line.ends_with("ver=4"));
    let is_swapped = || fs::read(log).unwrap()[8] == 0;
    let is_known = match ours[3].strip_prefix("POSIX_F_") {
        Some("VARIANCE_RANK_TIME" | "VARIANCE_RANK_BYTES") => theirs[4] == "0.000000",
        Some("META_TIME" | "MAX_READ_TIME" | "MAX_WRITE_TIME") => {
            is_swapped() && (1e-6..10.0).contains(&ours[4].parse::<f64>().unwrap())
        }
        _ => false,
    };
    is_old && is_known && ours[..4] == theirs[..4] && ours[5..] == theirs[5..]
}

#[test]
fn rows_of_counters_are_the_expected_ones() {
    for log in logs() {
        let ran = run_at(&log, "darshan counters --show-incomplete");
        let expected = expected(&log, "counters");
        let (ours, theirs) = (rows(&ran.out), rows(&expected));
        assert_eq!((ran.code, ours.len()), (0, theirs.len()), "{log:?}");
        for (ours, theirs) in ours.into_iter().zip(theirs) {
            let agree = ours == theirs || is_misread(ours, theirs, &log, &ran.out);
            assert!(agree, "{log:?}\n{ours}\n{theirs}");
        }
    }
}

#[test]
fn rows_of_segments_are_the_expected_ones() {
    for log in logs() {
        let (ran, expected) = (
            run_at(&log, "darshan dxt --show-incomplete"),
            expected(&log, "dxt"),
        );
        assert!(
            ran.code == 0 && rows(&ran.out) == rows(&expected),
            "{log:?}"
        );
    }
}

#[test]
fn each_files_bytes_in_a_report_are_its_counters() {
    for log in logs() {
        // By file: what reached the kernel, and what MPI-IO asked for.
        let (counters, mut files) = (
            expected(&log, "counters"),
            BTreeMap::<_, [[u64; 2]; 2]>::new(),
        );
        for row in counters.lines().filter(|row| row.contains("_BYTES_")) {
            let row: Vec<_> = row.split('\t').collect();
            if let ("POSIX" | "STDIO" | "MPI-IO", Some((_, way))) =
                (row[0], row[3].split_once("_BYTES_"))
            {
                let layer = &mut files.entry(row[5]).or_default()[usize::from(row[0] == "MPI-IO")];
                layer[usize::from(way == "WRITTEN")] += row[4].parse::<u64>().unwrap();
            }
        }
        let once = |(path, [kernel, mpiio]): (_, [_; 2])| {
            (path, if kernel == [0; 2] { mpiio } else { kernel })
        };
        let expected: BTreeMap<_, _> = files
            .into_iter()
            .map(once)
            .filter(|it| it.1 != [0; 2])
            .collect();

        let report = json(run_at(&log, "report --json"));
        let files = report["files"].as_array().unwrap().iter().map(|file| {
            let bytes = ["bytes_read", "bytes_written"].map(|key| file[key].as_u64().unwrap());
            (file["path"].as_str().unwrap(), bytes)
        });
        assert_eq!(
            BTreeMap::from_iter(files.filter(|it| it.1 != [0; 2])),
            expected,
            "{log:?}"
        );
        assert!(!super::reasons(&report).contains(&"damaged"), "{log:?}");
    }
}

#[test]
fn findings_are_whole_sentences_and_only_ranks_share_files() {
    let mut seen = 0;
    let logs = logs();
    for log in &logs {
        let report = json(run_at(log, "report --json"));
        for finding in report["findings"].as_array().unwrap() {
            let words = ["reason", "advice"]
                .map(|key| finding[key].as_str().unwrap())
                .join(" ");
            assert!(!words.contains(['{', '}']), "{log:?}: {words}");
            assert!(!words.contains("for 0 B"), "{log:?}: {words}");
            let is_alone = report["runs"][0]["ranks"].as_u64().unwrap() == 1;
            let needs_ranks = words.contains("shared file") || words.contains("each rank");
            assert!(!(is_alone && needs_ranks), "{log:?}: {words}");
            seen += 1;
        }
    }
    assert!(seen > 0 || logs.is_empty());
}
