//! The public traces, against the counts of DynamoRIO's own tools.

use std::collections::HashMap;

use crate::support::{Scratch, each};

fn index(scratch: &Scratch) -> Vec<HashMap<String, String>> {
    let reader = csv::ReaderBuilder::new()
        .delimiter(b'\t')
        .from_path(scratch.path("data/index.tsv"));
    let rows: Vec<_> = reader.unwrap().deserialize().map(Result::unwrap).collect();
    assert!(rows.len() > 10);
    rows
}

#[test]
fn info_equals_the_index() {
    let Some(scratch) = Scratch::with_samples() else {
        return;
    };
    for row in index(&scratch) {
        let info = scratch
            .run(&format!("info --json --strict data/{}", row["trace"]))
            .json();
        for key in ["threads", "instructions", "repeats", "loads", "stores"] {
            assert_eq!(info[key].to_string(), row[key], "{key} of {}", row["trace"]);
        }
        assert_eq!(info["format_version"].to_string(), row["version"]);
    }
}

#[test]
fn cache_only_misses_equal_the_index() {
    let Some(scratch) = Scratch::with_samples() else {
        return;
    };
    for row in index(&scratch).iter().filter(|row| row["threads"] == "1") {
        let results = scratch.sim(&format!(
            "--cache-only --use_fetched_count 1 data/{}",
            row["trace"]
        ));
        let ours = ["instructions", "l1i_misses", "l1d_misses", "llc_misses"];
        let theirs = ["instructions", "l1i_misses", "l1d_misses", "ll_misses"];
        let found = ours.map(|key| each(&results, key)[0].to_string());
        assert_eq!(
            found,
            theirs.map(|key| row[key].clone()),
            "{}",
            row["trace"]
        );
    }
}

#[test]
fn every_sample_runs_and_its_opcodes_are_known() {
    let Some(scratch) = Scratch::with_samples() else {
        return;
    };
    for row in index(&scratch) {
        let ran = scratch.run(&format!(
            "sim --json --strict --inst-limit 3000 data/{}",
            row["trace"]
        ));
        let results = ran.json();
        assert!(
            each(&results, "instructions")
                .iter()
                .all(|count| (1..=3000).contains(count))
        );
        if row["version"] == "1" {
            ran.assert_says(0, &["cache-only", "no instruction encodings"]);
            assert!(
                results["cores"][0]["ipc"].is_null() && results["cores"][0]["cycles"].is_null()
            );
        } else {
            assert_eq!(
                each(&results, "fallbacks").iter().sum::<u64>(),
                0,
                "{}",
                row["trace"]
            );
        }
    }
}

#[test]
fn different_traces_of_unequal_length_all_finish() {
    let Some(scratch) = Scratch::with_samples() else {
        return;
    };
    let traces = [
        ("drmemtrace.allasm_x86_64.trace.zip", 133),
        ("gzip", 20_000),
        ("chase", 9_000),
        ("python", 14_000),
        ("drmemtrace.simple_app.trace.zip", 5_000),
        ("matmul4/drmemtrace.matmul4.13285.1776.trace.zip", 30_000),
        (
            "threadsig.aarch64/drmemtrace.threadsig.2444839.4030.trace.zip",
            7_000,
        ),
        (
            "drmemtrace.threadsig-core-sharded.x64.tracedir/drmemtrace.core.000001.trace.zip",
            1,
        ),
    ];
    for cores in [2, 4, 8] {
        let (names, expected): (Vec<_>, Vec<u64>) = traces[..cores].iter().copied().unzip();
        // The first ends before its limit.
        let limits: Vec<_> = [1000]
            .iter()
            .chain(&expected[1..])
            .map(u64::to_string)
            .collect();
        let ran = scratch.run(&format!(
            "sim --json --inst-limit {} data/{}",
            limits.join(","),
            names.join(" data/")
        ));
        assert_eq!(
            (each(&ran.json(), "instructions"), ran.err.as_str()),
            (expected, "")
        );
    }
}

#[test]
fn copies_of_the_memory_bound_trace_all_finish_and_slow_each_other() {
    let Some(scratch) = Scratch::with_samples() else {
        return;
    };
    let slowest = [1, 2, 4, 8].map(|cores| {
        let results = scratch.sim(&format!(
            "data/chase --cores {cores} --region 1M: --inst-limit 10k"
        ));
        assert_eq!(each(&results, "instructions"), vec![10_000; cores]);
        assert_eq!(each(&results, "coherence_transfers"), vec![0; cores]);
        each(&results, "cycles").into_iter().max().unwrap()
    });
    assert!(slowest[3] > slowest[0], "{slowest:?}");
}

#[test]
fn whole_threads_retire_exactly_through_signals_and_thread_switches() {
    let Some(scratch) = Scratch::with_samples() else {
        return;
    };
    for trace in [
        "threadsig.x64.tracedir",
        "threadsig-core-sharded.x64.tracedir",
    ] {
        let results = scratch.sim(&format!("data/drmemtrace.{trace} --cores 4"));
        let total = |key| each(&results, key).iter().sum::<u64>();
        assert_eq!(
            (total("instructions"), total("repeats")),
            (650_576 + 126, 126)
        );
        assert!(total("trace_redirects") > 0 && total("coherence_transfers") > 0);
    }
}

#[test]
fn a_region_in_the_second_chunk_equals_a_warm_up_that_reads_up_to_it() {
    let Some(scratch) = Scratch::with_samples() else {
        return;
    };
    let accesses = |start: &str| {
        let results = scratch.sim(&format!(
            "data/gzip --cache-only --use_fetched_count=1 --inst-limit 50k {start}"
        ));
        ["l1i_accesses", "l1d_accesses"].map(|key| each(&results, key))
    };
    assert_eq!(
        accesses("--region 10000101:"),
        accesses("--warm-up 10000100")
    );
}

#[test]
fn scarabs_own_file_is_the_golden_cove_preset() {
    let Some(scratch) = Scratch::with_samples() else {
        return;
    };
    let read =
        scratch.run("sim --preset sunny-cove --params data/PARAMS.golden_cove --print-config");
    read.assert_says(0, &["no effect", "dump_stats"]);
    assert_eq!(read.err.lines().count(), 1);
    // The file has the ports in another order, and its second level is a little short of 2 MiB.
    let preset = scratch
        .run("sim --print-config --mlc_size 2097000 --pref_update_interval 8192")
        .out;
    let without_ports = |text: &str| {
        // Scarab has no TLBs, so those of the preset stay, unused.
        let lines = text
            .split("[tlb]")
            .take(1)
            .flat_map(str::lines)
            .filter(|line| line.contains(" = ") && !line.contains("executes"));
        lines
            .filter(|line| !line.starts_with("scheduler ="))
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    assert_eq!(without_ports(&read.out), without_ports(&preset));
}
