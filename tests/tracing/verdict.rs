//! The first lines about real programs, and the tables beside them. No test bounds a time.

use serde_json::{Value, json};

use crate::support::{Log, Scratch, WAKELINE};

fn report(log: &Log) -> Value {
    serde_json::from_str(&log.read(&["report", "--json"])).unwrap()
}

fn sum(rows: &Value, key: &str) -> u64 {
    let rows = rows.as_array().unwrap().iter();
    rows.map(|row| row[key].as_u64().unwrap()).sum()
}

#[test]
fn failed_writes_lead_although_the_command_succeeds() {
    let scratch = Scratch::new();
    let script = "trap '' XFSZ; ulimit -f 16384; head -c 20000000 /dev/zero >big 2>/dev/null; true";
    let run = scratch
        .job(WAKELINE)
        .args(["run", "-o", "a.wake", "--", "sh", "-c", script]);
    let outcome = run.untraced();
    assert!(outcome.status.success(), "{outcome:#?}");
    let log = Log::at(&scratch.work().join("a.wake"));
    for text in [outcome.stderr, log.read(&["report"])] {
        let first = String::from_iter(text.lines().take(2));
        assert!(
            first.contains("File too large") && first.contains(&scratch.logged("big")),
            "{text}"
        );
        assert!(!text.contains("healthy"), "{text}");
    }
    let report = report(&log);
    assert_eq!(report["runs"][0]["verdict"]["state"], "errors");
    assert_eq!(sum(&report["errors"], "calls"), report["totals"]["failed"]);
    let mut errors = report["errors"].as_array().unwrap().iter();
    let error = errors.find(|row| row["storage_failure"] == true).unwrap();
    let expected = json!([libc::EFBIG, "write", scratch.logged("big")]);
    assert_eq!(
        json!([error["errno"], error["op"], error["path"]]),
        expected
    );
}

#[test]
fn programs_and_mounts_add_up_and_the_slowest_calls_are_events() {
    let scratch = Scratch::new();
    let script = "echo 1 >a; cp a b; cp b c; mv c d; true";
    let trace = scratch
        .job("sh")
        .args(["-c", script])
        .env("SLURM_JOB_ID", "77")
        .trace();
    let report = report(&trace);
    let run = &report["runs"][0];
    assert_eq!(run["job_id"], "77");

    assert_eq!(sum(&report["programs"], "calls"), report["totals"]["calls"]);
    assert_eq!(sum(&report["mounts"], "bytes"), report["totals"]["bytes"]);
    let mut programs = report["programs"].as_array().unwrap().iter();
    assert_eq!(
        programs.find(|row| row["program"] == "cp").unwrap()["processes"],
        2
    );

    let events = trace.read(&["events", "--format", "jsonl"]);
    let mut events = Vec::from_iter(events.lines().map(|it| it.parse::<Value>().unwrap()));
    events.sort_by_key(|event| std::cmp::Reverse(event["duration_ns"].as_u64()));
    let began = [&run["start_unix_ns"], &events[0]["start_ns"]].map(|it| it.as_u64().unwrap());
    (events[0]["run"], events[0]["start_unix_ns"]) = (json!(0), json!(began[0] + began[1]));
    assert_eq!(report["slowest"][0], events[0]);
}

#[test]
fn a_program_that_cannot_be_seen_is_not_healthy() {
    let scratch = Scratch::new();
    let script = "cat /etc/passwd >a; strace -o /dev/null /sbin/ldconfig -p >b";
    let trace = scratch.job("sh").args(["-c", script]).trace();
    let text = trace.read(&["report"]);
    assert!(
        text.contains("static: ") && !text.contains("healthy"),
        "{text}"
    );
}

#[test]
fn a_program_that_polls_for_its_workers_is_not_healthy() {
    let scratch = Scratch::in_memory();
    let job = "--name=a --size=16m --bs=1m --rw=write --time_based --runtime=2";
    let trace = scratch.job("fio").args(job.split(' ')).trace();
    assert_ne!(report(&trace)["runs"][0]["verdict"]["state"], "healthy");
}

#[test]
fn time_in_libraries_is_in_every_table_and_is_null_without_samples() {
    let scratch = Scratch::new();
    // It works for a fixed time on a core, which is what samples count.
    let script = "import gzip, os, time\n\
        file = gzip.open('a.gz', 'wb')\n\
        end = time.process_time() + 0.3\n\
        while time.process_time() < end: file.write(os.urandom(1 << 12).hex().encode() * 4)";
    let job = || scratch.job("python3").args(["-S", "-c", script]);
    let sampled = report(&job().trace());
    let seconds = |row: &Value| row["library_seconds"].as_f64().unwrap();
    let all = seconds(&sampled["totals"]);
    assert!(all > 0.0, "{}", sampled["runs"]);
    for (table, rest) in [
        ("sites", seconds(&sampled["without_site"])),
        ("programs", 0.0),
    ] {
        let listed: f64 = sampled[table].as_array().unwrap().iter().map(seconds).sum();
        assert!(
            (listed + rest - all).abs() < 1e-6,
            "{table}: {listed} + {rest} of {all}"
        );
    }

    let unsampled = report(&job().run_flags(["--no-samples"]).trace());
    for key in ["library_seconds", "page_fault_seconds", "bytes_faulted"] {
        assert_eq!(unsampled["totals"].get(key), Some(&Value::Null), "{key}");
    }
    assert_ne!(unsampled["runs"][0]["verdict"]["state"], "healthy");
}
