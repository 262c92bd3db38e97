//! Real C and C++ programs, built through pkg-config against an installed copy of the library.

mod support;

use std::collections::BTreeSet;
use std::fs;

use serde_json::json;

use support::{Scratch, pick, succeed};

const EVERYTHING: &str = "tests/c/programs/everything.c";

fn check_spans(scratch: &Scratch, log: &str) {
    let events = scratch.events(log);
    for (child, parent, round) in [
        ("load", "step", 7),
        ("kernel", "load", 7),
        ("job", "step", 7),
        ("in job", "job", 7),
        ("after job", "job", 8),
    ] {
        assert_eq!(
            events.span(child)["parent"],
            events.span(parent)["id"],
            "{child}"
        );
        assert_eq!(events.span(child)["round"], round, "{child}");
    }
    let attributes = json!({"rows": -3, "rate": 0.5, "path": "café\u{fffd}"});
    assert_eq!(events.span("load")["attributes"], attributes);
    assert_eq!(events.span("job")["attributes"], json!({"done": true}));
    assert_ne!(events.span("in job")["tid"], events.span("step")["tid"]);
    let keys = ["clock", "start_ns", "duration_ns", "attributes"];
    assert_eq!(
        pick(&json!([events.span("kernel")]), &keys),
        json!([["gpu0", 100, 250, {"stream": 2}]])
    );
    assert_eq!(events.spans("many").len(), 1000);
    let mut processes = events.spans("child");
    processes.push(events.span("forking"));
    assert_eq!(
        BTreeSet::from_iter(processes.iter().map(|it| it["pid"].as_u64())).len(),
        5
    );
}

fn check_collectors(scratch: &Scratch, log: &str) {
    let inspect = |what| scratch.json(&format!("inspect {what} {log}"));
    let graph = &inspect("tasks")["graphs"][0];
    assert_eq!(pick(&graph["tasks"], &["runs"]), json!([[1], [0], [0]]));
    assert_eq!(
        pick(&graph["edges"], &["from", "to", "kinds"]),
        json!([
            [1, 2, ["raw"]],
            [1, 3, ["raw", "waw"]],
            [2, 3, ["explicit"]]
        ])
    );

    let tensors = inspect("tensors");
    let (column, typed) = tensors["tensors"].as_array().unwrap().split_at(2);
    assert_eq!(
        pick(&json!(column), &["task", "stage", "content", "min", "max"]),
        json!([
            [2, "before", "whole", 2.0, 5.0],
            [2, "after", "statistics", 2.0, 5.0]
        ])
    );
    assert_eq!(typed.len(), 15);
    for tensor in typed {
        assert_eq!(
            tensor["dtype"],
            tensor["name"].as_str().unwrap().to_lowercase()
        );
        assert_eq!(tensor["content"], "over_budget");
    }

    let gauges = pick(
        &inspect("scopes")["scopes"][0]["gauges"],
        &["name", "peak", "capacity"],
    );
    let mut gauges = gauges.as_array().unwrap().clone();
    gauges.sort_by_key(ToString::to_string);
    assert_eq!(
        json!(gauges),
        json!([["arena", 120, null], ["queue", 9, 64]])
    );

    let counters = inspect("counters");
    assert_eq!(counters["events"], json!(["page-faults"]));
    let spans = counters["spans"].as_array().unwrap().iter();
    let names = BTreeSet::from_iter(spans.map(|it| it["name"].as_str().unwrap()));
    assert_eq!(names, ["chosen", "measured"].into());
}

fn works_in_all_three_ways(package: &str, is_shared: bool) {
    let scratch = Scratch::new();
    let program = scratch.compile(EVERYTHING, package);
    let needs = scratch.symbols("--undefined-only", &program);
    assert_eq!(needs.contains("wakeline_begin"), is_shared);

    let (_, errors) = succeed(&mut scratch.command(&program));
    let message = format!("version {}, {:0600}\n", env!("CARGO_PKG_VERSION"), 1);
    assert!(
        errors.contains("main: [everything.c:") && errors.ends_with(&message),
        "{errors}"
    );
    assert_eq!(errors.lines().count(), 1);
    // The library, the program and its data file.
    assert_eq!(fs::read_dir(scratch.path("")).unwrap().count(), 3);

    succeed(scratch.command(&program).arg("alone.wake"));
    succeed(
        scratch
            .wakeline("run -o run.wake --")
            .arg(&program)
            .arg("unused.wake"),
    );
    assert!(!scratch.path("unused.wake").exists());
    for log in ["alone.wake", "run.wake"] {
        check_spans(&scratch, log);
        check_collectors(&scratch, log);
    }
    let events = scratch.events("run.wake").0;
    let write = events
        .iter()
        .find(|it| it["op"] == "write" && it["bytes"] == 5);
    assert_eq!(write.unwrap()["span"], "load");
}

#[test]
fn the_shared_library_works_traced_in_a_session_and_with_neither() {
    works_in_all_three_ways("wakeline", true);
}

#[test]
fn the_static_library_works_traced_in_a_session_and_with_neither() {
    works_in_all_three_ways("wakeline-static", false);
}

#[test]
fn a_session_survives_and_spares_a_program_that_knows_nothing_of_it() {
    let scratch = Scratch::new();
    let program = scratch.compile("tests/c/programs/careless.c", "wakeline");
    for how in ["closefrom", "pthread_exit"] {
        let mut command = scratch.command("timeout");
        command
            .args(["-sKILL", "60"])
            .arg(&program)
            .args([how, how]);
        assert_eq!(succeed(&mut command).0, "buffered");
        scratch.events(how).span("late");
    }
}

#[test]
fn misuse_is_an_error_value_or_a_counted_drop() {
    let scratch = Scratch::new();
    let program = scratch.compile("tests/c/programs/misuse.c", "wakeline");
    let (_, errors) = succeed(scratch.command(program).arg("log.wake"));
    assert!(
        errors.ends_with("last words\n") && !errors.contains("panicked"),
        "{errors}"
    );
    scratch.events("log.wake").span("teardown");
    let report = scratch.json("report log.wake");
    let accounts = report["accounting"].as_array().unwrap();
    let dropped = |kind, cause| {
        let account = accounts.iter().find(|it| it["kind"] == kind).unwrap();
        account["dropped_by_cause"][cause].clone()
    };
    assert_eq!(dropped("tensor", "invalid"), 5, "{accounts:?}");
    assert_eq!(dropped("scope", "teardown"), 1, "{accounts:?}");
}

#[test]
fn guards_end_once() {
    let scratch = Scratch::new();
    succeed(&mut scratch.command(scratch.compile("tests/c/programs/guards.cpp", "wakeline")));
    let events = scratch.events("log.wake");
    assert_eq!(events.span("thrown")["round"], 0);
    assert_eq!(events.span("replaced")["parent"], json!(null));
    assert_eq!(events.span("linked")["parent"], events.span("moved")["id"]);
    assert_eq!(
        events.span("moved")["attributes"],
        json!({"text": "literal", "small": -2, "large": u64::MAX as f64, "real": 1.5, "truth": false})
    );
    assert_eq!(
        scratch.json("inspect tasks log.wake")["graphs"][0]["tasks"][0]["runs"],
        1
    );
}

#[test]
fn the_examples_run() {
    let scratch = Scratch::new();
    succeed(&mut scratch.command(scratch.compile("examples/smooth.c", "wakeline")));
    assert_eq!(scratch.events("smooth.wake").spans("step").len(), 3);

    let workers = scratch.compile("examples/workers.cpp", "wakeline-static");
    succeed(scratch.wakeline("run -o workers.wake --").arg(workers));
    let events = scratch.events("workers.wake");
    assert_eq!(
        pick(&json!(events.spans("save")), &["round", "depth"]),
        json!([[1, 2], [1, 2], [1, 2]])
    );
    let writes = events
        .0
        .iter()
        .filter(|it| it["op"] == "write" && it["span"] == "save");
    assert_eq!(writes.count(), 3);
}

#[test]
fn the_task_runtime_has_every_count_right() {
    let scratch = Scratch::new();
    let runtime = scratch.compile(
        "../../../examples/task_runtime/runtime.cpp",
        "wakeline-static",
    );
    let (_, errors) = succeed(scratch.wakeline("run -q -o runtime.wake --").arg(runtime));
    wakeline_testing::check_task_runtime(&scratch.path("runtime.wake"), &errors);
}

#[test]
fn links_and_tasks_go_through_mpi_messages_within_and_between_hosts() {
    let scratch = Scratch::new();
    let namespaces = ["--user", "--map-root-user", "--net", "--uts", "--mount"];
    let probe = scratch
        .command("unshare")
        .args(namespaces)
        .arg("true")
        .status();
    if !wakeline_testing::require(probe.unwrap().success(), "namespaces", "unshare fails") {
        return;
    }
    let relay = scratch.compile("tests/c/programs/relay.c", "wakeline ompi-c");
    let scripts = wakeline_testing::in_repository("tests/tracing/programs/mpi");
    let launch = "mpiexec.openmpi --allow-run-as-root --bind-to none --mca pml ob1 \
        --mca btl self,tcp --mca btl_tcp_if_include wire --mca oob_tcp_if_include wire \
        --mca mpi_yield_when_idle 1 -host 10.77.0.1:2,10.77.0.2:2 -n 4 sh -c";
    succeed(
        (scratch.command("unshare").args(namespaces))
            .env("OMPI_MCA_plm_rsh_agent", scripts.join("remote_shell.sh"))
            .arg(scripts.join("two_hosts.sh"))
            .args(launch.split_whitespace())
            .arg(r#"WAKELINE_SPOOL=$PWD/$(hostname) exec "$0" run -q -o relay.wake -- "$1""#)
            .args([wakeline_testing::wakeline(), relay]),
    );
    let spans = scratch.json("spans relay.wake --tree --rounds");
    assert_eq!(
        pick(&spans["tree"], &["depth", "name", "count"]),
        json!([[0, "start", 1], [1, "leg", 1], [2, "leg", 1], [3, "leg", 1]])
    );
    assert_eq!(
        pick(&spans["rounds"], &["round", "rank"]),
        json!([[7, 0], [7, 1], [7, 2], [7, 3]])
    );
    assert_eq!(
        pick(&spans["missing"], &["name", "ranks"]),
        json!([["leg", [[0, 0]]], ["start", [[1, 3]]]])
    );
    let graphs = &scratch.json("inspect tasks relay.wake --strict")["graphs"];
    assert_eq!(pick(graphs, &["critical_path"]), json!([[[1, 2, 3]]]));
    assert_eq!(
        pick(&graphs[0]["tasks"], &["rank", "runs"]),
        json!([[1, 1], [2, 1], [3, 1]])
    );
}

#[test]
fn a_recorder_that_is_too_old_for_the_sdk_is_named() {
    let scratch = Scratch::new();
    let source = "static int generation(void) { return 1; }
        struct { int version, (*generation)(void); } wakeline_recorder_table = {1, generation};";
    fs::write(scratch.path("old.c"), source).unwrap();
    succeed((scratch.command("cc")).args("-shared -fPIC old.c -o old.so".split(' ')));
    let program = scratch.compile("examples/workers.cpp", "wakeline-static");
    let (_, errors) = succeed((scratch.command(program)).env("LD_PRELOAD", "./old.so"));
    assert_eq!(errors.matches("upgrade wakeline").count(), 1, "{errors}");
}

#[test]
fn the_header_declares_exactly_what_is_exported_and_tested() {
    let scratch = Scratch::new();
    // The compiler's own list of prototypes.
    let list = [
        "-fsyntax-only",
        "-aux-info",
        "declared",
        "-xc",
        "prefix/include/wakeline.h",
    ];
    succeed(scratch.command("gcc").args(list));
    let prototypes = fs::read_to_string(scratch.path("declared")).unwrap();
    let declared: BTreeSet<_> = (prototypes.lines())
        .filter(|line| line.contains("wakeline.h:") && line.contains("*/ extern "))
        .filter_map(|line| line.split(" (").next()?.rsplit([' ', '*']).next())
        .map(str::to_owned)
        .collect();
    let library = scratch.path("prefix/lib/libwakeline.so.0");
    assert_eq!(scratch.symbols("--defined-only", &library), declared);

    let mut used = scratch.symbols("--undefined-only", &scratch.compile(EVERYTHING, "wakeline"));
    used.retain(|name| name.starts_with("wakeline_"));
    assert_eq!(used, declared);
}
