//! One log holds a whole tree, each event once and under the right process.

use std::fs;

use super::{entries, eventually, gap_detail, gap_reasons, own_spool, processes};
use crate::support::Scratch;

const FORKS: &str = "fork _Fork SYS_fork vfork clone clone_vm";
const EXECS: &str = "execl execlp execle execv execvp execvpe execve execveat fexecve SYS_execve \
    SYS_execveat vfork_execv posix_spawn posix_spawnp system popen";

/// Children print an environment that is not inherited, which must be as in the untraced run.
fn start_in_every_way(environment: &str) -> String {
    let scratch = Scratch::new();
    let program = scratch.compile("whole/starts.c", &[]);
    let ways = Vec::from_iter(FORKS.split(' ').chain(EXECS.split(' ')));
    let trace = (scratch.job(&program).arg(environment).args(&ways)).trace_unchanged();
    assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
    trace.assert_complete();

    let (events, tree) = (trace.events(), processes(&trace));
    let (root, program) = (&tree[0], program.to_str().unwrap());
    for way in &ways {
        let path = scratch.path(format!("{way}.mark"));
        let mark = fs::read_to_string(&path).unwrap();
        let on_mark = events.iter().filter(|event| path == *event.path);
        let on_mark = Vec::from_iter(on_mark.map(|event| (event.op.as_str(), event.pid)));
        let pid = mark.split(' ').next().unwrap().parse().unwrap();
        assert_eq!(
            on_mark,
            ["open", "write", "close"].map(|op| (op, pid)),
            "{way}"
        );

        let child = tree.iter().find(|process| process.pid == pid).unwrap();
        assert_eq!(mark, format!("{pid} {}", root.pid), "{way}");
        assert_eq!(child.parent_pid, Some(root.pid), "{way}");
        assert_eq!(child.ending(), "exited 7", "{way}");
        match FORKS.split(' ').any(|fork| fork == *way) {
            true => assert_eq!(child.command, root.command, "{way}"),
            false => assert_eq!(child.command, [program, "child", way]),
        }
    }
    assert_eq!(tree.len(), 1 + ways.len(), "{tree:#?}");
    assert_eq!(gap_reasons(&trace), [""; 0]);
    trace.outcome.stdout
}

#[test]
fn every_way_to_start_a_process() {
    start_in_every_way("inherited");
}

#[test]
fn a_cleared_environment_is_followed_and_stays_cleared() {
    for entry in start_in_every_way("cleared").lines() {
        // The shell adds a few variables of its own.
        assert!(entry.starts_with("system: ") || entry.starts_with("popen: "));
    }
}

#[test]
fn a_replaced_environment_is_followed_and_stays_as_given() {
    let printed = start_in_every_way("replaced");
    for way in EXECS.split(' ') {
        assert!(printed.contains(&format!("{way}: LD_PRELOAD=libm.so.6\n")));
    }
}

fn crowd(kind: &str, count: usize) -> Vec<super::Process> {
    let scratch = Scratch::in_memory();
    let job = scratch.job(scratch.compile("whole/crowd.c", &[]));
    let trace = job.args([kind, &count.to_string()]).trace();
    trace.assert_complete();

    let ids = fs::read(scratch.logged("ids")).unwrap();
    let ids = ids.as_chunks().0.iter().map(|id| u32::from_ne_bytes(*id));
    let signed = Vec::from_iter((0..).step_by(4).map(Some).zip(ids));
    let mut writes = trace.events_with(&[]);
    writes.retain(|event| event.op == "write");
    writes.sort_by_key(|event| event.offset);
    let logged = Vec::from_iter(writes.iter().map(|event| (event.offset, event.tid)));
    assert!(signed.len() == count && logged == signed);

    let tree = processes(&trace);
    for write in writes {
        let writer = tree
            .iter()
            .find(|process| process.pid == write.pid)
            .unwrap();
        if kind == "processes" {
            assert_eq!(
                (write.tid, writer.parent_pid),
                (write.pid, Some(tree[0].pid))
            );
            assert_eq!(
                writer.exit_code,
                Some(write.offset.unwrap() as i32 / 4 % 100)
            );
        }
    }
    tree
}

#[test]
fn five_thousand_short_threads() {
    assert_eq!(crowd("threads", 5000).len(), 1);
}

#[test]
fn two_thousand_short_processes() {
    assert_eq!(crowd("processes", 2000).len(), 2001);
}

#[test]
fn the_report_shows_the_tree_with_commands_and_endings() {
    let scratch = Scratch::new();
    let script = r#"sh -c 'sh -c "exit 5"; kill -9 $$'; cat missing; exit 2"#;
    let trace = scratch.job("sh").args(["-c", script]).trace_any_ending();
    let tree = processes(&trace);
    let rows = tree.iter().map(|process| {
        let parent = tree
            .iter()
            .position(|it| Some(it.pid) == process.parent_pid);
        (
            parent,
            process.command.last().unwrap().as_str(),
            process.ending(),
        )
    });
    let expected = [
        (None, script, "exited 2"),
        (Some(0), r#"sh -c "exit 5"; kill -9 $$"#, "killed 9"),
        (Some(1), "exit 5", "exited 5"),
        (Some(0), "missing", "exited 1"),
    ];
    assert_eq!(
        Vec::from_iter(rows),
        expected.map(|(parent, word, ending)| (parent, word, ending.to_owned()))
    );
    let text = trace.read(&["report"]);
    for part in ["  └ sh -c 'exit 5'", "└ cat missing", "SIGKILL"] {
        assert!(text.contains(part), "no {part} in {text}");
    }
}

#[test]
fn a_child_that_libc_waits_for_shows_its_signal() {
    let scratch = Scratch::new();
    let program = scratch.compile("whole/shells.c", &[]);
    let tree = processes(&scratch.job(program).trace());
    let endings = Vec::from_iter(tree.iter().map(super::Process::ending));
    assert_eq!(endings, ["exited 0", "exited 0", "killed 9", "killed 15"]);
}

#[test]
fn a_daemon_is_waited_for() {
    let scratch = Scratch::new();
    let job = scratch.job(scratch.compile("whole/daemon.c", &[]));
    let trace = job.arg("end").run_flags(["--linger", "forever"]).trace();
    let tree = processes(&trace);
    let parents = Vec::from_iter(tree.iter().map(|process| process.parent_pid));
    assert_eq!(parents, [None, Some(tree[0].pid), Some(tree[1].pid)]);
    assert_eq!(tree[2].ending(), "exited 4");
    let writes = trace.events_on(&scratch.logged("late"), "write");
    assert_eq!(
        Vec::from_iter(writes.iter().map(|it| it.pid)),
        [tree[2].pid]
    );
    assert_eq!(gap_reasons(&trace), [""; 0]);
}

#[test]
fn a_daemon_that_outlives_the_wait_is_a_gap_and_goes_on() {
    let scratch = Scratch::new();
    let program = scratch.compile("whole/daemon.c", &[]);
    let script = r#""$0" stay; until [ -e ../written ]; do sleep 0.01; done"#;
    let job = scratch.job("sh").args(["-c", script]).arg(&program);
    let trace = (job
        .run_flags(["--linger", "0"])
        .run_flags(own_spool(&scratch)))
    .trace();
    let late = scratch.logged("late");
    assert_eq!(trace.report().file(&late).bytes_written, 5);
    assert!(gap_detail(&trace, "outlived").contains(program.to_str().unwrap()));
    assert!(processes(&trace).iter().any(|it| it.ending() == "running"));

    fs::write(scratch.path("go"), "").unwrap();
    eventually(|| scratch.path("done").exists().then_some(()));
    assert_eq!(fs::metadata(late).unwrap().len(), 50_008);
    assert_eq!(entries(&scratch.path("spools")).len(), 0);
}
