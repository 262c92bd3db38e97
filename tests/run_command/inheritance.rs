//! The command starts in the state that it would have had without Wakeline.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use wakeline_testing::require_root;

use super::sandbox::{LOG, Sandbox, finish};
use super::session::{Session, eventually};

/// Runs `script`, whose `$RUN` is first nothing and then Wakeline, and gives the output of both.
#[track_caller]
fn same_with_and_without(script: &str) -> String {
    let sandbox = Sandbox::new();
    let alone = sandbox.shell(&format!("RUN=; {script}")).quiet_output();
    assert_eq!(sandbox.shell(script).quiet_output(), alone);
    assert!(sandbox.path(LOG).exists());
    alone
}

#[test]
fn signal_dispositions_and_the_mask_are_kept() {
    let states = [
        "",
        "--ignore-signal=CHLD",
        "--ignore-signal=PIPE,XFSZ,HUP,INT,TSTP",
        "--block-signal=TERM,CHLD,USR1,RTMIN",
        "--ignore-signal --block-signal",
    ]
    .map(|setting| {
        same_with_and_without(&format!(
            "env {setting} $RUN grep -E '^Sig(Ign|Blk)' /proc/self/status"
        ))
    });
    assert!(states[1..].iter().all(|state| *state != states[0]));
}

#[test]
fn descriptors_are_kept_and_none_is_added() {
    let list = r#"sh -c 'n=0; while [ $n -lt 1100 ]; do [ -e /proc/$$/fd/$n ] && open="$open $n"; n=$((n+1)); done; echo $open > list'"#;
    for (redirections, start) in [
        ("", "0 1 2"),
        ("3< /dev/null 9> nine", "0 1 2 3"),
        ("<&-", "1 2"),
        ("<&- >&- 2>&- 3> three", "3"),
    ] {
        let open = same_with_and_without(&format!("$RUN {list} {redirections}; cat list"));
        assert!(open.starts_with(start), "{open}");
    }
}

#[test]
fn limits_umask_and_group_are_kept() {
    let probe = "$RUN sh -c 'umask; cat /proc/self/limits; cut -d\" \" -f5-7 /proc/self/stat'";
    let state = same_with_and_without(&format!(
        "umask 027; ulimit -Sn 200; ulimit -Ss 4000; {probe}"
    ));
    assert!(
        state.starts_with("0027\n") && state.contains(" 200 "),
        "{state}"
    );
}

#[test]
fn standard_streams_pass_through() {
    let script = "echo in | $RUN sh -c 'cat; echo err >&2' 2>&1; rm -f log.wake; $RUN yes | head -n 1; echo ${PIPESTATUS[0]}";
    assert_eq!(same_with_and_without(script), "in\nerr\ny\n141\n");
}

#[test]
fn a_pipe_ends_when_the_command_closes_it() {
    let sandbox = Sandbox::new();
    let mut run =
        Session::piped(sandbox.run(&["sh", "-c", "echo bye; exec >&-; read line; exit $line"]));
    assert_eq!(run.read_rest(), "bye\n");
    run.type_in("6\n");
    assert_eq!(run.wait().code(), Some(6));
}

#[test]
fn arguments_arrive_as_typed() {
    let sandbox = Sandbox::new();
    let mut run = sandbox.run(&["cat", "/proc/self/cmdline", "--", "/dev/null"]);
    assert_eq!(
        finish(&mut run).quiet_output(),
        "cat\0/proc/self/cmdline\0--\0/dev/null\0"
    );

    let mut run = sandbox.run(&["printf", "%s|", "", "-q", "a b"]);
    let output = run.arg(OsStr::from_bytes(b"\xff\n")).output().unwrap();
    assert_eq!(output.stdout, b"|-q|a b|\xff\n|");
}

#[test]
fn the_environment_gains_only_the_library_and_one_variable() {
    let script =
        "env -i Z=1 LD_PRELOAD=libm.so.6 A= \"$(command -v wakeline)\" run -q --spool s -- env";
    let output = Sandbox::new().shell(script).quiet_output();
    let ["Z=1", preload, "A=", added] = output.lines().collect::<Vec<_>>()[..] else {
        panic!("{output}");
    };
    assert!(added.starts_with("WAKELINE_"), "{output}");
    let library = preload.strip_prefix("LD_PRELOAD=").unwrap();
    let library = Path::new(library.strip_suffix(":libm.so.6").unwrap());
    assert!(
        library
            .file_name()
            .unwrap()
            .as_bytes()
            .starts_with(b"libwakeline-")
    );
    assert_eq!(library.metadata().unwrap().mode() & 0o022, 0);
}

#[test]
fn a_nested_run_preloads_one_recorder() {
    let sandbox = Sandbox::new();
    let script = "$RUN wakeline run -q -o inner.wake -- sh -c 'printf abc > out; echo $LD_PRELOAD'";
    let preload = sandbox.shell(script).stdout;
    assert_eq!(preload.matches("libwakeline-").count(), 1, "{preload}");
    assert_eq!(sandbox.bytes_written("inner.wake", "out"), 3);
}

#[test]
fn a_child_that_becomes_another_user_can_load_the_library() {
    if !require_root() {
        return;
    }
    let script = "umask 077; $RUN setpriv --reuid 65534 --regid 65534 --clear-groups \
        grep -c libwakeline- /proc/self/maps";
    let run = Sandbox::new().shell(script);
    assert!(
        run.status.success() && !run.stderr.contains("ld.so"),
        "{run:?}"
    );
}

#[test]
fn a_lock_lasts_until_the_command_closes_its_file() {
    // A record lock belongs to the process that took it, which becomes `run`.
    let take = "import fcntl, os, sys
fd = os.open('lock', os.O_RDWR | os.O_CREAT); os.dup2(fd, 9, inheritable=True); os.close(fd)
getattr(fcntl, sys.argv[1])(9, fcntl.LOCK_EX); os.execvp(sys.argv[2], sys.argv[2:])";
    let probe = "import fcntl, sys
getattr(fcntl, sys.argv[1])(open('lock', 'w'), fcntl.LOCK_EX | fcntl.LOCK_NB)";
    for kind in ["flock", "lockf"] {
        let sandbox = Sandbox::new();
        let is_free = || {
            let probe = finish(sandbox.command("python3").args(["-c", probe, kind]));
            probe.status.success()
        };
        let mut command = sandbox.command("python3");
        command.args(["-c", take, kind, "wakeline", "run", "-q", "--", "sh", "-c"]);
        command.arg("echo held; read line; exec 9>&-; read line");
        let mut run = Session::piped(command);
        run.read_until("held");
        assert!(!is_free(), "{kind}");
        run.type_in("\n");
        eventually("the lock is free", is_free);
        run.type_in("\n");
        assert!(run.wait().success());
    }
}
