//! The split of a run's time, against programs' own clocks.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::net::TcpListener;
use std::time::Duration;

use crate::support::Scratch;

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
    let report: serde_json::Value =
        serde_json::from_str(&trace.read(&["report", "--json"])).unwrap();
    let run = &report["runs"][0];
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
