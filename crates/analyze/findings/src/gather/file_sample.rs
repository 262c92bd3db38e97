//! Counts distinct files, and keeps some of them, in bounded memory.

use wakeline_model::{PathId, ProcessId};
use wakeline_summary::Amount;

/// Counts are exact below this, and past it have a standard error of 9%.
const KEPT: usize = 128;

/// The keys with the lowest hashes, so the result does not depend on the order of adding.
#[derive(Clone)]
pub(super) struct FileSample {
    /// No higher key can be kept.
    limit: u64,
    /// Keys in ascending order, each with its time. A key is a hash above a path's id.
    entries: Vec<(u64, u64)>,
}

impl Default for FileSample {
    fn default() -> Self {
        Self {
            limit: u64::MAX,
            entries: Vec::new(),
        }
    }
}

/// A hash of `value`. One is added, or 0 would be in every sample.
#[inline]
pub(super) fn scatter(value: u64) -> u64 {
    wakeline_hash::mix(0, value.wrapping_add(1))
}

impl FileSample {
    #[inline]
    pub(super) fn add(&mut self, path: PathId, ns: u64) {
        self.add_for(ProcessId(0), path, ns);
    }

    /// Counts a file once for each process.
    #[inline]
    pub(super) fn add_for(&mut self, process: ProcessId, path: PathId, ns: u64) {
        let hash = scatter(u64::from(process.0) << 32 | u64::from(path.0));
        let key = hash >> 32 << 32 | u64::from(path.0);
        if key <= self.limit {
            self.insert(key, ns);
        }
    }

    /// As a binary search, with fewer cache misses: hashes are spread evenly, so a key is near its share.
    fn find(&self, key: u64) -> Result<usize, usize> {
        let entries = &self.entries;
        let share = (key >> 32) * entries.len() as u64 / ((self.limit >> 32) + 1);
        let (before, after) = entries.split_at(entries.len().min(share as usize));
        let at = before.len() + after.iter().take_while(|it| it.0 < key).count()
            - before.iter().rev().take_while(|it| it.0 >= key).count();
        match entries.get(at) {
            Some(entry) if entry.0 == key => Ok(at),
            _ => Err(at),
        }
    }

    fn insert(&mut self, key: u64, ns: u64) {
        match self.find(key) {
            Ok(at) => self.entries[at].1 = self.entries[at].1.saturating_add(ns),
            Err(KEPT) => {}
            Err(at) => {
                self.entries.truncate(KEPT - 1);
                self.entries.insert(at, (key, ns));
                if let Some(last) = self.entries.get(KEPT - 1) {
                    self.limit = last.0;
                }
            }
        }
    }

    pub(super) fn merge(&mut self, other: &Self) {
        for &(key, ns) in &other.entries {
            self.insert(key, ns);
        }
    }

    pub(super) fn count(&self) -> Amount {
        match self.entries.len() {
            KEPT => {
                let covered = self.limit as f64 / u64::MAX as f64;
                Amount::Estimate((((KEPT - 1) as f64 / covered) as u64).max(KEPT as u64))
            }
            exact => Amount::Count(exact as u64),
        }
    }

    /// The files kept, costliest first, with their times.
    pub(super) fn paths(&self) -> Vec<(PathId, u64)> {
        let mut entries = self.entries.clone();
        entries.sort_by_key(|&(key, ns)| (std::cmp::Reverse(ns), key as u32));
        entries
            .iter()
            .map(|&(key, ns)| (PathId(key as u32), ns))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(paths: impl Iterator<Item = u32>) -> FileSample {
        let mut sample = FileSample::default();
        paths.for_each(|path| sample.add(PathId(path), path.into()));
        sample
    }

    #[test]
    fn few_files_are_counted_exactly_and_listed_by_time() {
        let sample = of((0..100).chain([60]));
        assert_eq!(sample.count(), Amount::Count(100));
        assert_eq!(sample.paths()[..2], [(PathId(60), 120), (PathId(99), 99)]);
    }

    #[test]
    fn many_files_are_estimated_alike_in_any_order() {
        for count in [200, 5000, 300_000] {
            let mut halves = of((0..count / 2).rev());
            halves.merge(&of(count / 2..count));
            let whole = of(0..count);
            assert_eq!(halves.entries, whole.entries);
            let error = whole.count().value() as f64 / f64::from(count) - 1.0;
            assert!(error.abs() < 0.27, "{count}: {:?}", whole.count());
        }
    }
}
