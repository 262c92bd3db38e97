//! The sums of each file, and which files each site used.
//!
//! Files are dealt into shards, and threads bring their additions in batches. A lock for each
//! addition would make every cache miss wait for the one before it.

use std::hint::black_box;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::tally::{Key, Tally};
use super::{NO_SITE, into_inner, lock};
use crate::Totals;
use crate::file_table::{SHARDS, ShardSums};

const BATCH: usize = 256;
/// A shard sets this many bits at a time, so that they share the fetching of its sets.
const BIT_BATCH: usize = 1 << 15;
const LINE_WORDS: usize = 8;
/// Time by site and file would grow as their product, so past this many a site's files are only
/// counted, with a bit for each.
const TIMED_FILES: u32 = 64;
/// The memory for that counting: 32 MiB.
const SET_WORDS: usize = 4 << 20;

/// A site's state is how many entries it has in all shards' `pairs`, until that exceeds
/// [`TIMED_FILES`]. Then it is this plus the number of its set, or else [`UNCOUNTED`].
const FIRST_SET: u32 = 1 << 31;
const UNCOUNTED: u32 = u32::MAX;

pub(crate) struct Files {
    shards: Vec<Mutex<Shard>>,
    /// The state of each site.
    sites: Vec<AtomicU32>,
    /// The length of a set in each shard.
    set_words: usize,
    /// How many sets have been asked for.
    sets: AtomicUsize,
    /// The words that all sets may take.
    room: usize,
}

#[derive(Default)]
struct Shard {
    sums: ShardSums,
    /// By site and file.
    pairs: FxHashMap<(u32, u32), Cost>,
    /// One set after another, as far as the last that has a file of this shard.
    sets: Vec<u64>,
    /// The positions of the bits that are yet to be set there.
    new_bits: Vec<u32>,
}

/// Among equal times, as when a call hangs, its own file comes before the library's lock file.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    duration_ns: u64,
    has_outermost_call: bool,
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
    by_shard: [Vec<(Key, Tally)>; SHARDS],
}

impl<'a> Batches<'a> {
    pub(super) fn new(files: &'a Files) -> Self {
        let by_shard = Default::default();
        Self { files, by_shard }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, entry: &(Key, Tally)) {
        let shard = entry.0.file as usize % SHARDS;
        let batch = &mut self.by_shard[shard];
        // Unlike `push`, this makes no copy on the way.
        batch.extend_from_slice(std::slice::from_ref(entry));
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

impl Default for Files {
    fn default() -> Self {
        Self {
            shards: (0..SHARDS).map(|_| Mutex::default()).collect(),
            sites: Vec::new(),
            set_words: 1,
            sets: AtomicUsize::new(0),
            room: SET_WORDS,
        }
    }
}

impl Shard {
    /// Notes a file in the set of a site in this state, if it has one.
    #[inline(always)]
    fn insert(&mut self, state: u32, set_words: usize, file: u32) {
        if (FIRST_SET..UNCOUNTED).contains(&state) {
            let first = (state - FIRST_SET) * set_words as u32 * u64::BITS;
            self.new_bits.push(first + file / SHARDS as u32);
        }
    }

    fn set_bits(&mut self, set_words: usize) {
        let words = self
            .new_bits
            .iter()
            .max()
            .map_or(0, |bit| *bit as usize / 64 + 1);
        self.sets
            .resize(self.sets.len().max(words.next_multiple_of(set_words)), 0);
        // Fetching all lines in order is quicker than fetching most of them at random.
        if self.new_bits.len() > self.sets.len() / LINE_WORDS {
            black_box(
                self.sets
                    .chunks(LINE_WORDS)
                    .fold(0, |bits, line| bits | line[0]),
            );
        }
        for bit in self.new_bits.drain(..) {
            self.sets[bit as usize / 64] |= 1 << (bit % 64);
        }
    }
}

impl Files {
    fn most_sets(&self) -> usize {
        self.room / (SHARDS * self.set_words)
    }

    /// Sets that no longer fit are given up.
    pub(crate) fn grow(&mut self, files: usize, sites: usize) {
        let old_words = self.set_words;
        self.set_words = files.div_ceil(SHARDS * 64).max(1);
        let most_sets = self.most_sets();
        for shard in &self.shards {
            let shard = &mut *lock(shard);
            shard.sums.grow(files);
            shard.set_bits(old_words);
            if self.set_words > old_words {
                let padding = std::iter::repeat_n(&0, self.set_words - old_words);
                let sets = shard.sets.chunks(old_words).take(most_sets);
                shard.sets = sets
                    .flat_map(|set| set.iter().chain(padding.clone()))
                    .copied()
                    .collect();
            }
        }
        let states = self.sites.iter_mut().map(AtomicU32::get_mut);
        (states.filter(|state| **state >= FIRST_SET + most_sets as u32))
            .for_each(|it| *it = UNCOUNTED);
        self.sites.resize_with(sites, AtomicU32::default);
    }

    #[inline(never)]
    fn add(&self, shard: usize, batch: &[(Key, Tally)]) {
        let shard = &mut *lock(&self.shards[shard]);
        // A loop this short has many cache misses in flight at once. The one below would wait for
        // each in turn.
        let touch = |(key, _): &(Key, Tally)| shard.sums.touch(key.file);
        black_box(batch.iter().map(touch).fold(0, u32::wrapping_add));

        if shard.new_bits.len() >= BIT_BATCH {
            shard.set_bits(self.set_words);
        }
        for (key, tally) in batch {
            (shard.sums).add(key.file, key.call.role(), &tally.sums(key.call));
            match self.sites[key.site as usize].load(Relaxed) {
                state @ FIRST_SET.. => shard.insert(state, self.set_words, key.file),
                _ if key.site == NO_SITE => {}
                _ => self.add_pair(shard, key, tally.duration_ns),
            }
        }
    }

    #[inline(never)]
    fn add_pair(&self, shard: &mut Shard, key: &Key, duration_ns: u64) {
        let cost = shard.pairs.entry((key.site, key.file)).or_insert_with(|| {
            let state = &self.sites[key.site as usize];
            let count = |timed| (timed < FIRST_SET).then(|| timed + 1);
            if state.fetch_update(Relaxed, Relaxed, count) == Ok(TIMED_FILES) {
                let set = self.sets.fetch_add(1, Relaxed);
                let has_room = set < self.most_sets();
                state.store(
                    if has_room {
                        FIRST_SET + set as u32
                    } else {
                        UNCOUNTED
                    },
                    Relaxed,
                );
            }
            Cost::default()
        });
        if key.call.role().is_outermost() {
            cost.duration_ns = cost.duration_ns.saturating_add(duration_ns);
            cost.has_outermost_call = true;
        }
    }

    /// The sums of one file so far.
    pub(crate) fn totals(&self, file: u32) -> Totals {
        lock(&self.shards[file as usize % SHARDS]).sums.totals(file)
    }

    /// The sums of each shard, and the files of each site.
    pub(crate) fn finish(self) -> (Vec<ShardSums>, Vec<FilesUsed>) {
        let states = Vec::from_iter(self.sites.into_iter().map(AtomicU32::into_inner));
        let mut costliest = vec![None; states.len()];
        let mut counts = vec![0; self.sets.into_inner()];
        let finish = |mut shard: Shard| {
            for ((site, file), cost) in std::mem::take(&mut shard.pairs) {
                let site = site as usize;
                shard.insert(states[site], self.set_words, file);
                costliest[site] = costliest[site].max(Some((cost, file)));
            }
            shard.set_bits(self.set_words);
            for (count, set) in counts.iter_mut().zip(shard.sets.chunks(self.set_words)) {
                *count += set.iter().map(|it| u64::from(it.count_ones())).sum::<u64>();
            }
            shard.sums
        };
        let sums = self
            .shards
            .into_iter()
            .map(into_inner)
            .map(finish)
            .collect();
        let used = |(state, costliest): (u32, Option<(Cost, u32)>)| {
            let (count, main) = match state {
                UNCOUNTED => (None, None),
                FIRST_SET.. => (Some(counts[(state - FIRST_SET) as usize]), None),
                timed => (Some(timed.into()), costliest.map(|(_, file)| file)),
            };
            FilesUsed { count, main }
        };
        (sums, states.into_iter().zip(costliest).map(used).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sums::Sums;

    fn add(files: &Files, site: u32, rows: impl IntoIterator<Item = u32>) {
        let mut batches = Batches::new(files);
        let sums = Sums {
            duration_ns: 1,
            ..Sums::default()
        };
        for file in rows {
            let call = Default::default();
            batches.add(&(Key { site, call, file }, (&sums).into()));
        }
        batches.finish();
    }

    #[test]
    fn few_files_are_timed_and_many_are_counted_while_there_is_room() {
        // Room for two sets of 1,024 files, and then for one of twice as many.
        let mut files = Files {
            room: 2 * SHARDS,
            ..Files::default()
        };
        files.grow(1024, 5);
        add(&files, 1, (0..64).chain([7]));
        add(&files, 2, (0..90).chain(0..90));
        add(&files, 3, 0..100);
        files.grow(2048, 5);
        add(&files, 2, [3, 2047]);
        add(&files, 4, 0..100);
        let times = [7, 99, 2047].map(|file| files.totals(file).duration_ns);
        assert_eq!(times, [6, 2, 1]);
        let used = files.finish().1;
        let used = [1, 2, 3, 4].map(|site| (used[site].count, used[site].main));
        assert_eq!(
            used,
            [
                (Some(64), Some(7)),
                (Some(91), None),
                (None, None),
                (None, None)
            ]
        );
    }
}
