//! Findings on the Darshan project's public logs.

use super::{json, run_at, samples};

/// A slow storage target, one byte read a million times, and several epochs of training.
const KNOWN: [(&str, &str, &str); 3] = [
    ("sample-badost", "straggler", "ior-posix.out.00001507"),
    ("partial_data_dxt", "repeated_reads", "test.out"),
    ("python3_2110483", "repeated_reads", ".npz"),
];

#[test]
fn findings_name_files_and_fit_within_the_run() {
    for log in samples::logs() {
        let report = json(run_at(&log, "report --json"));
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
        if let Some((_, rule, file)) = KNOWN.iter().find(|it| name.contains(it.0)) {
            assert_eq!(findings[0]["rule"], *rule, "{log:?}");
            assert!(findings[0]["path"].as_str().unwrap().ends_with(file));
        }
        // That benchmark moves 16 MiB a rank in one call.
        if name.contains("release_logs-mpi-io-test") {
            assert!(findings.is_empty(), "{log:?}");
        }
    }
}
