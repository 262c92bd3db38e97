//! Counts the ranks that used each file, without keeping pairs of a file and a rank.
//!
//! Blocks are read in order of rank, and a rank's set of files is freed after its last block. So
//! there are about as many sets as threads.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{PathId, Source};

use super::lock;

pub(super) struct RankFiles {
    ranks: FxHashMap<u32, Mutex<Rank>>,
    /// By path; empty if no block has a rank.
    counts: Vec<AtomicU32>,
}

#[derive(Default)]
struct Rank {
    blocks_left: usize,
    files: FxHashSet<PathId>,
}

impl RankFiles {
    /// Sorts `blocks` into the order in which to read them. Each must then be given to `add`.
    pub(super) fn new(source: &dyn Source, blocks: &mut [usize]) -> Self {
        let (catalog, all) = (source.catalog(), source.blocks());
        let rank_of = |&block: &usize| catalog.processes[all[block].process.index()].rank;
        blocks.sort_by_key(rank_of);
        let mut ranks = FxHashMap::<u32, Mutex<Rank>>::default();
        for rank in blocks.iter().filter_map(rank_of) {
            lock(ranks.entry(rank).or_default()).blocks_left += 1;
        }
        let mut counts = Vec::new();
        if !ranks.is_empty() {
            counts.resize_with(catalog.paths.len(), AtomicU32::default);
        }
        Self { ranks, counts }
    }

    /// Takes the paths of one block's events.
    pub(super) fn add(&self, rank: u32, paths: impl Iterator<Item = PathId>) {
        let mut paths: Vec<_> = paths.collect();
        paths.dedup();
        let rank = &mut *lock(&self.ranks[&rank]);
        for path in paths {
            if rank.files.insert(path) {
                self.counts[path.index()].fetch_add(1, Relaxed);
            }
        }
        rank.blocks_left -= 1;
        if rank.blocks_left == 0 {
            rank.files = FxHashSet::default();
        }
    }

    pub(super) fn into_counts(self) -> Vec<u32> {
        self.counts.into_iter().map(AtomicU32::into_inner).collect()
    }
}

#[cfg(test)]
mod tests {
    use wakeline_model::{Block, Catalog, Event, Gap, Process, ProcessId};

    use super::*;

    struct Index(Catalog, Vec<Block>);

    impl Source for Index {
        fn catalog(&self) -> &Catalog {
            &self.0
        }

        fn blocks(&self) -> &[Block] {
            &self.1
        }

        fn read_block(&self, _: usize, _: &mut Vec<Event>) -> Result<(), Gap> {
            unreachable!("the order comes from the index alone")
        }
    }

    #[test]
    fn one_ranks_files_are_held_at_a_time_however_the_log_mixes_them() {
        let process = |id: u32| Process {
            rank: Some(id % 50),
            ..Process::default()
        };
        let block = |id: u32| Block {
            process: ProcessId(id % 100),
            events: 1,
            first_start_ns: 0,
            last_start_ns: 0,
        };
        let catalog = Catalog {
            paths: vec![Vec::new(); 20].into(),
            processes: (0..100).map(process).collect(),
            ..Catalog::default()
        };
        let mut order = Vec::from_iter(0..300);
        let files = RankFiles::new(&Index(catalog, (0..300).map(block).collect()), &mut order);
        for block in order {
            files.add(block as u32 % 50, (0..20).map(PathId));
            let ranks = files.ranks.values();
            assert!(ranks.filter(|it| lock(it).files.capacity() > 0).count() <= 1);
        }
        assert_eq!(files.into_counts(), [50; 20]);
    }
}
