//! Findings on the Darshan project's public logs.

use super::{json, run_at, samples};

/// Each real application's log, model-labelled from its counters: the first finding's rule, its
/// file, and words of its reason.
#[rustfmt::skip]
const FAULTS: [(&str, [&str; 3]); 7] = [
    // All 85 of 2,048 files that lie on one target take tens of times as long as the rest.
    ("sample-badost", ["straggler", "ior-posix.out.00001507", "target (OST) 14, whose 85 files"]),
    // The program asks to write 72 GiB. The kernel is given 282 GiB, with a read before each write.
    ("e3sm_io_heatmap_only", ["read_modify_write", "can_I_out_h0.nc", "56 aggregators wrote 282 GiB"]),
    // Every rank asks for 256 MiB in pieces of 4 MiB, and the busiest reads a 56th of the file.
    ("skew-autobench-ior", ["too_few_aggregators", "4207382746", "through 56 aggregators"]),
    // Five epochs of training, each of which reads the same samples.
    ("python3_2110483", ["repeated_reads", ".npz", "had already read"]),
    ("python3_2111031", ["repeated_reads", ".npz", "had already read"]),
    // One rank opens a file of 3 KB 3,000 times.
    ("noposixopens", ["repeated_opens", "3722469739", "opens come back"]),
    // One byte is read a million times.
    ("partial_data_dxt", ["repeated_reads", "test.out", "had already read"]),
];

/// Those with nothing to change, each with the least and the most of its run that is I/O.
const SOUND: [(&str, [f64; 2]); 3] = [
    // VPIC writes 2 TiB in pieces of 128 MiB, on all 24 targets, at 24 GiB/s.
    ("example_logs-example", [0.7, 1.0]),
    // Six seconds of eleven hours.
    ("example_logs-noposix", [0.0, 0.001]),
    // Seven of a Java program's threads wait all the time to open named pipes.
    ("example_logs-dxt", [0.0, 0.1]),
];

#[test]
fn findings_name_files_and_fit_within_the_run() {
    let (logs, mut labelled) = (samples::logs(), 0);
    for log in &logs {
        let report = json(run_at(log, "report --json"));
        let findings = report["findings"].as_array().unwrap();
        let saved: f64 = findings
            .iter()
            .map(|it| it["seconds"].as_f64().unwrap())
            .sum();
        let run_ns = report["runs"][0]["duration_ns"].as_f64();
        assert!(saved <= run_ns.unwrap_or(f64::INFINITY) / 1e9, "{log:?}");
        for finding in findings {
            assert!(finding["site"].is_null() && finding["path"].is_string());
        }
        let name = log.to_str().unwrap();
        if let Some((_, [rule, file, words])) = FAULTS.iter().find(|it| name.contains(it.0)) {
            let text = |key: &str| findings[0][key].as_str().unwrap();
            assert_eq!(text("rule"), *rule, "{log:?}");
            assert!(
                text("path").ends_with(file) && text("reason").contains(words),
                "{findings:?}"
            );
            labelled += 1;
        } else {
            assert!(findings.is_empty(), "{log:?}: {findings:?}");
        }
        if let Some((_, [least, most])) = SOUND.iter().find(|it| name.contains(it.0)) {
            let share = report["runs"][0]["verdict"]["io_share"].as_f64().unwrap();
            assert!((*least..=*most).contains(&share), "{log:?}: {share}");
            labelled += 1;
        }
    }
    assert!(logs.is_empty() || labelled == FAULTS.len() + SOUND.len());
}

#[test]
fn ranks_are_not_compared_by_a_small_part_of_their_time() {
    for log in samples::logs() {
        let report = json(run_at(&log, "report --json"));
        let seconds = |totals: &serde_json::Value| totals["seconds"].as_f64().unwrap_or(0.0);
        let ranks = report["ranks"].as_array().into_iter().flatten();
        if seconds(&report["without_rank"]) > ranks.clone().map(seconds).sum() {
            assert!(ranks.clone().all(|it| it["ratio_to_median"].is_null()));
            let text = run_at(&log, "report").out;
            assert!(!text.contains("Each rank took"), "{log:?}");
        }
    }
}

#[test]
fn a_job_of_many_ranks_is_told_in_elapsed_time() {
    for log in samples::logs()
        .iter()
        .filter(|it| it.ends_with("skew_io-skew-autobench-ior.darshan"))
    {
        let text = run_at(log, "report").out;
        let (head, _) = text.split_once("Sites by time").unwrap();
        assert!(
            head.contains("659 s: 99%")
                && head.contains("608 s a rank")
                && head.contains("805 MiB/s")
        );
        assert!(!head.contains("12447"), "{head}");
    }
}
