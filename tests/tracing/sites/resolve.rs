//! `wakeline resolve`.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::Path;

use wakeline_testing::require_root;

use super::{install_engine, site, wakeline};
use crate::support::{Line, Log, Outcome, Scratch, WAKELINE, line};

fn place(log: &Log, scratch: &Scratch) -> Option<Line> {
    site(log, scratch, "restart", &[]).place()
}

fn written() -> Option<Line> {
    Some(line("sites/engine.c", "write"))
}

/// Everything but the frames.
fn calls(log: &Log) -> Vec<crate::support::Event> {
    let mut events = log.events_with(&[]);
    events.iter_mut().for_each(|event| event.site = None);
    events
}

/// Resolves in a network of its own, which has only a debuginfod that serves `debug`.
fn resolve_online(scratch: &Scratch, log: &Path, urls: &str) -> Outcome {
    const SCRIPT: &str = r#"ip link set lo up
debuginfod -F -p 8002 -d :memory: -c 1 ../debug 2>/dev/null &
for debug in ../debug/*; do
    id=$(readelf -n "$debug" 2>/dev/null | sed -n 's/.*Build ID: //p')
    until curl -sfo /dev/null "http://127.0.0.1:8002/buildid/$id/debuginfo"; do sleep 0.1; done
done
DEBUGINFOD_URLS=$2 "$0" resolve "$1""#;
    let job = scratch
        .job("unshare")
        .env("DEBUGINFOD_URLS", "")
        .env("no_proxy", "*");
    let job = job.args([
        "--net",
        "--pid",
        "--kill-child",
        "sh",
        "-c",
        SCRIPT,
        WAKELINE,
    ]);
    job.arg(log).arg(urls).untraced()
}

#[test]
fn debug_files_that_were_installed_since_give_lines() {
    let scratch = Scratch::new();
    let trace = install_engine(&scratch)
        .run_flags(["--not-mine", "engine"])
        .trace();
    let (before, bytes) = (calls(&trace), fs::read(&trace.path).unwrap());
    let nothing = wakeline(&scratch)
        .arg("resolve")
        .arg(&trace.path)
        .untraced();
    assert!(
        nothing.status.success() && nothing.stderr.contains("libengine.so"),
        "{nothing:?}"
    );
    assert_eq!(
        (place(&trace, &scratch), fs::read(&trace.path).unwrap()),
        (None, bytes)
    );

    // The binaries may be gone by then.
    fs::remove_dir_all(scratch.path("env/lib")).unwrap();
    fs::set_permissions(&trace.path, PermissionsExt::from_mode(0o640)).unwrap();
    symlink(&trace.path, scratch.work().join("link")).unwrap();
    let resolve = wakeline(&scratch).env("WAKELINE_DEBUG_DIRS", scratch.path("debug"));
    resolve.args(["resolve", "link"]).succeed();
    assert_eq!(place(&trace, &scratch), written());
    assert_eq!(calls(&trace), before);
    assert_eq!(fs::metadata(&trace.path).unwrap().mode() & 0o777, 0o640);
    trace.assert_complete();
}

#[test]
fn debuginfod_gives_lines_and_a_server_that_is_down_costs_nothing() {
    if !require_root() {
        return;
    }
    let scratch = Scratch::new();
    let trace = install_engine(&scratch).trace();
    let bytes = fs::read(&trace.path).unwrap();
    let down = resolve_online(&scratch, &trace.path, "http://me:hunter2@127.0.0.1:8003");
    assert_eq!(down.status.code(), Some(1));
    assert!(
        down.stderr.contains("127.0.0.1:8003") && !down.stderr.contains("hunter2"),
        "{down:?}"
    );
    assert_eq!(fs::read(&trace.path).unwrap(), bytes);

    let urls = "http://127.0.0.1:8002/elsewhere http://127.0.0.1:8002/";
    fs::remove_dir_all(scratch.path("env/bin")).unwrap();
    resolve_online(&scratch, &trace.path, urls);
    assert_eq!(place(&trace, &scratch), written());
    trace.assert_complete();
}

#[test]
fn another_builds_file_is_not_believed_and_only_resolve_asks() {
    let scratch = Scratch::new();
    let job = install_engine(&scratch);
    let notes = scratch
        .job("readelf")
        .arg("-n")
        .arg(scratch.path("env/lib/libengine.so"))
        .succeed();
    let id = notes
        .split("Build ID: ")
        .nth(1)
        .unwrap()
        .split_whitespace()
        .next()
        .unwrap();
    let served = scratch.path(format!("server/buildid/{id}/debuginfo"));
    fs::create_dir_all(served.parent().unwrap()).unwrap();
    let url = format!("file://{}", scratch.path("server").display());
    let serve = |name: &str| fs::copy(scratch.path("debug").join(name), &served).unwrap();

    serve("libengine.so.debug");
    let trace = job.env("DEBUGINFOD_URLS", &url).trace();
    assert_eq!(place(&trace, &scratch), None);
    let resolve = wakeline(&scratch)
        .env("DEBUGINFOD_URLS", &url)
        .arg("resolve")
        .arg(&trace.path);
    for (name, expected) in [("engine.debug", None), ("libengine.so.debug", written())] {
        serve(name);
        resolve.succeed();
        assert_eq!(place(&trace, &scratch), expected);
    }
}

#[test]
fn each_part_of_a_joined_log_is_resolved_and_its_gap_closed() {
    let scratch = Scratch::new();
    let first = install_engine(&scratch).trace();
    let other = scratch.compile("languages/table.c", &[]);
    let second = scratch.job(&other).trace_any_ending();
    // As if the program had been gone when the second was sealed.
    let reader = wakeline_wake::Reader::open(fs::File::open(&second.path).unwrap()).unwrap();
    let locations = wakeline_model::Source::catalog(&reader).locations.len() as u32;
    let forget = |_: &_| wakeline_wake::Amendment {
        symbols: Vec::from_iter(
            (0..locations).map(|id| (wakeline_model::LocationId(id), Vec::new())),
        ),
        gaps: vec![wakeline_model::Gap::new("symbols", "no functions or lines")],
    };
    let (blank, log) = (
        scratch.path("blank.wake"),
        Log::at(&scratch.path("joined.wake")),
    );
    let create = |path: &Path| fs::File::create(path).unwrap();
    wakeline_wake::amend(
        &fs::File::open(&second.path).unwrap(),
        create(&blank),
        forget,
    )
    .unwrap();
    wakeline_wake::join(&[first.path.clone(), blank], create(&log.path)).unwrap();
    let (before, opened) = (calls(&log), || {
        log.events_on(&scratch.logged("table"), "open")[0].place()
    });
    assert_eq!((opened(), log.report().gaps.len()), (None, 1));

    let resolve = wakeline(&scratch).env("WAKELINE_DEBUG_DIRS", scratch.path("debug"));
    resolve.arg("resolve").arg(&log.path).succeed();
    assert_eq!(place(&log, &scratch), written());
    assert_eq!(opened(), Some(line("languages/table.c", "open")));
    assert_eq!((calls(&log), log.report().gaps.len()), (before, 0));
}

#[test]
fn a_log_that_cannot_be_rewritten_is_left_as_it_is() {
    let scratch = Scratch::new();
    let trace = install_engine(&scratch).trace();
    let whole = fs::read(&trace.path).unwrap();
    for (bytes, limit, words) in [
        (
            &whole[..whole.len() - 9],
            "unlimited",
            "damaged or unfinished",
        ),
        (
            b"a text that is long enough to have a header\n",
            "unlimited",
            "not a Wakeline log",
        ),
        (&whole, "1", "it is unchanged"),
    ] {
        fs::write(scratch.work().join("log"), bytes).unwrap();
        let script = "trap '' XFSZ; ulimit -f $1; exec \"$0\" resolve log";
        let job = scratch.job("sh").args(["-c", script, WAKELINE, limit]);
        let job = job
            .env("DEBUGINFOD_URLS", "")
            .env("WAKELINE_DEBUG_DIRS", scratch.path("debug"));
        let failed = job.untraced();
        assert!(
            failed.status.code() == Some(1) && failed.stderr.contains(words),
            "{failed:?}"
        );
        assert_eq!(fs::read(scratch.work().join("log")).unwrap(), bytes);
        // Beside it are the engine's two files.
        assert_eq!(fs::read_dir(scratch.work()).unwrap().count(), 3);
    }
}
