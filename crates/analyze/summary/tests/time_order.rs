//! The merge is held against a stable sort of everything.

mod memory;

use memory::{Memory, at};
use proptest::prelude::*;
use wakeline_model::Event;
use wakeline_summary::{Filter, TimeOrder};

/// Blocks with these start times. Each event's offset tells it from the others.
fn source(starts: Vec<Vec<u64>>) -> Memory {
    let mut serial = 0..;
    let mut event = |start_ns| Event {
        offset: serial.next(),
        ..at(start_ns)
    };
    let block = |starts: Vec<u64>| starts.into_iter().map(&mut event).collect();
    Memory::new(1, starts.into_iter().map(block).collect())
}

fn sorted(source: &Memory) -> Vec<Event> {
    let mut all = source.events.concat();
    all.sort_by_key(|event| event.start_ns);
    all
}

proptest! {
    #[test]
    fn a_window_equals_that_part_of_a_stable_sort(
        starts in prop::collection::vec(prop::collection::vec(0..20u64, 0..12), 0..8),
        since in 0..10u64,
        until in 5..25u64,
        bytes in prop_oneof![Just(0), 0..20_000usize],
    ) {
        let source = source(starts);
        let filter = Filter { since_ns: Some(since), until_ns: Some(until), ..Filter::default() };
        let mut expected = sorted(&source);
        expected.retain(|event| (since..until).contains(&event.start_ns));
        let merged = TimeOrder::new(&source, &filter, &|_| ()).within(bytes);
        prop_assert_eq!(merged.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn a_block_is_read_when_its_first_start_is_reached() {
    let source = source(vec![vec![50, 60], vec![1, 2, 70]]);
    let mut events = TimeOrder::new(&source, &Filter::default(), &|_| ());
    assert_eq!(events.nth(1).unwrap().start_ns, 2);
    assert_eq!(*source.reads.lock().unwrap(), [1]);
    assert_eq!(events.count(), 3);
    assert_eq!(*source.reads.lock().unwrap(), [1, 0]);
}

#[test]
fn blocks_that_overlap_past_the_budget_are_packed_and_then_read_in_shares() {
    // An event here is packed into 2 or 3 bytes, and the least share is 256 events.
    for (bytes_an_event, reads_a_block) in [(1000, 1), (10, 1), (2, 2), (0, 4)] {
        let source = source(vec![(0..1000).rev().map(|it| it / 7).collect(); 10]);
        let merged = TimeOrder::new(&source, &Filter::default(), &|_| ());
        assert!(merged.within(10_000 * bytes_an_event).eq(sorted(&source)));
        assert_eq!(source.reads.lock().unwrap().len(), 10 * reads_a_block);
    }
}

#[test]
fn a_damaged_block_is_a_gap_and_the_rest_goes_on() {
    let mut source = source(vec![vec![1], vec![2], vec![3]]);
    source.damaged = vec![1];
    let mut events = TimeOrder::new(&source, &Filter::default(), &|_| ());
    assert!(events.by_ref().map(|event| event.start_ns).eq([1, 3]));
    assert_eq!(events.gaps()[0].gap.detail, "Block 1 is damaged.");
}
