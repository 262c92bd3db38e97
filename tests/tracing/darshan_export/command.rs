//! What `export` does to the files around it.

use std::fs;

use wakeline_testing::in_repository;

use super::{export, trace_serial};
use crate::support::{Scratch, WAKELINE, files_in};

#[test]
fn a_failed_export_changes_no_file() {
    let scratch = Scratch::new();
    let log = fs::read(&trace_serial(&scratch).log.path).unwrap();
    scratch.empty_work();
    let work = scratch.work();
    fs::write(work.join("job.wake"), &log).unwrap();
    fs::write(work.join("cut.wake"), &log[..log.len() - 9]).unwrap();
    fs::write(work.join("old"), "precious").unwrap();
    std::os::unix::fs::symlink("job.wake", work.join("soft")).unwrap();
    fs::hard_link(work.join("job.wake"), work.join("hard")).unwrap();
    let before = files_in(&work);

    for (script, code, message) in [
        ("export job.wake -o job.wake", Some(2), "is the input"),
        ("export job.wake -o soft", Some(2), "is the input"),
        ("export soft -o hard", Some(2), "is the input"),
        ("export - -o job.wake <job.wake", Some(2), "is the input"),
        (
            "export job.wake -o nowhere/new",
            Some(1),
            "folder does not exist",
        ),
        ("export job.wake -o .", Some(1), "is a folder"),
        ("export absent -o old", Some(1), "absent"),
        ("export old -o new", Some(1), "old"),
        ("export cut.wake -o old --strict", Some(1), "has gaps"),
        ("export job.wake -o - >/dev/full", Some(1), "No space left"),
        // The output passes its size limit: as an error, and then as a fatal signal.
        (
            "trap '' XFSZ; ulimit -f 3; export job.wake -o old",
            Some(1),
            "File too large",
        ),
        ("ulimit -c 0; ulimit -f 3; export job.wake -o old", None, ""),
    ] {
        let script = script.replace("export", "exec \"$0\" export --to darshan");
        let outcome = scratch.job("sh").args(["-c", &script, WAKELINE]).untraced();
        assert_eq!(outcome.status.code(), code, "{script}: {outcome:?}");
        assert!(outcome.stderr.contains(message), "{script}: {outcome:?}");
        assert!(files_in(&work) == before, "{script} changed a file");
    }
}

#[test]
fn an_existing_file_is_kept_and_standard_output_gets_the_same_log() {
    let scratch = Scratch::new();
    let trace = trace_serial(&scratch);
    let expected = fs::read(export(&trace, &[]).path).unwrap();
    scratch.empty_work();
    fs::write(scratch.work().join("out"), "precious").unwrap();
    let script = r#""$0" export "$1" --to darshan -o out && "$0" export - --to darshan -o - <"$1" | cat >piped"#;
    let outcome = scratch
        .job("sh")
        .args(["-c", script, WAKELINE])
        .arg(&trace.log.path)
        .untraced();
    assert!(outcome.stderr.contains("out.backup-1"), "{outcome:?}");
    let files = Vec::from_iter(files_in(&scratch.work()).into_values());
    assert!(files == [&expected[..], b"precious", &expected]);
}

#[test]
fn a_filter_leaves_no_trace_of_other_files() {
    let scratch = Scratch::new();
    let exported = export(
        &trace_serial(&scratch),
        &["--path", &scratch.logged("table")],
    );
    let log = wakeline_input::open_darshan(&exported.path).unwrap();
    let mut names = Vec::from_iter(log.names().iter().map(|(_, name)| name));
    names.sort();
    assert_eq!(
        names,
        [scratch.logged("table").as_bytes(), b"heatmap:STDIO"]
    );
    let texts = log.trailer().unwrap().unwrap().texts;
    assert!(texts.contains(&"streams".into()) && !texts.contains(&"patterns".into()));
}

#[test]
fn a_log_from_before_events_had_details_exports_its_streams() {
    let scratch = Scratch::new();
    let stored = in_repository("tests/fixtures/format-1.wake");
    let job = scratch.job(WAKELINE);
    job.clone()
        .args([
            "export",
            stored.to_str().unwrap(),
            "--to",
            "darshan",
            "-o",
            "old",
        ])
        .succeed();
    let text = job.args(["darshan", "counters", "old"]).succeed();
    for row in [
        "STDIO_WRITES\t5",
        "STDIO_BYTES_WRITTEN\t30",
        "STDIO_MAX_BYTE_WRITTEN\t29",
    ] {
        assert!(
            text.contains(&format!("{row}\t/tmp/wakeline-fixture/notes.tmp")),
            "{row}"
        );
    }
}
