//! What the targets of the formats that hold events and spans share.

use std::fs;
use std::path::{Path, PathBuf};

use wakeline_testing::in_repository;

/// The files of a folder of the repository that have this extension.
pub fn fixtures(folder: &str, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(in_repository(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|it| it == extension));
    paths.sort();
    paths
}

/// Opens a file as every command does, reads all of it, and counts its records.
pub fn read_all(path: &Path) -> usize {
    let Ok(input) = wakeline_input::open(path) else {
        return 0;
    };
    input.verify();
    let source = input.source();
    let (mut events, mut records) = (Vec::new(), Vec::new());
    let mut count = source.counters().len();
    for (index, block) in source.blocks().iter().enumerate() {
        if source.read_block(index, &mut events).is_ok() {
            assert_eq!(events.len() as u64, block.events);
        }
        // Analysis indexes the catalog with these, unchecked.
        let catalog = source.catalog();
        for event in &events {
            assert!(event.process.index() < catalog.processes.len());
            assert!(event.path.index() < catalog.paths.len());
        }
        count += events.len();
    }
    for index in 0..source.record_blocks().len() {
        _ = source.read_records(index, &mut records);
        count += records.len();
    }
    count
}
