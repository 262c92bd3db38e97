//! One thread's sums, on their way to the shared tables.

use rustc_hash::FxHashMap;

use super::cache::Cache;
use super::files::Batches;
use super::{CallKey, Key, Tables, lock};
use crate::sums::{Role, Sums};

/// The pairs of a site and a call that a thread sums before it flushes them.
const MAX_LOCAL_SITES: usize = 7000;

/// What one thread has summed and not yet added to the tables.
pub(super) struct Worker<'a> {
    recent: Cache<Key>,
    pending: Pending<'a>,
}

/// What has left the cache. A site that visits many files keeps leaving it, and is summed again
/// here so that threads do not queue for its row.
struct Pending<'a> {
    tables: &'a Tables,
    files: Batches<'a>,
    by_site_and_call: FxHashMap<(u32, CallKey), Sums>,
    by_role: [Sums; Role::ALL.len()],
}

impl<'a> Worker<'a> {
    pub(super) fn new(tables: &'a Tables) -> Self {
        Self {
            recent: Cache::new(),
            pending: Pending {
                tables,
                files: Batches::new(&tables.files),
                by_site_and_call: FxHashMap::default(),
                by_role: Default::default(),
            },
        }
    }

    pub(super) fn add(&mut self, key: Key, sums: &Sums) {
        self.sums_of(key).add(sums);
    }

    /// Where to add what belongs to `key`.
    #[inline(always)]
    pub(super) fn sums_of(&mut self, key: Key) -> &mut Sums {
        let pending = &mut self.pending;
        self.recent.sums_of(key, |key, sums| pending.add(key, sums))
    }

    /// The sums of what was added since the last time, by role.
    pub(super) fn end_block(&mut self) -> [Sums; Role::ALL.len()] {
        self.recent.drain(|key, sums| self.pending.add(key, sums));
        std::mem::take(&mut self.pending.by_role)
    }

    pub(super) fn finish(mut self) {
        self.end_block();
        self.pending.send_sites();
        self.pending.files.finish();
    }
}

impl Pending<'_> {
    #[inline(never)]
    fn add(&mut self, key: Key, sums: &Sums) {
        self.files.add(key, sums);
        self.by_role[key.call.role() as usize].add(sums);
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
