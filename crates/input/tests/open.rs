//! Opening what users pass, by mistake too.

use std::fs;
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use wakeline_input::{Input, open};
use wakeline_log::Writer;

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
    match fs::read(&private) {
        Err(_) => assert_says(open(&private), &["private.wake", "permission denied"]),
        Ok(_) => eprintln!("skipped the unreadable file: this user can read everything"),
    }
}
