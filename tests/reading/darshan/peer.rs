//! Against an installation of Darshan, where `WAKELINE_DARSHAN_DIR` names one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use wakeline_testing::{named_by, skip};

use super::{json, reasons, rows, run_at, samples};

fn installation() -> Option<PathBuf> {
    named_by("WAKELINE_DARSHAN_DIR", "darshan")
}

fn parse(darshan: &Path, flags: &str, log: &Path) -> String {
    let mut parser = Command::new(darshan.join("bin/darshan-parser"));
    let output = parser
        .args(flags.split(' '))
        .arg(log)
        .env("TZ", "UTC")
        .output();
    String::from_utf8(output.unwrap().stdout).unwrap()
}

#[test]
fn totals_file_counts_and_performance_are_darshan_parsers() {
    let Some(darshan) = installation() else {
        return;
    };
    let flags = "--total --file --perf --show-incomplete";
    let keys =
        "total,# total,# read_,# write_,# unique,# shared,# agg_,# start,# run time,# mount e";
    let figures = |text: &str| -> Vec<String> {
        let is_figure = |line: &&str| keys.split(',').any(|key| line.starts_with(key));
        text.lines().filter(is_figure).map(String::from).collect()
    };
    // It misreads the times in old logs of the other byte order.
    for log in samples::logs()
        .iter()
        .filter(|log| fs::read(log).unwrap()[8] != 0)
    {
        let ours = run_at(log, &format!("darshan counters {flags}")).out;
        assert_eq!(
            figures(&ours),
            figures(&parse(&darshan, flags, log)),
            "{log:?}"
        );
    }
}

#[test]
fn the_scratch_log_of_a_killed_process_is_read() {
    let Some(darshan) = installation() else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let mut shell = Command::new("sh");
    shell
        .args(["-c", "echo 123456789012 >data; kill -KILL $$"])
        .current_dir(&folder);
    shell.env("LD_PRELOAD", darshan.join("lib/libdarshan.so"));
    shell.envs([
        ("DARSHAN_ENABLE_NONMPI", "1"),
        ("DARSHAN_EXCLUDE_DIRS", "none"),
    ]);
    assert_eq!(
        shell
            .env("DARSHAN_MMAP_LOGPATH", folder.path())
            .status()
            .unwrap()
            .code(),
        None
    );
    let mut made = fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let Some(log) = made.find(|path| !path.ends_with("data")) else {
        return skip("darshan", "this one was built without --enable-mmap-logs");
    };
    let ran = run_at(&log, "darshan counters");
    assert!(ran.out.contains("# compression method: NONE"), "{ran:?}");
    assert_eq!(rows(&ran.out), rows(&parse(&darshan, "--base", &log)));
    let report = json(run_at(&log, "report --json"));
    assert_eq!(report["totals"]["bytes_written"], 13);
    assert_eq!(reasons(&report), ["unfinished"]);
}
