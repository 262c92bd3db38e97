//! Odd names stay text, from the traced call to the terminal, JSON and CSV.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use crate::support::{Scratch, Trace, line};

/// A file's name, its spelling in JSON, and its spelling in text and CSV.
const NAMES: [(&[u8], &str, &str); 10] = [
    (b"two words ", "two words ", "two words "),
    (b"new\nline", "new\nline", r"new\nline"),
    (b"\x1b[31mred", "\x1b[31mred", r"\x1b[31mred"),
    (b"bad\xff", "bad\0ff", r"bad\xff"),
    (b"bad\xfe", "bad\0fe", r"bad\xfe"),
    (br"bad\xff", r"bad\xff", r"bad\\xff"),
    ("é\u{202e}txt".as_bytes(), "é\u{202e}txt", r"é\u{202e}txt"),
    (b"=SUM(1,2)", "=SUM(1,2)", "=SUM(1,2)"),
    (b"a,\"b\"", "a,\"b\"", "a,\"b\""),
    (b"x (deleted)", "x (deleted)", "x (deleted)"),
];

/// Writes each file twice: once opened by name, and once inherited across an `exec`.
fn write_all(scratch: &Scratch) -> Trace {
    let script = r#"for name; do echo one >"$name"; env echo two >>"$name"; done"#;
    let job = scratch.job("sh").args(["-c", script, "sh"]);
    job.args(NAMES.map(|name| OsStr::from_bytes(name.0)))
        .trace_unchanged()
}

#[track_caller]
fn assert_harmless(text: &str) {
    let is_harmful = |letter: char| letter.is_control() && letter != '\n' || letter == '\u{202e}';
    // The harness puts U+FFFD for bytes that are not UTF-8.
    assert!(
        !text.contains(is_harmful) && !text.contains('\u{fffd}'),
        "{text:?}"
    );
}

#[test]
fn json_keeps_names_exact_and_apart() {
    let scratch = Scratch::new();
    let trace = write_all(&scratch);
    let (report, events) = (trace.report(), trace.events());
    for (_, name, _) in NAMES {
        let path = scratch.logged(name);
        assert_eq!(report.file(&path).bytes_written, 8, "{name:?}");
        let writes = events.iter().filter(|event| event.op == "write");
        assert_eq!(writes.filter(|event| event.path == path).count(), 2);
    }
}

#[test]
fn text_escapes_names() {
    let scratch = Scratch::new();
    let trace = write_all(&scratch);
    for command in [&["report", "--top", "1000"][..], &["events"]] {
        let text = trace.read(command);
        assert_harmless(&text);
        for (.., name) in NAMES {
            assert!(text.contains(&scratch.logged(name)), "{name} in {text}");
        }
    }
    assert_harmless(&trace.read(&["info"]));
}

#[test]
fn csv_has_one_row_an_event() {
    let scratch = Scratch::new();
    let text = write_all(&scratch).read(&["events", "--format", "csv"]);
    assert_harmless(&text);
    let paths = column(&text, "path");
    assert_eq!(paths.len(), text.lines().count() - 1);
    let paths = BTreeSet::from_iter(paths);
    for (.., name) in NAMES {
        assert!(paths.contains(&scratch.logged(name)), "{name} in {text}");
    }
}

/// A path starts with a slash, but a source file's name need not.
#[test]
fn csv_holds_no_formula() {
    let scratch = Scratch::new();
    let rename = "-fdebug-prefix-map=/=@SUM(1)";
    let trace = scratch
        .job(scratch.compile("stacks/deep.c", &[rename]))
        .trace();
    let files = column(&trace.read(&["events", "--format", "csv"]), "file");
    assert!(files.iter().all(|file| !file.starts_with('@')), "{files:?}");
    assert!(
        files.iter().any(|file| file.starts_with("'@SUM(1)")),
        "{files:?}"
    );
}

#[test]
fn a_program_with_an_odd_name_keeps_its_lines() {
    let scratch = Scratch::new();
    let name = OsStr::from_bytes(b"my app\n\x1b[2J\xff");
    let trace = scratch
        .job(scratch.compile_as(name, "stacks/deep.c", &[]))
        .trace();
    let report = trace.report();
    let site = report.site(&line("stacks/deep.c", "bottom"));
    let module = scratch.path("my app\n\x1b[2J\0ff");
    assert_eq!(site.frame.module.as_deref(), module.to_str());
    assert_harmless(&trace.read(&["report"]));
    assert_harmless(&trace.read(&["events", "--stacks"]));
}

fn column(text: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let mut headers = reader.headers().unwrap().iter();
    let index = headers.position(|header| header == name).unwrap();
    Vec::from_iter(reader.records().map(|row| row.unwrap()[index].to_owned()))
}
