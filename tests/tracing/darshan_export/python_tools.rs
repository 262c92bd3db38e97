//! PyDarshan and Drishti, on exported logs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use wakeline_testing::in_repository;

use super::{export, trace_parallel, trace_serial};
use crate::mpi::launch::{Cluster, Mpi};
use crate::support::{Job, Log, Scratch, source};

/// The folder with the tools' commands.
fn tools() -> PathBuf {
    in_repository("target/python/darshan/bin")
}

fn tool<'a>(scratch: &'a Scratch, program: PathBuf) -> Job<'a> {
    // Matplotlib takes seconds to list the fonts, so that list is kept.
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("matplotlib");
    let job = scratch.job(program).env("MPLCONFIGDIR", cache);
    job.env("PYTHONUTF8", "1").env("COLUMNS", "200")
}

/// What PyDarshan reads in each log.
fn contents(tools: &Path, scratch: &Scratch, logs: &[&Log]) -> Vec<Value> {
    let job = tool(scratch, tools.join("python")).arg(source("darshan/contents.py"));
    serde_json::from_str(&job.args(logs.iter().map(|log| &log.path)).succeed()).unwrap()
}

fn summary_page(tools: &Path, scratch: &Scratch, log: &Log) -> String {
    let page = scratch.path("summary.html");
    let job = tool(scratch, tools.join("python")).args(["-m", "darshan", "summary"]);
    job.arg(&log.path).arg("--output").arg(&page).succeed();
    std::fs::read_to_string(page).unwrap()
}

#[test]
fn pydarshan_and_drishti_take_a_parallel_job() {
    let tools = tools();
    let cluster = Cluster::new(Mpi::Mpich);
    let log = export(
        &trace_parallel(&cluster, &cluster.compile("counted.c", &[])),
        &[],
    );
    let scratch = cluster.into_scratch();

    let found = &contents(&tools, &scratch, &[&log])[0];
    assert_eq!(found["nprocs"], 3);
    let modules = json!([
        "POSIX",
        "MPI-IO",
        "STDIO",
        "DXT_POSIX",
        "DXT_MPIIO",
        "HEATMAP"
    ]);
    assert_eq!(found["modules"], modules);
    let together = &found["counters"][scratch.logged("together")]["-1"];
    for (counter, value) in [
        ("MPIIO_COLL_OPENS", 3),
        ("MPIIO_INDEP_WRITES", 6),
        ("MPIIO_COLL_WRITES", 3),
        ("MPIIO_SPLIT_WRITES", 3),
        ("MPIIO_NB_READS", 3),
        ("MPIIO_HINTS", 6),
        ("MPIIO_MODE", 41),
        ("MPIIO_BYTES_READ", 3 * (512 + 77 + 12)),
        ("MPIIO_BYTES_WRITTEN", 6 * 200 + 3 * (1024 + 40)),
    ] {
        assert_eq!(together[counter], value, "{counter}");
    }
    let each = &found["counters"][scratch.logged("each")]["-1"];
    assert_eq!([&each["MPIIO_INDEP_OPENS"], &each["MPIIO_HINTS"]], [3, 0]);
    assert_eq!(found["segments"]["DXT_MPIIO"], 6 + 6 * 3);
    assert_eq!(found["heat"]["MPIIO"], 6 * 200 + 3 * (1024 + 40 + 300));

    let page = summary_page(&tools, &scratch, &log);
    for part in [
        "counted_c",
        "Heat Map: HEATMAP MPIIO",
        "Per-Module Statistics: STDIO",
    ] {
        assert!(page.contains(part), "the summary lacks {part}");
    }
    let advice = tool(&scratch, tools.join("drishti"))
        .arg(&log.path)
        .succeed();
    assert!(
        advice.contains("write data using 3 (25.00%) collective"),
        "{advice}"
    );
}

#[test]
fn pydarshan_and_drishti_take_serial_programs_odd_names_and_an_empty_log() {
    let tools = tools();
    let scratch = Scratch::new();
    let trace = trace_serial(&scratch);
    let (serial, empty) = (export(&trace, &[]), export(&trace, &["--since", "9h"]));
    let odd = OsStr::from_bytes(b"caf\xe9\tand\nmore");
    let job = scratch
        .job("sh")
        .args(["-c", "echo one >\"$0\"; cat \"$0\" >copy; true"]);
    let tree = export(&job.arg(odd).arg("é".repeat(4000)).trace(), &[]);

    let found = contents(&tools, &scratch, &[&serial, &empty, &tree]);
    let table = &found[0]["counters"][scratch.logged("table")]["0"];
    assert_eq!(
        [&table["STDIO_WRITES"], &table["STDIO_READS"]],
        [3004, 2005]
    );
    assert_eq!(found[1]["modules"], json!([]));
    assert_eq!(found[2]["nprocs"], 2);
    assert!(
        found[2]["command"]
            .as_str()
            .unwrap()
            .ends_with("é<TRUNCATED>")
    );
    let odd = &found[2]["counters"][scratch.logged(r"caf\xe9\x09and\x0amore")];
    assert_eq!(
        [
            &odd["0"]["POSIX_BYTES_WRITTEN"],
            &odd["1"]["POSIX_BYTES_READ"]
        ],
        [4, 4]
    );

    let advice = tool(&scratch, tools.join("drishti"))
        .arg(&serial.path)
        .succeed();
    // 57 of its 77 POSIX transfers are reads.
    assert!(advice.contains("74.03% reads"), "{advice}");
}
