//! The files of two runs, matched by path.

use wakeline_model::PathIndex;

use super::{Change, Compared};
use crate::{FileRow, FileTable};

/// Stands for the file of a run that lacks it.
const ABSENT: u32 = u32::MAX;

/// Every file of either run, the largest change first. A row is made when it is asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ComparedFiles<'a> {
    tables: [&'a FileTable; 2],
    absent: Change,
    /// Each file's number in both tables.
    pairs: Vec<[u32; 2]>,
}

impl<'a> ComparedFiles<'a> {
    /// `absent` is the change of a file that neither run has.
    pub(super) fn new(before: &'a FileTable, after: &'a FileTable, absent: Change) -> Self {
        let mut is_unmatched = vec![false; after.paths.len()];
        (after.order.iter()).for_each(|&file| is_unmatched[file as usize] = true);
        let index = PathIndex::of(after.paths.clone()).0;
        let pair = |&file: &u32| {
            let later = index.find(&before.paths[file as usize]);
            let later = later.filter(|id| std::mem::take(&mut is_unmatched[id.index()]));
            [file, later.map_or(ABSENT, |id| id.0)]
        };
        let mut pairs = Vec::from_iter(before.order.iter().map(pair));
        drop(index);
        let new = after.order.iter().filter(|&&it| is_unmatched[it as usize]);
        pairs.extend(new.map(|&file| [ABSENT, file]));

        let mut files = Self {
            tables: [before, after],
            absent,
            pairs: Vec::new(),
        };
        // Whole keys would take too much room, and the time settles most places.
        let size = |&pair: &[u32; 2]| files.compared(pair).change.size();
        pairs.sort_by_cached_key(|pair| size(pair)[0]);
        for alike in pairs.chunk_by_mut(|a, b| size(a)[0] == size(b)[0]) {
            alike.sort_by_cached_key(|pair| size(pair)[2]);
            alike.sort_by_cached_key(|pair| size(pair)[1]);
        }
        files.pairs = pairs;
        files
    }

    #[inline]
    fn compared(&self, pair: [u32; 2]) -> Compared<FileRow<'a>> {
        let row =
            |side: usize| (pair[side] != ABSENT).then(|| self.tables[side].of_file(pair[side]));
        Compared::new(row(0), row(1), self.absent, |row| row.totals)
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// Every row.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Compared<FileRow<'a>>> + Clone {
        self.pairs.iter().map(|&pair| self.compared(pair))
    }
}
