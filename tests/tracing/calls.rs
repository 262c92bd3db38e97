//! Each recorded function: its call, operation, path, offset, bytes and errno.

use std::collections::BTreeSet;
use std::fs;

use wakeline_spool_format::Call;

use crate::support::{Scratch, check_script, scripted_calls, source};

#[test]
fn opening_closing_and_duplicating() {
    let scratch = Scratch::in_memory();
    let trace = check_script(&scratch, "calls/open.c");
    let flags = |name| trace.events_on(&scratch.logged(name), "open")[0].flags;
    assert_eq!(flags("a"), Some(libc::O_RDWR | libc::O_CREAT));
    assert_eq!(
        flags("c"),
        Some(libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC)
    );
}

#[test]
fn reading_writing_and_seeking() {
    let scratch = Scratch::new();
    let trace = check_script(&scratch, "calls/transfer.c");
    let (events, run_ns) = (trace.events(), trace.info().run.duration_ns.unwrap());
    // One thread made them, so each ends before the next begins.
    let next_starts = events[1..].iter().map(|next| next.start_ns).chain([run_ns]);
    for (event, next_start) in events.iter().zip(next_starts) {
        let duration = event.duration_ns.unwrap();
        assert!(event.start_ns + duration <= next_start, "{event:#?}");
        assert_eq!((&*event.layer, event.tid), ("posix", event.pid));
    }
}

#[test]
fn copies_mappings_and_asynchronous_requests() {
    let scratch = Scratch::in_memory();
    let report = check_script(&scratch, "calls/indirect.c").report();
    assert_eq!(report.file(&scratch.logged("from")).bytes_read, 35);
    assert!(report.gaps.iter().any(|gap| gap.reason == "mmap"));
}

#[test]
fn looking_up_syncing_truncating_and_allocating() {
    check_script(&Scratch::in_memory(), "calls/metadata.c");
}

#[test]
fn renaming_removing_and_directories() {
    check_script(&Scratch::new(), "calls/names.c");
}

#[test]
fn failed_calls_and_bad_pointers() {
    let scratch = Scratch::new();
    let report = check_script(&scratch, "calls/failures.c").report();
    let missing = report.file(&scratch.logged("missing"));
    assert_eq!((missing.calls, missing.failed), (4, 4));
}

#[test]
fn paths_become_absolute() {
    check_script(&Scratch::new(), "calls/paths.c");
}

#[test]
fn each_stdio_function_names_its_system_calls() {
    let scratch = Scratch::new();
    for event in check_script(&scratch, "calls/streams.c").events() {
        let layer = if event.call == "creat" {
            "posix"
        } else {
            "stdio"
        };
        assert_eq!(event.layer, layer, "{event:#?}");
    }
}

#[test]
fn calls_that_a_buffer_serves_are_counted() {
    let scratch = Scratch::new();
    let report = check_script(&scratch, "calls/buffering.c").report();
    let file = report.file(&scratch.logged("b"));
    assert_eq!((file.writes, file.bytes_written), (4, 10));
    assert_eq!(file.buffered_calls, 2);
}

#[test]
fn every_recorded_name_is_in_a_script() {
    let scripts = fs::read_dir(source("calls")).unwrap();
    let scripts = scripts.map(|entry| format!("calls/{}", entry.unwrap().file_name().display()));
    let scripted = BTreeSet::from_iter(scripts.flat_map(|name| scripted_calls(&name)));
    // `mpi::forms` does the same for MPI's names, and `whole::rings` has io_uring's requests.
    let is_function = |call: &&Call| matches!(call.layer().name(), "posix" | "stdio");
    let calls = Call::ALL.iter().filter(is_function);
    let mut missing = Vec::from_iter(calls.map(|call| call.name()));
    missing.retain(|name| !scripted.contains(*name));
    // These are seldom events, and `whole::kernel_counts` has them counted.
    let counted = fs::read_to_string(source("whole/left_out.c")).unwrap();
    missing.retain(|name| !counted.contains(&format!("{name}(")));
    // It stands for the calls in `sampling::waits`.
    missing.retain(|name| *name != "wait");
    // `sync` waits for every disk of the machine, and the others need glibc 2.38.
    missing.retain(|name| *name != "sync" && !name.starts_with("__isoc23_"));
    assert_eq!(missing, [""; 0]);
}

#[test]
fn long_paths_are_whole_up_to_the_kernels_limit_and_marked_past_it() {
    const LEVELS: usize = 30;
    let scratch = Scratch::new();
    let program = scratch.compile("calls/long_paths.c", &[]);
    let trace = (scratch.job(program).arg(LEVELS.to_string())).trace_unchanged();
    let events = trace.events();

    let writes = Vec::from_iter(events.iter().filter(|event| event.op == "write"));
    assert_eq!(writes.len(), LEVELS);
    let mut folder = scratch.work().display().to_string();
    for write in writes {
        folder = format!("{folder}/{}", "n".repeat(200));
        match folder.len() < libc::PATH_MAX as usize {
            true => assert_eq!(write.path, format!("{folder}/file")),
            false => assert_eq!(write.path, "/(unknown)/file"),
        }
    }
    let endless = events.last().unwrap();
    assert_eq!(endless.errno, Some(libc::ENAMETOOLONG));
    assert!(endless.path.starts_with(&scratch.logged(&"e".repeat(4000))));
}
