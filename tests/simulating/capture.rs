//! `wakeline sim -- COMMAND`, with the real tracers.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::Value;
use wakeline_testing::{in_repository, named_by};

use crate::support::{Ran, Scratch, each};

fn with_dynamorio() -> Option<Scratch> {
    named_by("DYNAMORIO_HOME", "dynamorio").map(|_| Scratch::new())
}

fn compile(scratch: &Scratch, source: &str, flags: &[&str]) {
    let mut compiler = Command::new("cc");
    compiler
        .args(["-g", "-o"])
        .arg(scratch.path("program"))
        .arg(in_repository("tests/simulating").join(source));
    assert!(compiler.args(flags).status().unwrap().success());
}

/// Whether a row's site is the line of a source with this tag.
fn is_at(row: &Value, source: &str, tag: &str) -> bool {
    let line = std::fs::read_to_string(in_repository("tests/simulating").join(source))
        .unwrap()
        .lines()
        .position(|line| line.ends_with(tag))
        .unwrap()
        + 1;
    row["site"]["line"] == line && row["site"]["file"].as_str().unwrap().ends_with(source)
}

fn check_two_threads(scratch: &Scratch, tracer: &str) {
    compile(scratch, "two_threads.c", &["-O2", "-pthread"]);
    let ran = scratch.run(&format!(
        "sim --json --cores 2 --tracer {tracer} --save-trace kept -- ./program 3"
    ));
    ran.assert_says(0, &["counted 4000\n", "exit status: 3"]);
    let results = ran.json();
    let info = scratch.run("info kept --json --strict").json();
    let traced = info["instructions"].as_u64().unwrap() + info["repeats"].as_u64().unwrap();
    assert_eq!(
        (each(&results, "address_space"), &info["threads"]),
        (vec![0, 0], &3.into())
    );
    assert_eq!(each(&results, "instructions").iter().sum::<u64>(), traced);
    assert_eq!(each(&results, "fallbacks"), [0, 0]);
    // Which thread ran first, and so has which core, is up to the scheduler.
    let costliest = [0, 1].map(|core| &results["cores"][core]["costliest"][0]);
    assert!(
        costliest
            .iter()
            .any(|row| is_at(row, "two_threads.c", "@chase")),
        "{costliest:?}"
    );

    // With a core each and one start, the threads count at the same time.
    let results = scratch.sim("kept --set threads.wait=false");
    let line = &results["bouncing_lines"][0];
    assert!(line["transfers"].as_u64().unwrap() > 20, "{line}");
    assert!(is_at(line, "two_threads.c", "@count"), "{line}");
    compile(scratch, "two_threads.c", &["-O0", "-pthread"]);
    let text = scratch.run("sim kept").out;
    assert!(
        text.contains("No lines for") && !text.contains("two_threads.c"),
        "{text}"
    );
}

/// Runs `waits.c` with its work overlapping, and then in each way that keeps it apart.
fn check_waits(scratch: &Scratch, tracer: &str) {
    const WORK_CYCLES: f64 = 120_000.0;
    compile(scratch, "waits.c", &["-O2", "-pthread", "-static"]);
    // Without misses, the threads take next to no time to start.
    let run = |mode: &str| {
        scratch.sim(&format!(
            "--tracer {tracer} --set perfect.l2=true --save-trace {mode} -- ./program {mode}"
        ))
    };
    let cycles = |results: &Value| results["cycles"].as_f64().unwrap();
    let free = run("free");
    let crowded = scratch.sim("free --set perfect.l2=true --cores 4");
    assert!(cycles(&crowded) < cycles(&free) + WORK_CYCLES / 2.0);
    for (mode, kind) in [
        ("lock", "lock"),
        ("writer", "lock"),
        ("semaphore", "lock"),
        ("exchange", "lock"),
        ("baton", "condition"),
        ("condition", "condition"),
        ("barrier", "barrier"),
        ("tree", "barrier"),
        ("join", "join"),
        ("spin", "condition"),
    ] {
        let results = run(mode);
        let added = (cycles(&results) - cycles(&free)) / WORK_CYCLES;
        assert!((2.7..3.3).contains(&added), "{mode}: {added}");
        assert_eq!(each(&results, "broken_waits"), [0; 5], "{mode}");
        for (kind, tag) in [(kind, mode), ("start", "start")] {
            let mut waits = results["waits"].as_array().unwrap().iter();
            let is_listed =
                waits.any(|row| row["kind"] == kind && is_at(row, "waits.c", &format!("@{tag}")));
            assert!(is_listed, "{mode}: {}", results["waits"]);
        }
    }
    let added = (cycles(&run("reader")) - cycles(&free)) / WORK_CYCLES;
    assert!((1.7..2.3).contains(&added), "reader: {added}");
    assert!(cycles(&run("detach")) < cycles(&free) + WORK_CYCLES / 2.0);
    run("counter");
    for mode in ["counter", "lock", "barrier", "condition"] {
        let ran = scratch.run(&format!("sim {mode}"));
        assert_eq!(
            ran.err.contains("atomic counter"),
            mode == "counter",
            "{ran:?}"
        );
    }
    assert!(
        scratch
            .run("sim lock")
            .out
            .contains("Waiting for other threads")
    );
}

#[test]
fn lackeys_threads_wait_for_each_other_at_their_source_lines() {
    check_waits(&Scratch::new(), "lackey");
}

#[test]
fn dynamorios_threads_wait_for_each_other_at_their_source_lines() {
    with_dynamorio().inspect(|scratch| check_waits(scratch, "dynamorio"));
}

#[test]
fn openmps_barriers_spin_and_then_sleep_and_each_holds() {
    let scratch = Scratch::new();
    compile(&scratch, "rounds.c", &["-O2", "-fopenmp"]);
    let results = scratch.sim("--tracer lackey --set perfect.l2=true -- ./program");
    assert_eq!(each(&results, "broken_waits"), [0; 3]);
    // Each thread waits for the work of the two others, of 120,000 cycles each.
    for cycles in each(&results, "waiting_cycles") {
        assert!(cycles > 230_000, "{cycles}");
    }
}

#[test]
fn lackey_gives_software_prefetches_their_addresses() {
    let scratch = Scratch::new();
    compile(&scratch, "prefetches.c", &["-O2"]);
    let [plain, early] = ["", "early"].map(|argument| {
        let ran = scratch.run(&format!(
            "sim --json --tracer lackey -- ./program {argument}"
        ));
        assert!(!ran.err.contains("the command ended"), "{ran:?}");
        ran.json()["cycles"].as_u64().unwrap()
    });
    // A load from DRAM takes over 110 cycles.
    assert!(plain > early + 4000 * 110, "{plain} {early}");
}

#[test]
fn a_wild_path_crashes_no_program_without_threads() {
    let scratch = Scratch::new();
    for linking in ["-pie", "-static"] {
        compile(&scratch, "wild_path.c", &["-fPIE", linking]);
        let ran = scratch.run("sim --tracer lackey --cache-only -- ./program");
        assert!(ran.out.starts_with("refused\n"), "{linking}: {ran:?}");
    }
}

fn check_known_counts(scratch: &Scratch, tracer: &str) {
    compile(scratch, "known_counts.s", &["-nostdlib", "-static"]);
    let results = scratch.sim(&format!(
        "--tracer {tracer} --save-trace kept --strict -- ./program"
    ));
    let info = scratch.run("info kept --json").json();
    let keys = ["instructions", "repeats", "branches", "loads", "stores"];
    assert_eq!(
        keys.map(|key| info[key].as_u64().unwrap()),
        [5009, 7, 3000, 2000, 2008]
    );
    assert_eq!(
        (
            each(&results, "instructions"),
            each(&results, "trace_redirects")
        ),
        (vec![5016], vec![0])
    );
}

#[test]
fn lackey_traces_threads_for_two_cores_with_their_source_lines() {
    check_two_threads(&Scratch::new(), "lackey");
}

#[test]
fn dynamorio_traces_threads_for_two_cores_with_their_source_lines() {
    with_dynamorio().inspect(|scratch| check_two_threads(scratch, "dynamorio"));
}

#[test]
fn lackey_gives_a_programs_exact_counts() {
    check_known_counts(&Scratch::new(), "lackey");
}

#[test]
fn dynamorio_gives_a_programs_exact_counts() {
    with_dynamorio().inspect(|scratch| check_known_counts(scratch, "dynamorio"));
}

#[test]
fn an_exec_is_a_gap_and_nothing_is_left_behind() {
    let scratch = Scratch::new();
    let temporary = scratch.path("100% temporary");
    std::fs::create_dir(&temporary).unwrap();
    let mut command = scratch.command("sim --tracer lackey --cache-only -- sh -c");
    let ran = Ran::from(
        command
            .arg("exec echo replaced")
            .env("TMPDIR", &temporary)
            .output()
            .unwrap(),
    );
    ran.assert_says(0, &["replaced itself with another program"]);
    assert!(
        ran.out.starts_with("replaced\n") && ran.out.contains("untraced"),
        "{ran:?}"
    );
    assert_eq!(temporary.read_dir().unwrap().count(), 0);
}

#[test]
fn a_mistake_that_shows_only_after_the_capture_keeps_the_trace() {
    let scratch = Scratch::new();
    compile(&scratch, "known_counts.s", &["-nostdlib", "-static"]);
    let temporary = scratch.path("temporary");
    std::fs::create_dir(&temporary).unwrap();
    let mut command = scratch.command("sim --tracer lackey --warm-up 1M -- ./program");
    let ran = Ran::from(command.env("TMPDIR", &temporary).output().unwrap());
    let kept = temporary
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let kept = kept.to_str().unwrap();
    ran.assert_says(1, &["within the warm-up", kept]);
    assert_eq!(each(&scratch.sim(kept), "instructions"), [5016]);
}

#[test]
fn an_endless_command_is_ended_by_a_count_or_by_an_interrupt() {
    let scratch = Scratch::new();
    let endless = "echo started >&2; while :; do :; done";
    let mut command =
        scratch.command("sim --tracer lackey --json --cache-only --end-after 20k -- sh -c");
    let counted = each(
        &Ran::from(command.arg(endless).output().unwrap()).json(),
        "instructions",
    )[0];
    assert!((19_900..=20_000).contains(&counted), "{counted}");

    // Not under `timeout`, which would send the signal a second time. Tests that were started in
    // the background inherit it as ignored.
    let mut command = Command::new("env");
    command
        .args(["--default-signal=INT", env!("CARGO_BIN_EXE_wakeline")])
        .args("sim --tracer lackey --json --cache-only --end-after 20M -- sh -c".split(' '))
        .arg(endless);
    let mut child = command
        .process_group(0)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut messages = BufReader::new(child.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert!(messages.any(|line| line == "started"));
    let group = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process_group(group, rustix::process::Signal::INT).unwrap();
    assert!(
        each(
            &Ran::from(child.wait_with_output().unwrap()).json(),
            "instructions"
        )[0] > 20_000
    );
    assert!(messages.any(|line| line.contains("SIGINT")));
}

#[test]
fn without_a_tracer_both_are_suggested() {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wakeline"));
    let output = command
        .args(["sim", "--", "/bin/true"])
        .env("PATH", "/absent")
        .env_remove("DYNAMORIO_HOME")
        .output();
    Ran::from(output.unwrap()).assert_says(1, &["valgrind", "DYNAMORIO_HOME"]);
}

#[test]
fn not_mine_charges_inlined_code_to_its_caller() {
    let scratch = Scratch::new();
    compile(&scratch, "inlined.c", &["-O2", "-static", "-nostartfiles"]);
    let file = |arguments| {
        let site = &scratch.sim(arguments)["cores"][0]["costliest"][0]["site"];
        site["file"].as_str().unwrap().to_owned()
    };
    assert!(file("--tracer lackey --save-trace kept -- ./program").ends_with("helper.h"));
    assert!(file("kept --not-mine helper.h").ends_with("inlined.c"));
}
