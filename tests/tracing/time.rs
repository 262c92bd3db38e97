//! The split of a run's time, against programs' own clocks.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use serde_json::Value;
use wakeline_testing::require;

use crate::support::{Scratch, Trace};

/// Answers each byte after 5 ms, from outside the run. Gives its port.
fn slow_server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let (mut stream, mut byte) = (listener.accept().unwrap().0, [0]);
        while stream.read_exact(&mut byte).is_ok() {
            std::thread::sleep(Duration::from_millis(5));
            stream.write_all(&byte).unwrap();
        }
    });
    port.to_string()
}

fn run_of(trace: &Trace) -> Value {
    let mut report: Value = serde_json::from_str(&trace.read(&["report", "--json"])).unwrap();
    report["runs"][0].take()
}

/// The program takes its waits for a core out of its phases, so load changes neither side.
fn each_cause_is_as_the_program_timed_it(launcher: &[&str], thread: &str) {
    let scratch = Scratch::new();
    let program = scratch.compile("time/phases.c", &["-pthread"]);
    let mut data = File::create(scratch.work().join("data")).unwrap();
    data.write_all(&vec![1; 64 << 20]).unwrap();
    data.sync_all().unwrap();
    rustix::fs::fadvise(&data, 0, None, rustix::fs::Advice::DontNeed).unwrap();

    let job = scratch.job(launcher[0]).args(&launcher[1..]).arg(program);
    let trace = job.args(["data", &slow_server(), thread]).trace();
    let own: BTreeMap<String, f64> = serde_json::from_str(&trace.outcome.stdout).unwrap();
    let run = run_of(&trace);
    let seconds = run["duration_ns"].as_f64().unwrap() / 1e9;
    let split: BTreeMap<String, f64> = serde_json::from_value(run["time"].clone()).unwrap();
    assert!((split.values().sum::<f64>() - seconds).abs() < 1e-6);
    // Starting and ending are in no phase.
    let allowed = 0.05 * seconds + (seconds - own.values().sum::<f64>());
    for (cause, found) in &split {
        let error = found - own.get(cause).unwrap_or(&0.0);
        assert!(error.abs() <= allowed, "{cause}: {split:?} against {own:?}");
    }
}

#[test]
fn on_the_main_thread() {
    each_cause_is_as_the_program_timed_it(&["env"], "main");
}

#[test]
fn on_a_thread_that_is_joined_under_a_shell() {
    each_cause_is_as_the_program_timed_it(&["sh", "-c", "\"$@\"; exit $?", "sh"], "thread");
}

#[test]
fn waiting_for_asynchronous_requests_on_files_is_io() {
    let scratch = Scratch::new();
    let program = scratch.compile("time/requests.c", &["-luring", "-laio"]);
    std::fs::write(scratch.work().join("data"), vec![1; 16 << 20]).unwrap();
    for (way, is_io) in [
        ("libaio", true),
        ("posix", true),
        ("ring", true),
        ("ring_timer", false),
    ] {
        let job = || scratch.job(&program).arg(way);
        if !require(
            job().untraced().status.code() != Some(77),
            "io_uring",
            "io_uring_setup fails",
        ) {
            return;
        }
        let time = run_of(&job().trace())["time"].take();
        let of = |cause: &str| time[cause].as_f64().unwrap();
        assert_eq!(
            of("file_calls") > of("compute") + of("other_waits"),
            is_io,
            "{way}: {time}"
        );
    }
}

#[test]
fn fortrans_runtime_is_an_io_library_only_in_io_statements() {
    let scratch = Scratch::new();
    let program = scratch.compile("time/runtime.f90", &[]);
    for (arguments, is_io) in [(&["read"][..], true), (&[], false)] {
        let trace = scratch.job(&program).args(arguments).trace();
        let report: serde_json::Value =
            serde_json::from_str(&trace.read(&["report", "--json"])).unwrap();
        let time = &report["runs"][0]["time"];
        let [libraries, compute] = ["io_libraries", "compute"].map(|it| time[it].as_f64().unwrap());
        assert_eq!(libraries > compute, is_io, "{time}");
    }
}

#[test]
fn a_run_in_file_calls_that_pass_no_interposer_is_not_healthy() {
    let scratch = Scratch::new();
    let script = "import ctypes, time
stat, buffer = ctypes.CDLL('libc.so.6').stat, ctypes.create_string_buffer(256)
while time.thread_time() < 0.5: stat(b'/usr/' + b'lib/../' * 200, buffer)";
    let trace = scratch.job("/usr/bin/python3").args(["-c", script]).trace();
    assert_ne!(run_of(&trace)["verdict"]["state"], "healthy");
}

#[test]
fn a_run_that_is_killed_while_it_hangs_on_a_pipe_is_not_healthy() {
    let scratch = Scratch::new();
    let script = "import os, signal; ends = os.pipe(); signal.alarm(2); os.read(ends[0], 1)";
    let job = scratch.job("/usr/bin/python3").args(["-c", script]);
    assert_ne!(
        run_of(&job.trace_any_ending())["verdict"]["state"],
        "healthy"
    );
}

#[test]
fn converting_data_in_memory_is_no_io() {
    let scratch = Scratch::new();
    let script = "import json, time
while time.thread_time() < 1: json.loads(json.dumps(list(range(1000))))";
    let job = scratch.job("/usr/bin/python3").args(["-c", script]);
    assert_eq!(run_of(&job.trace())["time"]["io_libraries"], 0.0);
}
