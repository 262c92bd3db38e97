//! What each kind of entry means.

use wakeline_sim_trace::{Access, AccessKind, Architecture, Encodings, Instruction, Kind, Writer};

use crate::fixture::*;

fn flow(version: u64, body: &[Entry]) -> Vec<(Kind, bool, Option<u64>)> {
    let instructions = Scratch::new().instructions(&thread(version, X86_64, body));
    instructions
        .iter()
        .map(|it| (it.kind, it.taken, it.successor))
        .collect()
}

#[test]
fn every_version_is_read_and_later_ones_are_refused() {
    let scratch = Scratch::new();
    for version in 1..=7 {
        let has_code = version >= 4;
        let file_type = if has_code { WITH_CODE } else { X86_64 };
        let trace = scratch
            .open(&thread(version, file_type, &loop_body(0, has_code)))
            .unwrap();
        assert_eq!(totals(&trace), [1, 5, 2, 2, 3]);
        let header = trace.header();
        assert_eq!(header.version, Some(version as u32));
        assert_eq!(
            header.architecture,
            (version > 1).then_some(Architecture::X86_64)
        );
        assert_eq!(header.encodings, has_code.then_some(Encodings::Native));
        let stream = &trace.streams()[0];
        assert_eq!((stream.process(), stream.thread()), (Some(5), Some(7)));
    }
    let error = scratch.open(&thread(8, X86_64, &[])).err().unwrap();
    assert!(error.to_string().contains("version 8"), "{error}");
}

#[test]
fn a_32_bit_tracer_has_shorter_entries() {
    let wide = thread(7, 0x20, &loop_body(0, false));
    let narrow: Vec<_> = wide
        .chunks(12)
        .flat_map(|entry| &entry[..8])
        .copied()
        .collect();
    let scratch = Scratch::new();
    assert_eq!(scratch.instructions(&narrow), scratch.instructions(&wide));
    assert_eq!(totals(&scratch.open(&narrow).unwrap()), [1, 5, 2, 2, 3]);
}

#[test]
fn an_old_conditional_is_taken_if_the_next_instruction_is_elsewhere() {
    let expected = [(true, Some(0x50)), (false, Some(0x52)), (false, Some(0x54))];
    let found = flow(4, &[(13, 2, 0x10), (13, 2, 0x50), (13, 2, 0x52)]);
    assert_eq!(
        found,
        expected.map(|(taken, successor)| (Kind::Conditional, taken, successor))
    );
}

#[test]
fn a_handler_or_another_thread_is_not_a_branch_target() {
    let signal = |interrupted| {
        flow(
            4,
            &[
                (13, 2, 0x10),
                (28, 0, interrupted),
                (28, 0, 0x99),
                (10, 1, 0x900),
            ],
        )[0]
    };
    assert_eq!(signal(0x12), (Kind::Conditional, false, Some(0x12)));
    assert_eq!(signal(0x40), (Kind::Conditional, true, Some(0x40)));
    assert_eq!(
        flow(7, &[(11, 2, 0x10), (22, 4, 8), (10, 1, 0x900)])[0],
        (Kind::Jump, true, None)
    );
    assert_eq!(
        flow(7, &[(28, 29, 0x70), (12, 2, 0x10)])[0],
        (Kind::IndirectJump, true, Some(0x70))
    );
}

#[test]
fn bundles_and_undecided_repeats_are_expanded() {
    let body = [
        (10, 1, 0x10),
        (17, 3, 0xff04_0302),
        (0, 8, 0x99),
        (30, 2, 0x1a),
        (30, 2, 0x1a),
        (31, 2, 0x1c),
    ];
    let found = Scratch::new().instructions(&thread(3, X86_64, &body));
    let found: Vec<_> = found
        .iter()
        .map(|it| (it.pc, it.length, it.kind == Kind::Repeat, it.accesses.len()))
        .collect();
    let expected = [
        (0x10, 1, false, 0),
        (0x11, 2, false, 0),
        (0x13, 3, false, 0),
        (0x16, 4, false, 1),
    ];
    assert_eq!(found[..4], expected);
    assert_eq!(
        found[4..],
        [(0x1a, 2, false, 0), (0x1a, 2, true, 0), (0x1c, 2, false, 0)]
    );
}

#[test]
fn prefetches_are_counted_and_flushes_and_unknown_markers_passed_over() {
    let others = (2..=9)
        .chain(18..=21)
        .chain([27])
        .chain(32..=46)
        .map(|code| (code, 1, 0x99));
    let body: Vec<_> = [(10, 1, 0x10), (28, 4242, 1)]
        .into_iter()
        .chain(others)
        .collect();
    let scratch = Scratch::new();
    let trace = scratch.open(&thread(7, X86_64, &body)).unwrap();
    assert_eq!(
        (totals(&trace), census(&trace).total.prefetches),
        ([1, 1, 0, 0, 0], 24)
    );
    let accesses = &rest(trace.streams()[0].read().unwrap())[0].accesses;
    assert_eq!(
        accesses
            .iter()
            .filter(|it| it.kind == AccessKind::CodePrefetch)
            .count(),
        7
    );
}

#[test]
fn a_filtered_trace_is_marked_and_still_counted() {
    let body = [
        (10, 0, 0x10),
        (0, 8, 0x99),
        (10, 2, 0x20),
        (10, 0, 0x30),
        (1, 8, 0x99),
    ];
    for flag in [0x1, 0x4, 0x80, 0x100, 0x2000] {
        let scratch = Scratch::new();
        let trace = scratch.open(&thread(7, X86_64 | flag, &body)).unwrap();
        assert!(trace.header().filtered);
        assert_eq!(totals(&trace), [1, 1, 0, 1, 1]);
    }
}

#[test]
fn new_bytes_replace_the_old_only_from_their_own_instruction() {
    let body = [
        (47, 1, 0x90),
        (10, 1, 0x10),
        (10, 1, 0x10),
        (47, 1, 0x90),
        (10, 1, 0x10),
        (47, 8, 0x0807_0605_0403_0201),
        (47, 1, 9),
        (10, 9, 0x10),
    ];
    let scratch = Scratch::new();
    let mut reader = scratch
        .open(&thread(7, WITH_CODE, &body))
        .unwrap()
        .streams()[0]
        .read()
        .unwrap();
    for expected in [
        (true, &[0x90][..]),
        (false, &[0x90]),
        (false, &[0x90]),
        (true, &[1, 2, 3, 4, 5, 6, 7, 8, 9]),
    ] {
        assert!(reader.advance().unwrap());
        assert_eq!(
            (reader.instruction().new_code, reader.code().unwrap()),
            expected
        );
    }
}

#[test]
fn synthetic_encodings_need_not_have_the_instructions_length() {
    let scratch = Scratch::new();
    let trace = scratch
        .open(&thread(7, 0x2_0200, &[(47, 8, 0x11), (10, 3, 0x10)]))
        .unwrap();
    assert_eq!(
        trace.header().encodings,
        Some(Encodings::RegisterDependences)
    );
    assert_eq!(totals(&trace), [1, 1, 0, 0, 0]);
}

#[test]
fn the_writer_gives_back_what_was_read() {
    let scratch = Scratch::new();
    let mut reader = scratch.open(&looping(3)).unwrap().streams()[0]
        .read()
        .unwrap();
    let mut writer = Writer::new(Vec::new(), Architecture::X86_64, 1, 2).unwrap();
    while reader.advance().unwrap() {
        writer
            .instruction(reader.instruction(), reader.code().unwrap())
            .unwrap();
    }
    let written = scratch.instructions(&writer.finish().unwrap());
    assert_eq!(written, scratch.instructions(&looping(3)));
    let expected = Instruction {
        pc: 0x1100,
        length: 1,
        kind: Kind::Return,
        taken: true,
        successor: Some(0x100a),
        new_code: true,
        accesses: vec![Access {
            address: 0x7000,
            size: 8,
            kind: AccessKind::Load,
        }],
    };
    assert_eq!(written[5], expected);
}
