//! The spool and the log belong to the user, and hold neither the environment nor file contents.

use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use crate::support::{Log, Scratch, WAKELINE, files_in};

const SECRET: &str = "correct-horse-battery-staple";

/// It must be found, or the search proves nothing. It repeats, so the log will compress it.
fn argument() -> String {
    "an-argument-".repeat(50)
}

fn holds(bytes: &[u8], text: &str) -> bool {
    (bytes.windows(text.len())).any(|window| window == text.as_bytes())
}

/// The bytes, and then every zstd frame that starts anywhere in them, decompressed.
fn with_frames_expanded(bytes: &[u8]) -> Vec<u8> {
    const MAGIC: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
    let mut all = bytes.to_vec();
    for start in (0..bytes.len()).filter(|start| bytes[*start..].starts_with(&MAGIC)) {
        let mut frame = zstd::Decoder::new(&bytes[start..]).unwrap().single_frame();
        // The four bytes can occur by chance.
        frame.read_to_end(&mut all).ok();
    }
    all
}

#[track_caller]
fn assert_private(path: &Path) {
    let mode = fs::metadata(path).unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0, "{path:?} has mode {mode:o}");
}

#[test]
fn the_spool_and_the_log_are_private_and_hold_no_secret() {
    let scratch = Scratch::new();
    for folder in ["spools", "logs"] {
        fs::create_dir(scratch.path(folder)).unwrap();
    }
    // The secret is in the environment of several programs, in a file, and in URLs tried as paths.
    let script = "printenv TOKEN >token; cat token >copy
        test -e https://me:$TOKEN@host/a; test -e file:a.db?key=$TOKEN; : >ready
        until [ -e go ]; do sleep 0.02; done";
    let run = r#"umask 0; exec "$0" run -q --spool ../spools --spool-limit 4M -o ../logs/job.wake -- sh -c "$@""#;
    let job = scratch.job("sh").args(["-c", run, WAKELINE, script]);
    let mut running = job.arg(argument()).env("TOKEN", SECRET).start();

    running.wait_for(&scratch.work().join("ready"));
    for spool in fs::read_dir(scratch.path("spools")).unwrap() {
        assert_private(&spool.unwrap().path());
    }
    let mut so_far = Vec::new();
    for folder in ["spools", "logs"] {
        for (path, content) in files_in(&scratch.path(folder)) {
            assert_private(&path);
            so_far.extend(with_frames_expanded(&content));
        }
    }
    assert!(holds(&so_far, &argument()) && holds(&so_far, &scratch.logged("ready")));
    assert!(!holds(&so_far, SECRET));

    fs::write(scratch.work().join("go"), "").unwrap();
    running.wait().success();
    assert_eq!(fs::read_dir(scratch.path("spools")).unwrap().count(), 0);
    assert!(holds(&fs::read(scratch.logged("copy")).unwrap(), SECRET));

    let log = Log::at(&scratch.path("logs/job.wake"));
    assert_private(&log.path);
    let stored = with_frames_expanded(&fs::read(&log.path).unwrap());
    assert!(holds(&stored, &argument()) && !holds(&stored, SECRET));
    for view in [
        &["report", "--json"][..],
        &["events", "--stacks"],
        &["info", "--json"],
    ] {
        assert!(!log.read(view).contains(SECRET));
    }
}
