//! The store queue, which knows byte by byte which store a load must wait for.

use super::touches::Touches;
use crate::line::{Line, Pages, scramble};
use crate::path::Lookahead;
use crate::ring::Ring;

const BUCKETS: usize = 1024;

#[derive(Clone, Copy, Default)]
pub(super) struct Store {
    pub touches: Touches,
    /// The position after its last entry in `written`.
    written_end: u64,
}

/// The bytes that a store writes in one line.
#[derive(Clone, Copy, Default)]
struct Written {
    line: Line,
    bytes: u64,
    store: u64,
    micro_op: u64,
    /// The position after the previous entry of its bucket.
    older_end: u64,
}

pub(super) struct StoreQueue {
    pub stores: Ring<Store>,
    /// The position of the first store that has not retired.
    retired: u64,
    written: Ring<Written>,
    /// For each hash of a line, the position after its youngest entry in `written`.
    buckets: Box<[u64; BUCKETS]>,
}

impl StoreQueue {
    pub fn new() -> Self {
        Self {
            stores: Ring::new(),
            retired: 0,
            written: Ring::new(),
            buckets: Box::new([0; _]),
        }
    }

    /// Adds the store at position `micro_op` of the reorder buffer.
    #[inline]
    pub fn push(&mut self, touches: Touches, micro_op: u64, path: &Lookahead) {
        let store = self.stores.tail();
        for touch in touches.unsent().map(|position| path.touch(position)) {
            let older_end = std::mem::replace(
                &mut self.buckets[bucket(touch.line)],
                self.written.tail() + 1,
            );
            self.written.push(Written {
                line: touch.line,
                bytes: touch.bytes,
                store,
                micro_op,
                older_end,
            });
        }
        self.stores.push(Store {
            touches,
            written_end: self.written.tail(),
        });
    }

    /// Calls `wait_for` with each micro-op that is the last to write one of a load's bytes. If they
    /// supply all the bytes, returns the oldest of their stores.
    #[inline]
    pub fn find_sources(
        &self,
        touches: &Touches,
        path: &Lookahead,
        mut wait_for: impl FnMut(u64),
    ) -> Option<u64> {
        let mut oldest = None;
        let mut whole = true;
        for touch in touches.unsent().map(|position| path.touch(position)) {
            let mut missing = touch.bytes;
            let mut end = self.buckets[bucket(touch.line)];
            while missing != 0 && end > self.written.head() {
                let written = &self.written[end - 1];
                if written.line == touch.line && written.bytes & missing != 0 {
                    missing &= !written.bytes;
                    oldest = Some(written.store.min(oldest.unwrap_or(u64::MAX)));
                    wait_for(written.micro_op);
                }
                end = written.older_end;
            }
            whole &= missing == 0;
        }
        oldest.filter(|_| whole)
    }

    pub fn retire(&mut self) {
        self.retired += 1;
    }

    /// Lets retired stores go in order, each once its lines have come.
    #[inline]
    pub fn drain(&mut self) {
        while self.stores.head() < self.retired
            && let Some(store) = self
                .stores
                .front()
                .filter(|store| store.touches.awaited == 0)
        {
            self.written.drop_before(store.written_end);
            self.stores.drop_front();
        }
    }
}

#[inline]
fn bucket(line: Line) -> usize {
    scramble(line.place(Pages::Virtual)) as usize % BUCKETS
}
