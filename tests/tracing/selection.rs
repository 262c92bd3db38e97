//! Which files are recorded: the defaults, `--include` and `--exclude`.

use std::collections::BTreeSet;

use crate::support::Scratch;

/// Runs `channels.c` with `flags`, in which `WORK` is the working folder. Requires exactly the
/// `expected` paths, where numbers that the kernel chose are left out.
#[track_caller]
fn check(flags: &[&str], expected: &[&str]) {
    let (scratch, memory) = (Scratch::new(), Scratch::in_memory());
    let (work, shared) = (scratch.logged(""), memory.logged("shared"));
    let flags = flags.iter().map(|flag| flag.replace("WORK/", &work));
    let job = scratch.job(scratch.compile("channels.c", &[])).arg(&shared);
    let trace = job.run_flags(flags).trace_unchanged();
    assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
    trace.assert_complete();

    let files = trace.report().files;
    let paths = files.iter().map(|file| {
        let bytes = file.totals.bytes_read + file.totals.bytes_written;
        assert!(bytes > 0, "{file:#?}");
        let path = file.path.replace(&shared, "SHARED").replace(&work, "");
        path.replace(|letter: char| letter.is_ascii_digit(), "")
    });
    let expected = expected.iter().map(|path| path.to_string());
    assert_eq!(BTreeSet::from_iter(paths), BTreeSet::from_iter(expected));
}

#[test]
fn channels_and_kernel_files_are_left_out_and_shared_memory_is_in() {
    check(&[], &["SHARED", "a.dat", "b.log"]);
}

#[test]
fn include_keeps_only_what_matches() {
    check(&["--include", "*.dat"], &["a.dat"]);
}

#[test]
fn braces_are_alternatives() {
    check(&["--include", "*.{dat,log}"], &["a.dat", "b.log"]);
}

#[test]
fn a_pattern_through_a_link_matches_relative_names() {
    let scratch = Scratch::new();
    let link = scratch.path("link");
    std::os::unix::fs::symlink(scratch.work(), &link).unwrap();
    let job = scratch.job("sh").args(["-c", "echo a > x"]);
    let trace = job
        .run_flags(["--include".as_ref(), link.as_os_str()])
        .trace();
    assert_eq!(trace.events_on(&scratch.logged("x"), "write").len(), 1);
    let filtered = trace.events_with(&["--path", link.to_str().unwrap()]);
    assert_eq!(filtered.len(), trace.events().len());
}

#[test]
fn include_brings_in_kernel_files() {
    check(
        &["--include", "/proc", "--include", "/sys/*/online"],
        &[
            "/proc/version",
            "/proc/uptime",
            "/sys/devices/system/cpu/online",
        ],
    );
}

#[test]
fn include_brings_in_pipes_sockets_and_terminals() {
    let patterns = ["/pipe:*", "/socket:*", "/dev/pts", "WORK/fifo"];
    let flags = patterns.map(|pattern| ["--include", pattern]).concat();
    check(&flags, &["/pipe:[]", "/socket:[]", "/dev/pts/", "fifo"]);
}

#[test]
fn exclude_takes_from_the_defaults() {
    check(&["--exclude", "*.log"], &["SHARED", "a.dat"]);
}

#[test]
fn exclude_wins_over_include() {
    let flags = ["--exclude", "WORK/[af]*", "--include", "WORK/*"];
    check(&flags, &["b.log"]);
}

#[test]
fn a_relative_pattern_starts_in_the_current_folder() {
    check(&["--include", "a.dat"], &["a.dat"]);
}

#[test]
fn a_standard_stream_is_recorded_when_it_is_a_file() {
    let scratch = Scratch::new();
    let script = "echo piped | cat >out; cat <out >>out2; echo more >>out2";
    let trace = (scratch.job("sh").args(["-c", script])).trace_against_strace(|path| path);
    let writes = trace.events_on(&scratch.logged("out2"), "write");
    let landed = writes.iter().filter(|event| event.errno == Some(0));
    let extents = landed.map(|event| (event.offset, event.bytes));
    assert_eq!(
        Vec::from_iter(extents),
        [(Some(0), Some(6)), (Some(6), Some(5))]
    );
}
