//! Exit codes, help and failures to write.

use std::fs::File;

use crate::sample::{Ran, Sample};

const COMMANDS: [&str; 3] = ["report", "events", "info"];

#[test]
fn bad_usage_is_2_and_names_the_fault() {
    let sample = Sample::new();
    for (arguments, fault) in [
        ("report", "<INPUT>"),
        ("report job.wake --top 0", "1 or more"),
        ("report job.wake --since soon", "200ms"),
        ("report job.wake --since -1", "200ms"),
        ("report job.wake --since 2 --until 1", "swap them"),
        ("events job.wake --path a{b", "backslash"),
        ("events job.wake --format xml", "jsonl"),
    ] {
        let ran = sample.run(arguments);
        assert!(
            ran.code == 2 && ran.out.is_empty() && ran.err.contains(fault),
            "{ran:?}"
        );
    }
}

#[test]
fn bad_input_is_1_and_names_the_file() {
    let sample = Sample::new();
    for command in COMMANDS {
        for name in ["absent.wake", "job.wake"] {
            let ran = sample.run_on(b"not a log\n", &format!("{command} {name}"));
            assert!(
                ran.code == 1 && ran.out.is_empty() && ran.err.contains(name),
                "{ran:?}"
            );
        }
    }
}

#[test]
fn help_has_an_example() {
    for command in COMMANDS {
        let help = Sample::new().text(&format!("{command} --help"));
        assert!(
            help.contains(&format!("  wakeline {command} job.wake")),
            "{help}"
        );
    }
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    let sample = Sample::new();
    for arguments in ["report", "report --json", "events", "info", "info --help"] {
        let mut command = sample.command(&sample.bytes(), &format!("{arguments} job.wake"));
        let (_, closed) = std::io::pipe().unwrap();
        let ran = Ran::from(command.stdout(closed).output().unwrap());
        assert_eq!((ran.code, ran.err.as_str()), (0, ""), "{arguments}");

        let full = File::options().write(true).open("/dev/full").unwrap();
        let ran = Ran::from(command.stdout(full).output().unwrap());
        assert!(ran.code == 1 && ran.err.contains("cannot write"), "{ran:?}");
    }
}
