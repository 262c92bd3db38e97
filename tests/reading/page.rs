//! `report --html` and `diff --html`, in Chromium and Firefox. The browser's side is in `crates/analyze/report/page/test`.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use wakeline_model::{
    Call, CallId, Event, Frame, Layer, Location, LocationId, NameId, Object, ObjectId, Op,
    ParentCall, Parents, PathId, Process, ProcessId, Stack, StackId,
};
use wakeline_testing::{in_repository, test_data};

use crate::sample::{COLLECTED, LOG, Sample, succeed};

const WAKELINE: &str = env!("CARGO_BIN_EXE_wakeline");
const BROWSERS: [&str; 2] = ["chromium", "firefox"];

fn node(arguments: &[&str]) -> Command {
    let folder = Path::new(WAKELINE).parent().unwrap().display();
    let mut node = Command::new("node");
    node.args(arguments)
        .env(
            "PATH",
            format!("{folder}:{}", std::env::var("PATH").unwrap()),
        )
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

/// The address of a page with a selection.
fn only(page: &Path, selection: &str) -> PathBuf {
    format!("{}#only={selection}", page.display()).into()
}

/// Two ranks, whose writes of 1 MiB each have a rank, a path, and a start and a length in milliseconds.
fn job_of_writes(writes: &[(u32, &str, u64, u64)]) -> Sample {
    let mut sample = Sample::new();
    let mut paths = Vec::from_iter(writes.iter().map(|it| it.1));
    paths.sort_unstable();
    paths.dedup();
    let catalog = &mut sample.catalog;
    catalog.paths = paths.iter().map(|it| it.as_bytes().to_vec()).collect();
    catalog.run.ranks = Some(2);
    catalog.processes = Vec::from_iter((0..2).map(|rank| Process {
        pid: 100 + rank,
        rank: Some(rank),
        ..Process::default()
    }));
    let event = |&(rank, path, start_ms, ms): &(u32, &str, u64, u64)| Event {
        start_ns: start_ms * 1_000_000,
        duration_ns: Some(ms * 1_000_000),
        process: ProcessId(rank),
        tid: 100 + rank,
        call: CallId(1),
        path: PathId(paths.binary_search(&path).unwrap() as u32),
        stack: Some(StackId(rank)),
        offset: Some(start_ms << 20),
        bytes: Some(1 << 20),
        ..Event::default()
    };
    sample.events = writes.iter().map(event).collect();
    sample
}

fn wakeline(folder: &Path, arguments: &str) -> String {
    succeed(
        Command::new(WAKELINE)
            .current_dir(folder)
            .args(arguments.split(' ')),
    )
}

/// Writes `LOG.html` beside a log.
fn page_beside(folder: &Path, log: &str) -> PathBuf {
    wakeline(folder, &format!("report {log} --html {log}.html"));
    folder.join(format!("{log}.html"))
}

/// Records `examples/workers.c` as `NAME.wake`, after an edit.
fn record_workers(folder: &Path, binaries: &Path, name: &str, edit: fn(String) -> String) {
    let build = binaries.join(name);
    fs::create_dir(&build).unwrap();
    let (source, program) = (build.join("workers.c"), build.join("workers"));
    fs::write(
        &source,
        edit(fs::read_to_string(in_repository("examples/workers.c")).unwrap()),
    )
    .unwrap();
    succeed(
        Command::new("gcc")
            .args(["-O2", "-g", "-o"])
            .args([&program, &source]),
    );
    wakeline(
        folder,
        &format!("run -o {name}.wake -- {}", program.display()),
    );
}

/// 60 ranks and a launcher that write datasets through HDF5 and MPI-IO, in and out of spans, to files
/// with long and alike names. Each also syncs 12 files too often.
fn parallel_job() -> Sample {
    let (ranks, files, mut sample) = (60, 48, Sample::new());
    let catalog = &mut sample.catalog;
    let path = |file| format!("/{}/it's {file}/step/part.h5", "scratch-".repeat(20));
    catalog.paths = (0..files).map(|file| path(file).into_bytes()).collect();
    catalog.names = ["load", "save state"].map(Into::into).into();
    catalog.run.ranks = Some(ranks);
    catalog.processes = Vec::from_iter((0..=ranks).map(|rank| Process {
        pid: 100 + rank,
        rank: (rank < ranks).then_some(rank),
        ..Process::default()
    }));
    let (fgets, pwrite, fsync, mpi, hdf5) = (CallId(2), CallId(1), CallId(4), CallId(5), CallId(6));
    catalog
        .calls
        .push(Call::new("MPI_File_write_at", Layer::MpiIo, Op::Write));
    catalog
        .calls
        .push(Call::new("H5Dwrite", Layer::Hdf5, Op::Write));
    catalog.objects = Vec::from_iter((0..3).map(|id| Object {
        layer: Layer::Hdf5,
        path: PathId(id / 2),
        name: format!("/grid/{}", id % 2),
        element_bytes: 8,
        shape: vec![100, 100],
        chunk: Vec::new(),
        filters: Vec::new(),
        cache_bytes: 0,
        is_unlimited: false,
    }));
    let mut random = fastrand::Rng::with_seed(2);
    sample.events.clear();
    for (rank, step) in (0..=ranks).flat_map(|rank| (0..48).map(move |step| (rank, step))) {
        let (bytes, object) = (1 << random.u32(..20), random.u32(..3));
        let event = Event {
            start_ns: u64::from(step) * 50_000_000 + random.u64(..9_000_000),
            duration_ns: Some(random.u64(1..3_000_000)),
            process: ProcessId(rank),
            tid: 100 + rank,
            call: if random.bool() { fgets } else { pwrite },
            path: PathId(random.u32(..files)),
            stack: Some(StackId(random.u32(..3))),
            offset: Some(random.u64(..1 << 30)),
            bytes: Some(bytes),
            span: [None, Some(NameId(0)), Some(NameId(1))][random.usize(..3)],
            errno: if step == 7 { 13 } else { 0 },
            ..Event::default()
        };
        let parent = |call| {
            Some(ParentCall {
                call,
                number: step + 1,
            })
        };
        let in_hdf5 = Parents::default().with(Layer::Hdf5, parent(hdf5));
        let in_both = in_hdf5.with(Layer::MpiIo, parent(mpi));
        let layer = |call, parents, factor| Event {
            call,
            parents,
            path: PathId(object / 2),
            object: Some(ObjectId(object)),
            duration_ns: event.duration_ns.map(|ns| ns * factor),
            bytes: Some(bytes * factor),
            ..event
        };
        match step % 4 {
            0 => (sample.events).extend([
                layer(hdf5, in_hdf5, 3),
                layer(mpi, in_both, 2),
                layer(pwrite, in_both, 1),
            ]),
            _ => sample.events.push(event),
        }
        sample.events.push(Event {
            start_ns: event.start_ns + 20_000_000,
            duration_ns: Some(15_000_000),
            process: event.process,
            tid: event.tid,
            call: fsync,
            path: PathId(step % 12),
            stack: Some(StackId(3)),
            ..Event::default()
        });
    }
    sample
}

#[test]
fn real_runs_can_be_explored_and_compared() {
    let folder = tempfile::tempdir_in("/dev/shm").unwrap();
    let (folder, many) = (folder.path(), parallel_job());
    record_workers(folder, &many.path(""), "before", |source| source);
    record_workers(folder, &many.path(""), "after", |source| {
        let fixed = source.replace("cell < CELLS; cell++)", "cell < CELLS; cell += CELLS)\n");
        fixed.replace("&cells[cell], sizeof(double)", "cells, sizeof cells")
    });
    let changes = wakeline(
        folder,
        "diff before.wake after.wake --json --html diff.html",
    );
    fs::write(folder.join("diff.json"), changes).unwrap();
    let pages = [
        ("PAGE", page_beside(folder, "before.wake")),
        ("MANY", page_of(&many, "")),
        ("DIFF", folder.join("diff.html")),
    ];
    for browser in BROWSERS {
        let mut tests = node(&["--test", "explore.test.js"]);
        let results = succeed(tests.env("WAKELINE_BROWSER", browser).envs(pages.clone()));
        assert!(results.contains(" skipped 0\n"), "{results}");
    }
}

#[test]
fn every_kind_of_selection_has_the_numbers_of_the_report() {
    let job = parallel_job();
    let folder = &job.path("");
    fs::write(job.path(LOG), job.bytes()).unwrap();
    fs::copy(
        in_repository("tests/fixtures/time-1.wake"),
        job.path("sampled.wake"),
    )
    .unwrap();
    fs::copy(
        in_repository("tests/fixtures/two-ranks.darshan"),
        job.path("job.darshan"),
    )
    .unwrap();
    fs::copy(
        in_repository("tests/fixtures/layers-1.wake"),
        job.path("layers.wake"),
    )
    .unwrap();
    wakeline(folder, "export job.wake --to darshan -o exported.darshan");
    let logs = [
        (LOG, "all site file object lane span time finding"),
        ("sampled.wake", "all site file time"),
        ("job.darshan", "all file lane time"),
        ("layers.wake", "all file lane object time"),
        ("exported.darshan", "all site file lane time"),
    ];
    let pages = logs.map(|(log, _)| page_beside(folder, log));
    for browser in BROWSERS {
        let counts = succeed(
            node(&["numbers.js"])
                .env("WAKELINE_BROWSER", browser)
                .args(&pages),
        );
        let counts: Vec<HashMap<String, u32>> = serde_json::from_str(&counts).unwrap();
        for ((log, kinds), counts) in logs.into_iter().zip(counts) {
            let is_compared = |kind| counts.get(kind).is_some_and(|&count| count > 10);
            assert!(kinds.split(' ').all(is_compared), "{log}: {counts:?}");
        }
    }
}

#[test]
fn a_page_has_every_part_of_the_report_and_says_its_filter() {
    let (job, failed) = (parallel_job(), Sample::new());
    let filter = "--until 2.25 --rank 0,1,2";
    let pages = [page_of(&job, filter), page_of(&failed, "")];
    let report = job.json(&format!("report {LOG} --json {filter}"));
    let mean_ms = report["totals"]["seconds"].as_f64().unwrap() * 1e3 / 3.0;
    let mean = format!("{mean_ms:.0} ms a rank in file calls");
    let [job, failed] = read(pages.each_ref().map(PathBuf::as_path));
    for (page, part, words) in [
        (&job, "header", "--rank 0 --rank 1 --rank 2 --until 2.25s"),
        (&job, "header", "I/O time a rank"),
        (&job, "header", &mean),
        (&job, "files", "Slowest"),
        (&job, "ranks", "3 ranks took"),
        (&job, "layers", "hdf5"),
        (&job, "objects", "100×100"),
        (&job, "io-by-span", "(outside all spans)"),
        (&job, "shared-files", "per-rank"),
        (&job, "slowest-calls", "fsync"),
        (&failed, "header", "No space left on device"),
        (&failed, "failed-calls", "/data/out.bin"),
        (&failed, "unfinished-calls", "fsync"),
        (&failed, "programs", "pack"),
        (&failed, "processes", "signal 9"),
    ] {
        assert!(page[part].contains(words), "{part}: {}", page[part]);
    }
}

#[test]
fn a_stretch_has_the_calls_that_began_before_it() {
    let job = job_of_writes(&[
        (0, "/early", 100, 1900),
        (1, "/brief", 700, 4),
        (1, "/late", 1200, 1000),
    ]);
    let page = page_of(&job, "");
    let [filled, first] = read([
        &only(&page, "time:650000000-1300000000"),
        &only(&page, "time:0-1300000000"),
    ]);
    for (part, words) in [
        (
            "timeline",
            "Sites that took longest in it\n650 ms\nsolver.c:2",
        ),
        ("timeline", "650 ms\n/early\n100 ms\n/late\n4.00 ms\n/brief"),
        ("header", "Calls begun\n2"),
        ("header", "Earlier calls ran on in it for at least 5"),
    ] {
        assert!(filled[part].contains(words), "{part}: {}", filled[part]);
    }
    assert!(!first["header"].contains("Earlier"), "{}", first["header"]);
}

#[test]
fn files_have_the_rate_of_their_ranks_and_a_folder_has_its_files() {
    let mut writes = vec![
        (0, "/out", 0, 10),
        (0, "/out/shared", 100, 500),
        (0, "/out.log", 700, 250),
        (0, "/once", 1000, 1400),
        (1, "/out/shared", 100, 500),
    ];
    writes.extend((0..20).map(|step| (1, "/busy", 700 + step, 1)));
    let job = job_of_writes(&writes);
    let page = page_of(&job, "");
    let [whole, shared, own, folder] = read([
        &page,
        &only(&page, "file:/out/shared"),
        &only(&page, "file:/out.log"),
        &only(&page, "file:/out"),
    ]);
    let report = job.json(&format!("report {LOG} --json --path /out"));
    let calls = format!("Calls\n{}\n", report["totals"]["calls"]);
    for (page, part, words) in [
        (&shared, "header", "4.00 MiB/s\nof 2 ranks at once"),
        (&own, "header", "4.00 MiB/s\nof one rank"),
        (&folder, "header", &calls),
        (&folder, "header", "--path /out"),
        (&whole, "offsets", "shared\nbusy\nonce\n"),
    ] {
        assert!(page[part].contains(words), "{part}: {}", page[part]);
    }
}

#[test]
fn a_comparison_has_the_time_of_diff_and_says_what_decided() {
    let before = job_of_writes(&[(0, "/out", 0, 10)]);
    let after = job_of_writes(&[(0, "/out", 0, 2), (0, "/out", 5, 2)]);
    fs::write(before.path("after.wake"), after.bytes()).unwrap();
    before.text(&format!("diff {LOG} after.wake --html calls.html"));
    for log in ["time-1.wake", "layers-1.wake"] {
        let fixture = in_repository("tests/fixtures").join(log);
        fs::copy(fixture, before.path(log)).unwrap();
    }
    let diff = before.json("diff time-1.wake layers-1.wake --json --html sampled.html");
    assert!(diff["before"]["library_seconds"].as_f64() > Some(0.0));
    let percent = format!("\n+{:.1}%", diff["seconds_percent"].as_f64().unwrap());
    let [calls, sampled] = read([&before.path("calls.html"), &before.path("sampled.html")]);
    for (page, part, words) in [
        (&calls, "header", "4.00 ms\n−60.0%"),
        (&calls, "header", "+100.0% worse by calls"),
        (&calls, "files", "worse by calls"),
        (&sampled, "header", &percent),
    ] {
        assert!(page[part].contains(words), "{part}: {}", page[part]);
    }
}

#[test]
fn a_comparison_has_layers_and_objects() {
    let (before, mut after) = (parallel_job(), parallel_job());
    after.catalog.objects[0].chunk = vec![10, 20];
    let is_mpiio = |event: &&mut Event| event.call == CallId(5);
    (after.events.iter_mut().filter(is_mpiio)).for_each(|it| it.bytes = it.bytes.map(|it| it * 3));
    fs::write(before.path("after.wake"), after.bytes()).unwrap();
    before.text(&format!("diff {LOG} after.wake --html page.html"));
    let [page] = read([&before.path("page.html")]);
    for (part, words) in [
        ("layers", "0.67× of asked → 2.00× of asked"),
        ("objects", "/grid/0"),
        ("objects", "→ 100×100, chunks 10×20"),
    ] {
        assert!(page[part].contains(words), "{part}: {}", page[part]);
    }
}

/// 56 aggregators write for 512 ranks. The log has a heat map, and no trace.
#[test]
fn counters_show_every_rank_and_never_pass_a_bound_for_a_sum() {
    let Some(data) = test_data("darshan") else {
        return;
    };
    let (folder, log) = (
        tempfile::tempdir().unwrap(),
        &format!("{}.darshan", "e3sm-".repeat(20)),
    );
    let public = data.join("e3sm_io_heatmaps_and_dxt-e3sm_io_heatmap_only.darshan");
    fs::copy(public, folder.path().join(log)).unwrap();
    let page = page_beside(folder.path(), log);
    let [whole, stretch, middle, rank, shared] = read([
        &page,
        &only(&page, "time:0-725000000000"),
        &only(&page, "time:300000000000-400000000000"),
        &only(&page, "lane:rank 64"),
        &only(&page, "lane:rank 387"),
    ]);
    for (page, part, words) in [
        (&whole, "timeline", "of the 512 ranks"),
        (&whole, "ranks", "56 of 512 ranks"),
        (&whole, "files", "rank 387"),
        (&whole, "findings", "MPI_File_write_all"),
        (&whole, "header", "Written\n284 GiB"),
        (&stretch, "header", "Written\n≈ 284 GiB"),
        (&middle, "header", "I/O time a rank\n≈ "),
        (&middle, "header", "Calls begun\n–"),
        (&shared, "header", "Through MPI-IO\n≈ "),
        (&stretch, "timeline", "can_I_out_h1.nc"),
        (&rank, "header", "≥ 5.07 GiB counted"),
    ] {
        assert!(page[part].contains(words), "{part}: {}", page[part]);
    }
    for page in [stretch, middle, rank, shared] {
        assert!(!page["header"].contains("≥ 0"), "{}", page["header"]);
    }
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
    assert!(stackless["sites"].contains("--no-stacks"), "{stackless:?}");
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
        text["span-times"].contains("<i>step") && text["span-times"].contains("200 ns"),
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
    assert!((2_500_000..5_000_000).contains(&bytes), "{bytes}");
    let stretch = format!("{}#only=time:0-{}", page.display(), 1_u64 << 46);
    let [page, stretch] = read([&page, Path::new(&stretch)]);
    assert!(stretch["timeline"].contains("Files that took longest in it, of those listed"));
    assert!(page["timeline"].contains("Files that took longest\n"));
    assert!(page["files"].contains("2,000 of 3,000 files"));
    assert!(page["sites"].contains("500 of 2,000 sites"));
    assert!(
        page["timeline"].contains("of the 10,000 ranks"),
        "{}",
        page["timeline"]
    );
    assert!(page["offsets"].contains("A random "));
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
