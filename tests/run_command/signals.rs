//! Signals sent by processes, and how `run` ends.

use std::os::unix::process::{CommandExt, ExitStatusExt};

use rustix::process::Signal;

use super::sandbox::{LOG, Sandbox, finish};
use super::session::{SIGNAL_ECHO, Session, eventually, send, state};

#[test]
fn run_exits_with_the_commands_code() {
    for code in [0, 1, 42, 127, 255] {
        let sandbox = Sandbox::new();
        let script = format!("printf abc > out; exit {code}");
        let run = finish(&mut sandbox.run(&["sh", "-c", &script]));
        assert_eq!((run.status.code(), run.stderr.as_str()), (Some(code), ""));
        assert_eq!(sandbox.bytes_written(LOG, "out"), 3);
    }
}

#[test]
fn run_dies_of_the_commands_signal_and_dumps_no_core() {
    use Signal as S;
    for signal in [
        S::SEGV,
        S::ABORT,
        S::QUIT,
        S::KILL,
        S::TERM,
        S::INT,
        S::PIPE,
        S::XFSZ,
    ] {
        let (sandbox, signal) = (Sandbox::new(), signal.as_raw());
        let run = sandbox.shell(&format!(
            "ulimit -c hard; exec $RUN sh -c 'ulimit -c 0; printf abc > out; kill -{signal} $$'"
        ));
        assert_eq!(run.status.signal(), Some(signal), "{run:?}");
        assert!(!run.status.core_dumped());
        assert_eq!(sandbox.bytes_written(LOG, "out"), 3);
    }
}

#[test]
fn signals_sent_to_run_reach_the_command() {
    let sandbox = Sandbox::new();
    let mut run = Session::piped(sandbox.run(&["perl", "-e", SIGNAL_ECHO]));
    run.read_until(";\n");
    for (signal, name) in [
        (Signal::TERM, "TERM"),
        (Signal::INT, "INT"),
        (Signal::HUP, "HUP"),
        (Signal::QUIT, "QUIT"),
        (Signal::ALARM, "ALRM"),
        (Signal::USR1, "USR1"),
        (Signal::USR2, "USR2"),
    ] {
        send(run.pid(), signal);
        assert_eq!(run.read_until("\n"), format!("got {name}"));
    }
    assert_eq!(run.wait().code(), Some(7));
    assert_eq!(sandbox.bytes_written(LOG, "mark"), 5);
}

#[test]
fn a_signal_from_the_command_is_not_sent_back() {
    let sandbox = Sandbox::new();
    let program = format!("kill 'INT', getppid; {SIGNAL_ECHO}");
    let mut run = Session::piped(sandbox.run(&["perl", "-e", &program]));
    run.read_until(";\n");
    send(run.pid(), Signal::USR2);
    assert_eq!(run.read_rest(), "got USR2\n");
}

#[test]
fn stopping_the_command_alone_does_not_strand_run() {
    let sandbox = Sandbox::new();
    let mut run = Session::piped(sandbox.run(&["perl", "-e", SIGNAL_ECHO]));
    let command = run.read_pid();
    send(command, Signal::STOP);
    eventually("the command stops", || state(command) == Some('T'));
    send(command, Signal::CONT);
    send(run.pid(), Signal::USR2);
    assert_eq!(run.wait().code(), Some(7));
}

#[test]
fn the_command_goes_on_when_run_is_killed() {
    let sandbox = Sandbox::new();
    let script = "echo ready; read line; echo $line > out; cat out";
    let mut run = Session::piped(sandbox.run(&["sh", "-c", script]));
    run.read_until("ready\n");
    send(run.pid(), Signal::KILL);
    run.wait();
    run.type_in("alive\n");
    assert_eq!(run.read_rest(), "alive\n");
}

/// Starts a command that exits with 5 and leaves a descendant, which writes the file `late` once
/// it is given a line. Returns when the command is gone.
fn leave_a_descendant(sandbox: &Sandbox, linger: &str) -> Session {
    let script = "exec 3<&0; mkfifo started
        (echo > started; read line <&3 && printf late > late) &
        read line < started; echo pid=$$\\;; exit 5";
    let mut command = sandbox.command("wakeline");
    command.args([
        "run", "-q", "-o", LOG, "--linger", linger, "--", "sh", "-c", script,
    ]);
    command.stderr(std::fs::File::create(sandbox.path("stderr")).unwrap());
    let mut run = Session::piped(command);
    let command = run.read_pid();
    eventually("the command is gone", || state(command).is_none());
    run
}

fn warned_of_survivors(sandbox: &Sandbox) -> bool {
    let report = sandbox.shell(&format!("wakeline report {LOG} --json"));
    let has_gap = report.stdout.contains("\"outlived\"");
    assert_eq!(
        sandbox.read("stderr").starts_with(b"wakeline: warning"),
        has_gap
    );
    has_gap
}

#[test]
fn run_lingers_for_descendants() {
    let sandbox = Sandbox::new();
    let mut run = leave_a_descendant(&sandbox, "forever");
    run.type_in("go\n");
    assert_eq!(run.wait().code(), Some(5));
    assert_eq!(sandbox.bytes_written(LOG, "late"), 4);
    assert!(!warned_of_survivors(&sandbox));
}

#[test]
fn a_descendant_outlives_the_limit_unharmed() {
    for limit in ["0", "0.1"] {
        let sandbox = Sandbox::new();
        let mut run = leave_a_descendant(&sandbox, limit);
        assert_eq!(run.wait().code(), Some(5));
        assert!(warned_of_survivors(&sandbox));
        run.type_in("go\n");
        run.read_rest();
        assert_eq!(sandbox.read("late"), b"late");
    }
}

#[test]
fn an_interrupt_ends_the_lingering() {
    for signal in [Signal::INT, Signal::TERM] {
        let sandbox = Sandbox::new();
        let mut run = leave_a_descendant(&sandbox, "forever");
        send(run.pid(), signal);
        assert_eq!(run.wait().code(), Some(5));
        assert!(warned_of_survivors(&sandbox));
    }
}

/// Prints the number and value of each signal. The last real-time one ends it.
const SIGNAL_PRINTER: &str = r#"
    #include <signal.h>
    #include <stdio.h>
    #include <unistd.h>
    int main(int count, char **words) {
        sigset_t all;
        siginfo_t info = {0};
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, 0);
        if (count > 1) setpgid(0, 0);
        dprintf(1, "pid=%d;", getpid());
        while (info.si_signo != SIGRTMAX)
            if (sigwaitinfo(&all, &info) > 0)
                dprintf(1, "%d:%d ", info.si_signo, info.si_code == SI_QUEUE ? info.si_int : 0);
    }"#;

/// `run` leads a group.
fn start_printer(sandbox: &Sandbox, arguments: &[&str]) -> Session {
    sandbox.write("printer.c", SIGNAL_PRINTER, "644");
    sandbox.shell("cc -o printer printer.c").quiet_output();
    let mut command = sandbox.run(&["./printer"]);
    command.args(arguments).process_group(0);
    let mut run = Session::piped(command);
    run.read_pid();
    run
}

/// The children of `run`, once the one that watches for signals is ready.
fn children(run: &Session) -> Vec<i32> {
    let read = |path: String| std::fs::read_to_string(path).unwrap_or_default();
    let list = || read(format!("/proc/{0}/task/{0}/children", run.pid()));
    let is_witness = |pid: &str| read(format!("/proc/{pid}/comm")) == "signal-witness\n";
    eventually("there is a witness", || list().split(' ').any(is_witness));
    (list().split_whitespace().map(|pid| pid.parse().unwrap())).collect()
}

fn kill(target: i32, signal: i32) {
    // SAFETY: the call takes no pointer.
    assert_eq!(unsafe { libc::kill(target, signal) }, 0);
}

#[test]
fn every_catchable_signal_is_forwarded_with_its_value() {
    let sandbox = Sandbox::new();
    let mut run = start_printer(&sandbox, &[]);
    let pid = run.pid().cast_signed();
    for signal in (1..=64).filter(|it| ![libc::SIGKILL, libc::SIGSTOP, 32, 33].contains(it)) {
        let value = libc::sigval {
            sival_ptr: (1000 + signal as usize) as *mut _,
        };
        // SAFETY: the value is only a number.
        unsafe { libc::sigqueue(pid, signal, value) };
        assert_eq!(run.read_until(" "), format!("{signal}:{}", 1000 + signal));
    }
    assert!(run.wait().success() && sandbox.path(LOG).exists());
}

#[test]
fn a_signal_reaches_the_command_once_however_it_is_addressed() {
    let sandbox = Sandbox::new();
    let mut run = start_printer(&sandbox, &[]);
    let (pid, children) = (run.pid().cast_signed(), children(&run));
    // The group; each process in turn, as under Slurm; and `run` alone.
    let addresses = [vec![-pid], [children, vec![pid]].concat(), vec![pid]];
    for (index, targets) in addresses.iter().enumerate() {
        let signals = [[libc::SIGUSR1, libc::SIGTERM, libc::SIGPWR][index], 40];
        for signal in signals {
            targets.iter().for_each(|&target| kill(target, signal));
            assert_eq!(run.read_until(" "), format!("{signal}:0"));
        }
    }
    // Signals are forwarded in order, so a copy would come before this one.
    kill(pid, 64);
    assert_eq!(run.read_rest(), "64:0 ");
}

#[test]
fn a_signal_for_the_group_reaches_a_command_that_has_left_it() {
    let sandbox = Sandbox::new();
    let mut run = start_printer(&sandbox, &["leave"]);
    for signal in [40, 41, 64] {
        kill(-run.pid().cast_signed(), signal);
        assert_eq!(run.read_until(" "), format!("{signal}:0"));
    }
    assert!(run.wait().success());
}

#[test]
fn orphans_are_reaped_when_run_is_the_first_process() {
    let sandbox = Sandbox::new();
    let unshare = "unshare -rpf --mount-proc";
    if !sandbox.can_unshare("-rpf --mount-proc true") {
        return;
    }
    let job = "(sleep 0.01 & echo $! > pid); while kill -0 $(cat pid) 2>&-; do sleep 0.01; done";
    let run = sandbox.shell(&format!(
        "timeout -s KILL 60 {unshare} --kill-child $RUN sh -c '{job}; exit 3'"
    ));
    assert_eq!(run.status.code(), Some(3), "{run:?}");
}
