//! Damage to a joined log, and to its parts before they were joined.

use wakeline_model::{Event, Layer, PathId};

use crate::support::job::{self, Node, join, join_nodes, spelled_out};
use crate::support::raw::{self, Section};
use crate::support::{Reading, read};

/// What an event keeps whichever tables and clocks are lost.
fn essence(event: &Event) -> impl PartialEq + std::fmt::Debug + use<> {
    let mpi_number = event.parents.get(Layer::MpiIo).map(|it| it.number);
    (event.tid, event.duration_ns, event.offset, mpi_number)
}

/// Checks that the events are those of the job's blocks whose sections pass `keep`.
fn assert_has_blocks(reading: &Reading, sections: &[Section], keep: impl Fn(&Section) -> bool) {
    let blocks = job::nodes().into_iter().flat_map(|node| node.blocks);
    let stored = sections.iter().filter(|it| it.kind == raw::EVENTS);
    let kept = stored.zip(blocks).filter(|(it, _)| keep(it));
    let expected: Vec<_> = kept.flat_map(|(_, events)| events).collect();
    assert_eq!(
        reading.events.iter().map(essence).collect::<Vec<_>>(),
        expected.iter().map(essence).collect::<Vec<_>>()
    );
}

#[test]
fn every_cut_gives_the_blocks_before_it_and_a_gap() {
    let log = job::log();
    let sections = raw::split(&log);
    for cut in 16..log.len() {
        let reading = read(&log[..cut]).unwrap();
        assert!(reading.is_damaged() && !reading.reader.is_whole(), "{cut}");
        assert_has_blocks(&reading, &sections, |it| it.place.end <= cut);
    }
}

#[test]
fn every_changed_byte_costs_at_most_its_section_with_or_without_the_index() {
    let log = job::log();
    let sections = raw::split(&log);
    let index_offset = sections[sections.len() - 2].place.start;
    for (length, flip) in [(log.len(), 0x01), (index_offset, 0x80)] {
        for at in 0..length {
            let mut changed = log[..length].to_vec();
            changed[at] ^= flip;
            let reading = read(&changed).unwrap();
            assert!(reading.is_damaged(), "byte {at}");
            assert_has_blocks(&reading, &sections, |it| !it.place.contains(&at));
        }
    }
}

#[test]
fn a_part_cut_or_changed_anywhere_gives_its_intact_sections_and_is_named() {
    let logs: Vec<_> = job::nodes().iter().map(Node::log).collect();
    let (earlier, last) = (join(&logs[..2]), &logs[2]);
    let mut sections = raw::split(&earlier);
    sections.iter_mut().for_each(|it| it.place = 0..0);
    sections.extend(raw::split(last));
    let check = |part: Vec<u8>, keep: &dyn Fn(&Section) -> bool| {
        let reading = read(&join(&[earlier.clone(), part])).unwrap();
        assert!(reading.has_gap("damaged", "part \"1.wake\""));
        assert!(!reading.has_gap("damaged", "0.wake") && !reading.reader.is_whole());
        assert!(reading.reader.verify().is_empty());
        assert_has_blocks(&reading, &sections, keep);
    };
    for at in 0..last.len() {
        check(last[..at].to_vec(), &|it| it.place.end <= at);
        let mut changed = last.clone();
        changed[at] ^= 0x10;
        check(changed, &|it| !it.place.contains(&at));
    }
    let mut zeroed = last.clone();
    zeroed[..100].fill(0);
    check(zeroed, &|_| true);
}

#[test]
fn lost_entries_of_different_parts_stay_apart() {
    let mut sections = raw::body(&job::log());
    sections.retain(|it| it.kind != raw::PATHS);
    let paths = read(&raw::seal(&sections)).unwrap().catalog.paths;
    assert_eq!(paths.len(), 9);
    assert_eq!(paths[4], *b"(lost path 1 of part 1)");
}

#[test]
fn a_part_whose_run_is_lost_moves_no_other() {
    let mut sections = raw::body(&job::log());
    sections.retain(|it| (it.kind, it.part) != (raw::RUN, 0));
    let (reading, intact) = (
        read(&raw::seal(&sections)).unwrap(),
        read(&job::log()).unwrap(),
    );
    assert!(reading.has_gap("damaged", "When part 0 of the log started"));
    assert_eq!(reading.catalog.run.clock.unwrap().uncertainty_ns, None);
    assert_eq!(spelled_out(&reading)[90..], spelled_out(&intact)[90..]);
}

#[test]
fn a_large_table_left_behind_still_earns_its_placeholders() {
    let mut node = Node::new(0, 2);
    let name = |n: u64| format!("/{:x}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15)).into_bytes();
    node.catalog.paths = (0..100_000).map(name).collect();
    node.blocks[0][0].path = PathId(99_999);
    let mut log = node.log();
    for section in raw::split(&log).iter().filter(|it| it.kind == raw::PATHS) {
        log[section.place.end - 1] ^= 1;
    }
    assert_eq!(read(&join(&[log])).unwrap().events.len(), 90);
}

#[test]
fn part_numbers_may_be_any() {
    let mut sections = raw::body(&job::log());
    for section in &mut sections {
        section.part = [0, 70_000, u32::MAX][section.part as usize];
    }
    let log = raw::seal(&sections);
    assert_eq!(
        read(&log).unwrap().events,
        read(&job::log()).unwrap().events
    );
    assert_eq!(join(&[log]), job::log());
}

#[test]
fn times_that_overflow_on_the_jobs_clock_are_damage() {
    let mut nodes = job::nodes();
    nodes[0].blocks[0][0].start_ns = u64::MAX - 1000;
    nodes[0].blocks[1][0].duration_ns = Some(u64::MAX - 1001);
    let reading = read(&join_nodes(&nodes)).unwrap();
    assert!(reading.has_gap("damaged", "overflows"));
    assert_eq!(reading.events.len(), 270 - 60);

    let mut nodes = job::nodes();
    nodes[0].clock().offset_ns = i64::MIN;
    nodes[1].clock().offset_ns = i64::MAX;
    nodes[1].catalog.run.start_unix_ns = u64::MAX / 2 + 5;
    assert_eq!(read(&join_nodes(&nodes)).unwrap().events.len(), 270 - 90);
}
