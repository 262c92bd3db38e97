//! Containers, folders, and files that hold several threads.

use wakeline_sim_trace::{Mapping, Trace, is_trace, write_mappings};

use crate::fixture::*;

fn one_thread(thread: u64) -> Vec<u8> {
    pack(
        &[
            opening(7, WITH_CODE, thread),
            loop_body(0, true),
            ENDING.into(),
        ]
        .concat(),
    )
}

#[test]
fn every_container_gives_the_same_instructions() {
    let (scratch, plain) = (Scratch::new(), looping(2000));
    let expected = scratch.instructions(&plain);
    assert_eq!(expected.len(), 14_000);
    for (name, bytes) in containers(&plain) {
        assert_eq!(
            scratch.open(&bytes).unwrap().header().container.name(),
            name
        );
        assert!(scratch.instructions(&bytes) == expected, "{name}");
    }
}

#[test]
fn a_trace_is_found_from_each_folder_above_it() {
    let scratch = Scratch::new();
    let run = "drmemtrace.app.5.0001.dir";
    scratch.write(&format!("{run}/raw/thread.raw"), b"");
    for (name, bytes) in [
        ("4190.zip", one_thread(8)),
        ("drmemtrace.app.7.trace", one_thread(7)),
        ("README", b"Recorded on Tuesday.\n".to_vec()),
        ("serial_schedule.bin.gz", one_thread(9)),
    ] {
        scratch.write(&format!("{run}/trace/{name}"), &bytes);
    }
    for folder in ["", run, &format!("{run}/trace")] {
        let path = scratch.path().join(folder);
        assert!(is_trace(&path));
        assert_eq!(totals(&Trace::open(&path).unwrap()), [2, 10, 4, 4, 6]);
    }
    scratch.write("drmemtrace.app.6.0001.dir/trace/a", &one_thread(6));
    let error = Trace::open(scratch.path()).err().unwrap().to_string();
    assert!(
        error.contains("several runs") && error.contains(run),
        "{error}"
    );
}

#[test]
fn raw_output_is_told_how_to_be_converted() {
    let raw = [
        0xc400_0000_0e40_0007_u64,
        0x4000_0000_0000_0007,
        0x6000_0000_0000_0005,
    ]
    .map(u64::to_le_bytes);
    let scratch = Scratch::new();
    for (_, bytes) in containers(&raw.concat()) {
        let file = scratch.write("run/raw/thread.raw", &bytes);
        for path in file.ancestors().take(3) {
            let error = Trace::open(path).err().unwrap().to_string();
            assert!(is_trace(path) && error.contains("-indir"), "{error}");
        }
    }
}

#[test]
fn other_files_are_not_taken_for_traces() {
    let scratch = Scratch::new();
    let program = std::fs::read("/bin/sh").unwrap();
    for plain in [&program[..8192], &[0; 8192], &b"some text\n".repeat(900)] {
        for (name, bytes) in containers(plain) {
            assert!(!is_trace(&scratch.write("other", &bytes)), "{name}");
        }
    }
    assert!(!is_trace(scratch.path()) && !is_trace("/dev/zero".as_ref()));
}

#[test]
fn an_old_file_is_split_into_its_threads() {
    let body = [
        (13, 2, 0x10),
        (22, 4, 8),
        (24, 4, 6),
        (10, 1, 0x900),
        (0, 4, 1),
        (22, 4, 7),
        (10, 1, 0x12),
    ];
    let scratch = Scratch::new();
    let trace = scratch.open(&thread(1, 0, &body)).unwrap();
    assert_eq!(totals(&trace), [2, 3, 0, 1, 0]);
    let streams = trace.streams().iter().map(|stream| {
        let flow = rest(stream.read().unwrap())
            .iter()
            .map(|it| (it.pc, it.taken))
            .collect();
        (stream.process(), stream.thread(), flow)
    });
    let first = (Some(5), Some(7), vec![(0x10, false), (0x12, false)]);
    assert_eq!(
        streams.collect::<Vec<_>>(),
        [first, (Some(6), Some(8), vec![(0x900, false)])]
    );
}

#[test]
fn a_core_finds_bytes_in_another_cores_file() {
    let scratch = Scratch::new();
    let core = |with_code| {
        let middle = [
            (22, 4, u64::MAX),
            (28, 33, 0),
            (26, 0, 0),
            (25, 0, 7),
            (22, 4, 8),
        ];
        thread(
            7,
            WITH_CODE | 0x1_0000,
            &[loop_body(0, with_code), middle.into(), loop_body(1, false)].concat(),
        )
    };
    let without = scratch.write("core.0", &core(false));
    assert!(
        census(&Trace::open(&without).unwrap()).damage[0]
            .to_string()
            .contains("has no bytes")
    );
    scratch.write("core.1", &core(true));
    assert_eq!(totals(&Trace::open(&without).unwrap()), [2, 10, 4, 4, 6]);
    assert_eq!(
        totals(&Trace::open(scratch.path()).unwrap()),
        [2, 20, 8, 8, 12]
    );
}

#[test]
fn the_table_of_modules_is_read_around_its_binary_data() {
    let scratch = Scratch::new();
    let trace = Trace::open(&scratch.write("run/trace/a", &one_thread(7))).unwrap();
    assert_eq!(trace.mappings(), []);
    let table = "Module Table: version 5, count 2\n\
        Columns: id, containing_id, start, end, entry, offset, preferred_base, (custom fields), path\n  \
        0,   0, 0x7000, 0x8000, 0x0, 0000000000000000, 0x0, v#1,5,a\n,\0b [vdso]\n  \
        1,   1, 0x1000, 0x3000, 0x0, 0000000000002000, 0x0, v#1,0, /opt/my app, v2\n";
    scratch.write("run/raw/modules.log", table.as_bytes());
    let program = Mapping {
        addresses: 0x1000..0x3000,
        offset: 0x2000,
        path: "/opt/my app, v2".into(),
    };
    assert_eq!(trace.mappings()[1], program);
    write_mappings(
        &scratch.path().join("run/trace"),
        std::slice::from_ref(&program),
    )
    .unwrap();
    assert_eq!(trace.mappings(), [program]);
}
