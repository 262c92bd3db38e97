//! A call is on the file that the kernel gave it, whatever happened to names and descriptors before.

use super::gap_reasons;
use crate::support::{Scratch, files_in};

#[test]
fn paths_follow_a_renamed_folder() {
    let scratch = Scratch::new();
    let program = scratch.compile("whole/renames.c", &[]);
    for by in ["self", "child", "unseen"] {
        for (what, folder) in [
            ("folder", "top/final"),
            ("replaced", "top/final"),
            ("ancestor", "moved/staging"),
            ("link", "top/staging"),
            ("nothing", "link/staging"),
        ] {
            let trace = scratch.job(&program).args([by, what]).trace_unchanged();
            assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
            let events = trace.events().into_iter();
            let paths = events.flat_map(|event| [Some(event.path), event.other_path]);
            let folders =
                (paths.flatten()).filter_map(|path| Some(path.split_once("/x.")?.0.to_owned()));
            let expected = vec![scratch.logged(folder); 14];
            assert_eq!(Vec::from_iter(folders), expected, "{by} {what}");
        }
    }
}

#[test]
fn descriptors_follow_the_table_that_a_thread_or_child_has() {
    let scratch = Scratch::new();
    let program = scratch.compile("whole/unshared.c", &[]);
    let hows = "unshare syscall close_range close_on_exec memory files vfork_files raw_files";
    for how in hows.split(' ') {
        let trace = scratch.job(&program).arg(how).trace_unchanged();
        assert!(trace.outcome.status.success(), "{:#?}", trace.outcome);
        // A child that runs beside its parent in the same memory has a gap of its own.
        assert_eq!(
            gap_reasons(&trace).len(),
            usize::from(how == "memory"),
            "{how}"
        );
        let files = files_in(&scratch.work());
        assert_eq!(files.len(), 2);
        for (path, content) in files {
            let writes = trace.events_on(path.to_str().unwrap(), "write");
            let offsets = Vec::from_iter(writes.iter().map(|write| write.offset));
            let expected = Vec::from_iter((0..content.len() as u64).map(Some));
            assert_eq!(offsets, expected, "{how} {path:?}");
        }
    }
}
