//! A call is on the file that the kernel gave it, whatever happened to names and descriptors before.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use super::gap_reasons;
use crate::support::{Scratch, Trace, files_in};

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

/// The folders of the lookups that `folders.c` makes before its change, and after it.
fn folders_of(scratch: &Scratch, trace: &Trace) -> [BTreeSet<String>; 2] {
    let events = trace.events();
    ["/before", "/after"].map(|name| {
        let paths = events.iter().filter_map(|it| it.path.strip_suffix(name));
        BTreeSet::from_iter(paths.map(|path| path.replacen(&scratch.logged(""), "", 1)))
    })
}

#[test]
fn a_burst_of_relative_paths_follows_every_change_of_folder() {
    let scratch = Scratch::new();
    let program = scratch.compile("whole/folders.c", &[]);
    for (start, change, expected) in [
        ("descriptor", "rename", "moved/in"),
        ("descriptor", "outsider", "moved/in"),
        ("descriptor", "inline", "moved/in"),
        ("working", "inline", "moved/in"),
        ("working", "rename", "moved/in"),
        ("working", "outsider", "moved/in"),
        ("working", "chdir", "top"),
        ("working", "fchdir", "top"),
        ("working", "syscall", "top"),
        ("working", "nftw", "top"),
        ("working", "fts", "top"),
        ("working", "unshared_thread", "top/in"),
        ("working", "vfork", "top/in"),
    ] {
        scratch.empty_work();
        let trace = scratch.job(&program).args([start, change]).trace();
        let expected = ["top/in", expected].map(|it| BTreeSet::from([it.to_owned()]));
        assert_eq!(folders_of(&scratch, &trace), expected, "{start} {change}");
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

#[test]
fn a_file_keeps_its_identity_and_mount_under_any_name() {
    let (scratch, elsewhere) = (Scratch::new(), Scratch::in_memory());
    let script = format!(
        "echo >old; mv old new; cat new; echo >old; ln -s {} link; echo >link/far",
        elsewhere.work().display()
    );
    let trace = scratch.job("sh").args(["-c", &script]).trace();
    let log = wakeline_wake::Reader::open(std::fs::File::open(&trace.path).unwrap()).unwrap();
    let catalog = wakeline_model::Source::catalog(&log);
    let files = |name: &str| {
        let is_named = |path: &[u8]| path == scratch.logged(name).as_bytes();
        Vec::from_iter(
            catalog
                .files
                .iter()
                .filter(|it| is_named(&catalog.paths[it.path.index()])),
        )
    };
    let (old, new) = (files("old"), files("new"));
    let same = old.iter().filter(|it| it.identity == new[0].identity);
    assert_eq!((old.len(), same.count()), (2, 1));
    for name in ["new", "link/far"] {
        let (file, path) = (files(name)[0], scratch.work().join(name));
        let status = path.metadata().unwrap();
        assert_eq!(
            (file.identity.device, file.identity.inode),
            (status.dev(), status.ino())
        );
        let df = Command::new("df")
            .arg("--output=fstype,target")
            .arg(&path)
            .output()
            .unwrap();
        let df = String::from_utf8(df.stdout).unwrap();
        let mount = &catalog.mounts[catalog.mounts_by_path()[file.path.index()].unwrap().index()];
        let found = [&*mount.file_system, str::from_utf8(&mount.path).unwrap()];
        assert_eq!(
            Vec::from_iter(df.lines().last().unwrap().split_whitespace()),
            found
        );
    }
}
