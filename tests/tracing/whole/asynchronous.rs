//! POSIX AIO and libaio, and fio with each engine.

use crate::support::{Scratch, line};

#[test]
fn libaio_requests_have_their_results_and_lines() {
    let scratch = Scratch::new();
    let program = scratch.compile("whole/libaio.c", &["-laio"]);
    let mut events = scratch.job(program).trace_unchanged().events();
    events.retain(|event| event.call == "io_submit");
    let mut expected = Vec::from_iter((0..64).map(|n| ("write", Some(100 * n), Some(100), true)));
    expected.extend([
        ("read", Some(6300), Some(100), true),
        ("write", None, Some(7), true),
        ("sync", None, None, true),
        ("read", Some(1), None, false),
    ]);
    let found = (events.iter()).map(|it| (&*it.op, it.offset, it.bytes, it.duration_ns.is_some()));
    assert_eq!(Vec::from_iter(found), expected);
    assert_eq!(events[0].place(), Some(line("whole/libaio.c", "submit")));
}

/// fio writes each block once, in random order, and then reads it back.
fn fio(engine: &str, [write, read]: [&str; 2]) {
    const BLOCKS: u64 = 1024;
    let scratch = Scratch::in_memory();
    let flags = "--name=job --filename=data --rw=randwrite --bs=4k --size=4m --iodepth=16 \
        --verify=crc32c --verify_state_save=0";
    let job = scratch.job("fio").args(flags.split(' '));
    let trace = job.args(format!("--ioengine={engine}").split(' ')).trace();
    trace.assert_complete();
    let events = trace.events_with(&["--path", &scratch.logged("data")]);
    for (op, call) in [("write", write), ("read", read)] {
        let requests = events.iter().filter(|it| it.op == op);
        assert!(requests.clone().all(|it| it.call.starts_with(call)), "{op}");
        let mut extents = Vec::from_iter(requests.map(|it| (it.offset.unwrap(), it.bytes)));
        extents.sort_unstable();
        assert!(
            extents
                .into_iter()
                .eq((0..BLOCKS).map(|n| (4096 * n, Some(4096)))),
            "{op}"
        );
    }
}

#[test]
fn fio_with_posix_aio() {
    fio("posixaio", ["aio_write", "aio_read"]);
}

#[test]
fn fio_with_libaio() {
    fio("libaio", ["io_submit"; 2]);
}

#[test]
fn fio_with_io_uring() {
    if super::rings::compile(&Scratch::new(), "-luring").is_some() {
        fio(
            "io_uring --nonvectored=0",
            ["IORING_OP_WRITEV", "IORING_OP_READV"],
        );
        fio(
            "io_uring --fixedbufs --registerfiles",
            ["IORING_OP_WRITE_FIXED", "IORING_OP_READ_FIXED"],
        );
    }
}
