//! Timelines, profiles and Parquet, each read by its own ecosystem's reader.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use wakeline_model::{NameId, Span, SpanId, Stack};
use wakeline_testing::in_repository;
use wakeline_wake::Writer;

use crate::sample::{COLLECTED, LOG, Ran, Sample, succeed};

const FORMATS: [&str; 5] = ["perfetto", "chrome", "pprof", "folded", "parquet"];
const MS: u64 = 1_000_000;

/// Runs a script, named from the repository's root, in the sample's folder.
fn python(sample: &Sample, script: &str, arguments: &[&str]) -> Value {
    let mut python = Command::new(in_repository("target/python/exports/bin/python"));
    python.arg(in_repository(script)).args(arguments);
    serde_json::from_str(&succeed(python.current_dir(sample.path("")))).unwrap()
}

fn export(sample: &Sample, log: &[u8], format: &str, flags: &str) {
    let ran = sample.run_on(
        log,
        format!("export {LOG} --to {format} -o {format} {flags}").trim_end(),
    );
    assert_eq!(ran.code, 0, "{ran:?}");
}

fn perfetto(sample: &Sample, log: &[u8], flags: &str) -> Value {
    export(sample, log, "perfetto", flags);
    python(
        sample,
        "tests/reading/readers/perfetto_slices.py",
        &["perfetto"],
    )
}

fn chrome(sample: &Sample, log: &[u8]) -> Value {
    export(sample, log, "chrome", "");
    serde_json::from_slice(&fs::read(sample.path("chrome")).unwrap()).unwrap()
}

fn duckdb(sample: &Sample, queries: &[&str]) -> Value {
    python(sample, "tests/reading/readers/duckdb_rows.py", queries)
}

fn pprof(sample: &Sample, flags: &[&str]) -> String {
    succeed(
        Command::new("go")
            .args(["tool", "pprof"])
            .args(flags)
            .arg(sample.path("pprof")),
    )
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// Some keys of each row, sorted.
fn columns<'a>(rows: impl IntoIterator<Item = &'a Value>, keys: &[&str]) -> Vec<Value> {
    let mut rows: Vec<Value> = rows
        .into_iter()
        .map(|row| keys.iter().map(|&key| row[key].clone()).collect())
        .collect();
    rows.sort_by_key(Value::to_string);
    rows
}

/// The sample, with spans on its first thread. Each is a name, a start and an end in ms.
fn with_spans(sample: &Sample, spans: &[(&str, u64, Option<u64>)]) -> Vec<u8> {
    let mut catalog = sample.catalog.clone();
    catalog.names = spans.iter().map(|span| span.0.to_owned()).collect();
    let span = |(&(name, start, end), index): (&(&str, u64, Option<u64>), u32)| Span {
        id: SpanId(u64::from(index) + 1),
        tid: 100,
        name: NameId(index),
        start_ns: start * MS,
        duration_ns: end.map(|end| (end - start) * MS),
        clock: (name == "gpu").then_some(NameId(index)),
        ..Span::default()
    };
    let mut writer = Writer::create(Vec::new()).unwrap();
    writer.write_catalog(&catalog).unwrap();
    for block in sample.events.chunk_by(|a, b| a.process == b.process) {
        writer.write_events(block).unwrap();
    }
    writer
        .write_spans(&spans.iter().zip(0..).map(span).collect::<Vec<_>>())
        .unwrap();
    writer.finish().unwrap()
}

#[test]
fn timelines_nest_what_nests_and_move_what_overlaps() {
    let sample = Sample::new();
    let spans = [
        ("inner", 100, Some(350)),
        ("outer", 100, Some(400)),
        ("astride", 380, Some(500)),
        ("instant", 400, Some(400)),
        ("endless", 600, None),
        ("gpu", 9000, Some(9005)),
    ];
    let log = with_spans(&sample, &spans);
    let trace = perfetto(&sample, &log, "");
    let slices = list(&trace["slices"]);
    assert_eq!(slices.len(), sample.events.len() + spans.len());
    let named = |name: &str| slices.iter().find(|it| it["name"] == name).unwrap();
    for (name, track, depth, end) in [
        ("outer", "thread 100", 0, Some(400)),
        ("inner", "thread 100", 1, Some(350)),
        ("pwrite", "thread 100", 2, Some(350)),
        ("astride", "thread 100, overlapping 1", 0, Some(500)),
        ("instant", "thread 100", 0, Some(400)),
        ("endless", "thread 100", 0, None),
        (
            "gpu",
            "thread 100: clock gpu, from its own first span",
            0,
            Some(5),
        ),
    ] {
        let end_ns = end.map(|ms: u64| ms * MS);
        assert_eq!(
            columns([named(name)], &["track", "depth", "end_ns"]),
            [json!([track, depth, end_ns])]
        );
    }
    let stack =
        "put_row (/no/src/solver.c:2)\nsave (/no/src/solver.c:30)\nmain (/no/src/solver.c:50)";
    let site = stack.lines().next();
    let expected = json!({"path": "/data/out.tmp", "offset": 0, "bytes": 1 << 20, "site": site, "stack": stack});
    assert_eq!(named("pwrite")["args"], expected);

    let chrome = chrome(&sample, &log);
    let events = list(&chrome["traceEvents"]);
    let as_perfetto = |event: &Value| {
        let names_it = |it: &&Value| it["name"] == "thread_name" && it["tid"] == event["tid"];
        let ns = |key: &str| event[key].as_f64().map(|us| (us * 1000.0).round() as u64);
        let end_ns = ns("ts")
            .zip(ns("dur"))
            .map(|(start, length)| start + length);
        let track = &events.iter().find(names_it).unwrap()["args"]["name"];
        json!({"name": event["name"], "pid": event["pid"], "track": track, "start_ns": ns("ts"), "end_ns": end_ns})
    };
    let converted: Vec<_> = events
        .iter()
        .filter(|it| it["ph"] != "M")
        .map(as_perfetto)
        .collect();
    let keys = ["name", "pid", "track", "start_ns", "end_ns"];
    assert_eq!(columns(&converted, &keys), columns(slices, &keys));
    let write = events.iter().find(|it| it["name"] == "pwrite").unwrap();
    let frame = |id: String| chrome["stackFrames"].get(id);
    let frames = std::iter::successors(frame(write["sf"].to_string()), |it| {
        frame(it["parent"].as_str()?.into())
    });
    assert!(
        frames
            .map(|it| it["name"].as_str().unwrap())
            .eq(stack.lines())
    );
}

#[test]
fn tasks_get_flows_and_gauges_get_counters() {
    let (sample, log) = (Sample::new(), COLLECTED.to_vec());
    let trace = perfetto(&sample, &log, "");
    let slices = list(&trace["slices"]);
    let mut flows = 0;
    for from in slices {
        for flow in list(&from["flows_out"]) {
            let to = slices
                .iter()
                .find(|it| list(&it["flows_in"]).contains(flow))
                .unwrap();
            let [first, second] = [from, to].map(|it| it["args"]["number"].as_u64().unwrap());
            assert_eq!(first == second, from["name"] == "submit");
            assert!(first <= second);
            flows += 1;
        }
    }
    let counters = list(&trace["counters"]);
    assert!(
        flows > 0 && counters.iter().any(|it| it["value"] != 0),
        "{trace}"
    );
    let chrome = chrome(&sample, &log);
    let count = |phase| {
        list(&chrome["traceEvents"])
            .iter()
            .filter(|it| it["ph"] == phase)
            .count()
    };
    assert_eq!(["s", "f", "C"].map(count), [flows, flows, counters.len()]);
}

#[test]
fn processes_with_one_pid_stay_apart_and_filters_apply() {
    let mut sample = Sample::new();
    sample.catalog.processes[2].pid = 100;
    let trace = perfetto(&sample, &sample.bytes(), "--since 1s --no-stacks");
    let mut pids = columns(list(&trace["slices"]), &["pid"]);
    assert_eq!(
        pids.len(),
        sample
            .events
            .iter()
            .filter(|it| it.start_ns >= 1000 * MS)
            .count()
    );
    pids.dedup();
    assert_eq!(pids.len(), 2);
    assert!(!trace.to_string().contains("solver.c"));
}

#[test]
fn profiles_add_up_to_the_report_with_mpi_io_counted_once() {
    for sample in [Sample::new(), crate::mpi::job(4)] {
        let totals = &sample.json(&format!("report {LOG} --json"))["totals"];
        let ns = (totals["seconds"].as_f64().unwrap() * 1e9).round() as u64;
        export(&sample, &sample.bytes(), "pprof", "");
        for (measure, unit, total) in [
            ("time", "ns", json!(ns)),
            ("calls", "", totals["calls"].clone()),
            ("bytes", "B", totals["bytes"].clone()),
        ] {
            let folded = sample.text(&format!("export {LOG} --to folded --weight {measure} -o -"));
            let weights = folded
                .lines()
                .map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap());
            assert_eq!(weights.sum::<u64>(), total);
            let top = pprof(
                &sample,
                &[
                    "-top",
                    "-sample_index",
                    measure,
                    "-unit",
                    if unit.is_empty() { "minimum" } else { unit },
                ],
            );
            assert!(top.contains(&format!(" of {total}{unit} total")), "{top}");
        }
    }
    let sample = Sample::new();
    let folded = sample.text(&format!("export {LOG} --to folded -o -"));
    assert!(
        folded.contains(
            "main (solver.c:50);save (solver.c:30);put_row (solver.c:2);pwrite 750000000\n"
        )
    );
    export(&sample, &sample.bytes(), "pprof", "");
    assert!(pprof(&sample, &["-top", "-lines"]).contains("save /no/src/solver.c:30"));
}

#[test]
fn duckdb_and_dask_find_the_report_in_the_parquet_set() {
    let real = fs::read(in_repository("tests/fixtures/format-1.wake")).unwrap();
    for (log, with_dask) in [(real, true), (crate::mpi::job(4).bytes(), false)] {
        let sample = Sample::new();
        let report: Value =
            serde_json::from_str(&sample.run_on(&log, &format!("report {LOG} --json")).out)
                .unwrap();
        export(&sample, &log, "parquet", "");
        let rows = duckdb(
            &sample,
            &[
                "select path, count(*), sum(counted_bytes), sum(if(op = 'read', counted_bytes, 0)) \
             from 'parquet/events/*/*.parquet' join 'parquet/files/*.parquet' using (file_id) group by path",
                "select path, calls, bytes_read + bytes_written, bytes_read from 'parquet/files/*.parquet' where calls > 0",
            ],
        );
        for found in list(&rows) {
            let mut found = list(found).to_vec();
            found.sort_by_key(Value::to_string);
            assert_eq!(
                found,
                columns(
                    list(&report["files"]),
                    &["path", "calls", "bytes", "bytes_read"]
                )
            );
        }
        if with_dask {
            let sites = python(&sample, "examples/sites_with_dask.py", &["parquet"]);
            let keys = ["function", "file", "line", "calls", "bytes", "seconds"];
            assert!(list(&sites).len() > 3);
            assert_eq!(
                columns(list(&sites), &keys),
                columns(list(&report["sites"]), &keys)
            );
        }
    }
}

#[test]
fn names_cannot_break_a_format() {
    let name = "a;b\n\"c\" 7";
    let sample = Sample::named(name.as_bytes());
    let folded = sample.text(&format!("export {LOG} --to folded -o -"));
    assert!(
        folded.lines().all(|line| line.contains(";a:b?\"c\" 7 ")),
        "{folded}"
    );
    assert!(
        list(&chrome(&sample, &sample.bytes())["traceEvents"])
            .iter()
            .any(|it| it["name"] == name)
    );
}

#[test]
fn a_log_with_no_calls_gives_files_that_still_open() {
    for spans in [&[][..], &[("phase", 1, Some(2))]] {
        let mut sample = Sample::new();
        sample.events.clear();
        let log = with_spans(&sample, spans);
        assert_eq!(
            list(&perfetto(&sample, &log, "")["slices"]).len(),
            spans.len()
        );
        assert_eq!(
            list(&chrome(&sample, &log)["traceEvents"]).is_empty(),
            spans.is_empty()
        );
        export(&sample, &log, "pprof", "");
        assert!(pprof(&sample, &["-raw"]).contains("time/nanoseconds"));
        export(&sample, &log, "parquet", "");
        let counts = ["events/*", "files", "stacks", "spans"]
            .map(|table| format!("select count(*) from 'parquet/{table}/*.parquet'"));
        assert_eq!(
            duckdb(&sample, &counts.each_ref().map(String::as_str)),
            json!([[[0]], [[0]], [[0]], [[spans.len()]]])
        );
    }
}

#[test]
fn events_keep_their_layers_objects_and_arguments() {
    let log = fs::read(in_repository("tests/fixtures/layers-1.wake")).unwrap();
    let sample = Sample::new();
    let (object, selection) = ("/heat, in K", "8×(8 of 1 every 2)");

    let (perfetto, chrome) = (perfetto(&sample, &log, ""), chrome(&sample, &log));
    for slices in [&perfetto["slices"], &chrome["traceEvents"]] {
        let writes = list(slices).iter().filter(|it| it["name"] == "H5Dwrite");
        let found = columns(writes.map(|it| &it["args"]), &["object", "arguments"]);
        assert_eq!(found, vec![json!([object, selection]); 4]);
    }
    let beneath = list(&perfetto["slices"]).iter();
    let beneath = beneath.filter(|it| it["args"]["object"] == object && it["args"]["bytes"] == 4);
    let mut depths = columns(beneath, &["depth"]);
    depths.dedup();
    assert_eq!(depths, [json!([2])], "POSIX is in MPI-IO, and that in HDF5");

    export(&sample, &log, "parquet", "");
    let events = "from 'parquet/events/*/*.parquet'";
    let queries = [
        format!(
            "select layer, object, arguments, count(*) {events} where call = 'H5Dwrite' group by all"
        ),
        format!("select distinct arguments[:20] {events} where call = 'MPI_File_open'"),
        format!("select sum(counted_bytes) = sum(bytes) filter (layer = 'posix') {events}"),
    ];
    assert_eq!(
        duckdb(&sample, &queries.each_ref().map(String::as_str)),
        json!([
            [["hdf5", object, selection, 4]],
            [["cb_buffer_size=65536"]],
            [[true]]
        ])
    );
}

#[test]
fn a_text_log_becomes_a_timeline() {
    let marker =
        b"[STRACE] v=1 pid=7 tid=7 inv=3 hid=0 depth=0 name=step ts=5000 dur=200 size=big\n";
    let trace = perfetto(&Sample::new(), marker, "");
    assert_eq!(
        columns(list(&trace["slices"]), &["name", "pid", "args"]),
        [json!(["step", 7, {"round": 3, "size": "big"}])]
    );
}

#[test]
fn a_failed_export_leaves_nothing() {
    let sample = Sample::new();
    fs::write(sample.path(LOG), sample.bytes()).unwrap();
    for format in FORMATS {
        let script =
            format!("trap '' XFSZ; ulimit -f 0; exec \"$0\" export {LOG} --to {format} -o out");
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &script, env!("CARGO_BIN_EXE_wakeline")])
            .current_dir(sample.path(""));
        let ran = Ran::from(shell.output().unwrap());
        assert!(
            ran.code == 1 && ran.err.contains("nothing was changed"),
            "{ran:?}"
        );
        assert_eq!(
            fs::read_dir(sample.path("")).unwrap().count(),
            1,
            "{format}"
        );
    }
    export(&sample, &sample.bytes(), "parquet", "");
    assert!(
        sample
            .run(&format!("export {LOG} --to parquet -o parquet"))
            .err
            .contains("there already")
    );
}

#[test]
fn a_cut_stack_says_so_in_every_export() {
    for cut in [true, false] {
        let mut sample = Sample::new();
        sample.catalog.stacks[3].cut = cut;
        let log = sample.bytes();
        for format in ["pprof", "folded", "parquet"] {
            export(&sample, &log, format, "");
        }
        assert_eq!(sample.run("report job.wake --html page").code, 0);
        let read = |name| fs::read_to_string(sample.path(name)).unwrap();
        for (format, text) in [
            ("perfetto", perfetto(&sample, &log, "").to_string()),
            ("chrome", chrome(&sample, &log)["stackFrames"].to_string()),
            ("pprof", pprof(&sample, &["-raw"])),
            ("folded", read("folded")),
            ("page", read("page")),
        ] {
            assert_eq!(text.contains(Stack::CUT), cut, "{format}");
        }
        let query = "SELECT DISTINCT stack_id FROM 'parquet/stacks/*.parquet' WHERE stack_cut";
        assert_eq!(list(&duckdb(&sample, &[query])[0]).len(), usize::from(cut));
    }
}
