//! Ordinary tools doing their ordinary jobs get no advice.

use std::fs;

use super::findings;
use crate::support::{Scratch, source};

#[test]
fn archivers_copiers_and_compilers_are_healthy() {
    let scratch = Scratch::new();
    let tree = scratch.work().join("tree");
    fs::create_dir(&tree).unwrap();
    for number in 0..2000 {
        fs::write(tree.join(format!("note-{number}")), [b'x'; 300]).unwrap();
    }
    fs::write(tree.join("large"), vec![b'x'; 32 << 20]).unwrap();
    fs::copy(
        source("findings/lines.cpp"),
        scratch.work().join("lines.cpp"),
    )
    .unwrap();
    for command in [
        "tar cf tree.tar tree",
        "cp -r tree copy",
        "tar xf tree.tar -C copy",
        "dd if=tree/large of=large bs=1M",
        "sha256sum tree/large",
        "find copy -size +1M",
        "rm -r copy",
        "g++ -g lines.cpp",
    ] {
        let mut words = command.split(' ');
        let trace = scratch.job(words.next().unwrap()).args(words).trace();
        assert!(trace.report().totals.calls > 0, "{command}");
        let found = findings(&trace);
        assert!(found.is_empty(), "{command}: {found:#?}");
    }
}

#[test]
fn small_writes_matter_only_if_the_run_waits_for_them() {
    let scratch = Scratch::new();
    let program = scratch.compile("findings/background.c", &["-pthread"]);
    let rules = |mode| {
        let found = findings(&scratch.job(&program).arg(mode).trace());
        Vec::from_iter(found.into_iter().map(|it| it.rule))
    };
    assert!(rules("waits").contains(&"small_transfers".to_owned()));
    assert_eq!(rules("computes"), [""; 0]);
}

#[test]
fn faults_on_cached_pages_are_not_taken_to_wait_for_storage() {
    let scratch = Scratch::new();
    let program = scratch.compile("findings/cached_pages.c", &[]);
    let trace = scratch.job(program).trace();
    let report: serde_json::Value =
        serde_json::from_str(&trace.log.read(&["report", "--json"])).unwrap();
    assert!(report["totals"]["bytes_faulted"].as_u64() > Some(1 << 20));
    let found = findings(&trace);
    assert!(
        found.iter().all(|it| it.rule != "page_faults"),
        "{found:#?}"
    );
}
