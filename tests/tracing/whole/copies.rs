//! Bytes that the kernel copies or maps.

use std::fs;
use std::path::Path;

use super::{can_mount_image, gap_detail, with_own_mounts};
use crate::support::{Event, Log, Scratch};

/// No eight bytes of it repeat.
fn source() -> Vec<u8> {
    Vec::from_iter((0..16_384u32).flat_map(u32::to_be_bytes))
}

/// Rebuilds a file from the log alone: each write to it takes the bytes of the read before it.
fn replay(events: &[Event], target: &str) -> Vec<u8> {
    let moved = |event: &&Event| event.bytes.is_some_and(|bytes| bytes > 0);
    let (source, mut content) = (source(), Vec::new());
    for pair in Vec::from_iter(events.iter().filter(moved)).windows(2) {
        let [read, write] = pair else { unreachable!() };
        if write.op == "write" && write.path.ends_with(target) {
            assert!(
                read.op == "read" && read.path.ends_with("/source"),
                "{pair:#?}"
            );
            assert_eq!(read.bytes, write.bytes);
            let [from, to, bytes] =
                [read.offset, write.offset, write.bytes].map(|n| n.unwrap() as usize);
            content.resize(content.len().max(to + bytes), 0);
            content[to..to + bytes].copy_from_slice(&source[from..from + bytes]);
        }
    }
    content
}

const COPY_EVERY_WAY: &str = "$0; cp ../source cp; cp --reflink=never ../source cp_plain
    cat ../source > cat; cat ../source >> cat; cat ../source | cat > /dev/null";

fn check(log: &Log, folder: &Path) {
    log.assert_complete();
    let events = log.events_with(&[]);
    for name in ["copy", "clone", "cp", "cp_plain", "cat"] {
        let content = fs::read(folder.join(name)).unwrap();
        assert!(
            replay(&events, &format!("/work/{name}")) == content,
            "{name}"
        );
    }
}

#[test]
fn the_log_says_which_bytes_were_copied_where() {
    let scratch = Scratch::in_memory();
    fs::write(scratch.path("source"), source()).unwrap();
    let program = scratch.compile("whole/copies.c", &[]);
    let job = scratch.job("sh").args(["-ec", COPY_EVERY_WAY]).arg(program);
    let trace = job.trace_against_strace(|path| path);
    check(&trace, &scratch.work());

    assert_eq!(trace.outcome.stdout, "-1 -1 -1", "tmpfs has no reflinks");
    let refused = &trace.events_on(&scratch.logged("clone"), "write")[0];
    assert_eq!((&*refused.call, refused.bytes), ("ioctl", Some(0)));
    assert_eq!(refused.errno, Some(libc::EOPNOTSUPP));
}

#[test]
fn reflinks_count_as_copies() {
    let scratch = Scratch::new();
    let make =
        "truncate -s 300M ../image; PATH=$PATH:/sbin mkfs.xfs -q -l size=64m -m reflink=1 ../image";
    scratch.job("sh").args(["-ec", make]).succeed();
    if !can_mount_image(&scratch) {
        return;
    }
    fs::write(scratch.path("source"), source()).unwrap();
    let script = r#"out=$PWD; mkdir ../disk; mount ../image ../disk; cp ../source ../disk
        mkdir ../disk/work; cd ../disk/work
        "$WAKELINE" run -q -o "$out/run.wake" -- sh -ec "$1" "$0"; cp * "$out""#;
    let job = with_own_mounts(&scratch, script).arg(scratch.compile("whole/copies.c", &[]));
    assert_eq!(job.arg(COPY_EVERY_WAY).succeed(), "0 0 0");
    check(&Log::at(&scratch.work().join("run.wake")), &scratch.work());
}

#[test]
fn a_mapping_is_an_event_and_its_bytes_are_a_gap() {
    let scratch = Scratch::new();
    let (job, data) = (
        scratch.job(scratch.compile("whole/mapped.c", &[])),
        scratch.logged("data"),
    );
    for (way, extent) in [
        ("mmap", Some(65536)),
        ("syscall", Some(65536)),
        ("fopen", None),
    ] {
        let trace = job.clone().arg(way).trace_unchanged();
        let maps = trace.events_on(&data, "map");
        let maps = Vec::from_iter(
            maps.iter()
                .map(|map| (map.offset, map.requested, map.bytes)),
        );
        assert_eq!(maps, [(extent, extent, None)], "{way}");
        assert!(gap_detail(&trace, "mmap").contains(&data));
    }
}
