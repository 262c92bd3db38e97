//! Code whose system call sites are rewritten behaves as before, or is left alone with a gap.

use wakeline_testing::require;

use super::{assert_every_byte_is_a_write, survives, unchanged};
use crate::support::{Log, Scratch, WAKELINE, line};

const NAME: &str = "harmless/rewriting.c";

fn gaps(log: &Log) -> Vec<String> {
    Vec::from_iter(log.report().gaps.into_iter().map(|gap| gap.reason))
}

#[test]
fn registers_cancellation_children_reloads_and_signals() {
    let scratch = Scratch::in_memory();
    let program = scratch.compile(NAME, &["-fexceptions", "-fnon-call-exceptions"]);
    let plugin = scratch.compile_as("plugin.so", NAME, &["-shared", "-fPIC"]);
    for what in ["registers", "cancel", "spawn", "reload", "signals"] {
        let trace = survives(&scratch, &scratch.job(&program).arg(what).arg(&plugin));
        assert_every_byte_is_a_write(&scratch, &trace);
        assert!(!gaps(&trace).contains(&"unseen".into()), "{what}");
    }
}

#[test]
fn a_thread_without_thread_local_storage_is_left_alone() {
    let scratch = Scratch::new();
    let trace = unchanged(&scratch.job(scratch.compile(NAME, &[])).arg("own_thread"));
    assert!(gaps(&trace).contains(&"shared_memory".into()));
}

#[test]
fn so_is_code_under_a_policy_against_making_any() {
    let scratch = Scratch::new();
    let program = scratch.compile(NAME, &[]);
    for policy in ["no_new_code", "killed_for_code"] {
        let confined = scratch.job(&program).arg(policy);
        let has_policy = confined
            .clone()
            .arg("/bin/true")
            .untraced()
            .status
            .success();
        if require(has_policy, "mdwe", "the kernel has no PR_SET_MDWE") {
            let log = scratch.path(policy);
            let run = confined.args([WAKELINE, "run", "-o"]).arg(&log).arg("--");
            run.arg(&program).arg("plain").succeed();
            assert_eq!(gaps(&Log::at(&log)), ["unseen"], "{policy}");
        }
    }
}

#[test]
fn a_debugger_steps_over_an_inline_call() {
    let scratch = Scratch::new();
    let program = scratch.compile(NAME, &["-O0"]);
    let steps = "break put_inline,run,step,next,finish,backtrace,continue".split(',');
    let gdb = scratch
        .job("gdb")
        .args(["-nx", "-batch"])
        .args(steps.flat_map(|step| ["-ex", step]));
    let said = gdb
        .arg("--args")
        .arg(program)
        .arg("plain")
        .trace()
        .outcome
        .stdout;
    let place = format!("rewriting.c:{}", line(NAME, "plain").number);
    assert!(
        said.contains(&place) && said.contains("exited normally"),
        "{said}"
    );
}
