//! What reaches a screen.

use std::fs;
use std::process::{Command, Stdio};

use crate::sample::{LOG, Ran, Sample};

const HOSTILE: &str = "a b\nFORGED\r\x1b]0;x\x07\x7f\u{9b}2J\u{202e}\u{2066}";

fn assert_harmless(ran: &Ran) {
    for text in [&ran.out, &ran.err] {
        let is_active = |c: char| c != '\n' && c.is_control() || "\u{202e}\u{2066}".contains(c);
        assert!(!text.contains(is_active), "{text:?}");
    }
    assert!(
        ran.out.contains("FORGED") || ran.err.contains("FORGED"),
        "{ran:?}"
    );
}

#[test]
fn names_in_a_log_stay_text() {
    let sample = Sample::named(&[HOSTILE.as_bytes(), b"\xff"].concat());
    for arguments in [
        "report",
        "report job.wake",
        "report --json",
        "events --stacks",
        "events --stacks --format jsonl",
        "events --stacks --format csv",
        "info",
        "info --json",
    ] {
        let ran = sample.run(&format!("{arguments} job.wake --strict"));
        assert_harmless(&ran);
        assert!(!(ran.out + &ran.err).contains("\nFORGED"), "{arguments}");
    }
}

#[test]
fn arguments_stay_text() {
    let sample = Sample::new();
    let log = sample.bytes();
    let run = |arguments: &str, last: &str| {
        let output = sample.command(&log, arguments).arg(last).output();
        assert_harmless(&output.unwrap().into());
    };
    run("info", HOSTILE);
    run("report job.wake --since", HOSTILE);
    run("report job.wake --path", &format!("{HOSTILE}{{"));
    fs::write(sample.path(HOSTILE), &log[..log.len() - 1]).unwrap();
    run("info", HOSTILE);
    run("report job.wake", HOSTILE);
}

/// The report as util-linux's `script` sees it on a pseudo-terminal.
fn on_screen(sample: &Sample, columns: usize, no_color: &str) -> String {
    fs::write(sample.path(LOG), sample.bytes()).unwrap();
    let shell = format!("stty cols {columns} rows 40; \"$WAKELINE\" report {LOG}");
    let mut script = Command::new("script");
    script.args(["-qec", &shell, "/dev/null"]);
    script.envs([
        ("TERM", "xterm"),
        ("SHELL", "/bin/sh"),
        ("NO_COLOR", no_color),
    ]);
    script.env("WAKELINE", env!("CARGO_BIN_EXE_wakeline"));
    script.current_dir(sample.path("")).stdin(Stdio::null());
    let ran = Ran::from(script.output().unwrap());
    assert_eq!(ran.code, 0, "{ran:?}");
    ran.out.replace('\r', "")
}

#[test]
fn colour_needs_a_terminal_and_consent() {
    let sample = Sample::new();
    assert!(on_screen(&sample, 80, "").contains("\x1b[1m"));
    assert!(!on_screen(&sample, 80, "1").contains('\x1b'));
    assert!(!sample.text("report job.wake").contains('\x1b'));
}

#[test]
fn long_names_fit_the_screen_and_are_whole_in_a_pipe() {
    let mut sample = Sample::new();
    let long = "/a/rather/long/folder".repeat(8);
    let catalog = &mut sample.catalog;
    let mut paths = catalog.paths.to_vec();
    let modules = catalog.modules.iter_mut().map(|module| &mut module.path);
    for path in paths.iter_mut().chain(modules) {
        path.splice(..0, long.bytes());
    }
    catalog.paths = paths.into();
    catalog.run.command.push(long.clone().into());
    catalog.processes[1].command.push(long.clone().into());
    let frame = &mut catalog.locations[0].frames[0];
    frame.file = Some(format!("{long}/solver.c").into());
    frame.function = Some("solver::Writer<T>::".repeat(9).into());

    for columns in [80, 120] {
        let screen = on_screen(&sample, columns, "1");
        let widest = screen.lines().map(|line| line.chars().count()).max();
        assert_eq!(widest, Some(columns), "{screen}");
        assert!(screen.contains("solver.c:2 in solver::"), "{screen}");
    }
    assert!(
        sample
            .text("report job.wake")
            .contains(&format!("{long}/data/out.tmp"))
    );
}
