//! The rules on datasets, from HDF5's counters alone.

use wakeline_model::{
    FileCounters, Layer, LibraryCounters, Object, ObjectId, PathId, ProcessId, Selection, Slab,
};

use crate::counters::transfers;
use crate::run::Run;

/// A second of reads, each of `slabs` of a square of a million doubles. `kernel` has the number of
/// the system calls, and their size.
fn reads(calls: u64, slabs: [(u64, u64, u64); 2], chunk: &[u64], kernel: [u64; 2]) -> Run {
    let (path, process, mut run) = (PathId(0), Some(ProcessId(0)), Run::new(1));
    run.catalog.objects.push(Object {
        layer: Layer::Hdf5,
        path,
        name: "/v".into(),
        element_bytes: 8,
        shape: Vec::new(),
        chunk: chunk.into(),
        filters: Vec::new(),
        cache_bytes: 0,
        is_unlimited: false,
    });
    let slabs = slabs.map(|(count, stride, block)| Slab {
        count,
        stride,
        block,
    });
    let mut own = FileCounters::new(path, process, Layer::Hdf5);
    own.reads = transfers(
        calls,
        8 * slabs.iter().map(|it| it.count * it.block).product::<u64>(),
        1000,
    );
    run.libraries.push(LibraryCounters {
        object: Some(ObjectId(0)),
        elements: 1 << 20,
        is_queued: false,
        calls: own,
        other_calls: 0,
        selections: vec![(Selection::Regular(slabs.into()), calls)],
    });
    let mut beneath = FileCounters::new(path, process, Layer::Posix);
    beneath.reads = transfers(kernel[0], kernel[1], 300);
    run.counters.push(beneath);
    run
}

const ONE: (u64, u64, u64) = (1, 1, 1);
const WHOLE: (u64, u64, u64) = (1, 1024, 1024);

#[test]
fn each_fault_of_a_dataset_is_found_and_saves_no_more_than_its_calls_took() {
    let cases = [
        (
            "chunk_shape",
            reads(100, [WHOLE, ONE], &[1, 1024], [102_400, 8192]),
        ),
        (
            "small_chunks",
            reads(1024, [ONE, WHOLE], &[1, 4], [262_144, 32]),
        ),
        (
            "chunk_cache",
            reads(1024, [ONE, WHOLE], &[512, 1024], [1024, 4 << 20]),
        ),
        (
            "strided_selection",
            reads(64, [(1024, 1, 1), (16, 64, 1)], &[], [8192, 65_536]),
        ),
        (
            "small_selections",
            reads(100_000, [ONE, ONE], &[], [13, 65_536]),
        ),
    ];
    for (rule, run) in cases {
        let found = run.findings();
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.rule)), [rule]);
        assert_eq!(found[0].object.as_deref(), Some("/v"));
        assert!(
            (500e6..=1e9).contains(&(found[0].saving_ns as f64)),
            "{found:?}"
        );
        assert!(!found[0].reason.contains(" 0 B"), "{found:?}");
    }
}

#[test]
fn reading_whole_chunks_is_no_fault() {
    reads(16, [(1, 64, 64), WHOLE], &[64, 1024], [16, 512 << 10]).expect(&[]);
}
