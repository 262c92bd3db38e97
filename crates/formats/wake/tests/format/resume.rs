//! Continuing unfinished logs.

use std::sync::atomic::{AtomicU64, Ordering};

use wakeline_model::{Catalog, Event, PathId};
use wakeline_wake::{Error, Writer, resume};

use crate::support::{file_of, raw, read, sample};

#[test]
fn every_cut_continues_from_its_last_checkpoint() {
    let log = sample::log();
    let checkpoints = raw::split(&log)
        .into_iter()
        .filter(|it| it.kind == raw::CHECKPOINT);
    let ends: Vec<_> = checkpoints.map(|it| it.place.end).collect();
    for cut in 0..=log.len() {
        let passed = ends.iter().filter(|end| **end <= cut).count();
        let mut resumed = resume(&file_of(&log[..cut]), Vec::new()).unwrap();
        let state = [None, Some(b"one".to_vec()), Some(b"two".to_vec())];
        assert_eq!(resumed.state, state[passed]);
        assert_eq!(resumed.catalog.processes.len(), [0, 1, 4][passed]);

        let mut expected = sample::blocks()[..passed].concat();
        if passed == 0 {
            assert_eq!(resumed.catalog, Catalog::default());
        } else {
            let event = Event {
                path: PathId(3),
                ..Event::default()
            };
            resumed.writer.add_paths(&["/later"]).unwrap();
            resumed.writer.write_events(&[event]).unwrap();
            resumed.catalog.paths.push("/later");
            expected.push(event);
        }
        let reading = read(&resumed.writer.finish().unwrap()).unwrap();
        assert!(reading.reader.is_whole(), "cut at {cut}");
        assert_eq!(reading.catalog, resumed.catalog);
        assert_eq!(reading.events, expected);
    }
}

#[test]
fn damage_before_the_checkpoint_stays_visible_and_shifts_no_id() {
    let log = sample::log();
    let last = raw::split(&log)
        .into_iter()
        .rfind(|it| it.kind == raw::CHECKPOINT)
        .unwrap();
    for at in 16..last.place.end {
        let mut changed = log.clone();
        changed[at] ^= 0x10;
        let mut resumed = resume(&file_of(&changed), Vec::new()).unwrap();
        let hit_checkpoint = last.place.contains(&at);
        assert_eq!(
            resumed.state.unwrap(),
            if hit_checkpoint { b"one" } else { b"two" }
        );
        resumed.writer.add_paths(&["/later"]).unwrap();
        let reading = read(&resumed.writer.finish().unwrap()).unwrap();
        assert_eq!(reading.catalog.paths[3], *b"/later");
        assert_eq!(reading.is_damaged(), !hit_checkpoint, "byte {at}");
    }
}

#[test]
fn a_growing_log_gives_the_events_of_some_checkpoint() {
    let file = tempfile::tempfile().unwrap();
    let mut writer = Writer::create(&file).unwrap();
    writer.write_catalog(&sample::catalog()).unwrap();
    writer.checkpoint(&0_u64.to_le_bytes()).unwrap();
    let written = AtomicU64::new(0);
    std::thread::scope(|scope| {
        let job = scope.spawn(|| {
            for count in 1..=3000_u64 {
                writer.write_events(&[Event::default()]).unwrap();
                writer.checkpoint(&count.to_le_bytes()).unwrap();
                written.store(count, Ordering::Release);
            }
        });
        let mut is_finished = false;
        while !is_finished {
            is_finished = job.is_finished();
            let at_least = written.load(Ordering::Acquire);
            let resumed = resume(&file, Vec::new()).unwrap();
            let count = u64::from_le_bytes(resumed.state.unwrap().try_into().unwrap());
            let reading = read(&resumed.writer.finish().unwrap()).unwrap();
            assert!(count >= at_least && reading.reader.is_whole());
            assert_eq!(reading.events.len() as u64, count);
        }
    });
}

#[test]
fn another_kind_of_file_is_refused() {
    let result = resume(
        &file_of(b"some text that is longer than a header"),
        Vec::new(),
    );
    assert!(matches!(result, Err(Error::NotALog)));
}
