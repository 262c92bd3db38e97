//! `diff`, on a program before and after an edit.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{Scratch, WAKELINE};

/// The logs of the program before and after the edit, built to different names.
fn logs(scratch: &Scratch, flags: &[&str]) -> [PathBuf; 2] {
    ["-UEDITED", "-DEDITED"].map(|edit| {
        std::fs::create_dir(scratch.path(edit)).unwrap();
        let program = scratch.compile_as(
            format!("{edit}/app"),
            "edited.c",
            &[flags, &[edit]].concat(),
        );
        let log = scratch.path(format!("{edit}/app.wake"));
        scratch
            .job(WAKELINE)
            .args(["run", "-q", "-o"])
            .arg(&log)
            .arg("--")
            .arg(program)
            .succeed();
        log
    })
}

fn diff_json(scratch: &Scratch, logs: &[PathBuf; 2]) -> Value {
    serde_json::from_str(
        &scratch
            .job(WAKELINE)
            .args(["diff", "--json"])
            .args(logs)
            .succeed(),
    )
    .unwrap()
}

/// One key of every site, before and after.
fn pairs(diff: &Value, key: &str) -> Vec<(Option<u64>, Option<u64>)> {
    let sites = diff["sites"].as_array().unwrap().iter();
    let mut pairs: Vec<_> = sites
        .map(|row| (row["before"][key].as_u64(), row["after"][key].as_u64()))
        .collect();
    pairs.sort();
    pairs
}

#[test]
fn sites_are_matched_through_moved_lines_swaps_and_renames() {
    let scratch = Scratch::in_memory();
    let logs = logs(&scratch, &[]);
    let moves = [
        (102, 103),
        (103, 104),
        (104, 106),
        (105, 105),
        (108, 110),
        (201, 201),
        (202, 202),
    ];
    let mut expected = vec![(None, Some(102))];
    expected.extend(moves.map(|(before, after)| (Some(before), Some(after))));
    assert_eq!(pairs(&diff_json(&scratch, &logs), "line"), expected);

    let text = scratch.job(WAKELINE).arg("diff").args(&logs).succeed();
    assert!(
        text.contains("edited.c:104 in save, was line 103"),
        "{text}"
    );
    assert!(text.contains("300 → 3 calls; 2.93 KiB"), "{text}");
}

#[test]
fn sites_without_lines_or_names_are_matched_by_order() {
    for flags in [&["-g0"][..], &["-g0", "-s"]] {
        let scratch = Scratch::in_memory();
        let diff = diff_json(&scratch, &logs(&scratch, flags));
        assert!(
            pairs(&diff, "calls").contains(&(Some(300), Some(3))),
            "{diff}"
        );
        let bytes = pairs(&diff, "bytes");
        assert!(bytes.contains(&(Some(100), Some(100))), "{diff}");
        assert!(bytes.contains(&(Some(50), Some(3000))), "{diff}");
    }
}

#[test]
fn a_log_does_not_differ_from_itself() {
    let scratch = Scratch::in_memory();
    let [log, _] = logs(&scratch, &[]);
    let diff = diff_json(&scratch, &[log.clone(), log]);
    for rows in [&diff["sites"], &diff["files"]] {
        assert!(rows[0].is_object());
        for row in rows.as_array().unwrap() {
            assert_eq!(
                (&row["verdict"], &row["before"]),
                (&json!("same"), &row["after"])
            );
        }
    }
}

#[test]
fn the_limit_fails_only_on_growth_of_what_it_watches() {
    let scratch = Scratch::in_memory();
    let [a, b] = logs(&scratch, &[]);
    // The edit takes calls from 306 to 10, and bytes from 3,150 to 6,100: 93.65% more.
    for (logs, flags, code) in [
        ([&a, &b], "--fail-over 0 --on calls", 0),
        ([&a, &b], "--fail-over 93.6 --on bytes", 1),
        ([&a, &b], "--fail-over 93.7% --on bytes,calls", 0),
        ([&a, &b], "--fail-over 50", 1),
        ([&b, &a], "--fail-over 2960 --on calls", 1),
        ([&b, &a], "--fail-over 2961 --on calls", 0),
        ([&a, &a], "--fail-over 0", 0),
        ([&a, &b], "--fail-over 0 --on bytes --path */head", 0),
        ([&a, &b], "--fail-over -5", 2),
        ([&a, &b], "--fail-over nan", 2),
        ([&a, &b], "--on calls", 2),
    ] {
        let outcome = scratch
            .job(WAKELINE)
            .arg("diff")
            .args(logs)
            .args(flags.split(' '))
            .untraced();
        assert_eq!(outcome.status.code(), Some(code), "{flags}: {outcome:?}");
        assert_eq!(
            outcome.stderr.contains("over the limit"),
            code == 1,
            "{flags}"
        );
    }
}

#[test]
fn the_limit_warns_of_a_later_run_that_failed() {
    let scratch = Scratch::in_memory();
    for (name, ending, has_failed) in [
        ("good.wake", "exit 0", false),
        ("failed.wake", "exit 3", true),
        ("killed.wake", "kill -KILL $$", true),
    ] {
        let log = scratch.path(name);
        let run = scratch.job(WAKELINE).args(["run", "-q", "-o"]).arg(&log);
        let ran = run.args(["--", "sh", "-c", ending]).untraced();
        assert_eq!(ran.status.success(), !has_failed, "{ran:?}");
        let diff = scratch.job(WAKELINE).args(["diff", "--fail-over", "5"]);
        let outcome = diff.args([&log, &log]).untraced();
        assert_eq!(
            (
                outcome.status.code(),
                outcome.stderr.contains("command failed")
            ),
            (Some(0), has_failed),
            "{outcome:?}"
        );
    }
}
