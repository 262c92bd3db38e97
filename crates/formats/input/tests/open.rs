//! Opening what users pass, by mistake too.

use std::fs;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use wakeline_input::{Input, open};
use wakeline_model::{Record, Span, Value};
use wakeline_wake::Writer;

const PATHS: usize = 40_000;

/// A log that is larger than a pipe's buffer.
fn log() -> Vec<u8> {
    let name = |n: u64| format!("/data/{:x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let paths: Vec<_> = (0..PATHS as u64).map(name).collect();
    let mut writer = Writer::create(Vec::new()).unwrap();
    writer.add_paths(&paths).unwrap();
    writer.finish().unwrap()
}

fn open_bytes(bytes: &[u8]) -> Result<Input, wakeline_input::Error> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("input.txt");
    fs::write(&path, bytes).unwrap();
    open(&path)
}

fn assert_is_the_log(input: &Input) {
    assert_eq!((input.format(), input.format_version()), ("wakeline", 1));
    assert_eq!(input.size_bytes(), log().len() as u64);
    assert_eq!(input.source().catalog().paths.len(), PATHS);
    assert_eq!(input.sections()[0].kind, "paths");
    assert!(input.is_whole() && input.verify().is_empty());
}

fn assert_says(result: Result<Input, wakeline_input::Error>, words: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
    assert!(!message.contains(char::is_control), "{message:?}");
}

#[test]
fn a_log_is_recognised_whatever_its_name() {
    assert_is_the_log(&open_bytes(&log()).unwrap());
}

#[test]
fn a_pipe_reads_like_a_file() {
    let (from, mut to) = std::io::pipe().unwrap();
    let feeder = std::thread::spawn(move || to.write_all(&log()));
    let input = open(Path::new(&format!("/dev/fd/{}", from.as_raw_fd()))).unwrap();
    feeder.join().unwrap().unwrap();
    assert_is_the_log(&input);
}

#[test]
fn a_log_with_a_damaged_first_byte_still_opens() {
    let mut log = log();
    log[0] = b'?';
    let input = open_bytes(&log).unwrap();
    assert!(!input.is_whole());
    assert_eq!(input.source().catalog().paths.len(), PATHS);
}

#[test]
fn other_content_is_named_with_a_next_step() {
    assert_says(open_bytes(b""), &["input.txt", "empty", "check"]);
    assert_says(open_bytes(&log()[..5]), &["input.txt", "cut short", "copy"]);
    assert_says(
        open_bytes(b"\x1f\x8b\x08\0"),
        &["input.txt", "gzip", "zcat"],
    );
    assert_says(
        open_bytes("é".repeat(999).as_bytes()),
        &["is text", "wakeline run"],
    );
    assert_says(
        open(&std::env::current_exe().unwrap()),
        &["a program", "wakeline run"],
    );
    assert_says(
        open(Path::new("/dev/zero")),
        &["/dev/zero", "unknown format"],
    );
}

#[test]
fn binary_data_is_not_called_text() {
    let noise: Vec<_> = (1..5000_u32)
        .map(|it| (it.pow(2) % 251) as u8 | 1)
        .collect();
    let numbers: Vec<_> = (1..100_u16).flat_map(u16::to_le_bytes).collect();
    let behind = |start: &str| [start.as_bytes(), &noise].concat();
    let headed = behind(&"%PDF-1.4\n".repeat(20));
    let archive = behind("!<arch>\n[STRACE] v=1 pid=");
    for data in [
        &noise,
        &numbers,
        &headed,
        &archive,
        &vec![0; 999],
        &vec![0xff; 999],
    ] {
        assert_says(open_bytes(data), &["unknown format", "wakeline run"]);
    }
    assert_says(open(Path::new("/dev/urandom")), &["not a Wakeline log"]);
    let utf16: Vec<_> = "plain\n"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for text in [&b"caf\xe9 \x1b[1m\r\n"[..], b"\0\0\0plain\n\0\0", &utf16] {
        assert_says(open_bytes(text), &["is text"]);
    }
}

#[test]
fn paths_that_cannot_be_read_are_named_as_text() {
    let folder = tempfile::tempdir().unwrap();
    assert_says(open(folder.path()), &["is a directory", "name a log"]);
    assert_says(
        open(&folder.path().join("a\n\x1b[2Jb")),
        &[r"a\n", "no such file"],
    );

    let private = folder.path().join("private.wake");
    fs::write(&private, log()).unwrap();
    fs::set_permissions(&private, fs::Permissions::from_mode(0o000)).unwrap();
    // Root can read anything, so one thread stops being root. Other users cannot, and need not.
    let as_another_user = std::thread::spawn(move || {
        _ = rustix::thread::set_thread_uid(rustix::thread::Uid::from_raw(65534));
        assert_says(open(&private), &["private.wake", "permission denied"]);
    });
    as_another_user.join().unwrap();
}

/// Every span, checked against its block's summary.
fn spans(input: &Input) -> Vec<Span> {
    let (source, mut records, mut spans) = (input.source(), Vec::new(), Vec::new());
    for (index, block) in source.record_blocks().iter().enumerate() {
        source.read_records(index, &mut records).unwrap();
        assert_eq!(records.len() as u64, block.records);
        for record in records.drain(..) {
            let Record::Span(span) = record else {
                panic!("{record:?}");
            };
            let starts = block.first_start_ns..=block.last_start_ns;
            assert!(span.clock.is_some() || starts.contains(&span.start_ns));
            assert_eq!(span.process, block.process);
            spans.push(span);
        }
    }
    spans
}

#[test]
fn a_text_logs_markers_are_spans_timed_from_the_earliest() {
    let text = "\0\0\0\0\
        [STRACE] v=1 pid=7 tid=8 inv=2 hid=ab depth=1 name=a ts=900 dur=5 rank=3 n=-4 x=0.5 y=true z=007\n\
        [STRACE] v=1 pid=7 tid=8 inv=0 hid=0 depth=0 name=%61 ts=800 dur=300 rank=3\n\
        [STRACE] v=1 pid=9 tid=9 inv=0 hid=0 depth=0 name=b ts=12 dur=1 clk=gpu\n";
    let input = open_bytes(text.as_bytes()).unwrap();
    assert_eq!(
        (input.format(), input.size_bytes()),
        ("markers", text.len() as u64)
    );
    let (catalog, spans) = (input.source().catalog(), spans(&input));
    let facts = Vec::from_iter(spans.iter().map(|it| (it.start_ns, it.round, it.tid)));
    assert_eq!(facts, [(100, Some(2), 8), (0, None, 8), (12, None, 9)]);
    assert_eq!(spans[0].name, spans[1].name);
    assert_eq!(
        (catalog.processes[0].rank, catalog.run.duration_ns),
        (Some(3), Some(300))
    );
    let attributes = spans[0].attributes.iter();
    let attributes =
        attributes.map(|it| (catalog.names[it.key.index()].as_str(), it.value.clone()));
    let expected = [
        ("hid", Value::Text("ab".into())),
        ("n", Value::Integer(-4)),
        ("x", Value::Float(0.5)),
        ("y", Value::Bool(true)),
        ("z", Value::Text("007".into())),
    ];
    assert_eq!(Vec::from_iter(attributes), expected);
}

#[test]
fn a_text_log_that_outgrows_memory_keeps_every_span() {
    let note = "x".repeat(4000);
    let line = |n: u64| {
        let pid = n % 400;
        format!(
            "[STRACE] v=1 pid={pid} tid=1 inv=0 hid=0 depth=0 name=a ts={n} dur=1 note={note}\n"
        )
    };
    let input = open_bytes(String::from_iter((0..4500).map(line)).as_bytes()).unwrap();
    let mut starts = Vec::from_iter(spans(&input).iter().map(|span| span.start_ns));
    starts.sort_unstable();
    assert!(starts.into_iter().eq(0..4500));
}
