//! The sums of each file, and which files each site used.
//!
//! Files are dealt into shards, and threads bring their additions in batches. A lock for each
//! addition would make every cache miss wait for the one before it.

use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::file_set::FileSet;
use super::{Key, NO_SITE, into_inner, lock};
use crate::Totals;
use crate::sums::{Role, Sums};

const SHARDS: usize = 16;
const BATCH: usize = 128;
/// Time by site and file would grow as their product, so past this many a site's files are only
/// counted.
const TIMED_FILES: u64 = 64;
/// The memory for that counting: 32 MiB.
const SET_WORDS: usize = 4 << 20;

pub(crate) struct Files {
    shards: Vec<Mutex<Shard>>,
    files: usize,
    sites: Vec<SiteFiles>,
    spare_words: AtomicUsize,
}

/// The files whose rows leave one remainder when divided by [`SHARDS`].
#[derive(Default)]
struct Shard {
    /// Direct calls, by the quotient of that division.
    sums: Vec<Sums>,
    /// Calls of other roles, by the same quotient; only as long as they need.
    layered: Vec<Totals>,
    /// By site and file.
    pairs: FxHashMap<(u32, u32), Cost>,
}

/// Among equal times, as when a call hangs, its own file comes before the library's lock file.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    duration_ns: u64,
    has_outermost_call: bool,
}

#[derive(Default)]
struct SiteFiles {
    /// Its entries in all shards' `pairs`.
    timed: AtomicU64,
    /// Its other files; started when those entries exceed [`TIMED_FILES`].
    set: FileSet,
}

/// The files of one site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct FilesUsed {
    /// `None` if there was no room to count them.
    pub(crate) count: Option<u64>,
    /// The costliest; `None` if there are more than [`TIMED_FILES`].
    pub(crate) main: Option<u32>,
}

/// One thread's additions that are still on their way.
pub(super) struct Batches<'a> {
    files: &'a Files,
    by_shard: Vec<Vec<(Key, Sums)>>,
}

impl<'a> Batches<'a> {
    pub(super) fn new(files: &'a Files) -> Self {
        let by_shard = vec![Vec::new(); SHARDS];
        Self { files, by_shard }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, key: Key, sums: &Sums) {
        let shard = key.file as usize % SHARDS;
        let batch = &mut self.by_shard[shard];
        batch.push((key, *sums));
        if batch.len() == BATCH {
            self.files.add(shard, batch);
            batch.clear();
        }
    }

    pub(super) fn finish(self) {
        for (shard, batch) in self.by_shard.iter().enumerate() {
            self.files.add(shard, batch);
        }
    }
}

impl Shard {
    #[inline(never)]
    fn add_layered(&mut self, row: usize, role: Role, sums: &Sums) {
        if self.layered.len() <= row {
            self.layered.resize(row + 1, Totals::default());
        }
        self.layered[row].add(&Totals::counted_once(role, sums));
    }

    fn totals(&self, row: usize) -> Totals {
        let mut totals = self.layered.get(row).copied().unwrap_or_default();
        totals.add(&Totals::counted_once(Role::Direct, &self.sums[row]));
        totals
    }
}

impl Default for Files {
    fn default() -> Self {
        Self {
            shards: (0..SHARDS).map(|_| Mutex::default()).collect(),
            files: 0,
            sites: Vec::new(),
            spare_words: SET_WORDS.into(),
        }
    }
}

impl Files {
    pub(crate) fn grow(&mut self, files: usize, sites: usize) {
        self.files = files;
        for site in &mut self.sites {
            site.set.grow(files, &self.spare_words);
        }
        self.sites.resize_with(sites, SiteFiles::default);
        for shard in &self.shards {
            let rows = files.div_ceil(SHARDS);
            lock(shard).sums.resize(rows, Sums::default());
        }
    }

    fn add(&self, shard: usize, batch: &[(Key, Sums)]) {
        let shard = &mut *lock(&self.shards[shard]);
        // A loop this short has many cache misses in flight at once. The loops below would wait
        // for each in turn.
        let touch = |(key, _): &(Key, Sums)| {
            let row = &shard.sums[key.file as usize / SHARDS];
            row.calls ^ row.duration_ns ^ self.sites[key.site as usize].set.word_of(key.file)
        };
        black_box(batch.iter().map(touch).fold(0, u64::wrapping_add));

        for (key, sums) in batch {
            let row = key.file as usize / SHARDS;
            match key.call.role() {
                Role::Direct => shard.sums[row].add(sums),
                role => shard.add_layered(row, role, sums),
            }
        }
        for (key, sums) in batch.iter().filter(|(key, _)| key.site != NO_SITE) {
            let site = &self.sites[key.site as usize];
            if site.set.is_started() {
                site.set.insert(key.file);
                continue;
            }
            let cost = shard.pairs.entry((key.site, key.file)).or_insert_with(|| {
                if site.timed.fetch_add(1, Relaxed) >= TIMED_FILES {
                    site.set.start(self.files, &self.spare_words);
                }
                Cost::default()
            });
            if key.call.role().is_outermost() {
                cost.duration_ns = cost.duration_ns.saturating_add(sums.duration_ns);
                cost.has_outermost_call = true;
            }
        }
    }

    /// The sums of one file so far.
    pub(crate) fn totals(&self, file: u32) -> Totals {
        lock(&self.shards[file as usize % SHARDS]).totals(file as usize / SHARDS)
    }

    /// The sums of each file, and the files of each site.
    pub(crate) fn finish(self) -> (impl Iterator<Item = Totals>, Vec<FilesUsed>) {
        let mut costliest = vec![None; self.sites.len()];
        let mut shards: Vec<_> = self.shards.into_iter().map(into_inner).collect();
        for shard in &mut shards {
            for ((site, file), cost) in std::mem::take(&mut shard.pairs) {
                let site = site as usize;
                self.sites[site].set.insert(file);
                costliest[site] = costliest[site].max(Some((cost, file)));
            }
        }
        let used = |(site, costliest): (SiteFiles, Option<(Cost, u32)>)| {
            let (count, main) = if site.set.is_started() {
                (site.set.count(), None)
            } else {
                (
                    Some(site.timed.into_inner()),
                    costliest.map(|(_, file)| file),
                )
            };
            FilesUsed { count, main }
        };
        let files = (0..self.files).map(move |file| shards[file % SHARDS].totals(file / SHARDS));
        let sites = self.sites.into_iter().zip(costliest).map(used);
        (files, sites.collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(files: &Files, site: u32, rows: impl IntoIterator<Item = u32>) {
        let mut batches = Batches::new(files);
        let sums = Sums {
            duration_ns: 1,
            ..Sums::default()
        };
        for file in rows {
            batches.add(
                Key {
                    site,
                    call: Default::default(),
                    file,
                },
                &sums,
            );
        }
        batches.finish();
    }

    #[test]
    fn few_files_are_timed_and_many_are_counted_while_there_is_room() {
        // Room for one set of 640 files, and then to double it.
        let mut files = Files {
            spare_words: 20.into(),
            ..Files::default()
        };
        files.grow(640, 4);
        add(&files, 1, (0..64).chain([7]));
        add(&files, 2, (0..65).chain(0..65));
        files.grow(1280, 4);
        add(&files, 2, [3, 1279]);
        add(&files, 3, 0..100);
        let (sums, used) = files.finish();
        let sums: Vec<_> = sums.collect();
        let used = [1, 2, 3].map(|site| (used[site].count, used[site].main));
        assert_eq!(used, [(Some(64), Some(7)), (Some(66), None), (None, None)]);
        assert_eq!([7, 99, 1279].map(|file| sums[file].duration_ns), [5, 1, 1]);
    }
}
