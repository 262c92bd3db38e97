//! Valgrind's tools find the program's faults, and none of the recorder's.

use super::survives;
use crate::support::{Job, Scratch, line};

const RACES: &str = "harmless/races.c";

fn checked<'a>(scratch: &'a Scratch, tool: &str) -> Job<'a> {
    let options = [
        "-q",
        "--fair-sched=yes",
        "--error-exitcode=9",
        &format!("--tool={tool}"),
    ];
    let valgrind = scratch.job("valgrind").args(options);
    valgrind.arg(scratch.compile(RACES, &[]))
}

#[test]
fn a_sound_program_passes_and_is_recorded() {
    for tool in ["helgrind", "drd", "memcheck"] {
        let scratch = Scratch::in_memory();
        let trace = survives(&scratch, &checked(&scratch, tool));
        let mut messages = trace.outcome.stderr.lines();
        assert_eq!(messages.find(|line| !line.starts_with("wakeline:")), None);
        assert_eq!(trace.events_on(&scratch.logged("own"), "write").len(), 3600);
    }
}

#[test]
fn the_programs_own_race_is_still_found() {
    for tool in ["helgrind", "drd"] {
        let scratch = Scratch::in_memory();
        let outcome = checked(&scratch, tool)
            .arg("race")
            .trace_any_ending()
            .outcome;
        assert_eq!(outcome.status.code(), Some(9));
        let place = format!("races.c:{}", line(RACES, "race").number);
        assert!(outcome.stderr.contains(&place), "{}", outcome.stderr);
    }
}
