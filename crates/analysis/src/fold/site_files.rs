//! Which files each site used. Unchecked, this would grow as files times sites.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use rustc_hash::FxHashMap;

use super::{into_inner, lock};

const SHARDS: usize = 64;
/// Just under seven eighths of a power of two, past which a hash table doubles. All shards
/// together hold about 1.8 million pairs in 34 MiB.
const PAIRS_PER_SHARD: usize = 28_000;
/// Pairs that each site may add to full shards, so that one greedy site does not cost the
/// others their few files.
const RESERVED_PAIRS: u32 = 8;

/// Time by site and file, for a bounded number of pairs.
pub(crate) struct SiteFiles {
    shards: Vec<Mutex<FxHashMap<(u32, u32), u64>>>,
    quotas: Vec<Quota>,
}

#[derive(Default)]
struct Quota {
    reserve_used: AtomicU32,
    exceeded: AtomicBool,
}

/// The files of one site.
#[derive(Clone, Copy, Default)]
pub(crate) struct FilesUsed {
    pub(crate) count: u64,
    /// The costliest; `None` if some went uncounted.
    pub(crate) main: Option<u32>,
}

impl Default for SiteFiles {
    fn default() -> Self {
        Self {
            shards: (0..SHARDS).map(|_| Mutex::default()).collect(),
            quotas: Vec::new(),
        }
    }
}

impl SiteFiles {
    pub(crate) fn grow(&mut self, sites: usize) {
        self.quotas.resize_with(sites, Quota::default);
    }

    pub(super) fn add(&self, site: u32, file: u32, duration_ns: u64) {
        let quota = &self.quotas[site as usize];
        if quota.exceeded.load(Relaxed) {
            return;
        }
        let mut shard = lock(&self.shards[(site ^ file) as usize % SHARDS]);
        if let Some(sum) = shard.get_mut(&(site, file)) {
            *sum = sum.saturating_add(duration_ns);
        } else if shard.len() < PAIRS_PER_SHARD
            || quota.reserve_used.fetch_add(1, Relaxed) < RESERVED_PAIRS
        {
            shard.insert((site, file), duration_ns);
        } else {
            quota.exceeded.store(true, Relaxed);
        }
    }

    /// One entry a site.
    pub(crate) fn finish(self) -> Vec<FilesUsed> {
        let mut sites = vec![(0, None); self.quotas.len()];
        for ((site, file), duration_ns) in self.shards.into_iter().flat_map(into_inner) {
            let (count, costliest) = &mut sites[site as usize];
            *count += 1;
            *costliest = (*costliest).max(Some((duration_ns, file)));
        }
        let used = |((count, costliest), quota): ((u64, Option<(u64, u32)>), Quota)| FilesUsed {
            count,
            main: costliest
                .filter(|_| !quota.exceeded.into_inner())
                .map(|(_, file)| file),
        };
        sites.into_iter().zip(self.quotas).map(used).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_greedy_site_is_capped_and_says_so_while_others_stay_exact() {
        let mut pairs = SiteFiles::default();
        pairs.grow(2);
        let limit = SHARDS * PAIRS_PER_SHARD;
        for file in 0..limit as u32 + 1000 {
            pairs.add(0, file, 1);
        }
        for (file, duration_ns) in [(5, 2), (6, 3), (5, 2)] {
            pairs.add(1, file, duration_ns);
        }
        let used = pairs.finish();
        assert_eq!(used[0].count, limit as u64 + u64::from(RESERVED_PAIRS));
        assert_eq!(used[0].main, None);
        assert_eq!((used[1].count, used[1].main), (2, Some(5)));
    }
}
