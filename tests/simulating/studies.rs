//! Sweeps, intervals, mixes and samples, each against the plain runs that it stands for.

use std::collections::HashMap;

use serde_json::Value;

use crate::support::{Scratch, each};

/// `near`, `far` and `long` are programs of 6,000, 4,000 and 20,000 instructions.
fn programs() -> Scratch {
    let scratch = Scratch::new();
    scratch.thread("near/1", 1, 1500, 64);
    scratch.thread("far/1", 1, 1000, 4160);
    scratch.thread("long/1", 1, 5000, 192);
    scratch
}

fn rows(scratch: &Scratch, arguments: &str) -> Vec<HashMap<String, String>> {
    let ran = scratch.run(&format!("sim --csv {arguments}"));
    ran.assert_says(0, &[]);
    let rows = csv::Reader::from_reader(ran.out.as_bytes()).into_deserialize();
    rows.map(Result::unwrap).collect()
}

/// Each core's figures, by its trace, without what numbers it.
fn by_trace(mut results: Value) -> Vec<Value> {
    let mut cores = std::mem::take(results["cores"].as_array_mut().unwrap());
    for core in &mut cores {
        core["core"].take();
        core["address_space"].take();
    }
    cores.sort_by_key(|core| core["trace"].to_string());
    cores.push(results["weighted_speedup"].take());
    cores
}

#[test]
fn a_mix_does_not_depend_on_the_order_of_its_arguments() {
    let scratch = programs();
    for options in [
        "",
        "--warm-up 1k --when-finished keep-running",
        "--cache-only --set llc.bytes=16K",
    ] {
        let run = |traces| by_trace(scratch.sim(&format!("{traces} {options}")));
        let expected = run("near far long");
        assert_eq!(run("long near far"), expected, "{options}");
        assert_eq!(run("far long near"), expected, "{options}");
    }
    let run = |arguments| by_trace(scratch.sim(arguments));
    assert_eq!(
        run("near far --region 1k:,:2k --inst-limit 900,700"),
        run("far near --region :2k,1k: --inst-limit 700,900")
    );
}

#[test]
fn each_trace_may_have_its_own_region() {
    let scratch = programs();
    let results = scratch.sim("near far --region 1001:,:300");
    assert_eq!(each(&results, "instructions"), [5000, 300]);
    scratch
        .run("sim near far long --region 1:2,1:3")
        .assert_says(2, &["2 regions"]);
}

#[test]
fn a_seed_repeats_and_another_differs() {
    let scratch = programs();
    let cycles = |seed| each(&scratch.sim(&format!("far --seed {seed}")), "cycles");
    assert_eq!(cycles(1), cycles(1));
    assert_ne!(cycles(1), cycles(2));
}

#[test]
fn weighted_speed_up_compares_with_each_program_alone() {
    let scratch = programs();
    let mix = scratch.sim("near far --warm-up 500");
    let alone =
        ["near", "far"].map(|it| each(&scratch.sim(&format!("{it} --warm-up 500")), "cycles")[0]);
    let shares = alone.iter().zip(each(&mix, "cycles"));
    let expected: f64 = shares
        .map(|(&alone, mixed)| alone as f64 / mixed as f64)
        .sum();
    assert!((mix["weighted_speedup"].as_f64().unwrap() - expected).abs() < 1e-9 && expected != 2.0);
    let text = scratch.run("sim near far --warm-up 500").out;
    assert!(
        text.contains(&format!("weighted speed-up {expected:.3}")),
        "{text}"
    );
    assert!(scratch.sim("near far --no-speed-up")["weighted_speedup"].is_null());
}

#[test]
fn a_sweep_gives_what_separate_runs_give() {
    let scratch = programs();
    for options in [
        "long",
        "near long --when-finished keep-running",
        "long far --cache-only",
    ] {
        let sweep = "--sweep llc.bytes=16K,1M --sweep llc.replacement=lru,ship";
        let swept = rows(&scratch, &format!("{options} {sweep}"));
        let mut expected = Vec::new();
        for (bytes, policy) in [
            ("16K", "lru"),
            ("16K", "ship"),
            ("1M", "lru"),
            ("1M", "ship"),
        ] {
            let set = format!("--set llc.bytes={bytes} --set llc.replacement={policy}");
            for mut row in rows(&scratch, &format!("{options} {set}")) {
                row.insert("llc.bytes".to_owned(), bytes.to_owned());
                row.insert("llc.replacement".to_owned(), policy.to_owned());
                expected.push(row);
            }
        }
        assert_eq!(swept.len(), expected.len());
        for (swept, expected) in swept.iter().zip(expected) {
            expected
                .iter()
                .for_each(|(key, value)| assert_eq!(&swept[key], value, "{options} {key}"));
        }
    }
    let runs = scratch.sim("far --sweep l1d.cycles=1,9")["runs"].take();
    assert_eq!(runs[1]["swept"]["l1d.cycles"], "9");
    assert!(each(&runs[0], "cycles") < each(&runs[1], "cycles"));
}

#[test]
fn intervals_add_up_to_the_run() {
    let scratch = programs();
    for mode in ["", "--cache-only"] {
        let arguments = format!("near --warm-up 500 --interval 2k {mode}");
        let (whole, rows) = (scratch.sim(&arguments), rows(&scratch, &arguments));
        let column =
            |key: &str| Vec::from_iter(rows.iter().map(|row| row[key].parse().unwrap_or(0_u64)));
        assert_eq!(column("first_instruction"), [1, 2001, 4001]);
        for key in ["instructions", "cycles", "l1d_misses", "dram_reads"] {
            let total = whole["cores"][0][key].as_u64().unwrap_or(0);
            assert_eq!(column(key).iter().sum::<u64>(), total, "{key} {mode}");
        }
        assert_eq!(whole["cores"][0]["intervals"][2]["instructions"], 1500);
    }
}

#[test]
fn every_output_has_dram_traffic_and_miss_latency() {
    let scratch = programs();
    let (core, rows) = (scratch.sim("far")["cores"][0].take(), rows(&scratch, "far"));
    for key in [
        "dram_reads",
        "dram_bytes_per_second",
        "l1d_miss_latency",
        "llc_miss_latency",
    ] {
        assert!(core[key].as_f64().unwrap() > 50.0, "{key}");
        assert!(
            (rows[0][key].parse::<f64>().unwrap() / core[key].as_f64().unwrap() - 1.0).abs() < 1e-9
        );
    }
    let latency = format!(" {:.0} ", core["l1d_miss_latency"].as_f64().unwrap());
    for arguments in ["", "--interval 1M", "--sweep run.seed=0,1"] {
        let text = scratch.run(&format!("sim far {arguments}")).out;
        assert!(text.contains("GB/s") && text.contains(&latency), "{text}");
    }
}

#[test]
fn a_finished_core_runs_on_or_ends_the_run_without_timing_too() {
    let scratch = programs();
    let run = |finish| {
        let caches = "--set l1d.bytes=1K --set llc.bytes=512K";
        scratch.sim(&format!(
            "long long --loop --inst-limit 100,60k --cache-only {caches} --when-finished {finish}"
        ))
    };
    let (stopped, running) = (run("stop"), run("keep-running"));
    assert_eq!(each(&running, "instructions"), [100, 60_000]);
    assert!(each(&running, "llc_misses")[1] > 2 * each(&stopped, "llc_misses")[1]);
    assert!(each(&run("end-run"), "instructions")[1] < 1000);
}

#[test]
fn a_sample_of_a_real_trace_has_an_error_bar_that_covers_the_whole_run() {
    let Some(scratch) = Scratch::with_samples() else {
        return;
    };
    let arguments = "data/gzip --inst-limit 1500k";
    let (whole, sampled) = (
        scratch.sim(arguments),
        scratch.sim(&format!("{arguments} --sample")),
    );
    let figure = |results: &Value, key| results["cores"][0][key].as_f64().unwrap();
    let error = figure(&sampled, "ipc_error");
    assert_eq!(each(&sampled, "instructions"), [1_500_000]);
    assert!(
        (figure(&sampled, "ipc") - figure(&whole, "ipc")).abs() <= error && error < 0.3,
        "{sampled}"
    );
    scratch
        .run("sim data/matmul4 --sample")
        .assert_says(2, &["--sample", "5 cores"]);
}
