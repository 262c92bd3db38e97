//! Choosing, limiting and removing the spool.

use super::sandbox::{LOG, Sandbox, names};

#[test]
fn the_spool_goes_where_it_is_told_and_is_removed() {
    let sandbox = Sandbox::new();
    for (start, parent) in [
        ("WAKELINE_SPOOL=unused wakeline run --spool a/b", "a/b"),
        ("WAKELINE_SPOOL=c TMPDIR=$PWD/a wakeline run", "c"),
        ("mkdir d; WAKELINE_SPOOL= TMPDIR=$PWD/d wakeline run", "d"),
    ] {
        let probe = format!(
            "sh -c 'stat -c %a {parent}/wakeline-spool-??????; cd /; printf abc > $OLDPWD/out'"
        );
        let mode = sandbox
            .shell(&format!("{start} -q -o {LOG} -- {probe}"))
            .quiet_output();
        assert_eq!(mode, "700\n");
        assert_eq!(sandbox.bytes_written(LOG, "out"), 3);
        assert!(names(&sandbox.path(parent)).is_empty());
    }
    assert!(!sandbox.path("unused").exists());
}

#[test]
fn a_missing_tmpdir_is_passed_over() {
    let sandbox = Sandbox::new();
    sandbox
        .shell("WAKELINE_SPOOL= TMPDIR=$PWD/missing $RUN sh -c 'printf abc > out'")
        .output_in_shared_folder();
    assert_eq!(sandbox.bytes_written(LOG, "out"), 3);
    assert_eq!(names(&sandbox.folder), [LOG, "out"]);
}

#[test]
fn an_impossible_spool_is_refused_before_the_command_starts() {
    let sandbox = Sandbox::new();
    sandbox
        .shell("wakeline run --spool /dev/null/spool -- touch started")
        .expect(1, "--spool");
    assert!(names(&sandbox.folder).is_empty());
}

#[test]
fn dropped_records_are_a_warning_even_when_quiet() {
    let sandbox = Sandbox::new();
    // With `run` stopped, nothing empties the spool.
    let program =
        r#"kill "STOP", getppid; stat "x" x 200 . rand for 1 .. 100000; kill "CONT", getppid"#;
    let limit = wakeline_seal::min_spool_limit();
    let run = sandbox.shell(&format!(
        "wakeline run -q --spool-limit {limit} -- perl -e '{program}'"
    ));
    run.expect(0, "dropped");
}

#[test]
fn a_gap_that_hides_io_is_a_warning_even_when_quiet() {
    let program =
        "import mmap; f = open('data', 'w+b'); f.truncate(9); mmap.mmap(f.fileno(), 9)[0] = 1";
    let run = Sandbox::new().shell(&format!("$RUN python3 -c \"{program}\""));
    assert!(run.stderr.contains("warning: mmap: "), "{run:?}");
}
