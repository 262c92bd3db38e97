//! `report --html`, in Chromium. The browser's side is in `crates/analyze/report/page/test`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use wakeline_model::{
    CallId, Event, Frame, Location, LocationId, PathId, Process, ProcessId, Stack, StackId,
};
use wakeline_testing::in_repository;

use crate::sample::{COLLECTED, LOG, Sample, succeed};

fn node(arguments: &[&str]) -> Command {
    let mut node = Command::new("node");
    node.args(arguments)
        .current_dir(in_repository("crates/analyze/report/page/test"));
    node
}

fn page_of(sample: &Sample, flags: &str) -> PathBuf {
    sample.text(format!("report {LOG} --html page.html {flags}").trim_end());
    sample.path("page.html")
}

/// The text of each section, by its id.
fn read<const N: usize>(pages: [&Path; N]) -> [HashMap<String, String>; N] {
    let texts: Vec<_> = serde_json::from_str(&succeed(node(&["read.js"]).args(pages))).unwrap();
    texts.try_into().unwrap()
}

#[test]
fn a_real_run_can_be_explored() {
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let binaries = tempfile::tempdir().unwrap();
    let program = binaries.path().join("workers");
    let source = in_repository("examples/workers.c");
    succeed(
        Command::new("gcc")
            .args(["-O2", "-g", "-o"])
            .args([&program, &source]),
    );
    let wakeline = || {
        let mut command = Command::new(env!("CARGO_BIN_EXE_wakeline"));
        command.current_dir(&folder);
        command
    };
    succeed(wakeline().args(["run", "-o", LOG, "--"]).arg(program));
    succeed(wakeline().args(["report", LOG, "--html", "page.html"]));
    let results =
        succeed(node(&["--test", "explore.test.js"]).env("PAGE", folder.path().join("page.html")));
    assert!(results.contains(" skipped 0\n"), "{results}");
}

#[test]
fn markup_in_names_stays_text() {
    let names = [
        "</script><img onerror=alert(1) src=x>",
        "<!--<script>/*SCRIPT*/${1}\"'&lt;",
    ];
    let samples = names.map(|name| Sample::named(name.as_bytes()));
    let [first, second] = samples.each_ref().map(|sample| page_of(sample, ""));
    for (name, page) in names.into_iter().zip(read([&first, &second])) {
        for section in ["header", "call-paths", "sites", "files", "gaps"] {
            assert!(page[section].contains(name), "{section}: {}", page[section]);
        }
    }
}

#[test]
fn a_view_with_nothing_to_show_says_why() {
    let (mut empty, mut stackless, filtered) = (Sample::new(), Sample::new(), Sample::new());
    empty.events.clear();
    stackless.catalog.run.stacks = false;
    stackless
        .events
        .iter_mut()
        .for_each(|event| event.stack = None);
    let pages = [
        page_of(&empty, ""),
        page_of(&stackless, ""),
        page_of(&filtered, "--since 9h"),
    ];
    let [empty, stackless, filtered] = read(pages.each_ref().map(PathBuf::as_path));
    assert!(
        empty["header"].contains("No file I/O was recorded"),
        "{empty:?}"
    );
    assert!(empty["gaps"].contains("None known"), "{empty:?}");
    assert!(
        stackless["call-paths"].contains("--no-stacks"),
        "{stackless:?}"
    );
    assert!(
        stackless["files"].contains("/data/out.tmp"),
        "{stackless:?}"
    );
    assert!(
        filtered["header"].contains("No event matches"),
        "{filtered:?}"
    );
}

#[test]
fn what_a_program_recorded_itself_is_shown_where_present() {
    let (collected, text) = (Sample::new(), Sample::new());
    let marker = b"[STRACE] v=1 pid=7 tid=7 inv=3 hid=0 depth=0 name=<i>step ts=5000 dur=200\n";
    for (sample, log) in [(&collected, COLLECTED), (&text, marker)] {
        assert_eq!(
            sample
                .run_on(log, &format!("report {LOG} --html page.html"))
                .code,
            0
        );
    }
    let [collected, text] = read([&collected.path("page.html"), &text.path("page.html")]);
    for (section, words) in [
        ("counters", "smooth"),
        ("scopes", "scratch bytes"),
        ("tasks", "critical path"),
    ] {
        assert!(collected[section].contains(words), "{collected:?}");
        assert!(!text.contains_key(section));
    }
    assert!(
        text["spans"].contains("<i>step") && text["spans"].contains("200 ns"),
        "{text:?}"
    );
}

/// Every allowance is used up at once, with long names that JSON makes longer, and long numbers.
#[test]
fn the_largest_page_is_under_five_megabytes_and_says_what_it_merged() {
    let (ranks, files, sites, events) = (10_000, 3000, 2000, 200_000_u32);
    let mut sample = Sample::new();
    let long = |number: u32| format!("/{number}/{}", "<é".repeat(400));
    let catalog = &mut sample.catalog;
    catalog.run.duration_ns = Some(u64::from(events) << 30);
    catalog.paths = (0..files).map(|file| long(file).into()).collect();
    let rank = |rank| Process {
        pid: rank + 1,
        rank: Some(rank),
        ..Process::default()
    };
    catalog.processes = (0..ranks).map(rank).collect();
    let location = |number| Location {
        frames: vec![Frame {
            function: Some(long(number).into()),
            file: Some(long(number).into()),
            line: Some(number + 1),
            ..Frame::default()
        }],
        ..Location::default()
    };
    catalog.locations = (0..sites * 8).map(location).collect();
    let stack = |site: u32| Stack {
        locations: (site * 8..site * 8 + 8).map(LocationId).collect(),
        cut: false,
    };
    catalog.stacks = (0..sites).map(stack).collect();
    let mut random = fastrand::Rng::with_seed(1);
    let event = |number: u32| Event {
        start_ns: random.u64(..u64::from(events) << 30),
        duration_ns: Some(random.u64(..1 << 32)),
        process: ProcessId(number / (events / ranks)),
        call: CallId(random.u32(1..3)),
        path: PathId(if number < 5000 {
            0
        } else {
            random.u32(..files)
        }),
        stack: Some(StackId(random.u32(..sites))),
        offset: Some(random.u64(..1 << 44)),
        bytes: Some(1 << random.u32(..32)),
        ..Event::default()
    };
    sample.events = (0..events).map(event).collect();

    let page = page_of(&sample, "");
    let bytes = fs::metadata(&page).unwrap().len();
    assert!((3_000_000..5_000_000).contains(&bytes), "{bytes}");
    let [page] = read([&page]);
    assert!(page["files"].contains("2,000 of 3,000 files"));
    assert!(page["sites"].contains("500 of 2,000 sites"));
    assert!(
        page["timeline"].contains("of 10,000 in all"),
        "{}",
        page["timeline"]
    );
    assert!(page["offsets"].contains("A random sample"));
    assert!(page["call-paths"].contains("minor paths"));
}

#[test]
fn a_page_never_replaces_a_log_and_a_failure_leaves_no_file() {
    let sample = Sample::new();
    for target in [LOG, "no/such/folder.html"] {
        let ran = sample.run(&format!("report {LOG} --html {target}"));
        assert_ne!(ran.code, 0, "{ran:?}");
        assert!(ran.err.contains(target), "{ran:?}");
        assert_eq!(fs::read(sample.path(LOG)).unwrap(), sample.bytes());
    }
    assert_eq!(
        sample
            .run_on(b"no log", &format!("report {LOG} --html page.html"))
            .code,
        1
    );
    assert_eq!(fs::read_dir(sample.path("")).unwrap().count(), 1);
}
