//! Wrong content behind valid checksums.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use wakeline_wake::resume;

use crate::support::raw::{self, Section, numbers};
use crate::support::{Reading, file_of, job, read, sample, seeded};

const JOINED: &[u8] = include_bytes!("../fixtures/format-1-joined.wake");

const BIG: u64 = u32::MAX as u64;

/// Reads and resumes a small log, within what the limits on placeholders and blocks allow.
fn read_in_bounded_memory(log: &[u8]) -> Reading {
    let mut reading = None;
    let usage = allocation_counter::measure(|| {
        resume(&file_of(log), Vec::new()).unwrap();
        reading = Some(read(log).unwrap());
    });
    assert!(usage.bytes_max < 64 << 20, "{} bytes", usage.bytes_max);
    reading.unwrap()
}

fn section(kind: u16, summary: &[u64], payload: &[u64]) -> Section {
    Section::new(kind, summary, numbers(payload))
}

/// A process with no more than an id and a parent.
fn process(id: u64, parent: u64) -> [u64; 11] {
    [id, 0, 0, 1, 1, parent, 0, 0, 0, 0, 0]
}

/// A block of one event at `start_ns`, in which the column `tag` holds `value`.
fn block(start_ns: u64, tag: u64, value: u64) -> Section {
    let length = 1 + numbers(&[value]).len() as u64;
    let columns = [0, 2, 0, 0x7f, tag, length, 0, value];
    section(raw::EVENTS, &[0, 1, start_ns, 0, 1, 1, 1], &columns)
}

#[test]
fn each_impossible_claim_is_damage_and_spares_the_rest() {
    let bomb = |raw_bytes| Section {
        codec: 1,
        raw_bytes,
        stored: zstd::encode_all(&vec![0; 100 << 20][..], 1).unwrap(),
        ..section(raw::PATHS, &[3, 100 << 20], &[])
    };
    let cycle = [process(4, 5), process(5, 6), process(6, 5)].concat();
    let cases = [
        (section(raw::PATHS, &[BIG, 1], &[0]), "far beyond"),
        (section(raw::PATHS, &[u64::MAX, 1], &[0]), "far beyond"),
        (section(raw::PATHS, &[0, 1], &[0]), "repeats"),
        (section(raw::PATHS, &[3, u64::MAX], &[0]), "counts more"),
        (section(raw::PATHS, &[3, 1], &[u64::MAX]), "ends early"),
        (bomb(100 << 20), "impossible size"),
        (bomb(u32::MAX), "impossible size"),
        (bomb(1000), "does not decompress"),
        (section(raw::MODULES, &[2, 1], &[0, 0, 2]), "out of range"),
        (
            section(raw::LOCATIONS, &[3, 1], &[1, BIG, 0]),
            "cannot be right",
        ),
        (
            section(raw::STACKS, &[2, 1], &[1, BIG, 0]),
            "cannot be right",
        ),
        (section(raw::STACKS, &[2, 1], &[1, 9, 0]), "Placeholders"),
        (section(raw::STACKS, &[2, 1], &[BIG, 0]), "counts more"),
        (section(raw::SYMBOLS, &[], &[0, 1, BIG, 0]), "far beyond"),
        (
            section(raw::SYMBOLS, &[], &[0, 1, 0, 1, 1, 0, 0, 0]),
            "does not spell",
        ),
        (
            section(raw::PROCESSES, &[1], &process(BIG, 0)),
            "far beyond",
        ),
        (
            section(raw::PROCESSES, &[1], &process(4, BIG)),
            "cannot be right",
        ),
        (
            section(raw::PROCESSES, &[1], &process(4, 4)),
            "cannot be right",
        ),
        (section(raw::PROCESSES, &[3], &cycle), "cannot be right"),
        (
            section(raw::PROCESSES, &[1], &[4, u64::MAX, 1, 1]),
            "overflows",
        ),
        (section(raw::RUN, &[], &[u64::MAX, 1, 1]), "overflows"),
        (section(raw::CHECKPOINT, &[BIG; 6], &[]), "far beyond"),
        (
            section(raw::EVENTS, &[0, BIG, 0, 0, 1, 1, 0], &[]),
            "impossible number",
        ),
        (
            section(raw::EVENTS, &[BIG, 1, 0, 0, 1, 1, 0], &[]),
            "far beyond",
        ),
        (
            section(raw::EVENTS, &[0, 1, 0, 0, 1, BIG, 0], &[]),
            "far beyond",
        ),
        (
            section(raw::EVENTS, &[0, 1, u64::MAX, 1, 1, 1, 0], &[]),
            "overflows",
        ),
        (
            section(raw::EVENTS, &[0, 9, 0, 0, 1, 1, 0], &[3, 3, 1, 0, 5]),
            "ends early",
        ),
        (block(5, 2, 1), "out of range"),
        (block(5, 3, u64::MAX), "out of range"),
        (block(5, 4, 3), "out of range"),
        (block(5, 5, 3), "out of range"),
        (block(5, 6, 3), "out of range"),
        (block(5, 7, 3), "out of range"),
        (block(5, 14, 2), "out of range"),
        (block(5, 14, BIG + 2), "out of range"),
    ];
    let with = |extra| raw::seal(&[raw::body(&sample::log()), vec![extra]].concat());
    assert!(!read(&with(block(5, 3, 1))).unwrap().is_damaged());
    for (number, (extra, words)) in cases.into_iter().enumerate() {
        let reading = read_in_bounded_memory(&with(extra));
        assert!(
            reading.has_gap("damaged", words),
            "case {number}: {:?}",
            reading.gaps
        );
        assert_eq!(reading.events, sample::events());
    }
}

#[test]
fn many_parts_share_one_limit_on_placeholders() {
    let claim = |n: u32| Section {
        part: n.wrapping_mul(0x9e37_79b9),
        ..section(raw::EVENTS, &[60_000, 1, 0, 0, 1, 1, 0], &[])
    };
    let log = raw::seal(&(0..500).map(claim).collect::<Vec<_>>());
    let reading = read_in_bounded_memory(&log);
    assert!(reading.has_gap("damaged", "far beyond"));
    assert!(reading.catalog.processes.len() <= 65_536 + 4 * log.len());
}

#[test]
fn an_index_that_omits_a_section_is_not_believed() {
    let sections = raw::body(&sample::log());
    let mut short = raw::split(&raw::seal(&sections[..5]));
    let log = raw::join(&sections);
    short[6].stored = (log.len() as u64).to_le_bytes().to_vec();
    let reading = read(&[log, short[5].bytes(), short[6].bytes()].concat()).unwrap();
    assert!(reading.has_gap("damaged", "index"));
    assert_eq!(reading.events, sample::events());
}

#[test]
fn nested_headers_that_all_claim_the_rest_of_the_file_are_scanned_once() {
    // Checking each one's payload would read 600 GB.
    let count = 200_000_u32;
    let mut log = raw::file_header(1);
    for left in (0..count).rev() {
        let mut header = section(raw::PATHS, &[], &[]).bytes();
        header[12..16].copy_from_slice(&(30 * left).to_le_bytes());
        let checksum = crc32fast::hash(&header[..26]);
        header[26..].copy_from_slice(&checksum.to_le_bytes());
        log.extend(header);
    }
    log.push(0);
    assert!(read_in_bounded_memory(&log).is_damaged());
}

fn overwrite(bytes: &mut Vec<u8>, at: Index, value: u64) {
    let at = at.index(bytes.len() + 1);
    bytes.splice(at..bytes.len().min(at + 1), numbers(&[value]));
}

proptest! {
    #![proptest_config(seeded(6000))]

    #[test]
    fn any_mutation_keeps_the_promises_of_the_model(
        mutations in vec((any::<Index>(), 0..10, any::<Index>(), prop_oneof![
            0..16_u64, 0..70_000_u64, Just(BIG), Just(u64::MAX), any::<u64>(),
        ]), 1..4),
        keep_index in any::<bool>(),
        is_joined in any::<bool>(),
    ) {
        let log = if is_joined { JOINED.to_vec() } else { sample::log() };
        let mut sections = if keep_index { raw::split(&log) } else { raw::body(&log) };
        sections.iter_mut().filter(|it| it.kind != raw::EVENTS && !keep_index).for_each(|it| it.edit(|_| {}));
        for (which, how, at, value) in mutations {
            let (which, other) = (which.index(sections.len()), at.index(sections.len()));
            let section = &mut sections[which];
            let is_intact = section.codec == 0 || zstd::decode_all(&section.stored[..]).is_ok();
            match how {
                0 => section.kind = value as u16 % 15,
                1 => section.raw_bytes = value as u32,
                2 => sections.swap(which, other),
                3 | 4 => overwrite(&mut section.summary, at, value),
                5..8 if is_intact => section.edit(|payload| overwrite(payload, at, value)),
                8 => section.part = value as u32,
                _ => overwrite(&mut section.stored, at, value),
            }
        }
        let log = if keep_index { raw::join(&sections) } else { raw::seal(&sections) };
        read_in_bounded_memory(&log);
        if is_joined {
            read_in_bounded_memory(&job::join(&[log]));
        }
    }
}
