//! Opening logs held in memory, and checking what every reading promises.

pub mod job;
pub mod raw;
pub mod sample;

use std::fs::File;
use std::io::Write;

use proptest::test_runner::{Config, RngSeed};
use wakeline_model::{Catalog, Event, Gap, Layer, Source};
use wakeline_wake::{Error, Reader};

pub fn seeded(cases: u32) -> Config {
    Config {
        cases,
        rng_seed: RngSeed::Fixed(0x5741_4b45),
        failure_persistence: None,
        ..Config::default()
    }
}

pub fn file_of(bytes: &[u8]) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    file
}

/// All that a log gives.
pub struct Reading {
    pub reader: Reader,
    pub catalog: Catalog,
    pub events: Vec<Event>,
    /// From opening and from reading the blocks.
    pub gaps: Vec<Gap>,
}

impl Reading {
    pub fn has_gap(&self, reason: &str, words: &str) -> bool {
        let mut gaps = self.gaps.iter();
        gaps.any(|gap| gap.reason == reason && gap.detail.contains(words))
    }

    pub fn is_damaged(&self) -> bool {
        self.has_gap("damaged", "")
    }
}

/// Reads everything, and panics if the result breaks a promise of the record model.
pub fn read(bytes: &[u8]) -> Result<Reading, Error> {
    let reader = Reader::open(file_of(bytes))?;
    let catalog = reader.catalog().clone();
    check_catalog(&catalog);
    let (mut events, mut gaps) = (Vec::new(), catalog.gaps.clone());
    let mut buffer = vec![Event::default()];
    for (index, block) in reader.blocks().iter().enumerate() {
        assert!(block.process.index() < catalog.processes.len());
        if let Err(gap) = reader.read_block(index, &mut buffer) {
            assert!(buffer.is_empty());
            gaps.push(gap);
            continue;
        }
        assert_eq!(buffer.len() as u64, block.events);
        for event in &buffer {
            assert_eq!(event.process, block.process);
            assert!((block.first_start_ns..=block.last_start_ns).contains(&event.start_ns));
            check_event(&catalog, event);
        }
        events.extend(&buffer);
    }
    Ok(Reading {
        reader,
        catalog,
        events,
        gaps,
    })
}

fn check_event(catalog: &Catalog, event: &Event) {
    assert!(
        event
            .start_ns
            .checked_add(event.duration_ns.unwrap_or(0))
            .is_some()
    );
    assert!(event.call.index() < catalog.calls.len());
    assert!(
        event
            .object
            .is_none_or(|id| id.index() < catalog.objects.len())
    );
    assert!(
        event
            .arguments
            .is_none_or(|id| id.index() < catalog.arguments.len())
    );
    let mpi_function = event.parents.get(Layer::MpiIo).map(|it| it.call.index());
    assert!(mpi_function.is_none_or(|id| id < catalog.calls.len()));
    assert!(event.path.index() < catalog.paths.len());
    assert!(
        event
            .other_path
            .is_none_or(|id| id.index() < catalog.paths.len())
    );
    assert!(
        event
            .stack
            .is_none_or(|id| id.index() < catalog.stacks.len())
    );
}

fn check_catalog(catalog: &Catalog) {
    assert!(
        catalog
            .objects
            .iter()
            .all(|it| it.path.index() < catalog.paths.len())
    );
    assert!(
        catalog
            .stripes
            .iter()
            .all(|it| it.path.index() < catalog.paths.len())
    );
    for file in catalog.files.iter() {
        assert!(file.path.index() < catalog.paths.len());
        assert!(
            file.mount
                .is_none_or(|id| id.index() < catalog.mounts.len())
        );
    }
    let run = &catalog.run;
    assert!(
        run.start_unix_ns
            .checked_add(run.duration_ns.unwrap_or(0))
            .is_some()
    );
    for id in catalog.stacks.iter().flat_map(|stack| &stack.locations) {
        assert!(id.index() < catalog.locations.len());
    }
    for id in catalog.locations.iter().filter_map(|it| it.module) {
        assert!(id.index() < catalog.modules.len());
    }
    for process in &catalog.processes {
        assert!(
            process
                .end_ns
                .is_none_or(|end_ns| end_ns >= process.start_ns)
        );
        let mut line =
            std::iter::successors(process.parent, |id| catalog.processes[id.index()].parent);
        assert!(
            line.nth(catalog.processes.len()).is_none(),
            "parents form a cycle"
        );
    }
}
