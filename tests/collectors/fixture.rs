//! A stored run of `crates/sdk/examples/collectors.rs`, which every later release must read.

use crate::support::{Log, Program, stderr};

const STORED: &[u8] = include_bytes!("../fixtures/collectors-1.wake");

fn log_of(bytes: &[u8]) -> Log {
    let log = Program::new(|_| {}).log("stored.wake");
    std::fs::write(&log.path, bytes).unwrap();
    log
}

#[test]
fn the_stored_log_reads_as_it_did() {
    for arguments in [
        "counters",
        "counters --csv",
        "tasks",
        "tasks --dot --reduce",
        "tensors",
        "tensors --first-nan",
        "scopes",
    ] {
        let name = arguments.replace(" --", "_").replace('-', "_");
        insta::assert_snapshot!(name, log_of(STORED).text(arguments));
    }
}

#[test]
fn damage_anywhere_is_a_warning_or_changes_nothing() {
    let collectors = ["counters", "tasks", "tensors", "scopes"];
    let intact = collectors.map(|collector| log_of(STORED).text(collector));
    let mut warnings = 0;
    for position in (20..STORED.len()).step_by(STORED.len() / 12) {
        let mut damaged = STORED.to_vec();
        damaged[position] ^= 0x55;
        let log = log_of(&damaged);
        for (collector, intact) in collectors.into_iter().zip(&intact) {
            let output = log.inspect(collector);
            let is_warned = stderr(&output).contains("damaged");
            assert!(
                output.status.success() && (is_warned || output.stdout == intact.as_bytes()),
                "{output:?}"
            );
            warnings += u32::from(is_warned);
        }
    }
    assert!(warnings > 0);
}
