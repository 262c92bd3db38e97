//! What is recorded, and what is said about it.

use super::sandbox::{LOG, Sandbox, names};

#[test]
fn bad_usage_exits_with_2_and_runs_nothing() {
    let sandbox = Sandbox::new();
    for (arguments, message) in [
        ("", "CMD"),
        ("--spool-limit lots -- touch started", "64K"),
        ("--spool-limit 1 -- touch started", "at least"),
        ("--linger soon -- touch started", "forever"),
        ("--linger=-1 -- touch started", "forever"),
        ("--linger nan -- touch started", "forever"),
        ("--include '' -- touch started", "--include"),
        ("-o - -- touch started", "standard output"),
        ("--no-such-flag -- touch started", "--no-such-flag"),
    ] {
        let run = sandbox.shell(&format!("wakeline run {arguments}"));
        assert_eq!(run.status.code(), Some(2), "{run:?}");
        assert!(run.stderr.contains(message), "{run:?}");
    }
    assert!(names(&sandbox.folder).is_empty());
}

#[test]
fn the_summary_goes_to_standard_error() {
    let run = Sandbox::new().shell("wakeline run -- sh -c 'printf abc > out; echo done'");
    assert_eq!(
        (run.status.code(), run.stdout.as_str()),
        (Some(0), "done\n")
    );
    assert!(run.stderr.contains("sh.wake"), "{run:?}");
}

#[test]
fn a_broken_standard_error_does_not_change_the_exit_code() {
    let sandbox = Sandbox::new();
    let run = sandbox.shell("wakeline run -- sh -c 'exit 3' 2> /dev/full");
    assert_eq!(run.status.code(), Some(3));
    assert_eq!(names(&sandbox.folder), ["sh.wake"]);
}

#[test]
fn stacks_follow_the_flag_and_then_the_variable() {
    for (setting, flag, stacks, warns) in [
        ("", "", true, false),
        ("", "--no-stacks", false, false),
        ("DXT_ENABLE_STACK_TRACE=0", "", false, false),
        ("DXT_ENABLE_STACK_TRACE=1", "", true, false),
        ("DXT_ENABLE_STACK_TRACE=1", "--no-stacks", false, false),
        ("DXT_ENABLE_STACK_TRACE=off", "", true, true),
    ] {
        let sandbox = Sandbox::new();
        let run = sandbox.shell(&format!(
            "{setting} wakeline run -q {flag} -- sh -c 'printf abc > out'"
        ));
        assert_eq!(
            run.stderr.contains("DXT_ENABLE_STACK_TRACE"),
            warns,
            "{run:?}"
        );
        let events = sandbox.events("sh.wake");
        let write = events.iter().find(|event| event["op"] == "write").unwrap();
        assert_eq!(write["stack"][0].is_object(), stacks, "{setting} {flag}");
    }
}

#[test]
fn a_pattern_means_the_same_when_recording_and_when_reading() {
    let sandbox = Sandbox::new();
    let script = r#"mkdir d1 dé 'a[1]'; ln -s d1 link
        write='for file in d1/f dé/g "a[1]/h" x.c; do printf x > "$file"; done'
        wakeline run -q -o all.wake -- sh -c "$write"
        files() { wakeline events "$@" | grep -oE ' write .*/(f|g|h|x.c) ' | sed 's|.*/||' | xargs; }
        for pattern in '*/d?' 'd[è-ê]' 'a[1]' '[wx].{c,h}' '{link,dé}/../x.c' link './**/?.c'; do
            wakeline run -q -o some.wake --include "$pattern" -- sh -c "$write"
            echo "$(files some.wake) = $(files all.wake --path "$pattern")"
        done"#;
    let expected = ["f g", "g", "h", "x.c", "x.c", "f", "x.c"].map(|it| format!("{it} = {it}\n"));
    assert_eq!(sandbox.shell(script).quiet_output(), expected.concat());
}

#[test]
fn patterns_choose_the_paths() {
    // The folder's name must not be read as a pattern.
    let files = ["w[1]*/a.dat", "w[1]*/b.txt", "w[1]*/sub/c.dat", "w1/d.dat"];
    for (patterns, recorded) in [
        ("--include '*.dat'", [1, 0, 1, 1]),
        ("--include a.dat --include ./sub/", [1, 0, 1, 0]),
        ("--include . --exclude sub", [1, 1, 0, 0]),
        ("--exclude ../w1 --exclude 'b.t?t'", [1, 0, 1, 0]),
        ("--exclude $'\\xff' --exclude \"$OLDPWD\"/w1/", [1, 1, 1, 0]),
    ] {
        let sandbox = Sandbox::new();
        let script = format!(
            "mkdir -p 'w[1]*/sub' w1; cd 'w[1]*'
            wakeline run -q -o ../{LOG} {patterns} -- sh -c \
                'for file in a.dat b.txt sub/c.dat \"$0\"/w1/d.dat; do printf x > \"$file\"; done' \"$OLDPWD\""
        );
        sandbox.shell(&script).quiet_output();
        assert_eq!(
            files.map(|file| sandbox.bytes_written(LOG, file)),
            recorded,
            "{patterns}"
        );
    }
}

#[test]
fn a_foreign_command_is_a_warning_even_when_quiet() {
    let sandbox = Sandbox::new();
    let script =
        "echo 'int main(void) { return 3; }' | musl-gcc -x c -o program - && $RUN ./program";
    sandbox.shell(script).expect(3, "untraced");
}
