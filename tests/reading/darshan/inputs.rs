//! `report`, `events` and `info`.

use std::fs;

use serde_json::{Value, json};
use wakeline_darshan::Module;
use wakeline_darshan::counters::{mpiio, posix};

use super::job::{self, Traced};
use super::{STORED, json, reasons, run, run_at};

fn sums(row: &Value) -> Value {
    let keys = ["reads", "writes", "bytes_read", "bytes_written", "seconds"];
    keys.iter().map(|key| row[key].clone()).collect()
}

#[test]
fn every_byte_and_second_counts_once_however_much_is_traced() {
    let cases = [
        (STORED.to_vec(), vec![]),
        (job::log(Traced::Nothing), vec![]),
        (job::log(Traced::AllBut(Module::DxtPosix)), vec![]),
        (job::log(Traced::AllBut(Module::DxtMpiIo)), vec![]),
        (
            job::log(Traced::Half),
            vec!["counted", "counted", "dropped", "dropped"],
        ),
    ];
    for (log, gaps) in cases {
        let report = json(run(&log, "report --json"));
        assert_eq!(sums(&report["totals"]), json!([4, 9, 400, 4050, 2.875]));
        assert_eq!(report["totals"]["calls"], 24);
        let files = report["files"].as_array().unwrap().iter();
        let files: Value = files
            .map(|it| json!([it["path"], it["ranks"], sums(it)]))
            .collect();
        let expected = json!([
            ["/data/shared", 2, [0, 4, 0, 4000, 2.0]],
            ["/data/own", 1, [4, 0, 400, 0, 0.75]],
            ["<STDOUT>", 1, [0, 5, 0, 50, 0.125]],
        ]);
        assert_eq!((files, reasons(&report)), (expected, gaps));
        let ranks = report["ranks"].as_array().unwrap().iter();
        let shares = ranks.chain([&report["without_rank"]]);
        assert_eq!(
            shares
                .map(|it| it["bytes_written"].as_u64().unwrap())
                .sum::<u64>(),
            4050
        );
    }
}

#[test]
fn time_that_no_segment_accounts_for_is_in_every_table_and_in_findings() {
    let mut records = job::records();
    records[1].integers[posix::FSYNCS] = 400;
    records[1].floats[posix::F_WRITE_TIME] = 4.0;
    records[2].integers[mpiio::SYNCS] = 2;
    records[2].floats[mpiio::F_WRITE_TIME] += 1.0;
    let seconds = |row: &Value| row["seconds"].as_f64().unwrap();
    for traced in [Traced::All, Traced::Half, Traced::Nothing] {
        let log = job::finish(job::begin(b"/data/shared"), &records, traced);
        let report = json(run(&log, "report --json"));
        let sum = |table: &str| -> f64 {
            let rows = report[table].as_array().unwrap();
            rows.iter().map(seconds).sum()
        };
        let by_rank = sum("ranks") + seconds(&report["without_rank"]);
        let found = [seconds(&report["totals"]), sum("files"), by_rank];
        assert_eq!(found, [7.875; 3], "{traced:?}");
        let findings = report["findings"].as_array().unwrap();
        let is_of_syncs = |it: &Value| it["rule"] == "frequent_syncs";
        assert!(findings.iter().any(is_of_syncs), "{traced:?}");
    }
}

#[test]
fn bytes_are_kept_when_a_layer_has_lost_its_counters() {
    for traced in [
        Traced::All,
        Traced::Nothing,
        Traced::AllBut(Module::DxtPosix),
    ] {
        let records = &job::records()[1..];
        let log = job::finish(job::begin(b"/data/shared"), records, traced);
        let report = json(run(&log, "report --json"));
        assert_eq!(
            sums(&report["files"][0]),
            json!([0, 4, 0, 4000, 2.0]),
            "{traced:?}"
        );
    }
}

#[test]
fn filters_say_what_counters_cannot_decide() {
    let counted = job::log(Traced::Nothing);
    let cases = [
        (&counted[..], "--path /data/own", [400, 0], false),
        (&counted, "--since 4 --until 8.5", [400, 0], false),
        (&counted, "--since 2", [400, 50], true),
        (&counted, "--rank 1", [400, 0], true),
        (STORED, "--since 2", [400, 2050], true),
        (STORED, "--rank 1", [400, 2000], true),
    ];
    for (log, filter, bytes, is_undecided) in cases {
        let report = json(run(log, &format!("report --json {filter}")));
        let found = ["bytes_read", "bytes_written"].map(|key| report["totals"][key].clone());
        assert_eq!(
            (found, reasons(&report) == ["counted"]),
            (bytes.map(Value::from), is_undecided)
        );
    }
}

#[test]
fn segments_are_events_in_time_order_with_their_causes() {
    let ran = run(STORED, "events --format jsonl --rank 1");
    let keys = [
        "start_ns",
        "layer",
        "op",
        "offset",
        "bytes",
        "mpi_call_number",
    ];
    let brief = |line: &str| {
        let event: Value = serde_json::from_str(line).unwrap();
        keys.iter().map(|key| event[key].clone()).collect::<Value>()
    };
    let expected = json!([
        [1_000_000_000, "mpiio", "write", 1000, 1000, 1],
        [1_125_000_000, "posix", "write", 1000, 1000, 1],
        [2_000_000_000, "mpiio", "write", 3000, 1000, 2],
        [2_125_000_000, "posix", "write", 3000, 1000, 2],
        [5_000_000_000u64, "posix", "read", 100, 100, null],
    ]);
    assert_eq!(
        ran.out.lines().take(5).map(brief).collect::<Value>(),
        expected
    );
    assert_eq!((ran.out.lines().count(), &ran.err[..]), (8, ""));
}

#[test]
fn views_that_a_log_cannot_supply_say_why() {
    let counted = job::log(Traced::Nothing);
    let events = run(&counted, "events --format jsonl");
    assert!(events.code == 0 && events.out.is_empty());
    assert!(events.err.contains("no DXT trace") && events.err.contains("DXT_ENABLE_IO_TRACE"));
    assert!(
        run(STORED, "events --stacks")
            .err
            .contains("Darshan records no stacks")
    );
    assert!(
        run(&counted, "report")
            .out
            .contains("Darshan records no stacks")
    );

    for command in ["spans", "inspect scopes"] {
        assert!(run(STORED, command).err.contains("holds no spans, tasks"));
    }
    let export = run(&counted, "export --to darshan -o again.darshan");
    assert!(export.err.contains("no DXT trace"), "{export:?}");

    let facts = |log: &[u8]| {
        let info = json(run(log, "info --json --strict"));
        let keys = [
            "format",
            "format_version",
            "whole",
            "events",
            "counted_calls",
            "files",
        ];
        (
            Value::from_iter(keys.map(|key| info[key].clone())),
            info["run"]["lacks_events"].is_string(),
        )
    };
    assert_eq!(
        facts(&counted),
        (json!(["darshan", 341, true, 0, 24, 3]), true)
    );
    assert_eq!(
        facts(STORED),
        (json!(["darshan", 341, true, 12, 24, 3]), false)
    );
    assert!(run(STORED, "info").out.contains("darshan 3.41"));
}

#[test]
fn a_folder_is_one_workflow_that_one_bad_log_does_not_spoil() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path().join("logs");
    fs::create_dir_all(folder.join("2024/1")).unwrap();
    let wakeline_log = include_bytes!("../../fixtures/format-1.wake");
    fs::write(folder.join("job.wake"), wakeline_log).unwrap();
    assert_eq!(
        json(run_at(&folder, "report --json"))["runs"][0]["input"],
        "logs/job.wake"
    );

    fs::write(folder.join("a.darshan"), STORED).unwrap();
    fs::write(folder.join("2024/1/renamed"), job::log(Traced::Nothing)).unwrap();
    fs::write(folder.join("empty.darshan"), "").unwrap();
    fs::write(folder.join("notes.txt"), "no log").unwrap();
    std::os::unix::fs::symlink("a.darshan", folder.join("latest.darshan")).unwrap();
    std::os::unix::fs::symlink(".", folder.join("loop")).unwrap();
    let ran = run_at(&folder, "report --json");
    assert!(ran.err.contains("logs/empty.darshan: damaged") && ran.err.contains("is empty"));
    assert!(ran.err.contains("not its Wakeline logs (1)"), "{ran:?}");
    let report = json(ran);
    assert_eq!(sums(&report["files"][0]), json!([0, 8, 0, 8000, 4.0]));
    assert_eq!(
        (report["runs"].as_array().unwrap().len(), reasons(&report)),
        (3, vec!["damaged"])
    );
}
