//! Accidents: a log cut, changed, or with pieces missing.

use proptest::prelude::*;
use wakeline_model::Event;
use wakeline_wake::{Error, is_log};

use crate::support::{raw, read, sample, seeded};

/// The sample's events, without the blocks whose sections fail `keep`.
fn events_of(log: &[u8], keep: impl Fn(&raw::Section) -> bool) -> Vec<Event> {
    let sections = raw::split(log)
        .into_iter()
        .filter(|it| it.kind == raw::EVENTS);
    let kept = sections.zip(sample::blocks()).filter(|(it, _)| keep(it));
    kept.flat_map(|(_, events)| events).collect()
}

#[test]
fn every_cut_gives_the_blocks_before_it_and_a_gap() {
    let log = sample::log();
    for cut in 0..log.len() {
        let result = read(&log[..cut]);
        if cut < 16 {
            assert!(
                matches!(result, Err(Error::CutInHeader { .. })),
                "cut at {cut}"
            );
            continue;
        }
        let reading = result.unwrap();
        assert!(
            reading.is_damaged() && !reading.reader.is_whole(),
            "cut at {cut}"
        );
        assert_eq!(reading.events, events_of(&log, |it| it.place.end <= cut));
    }
}

#[test]
fn every_changed_byte_costs_at_most_its_section_with_or_without_the_index() {
    let log = sample::log();
    let sections = raw::split(&log);
    let index_offset = sections[sections.len() - 2].place.start;
    for (length, flip) in [(log.len(), 0x01), (log.len(), 0xff), (index_offset, 0x80)] {
        for at in 0..length {
            let mut changed = log[..length].to_vec();
            changed[at] ^= flip;
            assert!(is_log(&changed));
            let reading = read(&changed).unwrap();
            let expected = events_of(&log, |it| !it.place.contains(&at));
            assert_eq!(reading.events, expected, "byte {at}");
            assert!(reading.is_damaged(), "byte {at}");
            let verified = reading.reader.verify();
            assert!(
                !reading.reader.is_whole() || !verified.is_empty(),
                "byte {at}"
            );
            assert!(verified.iter().all(|gap| reading.gaps.contains(gap)));
            if at < 16 || at >= index_offset {
                assert_eq!(reading.catalog.locations, sample::catalog().locations);
            }
        }
    }
}

#[test]
fn entries_after_a_lost_increment_keep_their_ids() {
    let mut log = sample::log();
    let first_paths = raw::split(&log)
        .into_iter()
        .find(|it| it.kind == raw::PATHS)
        .unwrap();
    log[first_paths.place].fill(0);
    let reading = read(&log).unwrap();
    assert_eq!(reading.catalog.paths[0], *b"(lost path 0)");
    assert_eq!(
        reading.catalog.paths.to_vec()[1..],
        sample::catalog().paths.to_vec()[1..]
    );
    assert!(reading.has_gap("damaged", "Placeholders"));
}

#[test]
fn a_second_log_appended_to_the_first_is_not_mixed_in() {
    let reading = read(&sample::log().repeat(2)).unwrap();
    assert_eq!(reading.events, sample::events());
    assert!(reading.is_damaged());
}

#[test]
fn much_damage_makes_few_gaps() {
    let pieces = [
        raw::Section::new(raw::PATHS, &[0, 0], Vec::new()).bytes(),
        vec![0],
    ]
    .concat();
    let reading = read(&[raw::file_header(1), pieces.repeat(5000)].concat()).unwrap();
    assert_eq!(reading.gaps.len(), 21);
    assert!(reading.has_gap("damaged", "4981"));
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn bytes_put_in_or_taken_out_never_invent_events(
        at in any::<prop::sample::Index>(),
        removed in 0..300_usize,
        inserted in prop::collection::vec(any::<u8>(), 0..6000),
    ) {
        let original = sample::log();
        let mut log = original.clone();
        let start = 16 + at.index(log.len() - 16);
        let end = log.len().min(start + removed);
        log.splice(start..end, inserted);
        prop_assume!(log != original);
        let reading = read(&log).unwrap();
        prop_assert!(reading.is_damaged());
        prop_assert!(reading.events.starts_with(&events_of(&original, |it| it.place.end <= start)));
        prop_assert!(reading.events.ends_with(&events_of(&original, |it| it.place.start >= end)));
        let written = sample::events();
        prop_assert!(reading.events.iter().all(|event| written.contains(event)));
    }
}
