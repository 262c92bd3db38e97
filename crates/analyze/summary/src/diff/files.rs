//! The files of two runs, matched by path.

use std::cmp::Reverse;

use wakeline_model::PathIndex;

use super::{Change, Compared, Measure};
use crate::{FileRow, FileTable};

/// Stands for the file of a run that lacks it.
const ABSENT: u32 = u32::MAX;

/// What it was last sorted by, and a file's number in both tables.
type Pair = (Reverse<u64>, [u32; 2]);

/// Every file of either run, the largest change first. A row is made when it is asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ComparedFiles<'a> {
    tables: [&'a FileTable; 2],
    absent: Change,
    pairs: Vec<Pair>,
}

impl<'a> ComparedFiles<'a> {
    /// `absent` is the change of a file that neither run has.
    pub(super) fn new(before: &'a FileTable, after: &'a FileTable, absent: Change) -> Self {
        // Sorting takes room of its own.
        let orders = [before.order(), after.order()];
        let mut is_unmatched = vec![false; after.paths.len()];
        (orders[1].iter()).for_each(|&file| is_unmatched[file as usize] = true);
        let index = PathIndex::of(after.paths.clone()).0;
        let pair = |&file: &u32| {
            let later = index.find(&before.paths[file as usize]);
            let later = later.filter(|id| std::mem::take(&mut is_unmatched[id.index()]));
            (Reverse(0), [file, later.map_or(ABSENT, |id| id.0)])
        };
        let mut pairs = Vec::from_iter(orders[0].iter().map(pair));
        drop(index);
        let new = orders[1].iter().filter(|&&it| is_unmatched[it as usize]);
        pairs.extend(new.map(|&file| (Reverse(0), [ABSENT, file])));

        let mut files = Self {
            tables: [before, after],
            absent,
            pairs: Vec::new(),
        };
        files.sort(&mut pairs, 0);
        files.pairs = pairs;
        files
    }

    /// By one measure of size at a time, since all three would take too much room.
    fn sort(&self, pairs: &mut [Pair], measure: usize) {
        for (size, pair) in pairs.iter_mut() {
            *size = self.compared(*pair).change.size()[measure];
        }
        pairs.sort_by_key(|pair| pair.0);
        for alike in pairs.chunk_by_mut(|a, b| a.0 == b.0) {
            if alike.len() > 1 && measure + 1 < Measure::ALL.len() {
                self.sort(alike, measure + 1);
            }
        }
    }

    #[inline(always)]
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
        self.pairs.iter().map(|pair| self.compared(pair.1))
    }
}
