//! Where lines come from: separate debug files, and binaries that go or change.

use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Frame, Job, Line, Scratch, Trace, line, source};

const PLUGIN: &str = "stacks/plugin.c";
const BUILD_ID: &str = "-Wl,--build-id";
const NO_BUILD_ID: &str = "-Wl,--build-id=none";

/// Builds `main` together with `plugin.c`, whose one write is the line looked for.
fn build(scratch: &Scratch, output: &str, main: &str, flags: &[&str]) -> PathBuf {
    let plugin = source(PLUGIN);
    scratch.compile_as(output, main, &[&[plugin.to_str().unwrap()], flags].concat())
}

/// The site of each write, in order.
fn sites(scratch: &Scratch, trace: &Trace) -> Vec<Frame> {
    let events = trace.events_on(&scratch.logged("marks"), "write");
    Vec::from_iter(events.into_iter().map(|event| event.site.unwrap()))
}

fn only_place(scratch: &Scratch, job: &Job) -> Option<Line> {
    let sites = sites(scratch, &job.trace());
    assert_eq!(sites.len(), 1);
    sites[0].place()
}

/// Moves the debug information of `program` to `debug_file`.
fn split(scratch: &Scratch, program: &Path, debug_file: &Path) {
    fs::create_dir_all(debug_file.parent().unwrap()).unwrap();
    let objcopy = scratch.job("objcopy").arg("--only-keep-debug");
    objcopy.args([program, debug_file]).succeed();
    scratch.job("strip").arg(program).succeed();
}

#[test]
fn a_log_reads_the_same_after_its_binaries_are_deleted() {
    let scratch = Scratch::new();
    let library = scratch.compile_as("libsave.so", PLUGIN, &["-shared", "-fPIC"]);
    let program = scratch.compile("stacks/linked.c", &[library.to_str().unwrap()]);
    let trace = scratch.job(&program).trace();
    let views = || {
        let commands = [
            &["events", "--stacks"][..],
            &["report"],
            &["report", "--json"],
        ];
        commands.map(|command| trace.read(command))
    };
    let before = views();
    fs::remove_file(program).unwrap();
    fs::remove_file(library).unwrap();
    assert_eq!(views(), before);
    assert_eq!(trace.report().site(&line(PLUGIN, "first")).totals.writes, 1);
}

#[test]
fn without_debug_information_a_site_is_a_function_and_the_report_says_why() {
    let scratch = Scratch::new();
    let program = build(&scratch, "app", "stacks/linked.c", &["-g0"]);
    let trace = scratch.job(&program).trace();
    let site = &sites(&scratch, &trace)[0];
    assert_eq!((site.function.as_deref(), site.line), (Some("save"), None));
    let report = trace.read(&["report"]);
    assert!(
        report.contains(&format!("save ({}+0x", program.display())),
        "{report}"
    );
    assert_eq!(report.matches(" -g").count(), 1, "{report}");
}

#[test]
fn a_debuglink_is_followed_unless_the_file_is_another_builds() {
    for link_flag in [BUILD_ID, NO_BUILD_ID] {
        let scratch = Scratch::new();
        let program = build(&scratch, "app", "stacks/linked.c", &[link_flag]);
        let debug_file = scratch.path(".debug/app.symbols");
        split(&scratch, &program, &debug_file);
        let link = scratch.job("objcopy").arg("--add-gnu-debuglink");
        link.args([&debug_file, &program]).succeed();
        let job = scratch.job(&program);
        assert_eq!(only_place(&scratch, &job), Some(line(PLUGIN, "first")));

        let other = build(
            &scratch,
            "other",
            "stacks/linked.c",
            &[link_flag, "-DSECOND"],
        );
        split(&scratch, &other, &debug_file);
        assert_eq!(only_place(&scratch, &job), None);
    }
}

#[test]
fn a_debug_file_is_found_by_build_id() {
    let scratch = Scratch::new();
    let flag = "-Wl,--build-id=0xab0123456789cdef";
    let program = build(&scratch, "app", "stacks/linked.c", &[flag]);
    let debug_file = scratch.path("debug/.build-id/ab/0123456789cdef.debug");
    split(&scratch, &program, &debug_file);
    let job = scratch.job(&program);
    assert_eq!(only_place(&scratch, &job), None);

    let folders = std::env::join_paths(["missing", "debug"].map(|name| scratch.path(name)));
    let job = job.env("WAKELINE_DEBUG_DIRS", folders.unwrap());
    assert_eq!(only_place(&scratch, &job), Some(line(PLUGIN, "first")));
}

/// Runs `script` among two builds of one program, `app` and `next`, whose code is the same and
/// whose lines differ. Each write has the line of `builds`, or has no line and a gap says so.
fn check_rebuild(script: &str, builds: &[&str]) {
    for link_flag in [BUILD_ID, NO_BUILD_ID] {
        let scratch = Scratch::new();
        build(&scratch, "work/app", "stacks/rebuilt.c", &[link_flag]);
        build(
            &scratch,
            "work/next",
            "stacks/rebuilt.c",
            &[link_flag, "-DSECOND"],
        );
        let trace = scratch.job("sh").args(["-ec", script]).trace();
        let (sites, gaps) = (sites(&scratch, &trace), trace.report().gaps);
        let has_gap = (gaps.iter()).any(|gap| gap.detail.contains(&scratch.logged("app")));
        assert_eq!(sites.len(), builds.len());
        for (site, build) in sites.iter().zip(builds) {
            // A build that is still there when the run ends has no excuse.
            let may_be_unknown = *build == "first" && site.line.is_none() && has_gap;
            let is_right = site.place() == Some(line(PLUGIN, build));
            assert!(is_right || may_be_unknown, "{link_flag}: {site:#?}");
        }
    }
}

#[test]
fn a_binary_replaced_before_its_first_call_gets_no_wrong_lines() {
    check_rebuild("./app 'mv next app' true", &["first"]);
}

#[test]
fn a_binary_replaced_while_it_runs_gets_no_wrong_lines() {
    check_rebuild("./app true 'mv next app'; ./app : :", &["first", "second"]);
}

#[test]
fn a_binary_overwritten_between_two_runs_gets_no_wrong_lines() {
    check_rebuild("./app : :; cat next >app; ./app : :", &["first", "second"]);
}

#[test]
fn a_binary_overwritten_with_its_old_size_and_date_gets_no_wrong_lines() {
    let script = "size=$(stat -c%s app next | sort -n | tail -1); truncate -s $size app next
        touch -r app next; ./app : :; cp -p next app; ./app : :";
    check_rebuild(script, &["first", "second"]);
}
