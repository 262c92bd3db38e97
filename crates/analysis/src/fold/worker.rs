//! One thread's sums, on their way to the shared tables.

use rustc_hash::FxHashMap;

use super::cache::Cache;
use super::files::Batches;
use super::{CallKey, Key, Tables, lock};
use crate::sums::Sums;

/// The pairs of a site and a call that a thread sums before it hands them on.
const MAX_LOCAL_SITES: usize = 7000;

/// What one thread has summed and not yet added to the tables.
pub(super) struct Worker<'a> {
    recent: Cache<Key>,
    outbox: Outbox<'a>,
}

/// What has left the cache. A site that visits many files keeps leaving it, and is summed again
/// here so that threads do not queue for its row.
struct Outbox<'a> {
    tables: &'a Tables,
    files: Batches<'a>,
    by_site_and_call: FxHashMap<(u32, CallKey), Sums>,
}

impl<'a> Worker<'a> {
    pub(super) fn new(tables: &'a Tables) -> Self {
        Self {
            recent: Cache::new(),
            outbox: Outbox {
                tables,
                files: Batches::new(&tables.files),
                by_site_and_call: FxHashMap::default(),
            },
        }
    }

    #[inline(always)]
    pub(super) fn add(&mut self, key: Key, sums: &Sums) {
        let outbox = &mut self.outbox;
        self.recent
            .add(key, sums, |key, sums| outbox.add(key, sums));
    }

    pub(super) fn finish(mut self) {
        for (key, sums) in self.recent.into_entries() {
            self.outbox.add(key, &sums);
        }
        self.outbox.send_sites();
        self.outbox.files.finish();
    }
}

impl Outbox<'_> {
    #[inline(always)]
    fn add(&mut self, key: Key, sums: &Sums) {
        self.files.add(key, sums);
        let sum = self.by_site_and_call.entry((key.site, key.call));
        sum.or_default().add(sums);
        if self.by_site_and_call.len() == MAX_LOCAL_SITES {
            self.send_sites();
        }
    }

    #[cold]
    fn send_sites(&mut self) {
        for ((site, call), sums) in self.by_site_and_call.drain() {
            let mut by_call = lock(&self.tables.sites[site as usize]);
            by_call.entry(call).or_default().add(&sums);
        }
    }
}
