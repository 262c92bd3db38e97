//! Finding and starting the command.

use super::sandbox::{LOG, Sandbox, names};

#[test]
fn a_command_that_cannot_run_creates_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write("plain", "true", "644");
    for (command, code, message) in [
        ("no-such-command", 127, "not found"),
        ("./no-such-command", 127, "not found"),
        ("''", 127, "not found"),
        ("./plain", 126, "execute permission"),
        ("plain", 126, "execute permission"),
        ("/etc", 126, "directory"),
    ] {
        let script = format!("PATH=$PATH:. wakeline run --spool new -- {command}");
        sandbox.shell(&script).expect(code, message);
        assert_eq!(names(&sandbox.folder), ["plain"]);
    }
}

#[test]
fn a_failed_exec_leaves_the_old_log_and_nothing_else() {
    let sandbox = Sandbox::new();
    sandbox.write("script", "#!/no/such/interpreter\n", "755");
    sandbox.write(LOG, "old", "600");
    sandbox.shell("$RUN ./script").expect(127, "interpreter");
    assert_eq!(sandbox.read(LOG), b"old");
    assert_eq!(names(&sandbox.folder), [LOG, "script"]);
    assert!(names(&sandbox.spools).is_empty());
}

#[test]
fn a_script_needs_no_interpreter_line() {
    let sandbox = Sandbox::new();
    sandbox.write("script", "echo $0 $1; printf abc > out", "755");
    let script = "$RUN ./script one; PATH=:$PATH $RUN script two";
    assert_eq!(
        sandbox.shell(script).quiet_output(),
        "./script one\n./script two\n"
    );
    assert_eq!(sandbox.bytes_written(LOG, "out"), 3);
}
