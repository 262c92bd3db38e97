//! One job's layers, objects, hints, views and stripes, in each output.

use std::path::Path;

use serde_json::{Value, json};
use wakeline_testing::in_repository;

use crate::mpi::launch::{Cluster, Mpi};
use crate::support::{Log, source};

/// Traces `layered.c` on the stand-in for Lustre, and keeps its log under `name`.
fn trace(cluster: &Cluster, program: &Path, name: &str, arguments: &[&str]) -> Log {
    let client = (cluster.scratch).compile("objects/lustre.c", &["-shared", "-fPIC"]);
    // A rank's `run` would start the node's sealer without the stand-in.
    let job = cluster.mpiexec(2).arg(program).args(arguments);
    let trace = job.env("LD_PRELOAD", client).trace();
    assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
    let path = cluster.scratch.path(name);
    std::fs::rename(&trace.path, &path).unwrap();
    Log::at(&path)
}

fn json(log: &Log, command: &[&str]) -> Value {
    serde_json::from_str(&log.read(&[command, &["--json"]].concat())).unwrap()
}

/// The values of some keys in each row of a list.
fn pick(rows: &Value, keys: &[&str]) -> Value {
    let row = |row: &Value| Value::from_iter(keys.iter().map(|key| row[key].clone()));
    rows.as_array().unwrap().iter().map(row).collect()
}

#[track_caller]
fn assert_says(text: &str, parts: &[&str]) {
    let text = Vec::from_iter(text.split_whitespace()).join(" ");
    assert!(!text.contains('\x1b'), "{text}");
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in: {text}");
    }
}

#[test]
fn every_output_has_them() {
    let cluster = Cluster::new(Mpi::OpenMpi);
    let flags = ["-I/usr/include/hdf5/openmpi", "-lhdf5_openmpi"];
    let program = cluster.compile("layered.c", &flags);
    let log = trace(&cluster, &program, "plain.wake", &[]);
    let path = cluster.scratch.logged("progressive");

    let report = json(&log, &["report", "--path", &path]);
    let layers = &report["layers"];
    assert_eq!(
        pick(layers, &["layer"]),
        json!([["hdf5"], ["mpiio"], ["posix"]])
    );
    assert_eq!(layers[0]["bytes_written"], 512);
    let number = |layer: usize, key: &str| layers[layer][key].as_f64().unwrap();
    assert!((number(0, "bytes_per_second") * number(0, "seconds") - 512.0).abs() < 0.01);
    let moved = number(2, "bytes_read") + number(2, "bytes_written");
    assert!(moved > 512.0 && number(2, "bytes_per_byte_asked") == moved / 512.0);
    let keys = [
        "name",
        "shape",
        "chunk",
        "selection",
        "selection_calls",
        "bytes",
    ];
    let object = json!([["/heat, in K", [8, 16], null, "8×(8 of 1 every 2)", 2, 512]]);
    assert_eq!(pick(&report["objects"], &keys), object);
    let hints = pick(&report["hints"], &["key", "given", "in_effect"]);
    assert!((hints.as_array().unwrap()).contains(&json!(["cb_buffer_size", "65536", "65536"])));
    let views = pick(&report["views"], &["calls", "piece_bytes", "bytes"]);
    assert!(
        views.as_array().unwrap().contains(&json!([2, 4, 256])),
        "{views}"
    );
    assert_eq!(
        pick(
            &report["stripes"],
            &["path", "start", "end", "stripe_bytes", "stripes", "targets"]
        ),
        json!([
            [path, 0, 1 << 30, 1 << 16, 2, [7, 307]],
            [path, 1 << 30, null, 1 << 24, 16, []]
        ])
    );
    assert_eq!(report["files"][0]["mount"], report["mounts"][0]["path"]);
    assert!(path.starts_with(report["files"][0]["mount"].as_str().unwrap()));

    assert_says(
        &log.read(&["report"]),
        &[
            "Of asked Layer",
            "8×16; 2 transfers of 8×(8 of 1 every 2)",
            "Stripes 2 of 64.0 KiB; from 1.00 GiB, 16 of 16.0 MiB",
            "cb_buffer_size=65536 (given)",
            "in pieces of 4 B",
        ],
    );
    for table in ["layers", "objects", "hints", "views", "stripes"] {
        let alone = json(&log, &["inspect", table, "--path", &path]);
        assert_eq!(alone[table], report[table]);
        let csv = log.read(&["inspect", table, "--csv", "--path", &path]);
        let keys = report[table][0].as_object().unwrap().keys();
        let mut titles = Vec::from_iter(csv.lines().next().unwrap().split(','));
        titles.sort_unstable();
        assert_eq!(
            titles,
            Vec::from_iter(std::collections::BTreeSet::from_iter(keys))
        );
        assert_eq!(
            csv.lines().count(),
            1 + report[table].as_array().unwrap().len()
        );
    }
    assert_says(
        &log.read(&["inspect", "objects", "--csv"]),
        &[",\"/heat, in K\",8 16,4,,,,"],
    );
    assert_says(&log.read(&["inspect", "hints", "--csv"]), &[",note,\"'=1,"]);
    assert_says(&log.read(&["inspect", "hints"]), &["note==1,"]);
    let nothing = log.read(&["inspect", "objects", "--path", "/absent"]);
    assert_says(&nothing, &["No call was on a dataset"]);

    let page = cluster.scratch.path("page.html");
    log.read(&["report", "--html", page.to_str().unwrap(), "--path", &path]);
    let reader = in_repository("crates/analyze/report/page/test/read.js");
    let shown = cluster.scratch.job("node").args([reader, page]).succeed();
    let shown: Value = serde_json::from_str(&shown).unwrap();
    for (section, parts) in [
        ("layers", ["hdf5", "mpiio", "posix"]),
        ("objects", ["/heat, in K", "512 B", "8×16; 2 transfers"]),
        ("mpi-io-hints", ["cb_buffer_size", "65536", "=1,"]),
        ("mpi-io-views", ["progressive", "4 B", "256 B"]),
        ("stripes", ["64.0 KiB", "16.0 MiB", "1.00 GiB"]),
    ] {
        assert_says(shown[0][section].as_str().expect(section), &parts);
    }

    let chunked = trace(&cluster, &program, "chunked.wake", &["4"]);
    let diff = ["diff", log.path.to_str().unwrap()];
    assert_says(
        &chunked.read(&diff),
        &["512 B → 1.00 KiB", "chunks none → 4×4"],
    );
    let compared = json(&chunked, &diff);
    assert_eq!(compared["layers"][0]["bytes_percent"], 100.0);
    let object = &compared["objects"][0];
    assert_eq!(
        [&object["before"]["chunk"], &object["after"]["chunk"]],
        [&json!(null), &json!([4, 4])]
    );

    // Darshan's own library reads the new modules.
    let exported = cluster.scratch.path("job.darshan");
    log.read(&[
        "export",
        "--to",
        "darshan",
        "-o",
        exported.to_str().unwrap(),
    ]);
    let again = json(&Log::at(&exported), &["report", "--path", &path]);
    let keys = ["layer", "bytes_read", "bytes_written"];
    assert_eq!(pick(&again["layers"], &keys), pick(layers, &keys));
    assert_eq!(again["totals"]["calls"], report["totals"]["calls"]);
    let python = cluster
        .scratch
        .job(in_repository("target/python/darshan/bin/python"));
    let found = python
        .arg(source("darshan/layers.py"))
        .arg(&exported)
        .succeed();
    assert_eq!(
        serde_json::from_str::<Value>(&found).unwrap(),
        json!({
            "datasets": [[format!("{path}:/heat, in K"), -1, 2, 512, 1]],
            "stripes": [[path, -1, 1 << 16, 1 << 30, [7, 307]]],
        })
    );
}
