//! One thread's sums, on their way to the shared tables.

use super::files::Batches;
use super::tally::{CallKey, Key, Tally};
use super::{Tables, lock};
use crate::Totals;
use crate::by_site::BySite;
use crate::sums::Sums;

/// The pairs of a site and a call that a thread sums before it flushes them.
const MAX_LOCAL_SITES: usize = 7000;
/// So many slots stay in a core's nearest cache.
const SLOT_BITS: u32 = 7;

/// The key of a slot that holds nothing.
const FREE: Key = Key {
    site: u32::MAX,
    call: CallKey(0),
    file: 0,
};

/// What one thread has summed and not yet added to the tables.
pub(super) struct Worker<'a> {
    /// Direct-mapped. Programs repeat themselves, so most events end here.
    recent: Box<[(Key, Tally); 1 << SLOT_BITS]>,
    pending: Pending<'a>,
}

/// What has left those slots. A site that visits many files keeps leaving them, and is summed again
/// here so that threads do not queue for its row.
struct Pending<'a> {
    tables: &'a Tables,
    files: Batches<'a>,
    by_site: BySite<CallKey, Tally>,
    by_kind: [Tally; CallKey::KINDS],
}

impl<'a> Worker<'a> {
    pub(super) fn new(tables: &'a Tables) -> Self {
        Self {
            recent: Box::new([(FREE, Tally::default()); _]),
            pending: Pending {
                tables,
                files: Batches::new(&tables.files),
                by_site: BySite::default(),
                by_kind: Default::default(),
            },
        }
    }

    pub(super) fn add(&mut self, key: Key, sums: &Sums) {
        self.tally(key, sums.into());
    }

    #[inline(always)]
    pub(super) fn tally(&mut self, key: Key, tally: Tally) {
        // Neighbouring sites of one file and call never share a slot.
        let mixed =
            (key.file ^ key.call.0 << 16).wrapping_mul(0x9e37_79b1) >> (u32::BITS - SLOT_BITS);
        let slot = key.site.wrapping_add(mixed) as usize % self.recent.len();
        let slot = &mut self.recent[slot];
        if slot.0 != key {
            self.pending.take(slot, key);
        }
        slot.1.add(&tally);
    }

    /// The totals of what was added since the last time.
    pub(super) fn end_block(&mut self) -> Totals {
        for slot in self.recent.iter_mut() {
            self.pending.take(slot, FREE);
        }
        if self.pending.by_site.len() >= MAX_LOCAL_SITES {
            self.pending.send_sites();
        }
        let mut totals = Totals::default();
        for (call, tally) in (0..)
            .map(CallKey)
            .zip(std::mem::take(&mut self.pending.by_kind))
        {
            totals.add(&Totals::counted_once(call.role(), &tally.sums(call)));
        }
        totals
    }

    pub(super) fn finish(mut self) {
        self.end_block();
        self.pending.send_sites();
        self.pending.files.finish();
    }
}

impl Pending<'_> {
    /// Empties a slot for the `next` key.
    #[inline(always)]
    fn take(&mut self, slot: &mut (Key, Tally), next: Key) {
        let (key, tally) = &*slot;
        if key.site != FREE.site {
            self.files.add(slot);
            self.by_kind[key.call.kind()].add(tally);
            self.by_site.get(key.site, key.call).add(tally);
        }
        *slot = (next, Tally::default());
    }

    fn send_sites(&mut self) {
        for ((site, call), tally) in self.by_site.drain() {
            let mut by_call = lock(&self.tables.sites[site as usize]);
            by_call.entry(call).or_default().add(&tally.sums(call));
        }
    }
}
