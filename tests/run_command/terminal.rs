//! Keys, hangups and job control on a real terminal.

use rustix::process::Signal;

use super::sandbox::{LOG, Sandbox};
use super::session::{SIGNAL_ECHO, Session, eventually, send, state};

const CTRL_C: &str = "\x03";
const CTRL_BACKSLASH: &str = "\x1c";
const CTRL_Z: &str = "\x1a";

fn perl_on_terminal(sandbox: &Sandbox, program: &str) -> Session {
    Session::on_terminal(
        sandbox,
        &[
            "wakeline", "run", "-q", "-o", LOG, "--", "perl", "-e", program,
        ],
    )
}

/// An interactive shell that has been told to trace the Perl `program`.
fn perl_under_shell(sandbox: &Sandbox, program: &str) -> Session {
    sandbox.write("job.pl", &format!("$| = 1; {program}"), "644");
    let mut shell = Session::on_terminal(sandbox, &["bash", "--norc", "--noediting", "-i"]);
    shell.type_in("$RUN perl job.pl\n");
    shell
}

fn expect_last_status(shell: &mut Session, status: &str) {
    shell.type_in("printf 'status%s%s;' = $?\n");
    shell.read_until("status=");
    assert_eq!(shell.read_until(";"), status);
}

#[test]
fn keys_reach_the_command_once() {
    for (key, name) in [(CTRL_C, "INT"), (CTRL_BACKSLASH, "QUIT")] {
        let sandbox = Sandbox::new();
        let mut run = perl_on_terminal(&sandbox, SIGNAL_ECHO);
        run.read_pid();
        // Two copies sent together would merge, so `run` is held until the first has been handled.
        send(run.pid(), Signal::STOP);
        eventually("run stops", || state(run.pid()) == Some('T'));
        run.type_in(key);
        run.read_until(&format!("got {name}"));
        send(run.pid(), Signal::CONT);
        send(run.pid(), Signal::USR2);
        // The terminal's echo of the key may come late.
        let between = run
            .read_until("got USR2")
            .replace("^C", "")
            .replace("^\\", "");
        assert_eq!(between.trim(), "");
        assert_eq!(run.wait().code(), Some(7));
        assert_eq!(sandbox.bytes_written(LOG, "mark"), 5);
    }
}

#[test]
fn ctrl_c_reaches_a_command_that_made_its_own_group() {
    let sandbox = Sandbox::new();
    let mut run = perl_on_terminal(&sandbox, &format!("setpgrp; {SIGNAL_ECHO}"));
    run.read_pid();
    run.type_in(CTRL_C);
    run.read_until("got INT");
    send(run.pid(), Signal::USR2);
    assert_eq!(run.wait().code(), Some(7));
}

#[test]
fn a_fatal_ctrl_c_gives_a_log_and_the_shell_sees_the_signal() {
    let sandbox = Sandbox::new();
    let program = r#"open F, ">mark"; syswrite F, "ready"; print "pid=$$;"; sleep 60"#;
    let mut shell = perl_under_shell(&sandbox, program);
    shell.read_pid();
    shell.type_in(CTRL_C);
    expect_last_status(&mut shell, "130");
    assert_eq!(sandbox.bytes_written(LOG, "mark"), 5);
}

#[test]
fn a_hangup_reaches_the_command_when_run_leads_the_session() {
    let sandbox = Sandbox::new();
    let program = r#"$SIG{HUP} = sub { open F, ">mark"; syswrite F, "hup"; exit 9 };
        syswrite STDOUT, "pid=$$;"; select undef, undef, undef, 0.01 for 1 .. 3000"#;
    let mut run = perl_on_terminal(&sandbox, program);
    run.read_pid();
    run.hang_up();
    assert_eq!(run.wait().code(), Some(9));
    assert_eq!(sandbox.bytes_written(LOG, "mark"), 3);
}

#[test]
fn a_job_stops_and_comes_back() {
    let read_a_line =
        r#"$line = <STDIN>; open F, ">mark"; syswrite F, $line; print uc $line; exit 4"#;
    for (before, after, key) in [
        ("", "", CTRL_Z),
        // As full-screen programs do, after putting the terminal back in order.
        (
            "$SIG{TSTP} = sub { kill 'STOP', $$; $back = 1 };",
            "select undef, undef, undef, 0.01 until $back;",
            CTRL_Z,
        ),
        ("", "kill 'TSTP', $$;", ""),
        ("", "kill 'TSTP', 0;", ""),
    ] {
        let sandbox = Sandbox::new();
        let program = format!(r#"{before} print "pid=$$;"; {after} {read_a_line}"#);
        let mut shell = perl_under_shell(&sandbox, &program);
        let command = shell.read_pid();
        shell.type_in(key);
        shell.read_until("Stopped");
        assert_eq!(state(command), Some('T'));

        shell.type_in("fg\n");
        eventually("the command goes on", || state(command) != Some('T'));
        shell.type_in("hello\n");
        shell.read_until("HELLO");
        expect_last_status(&mut shell, "4");
        assert_eq!(sandbox.bytes_written(LOG, "mark"), 6);
    }
}

#[test]
fn a_command_that_ignores_ctrl_z_keeps_the_terminal() {
    let sandbox = Sandbox::new();
    let program = r#"$SIG{TSTP} = "IGNORE"; print "pid=$$;"; print uc scalar <STDIN>; exit 4"#;
    let mut shell = perl_under_shell(&sandbox, program);
    shell.read_pid();
    shell.type_in(CTRL_Z);
    shell.type_in("hello\n");
    shell.read_until("HELLO");
    expect_last_status(&mut shell, "4");
}

#[test]
fn a_long_wait_is_shown_and_ctrl_c_ends_it() {
    let sandbox = Sandbox::new();
    // The descendant ignores Ctrl-C, and ends with the terminal.
    let script = "trap '' INT; exec 3<&0; cat <&3 & exit 5";
    let words = [
        "env",
        "TERM=xterm",
        "wakeline",
        "run",
        "--linger",
        "forever",
        "--",
        "sh",
        "-c",
        script,
    ];
    let mut run = Session::on_terminal(&sandbox, &words);
    run.read_until("Waiting for descendants");
    run.type_in(CTRL_C);
    run.read_until("wakeline report sh.wake");
    assert_eq!(run.wait().code(), Some(5));
}
