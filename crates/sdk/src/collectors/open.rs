//! What one thread has begun and not yet ended.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread::LocalKey;

use super::{CollectorError, shared_count};
use crate::transport::{self, DropCause, Kind};

/// Bounds the memory of a program that never ends what it begins.
const MAX_OPEN: usize = 1024;

pub(super) struct Open<T> {
    generation: u32,
    last_serial: u64,
    /// With their tokens, oldest first.
    pub items: Vec<(u64, T)>,
}

pub(super) type Key<T> = &'static LocalKey<RefCell<Open<T>>>;

impl<T> Open<T> {
    pub const fn new() -> RefCell<Self> {
        RefCell::new(Self {
            generation: 0,
            last_serial: 0,
            items: Vec::new(),
        })
    }

    /// Adds an item and returns its token.
    pub fn push(&mut self, item: T) -> u64 {
        // Serials come in batches, so that another thread's token matches none of this thread's.
        const BATCH: u64 = 1024;
        static TAKEN: AtomicU64 = AtomicU64::new(0);
        if self.last_serial.is_multiple_of(BATCH) {
            self.last_serial = TAKEN.fetch_add(BATCH, Relaxed);
        }
        self.last_serial += 1;
        let token = shared_count::tagged(self.generation, self.last_serial);
        self.items.push((token, item));
        token
    }
}

/// `None` while nothing records.
fn reach<T, R>(key: Key<T>, work: impl FnOnce(&mut Open<T>) -> R) -> Option<Result<R, DropCause>> {
    let generation = Some(transport::generation()).filter(|it| *it != 0)?;
    let result = key.try_with(|open| {
        let mut open = open.try_borrow_mut().map_err(|_| DropCause::Nesting)?;
        if open.generation != generation {
            open.generation = generation;
            open.items.clear();
        }
        Ok(work(&mut open))
    });
    Some(result.unwrap_or(Err(DropCause::Teardown)))
}

/// Runs `work` on this generation's items, or counts a drop if they are out of reach.
pub(super) fn with<T, R>(
    key: Key<T>,
    kind: Kind,
    work: impl FnOnce(&mut Open<T>) -> R,
) -> Option<R> {
    let result = reach(key, work)?;
    (result.map_err(|cause| transport::count_drop(kind, cause))).ok()
}

/// Runs `work`, which pushes one item, if there is room. Returns the token, or 0.
pub(super) fn begin<T>(key: Key<T>, kind: Kind, work: impl FnOnce(&mut Open<T>) -> u64) -> u64 {
    let token = with(key, kind, |open| {
        if open.items.len() < MAX_OPEN {
            return work(open);
        }
        transport::count_drop(kind, DropCause::Nesting);
        0
    });
    token.unwrap_or(0)
}

/// Runs `work` with the position of the token's item. A token from another generation is left
/// alone: guards outlive sessions, and a forked child drops its parent's.
pub(super) fn end<T>(
    key: Key<T>,
    kind: Kind,
    token: u64,
    work: impl FnOnce(&mut Open<T>, usize),
) -> Result<(), CollectorError> {
    if token == 0 || !shared_count::is_of(transport::generation(), token) {
        return Ok(());
    }
    let ended = with(key, kind, |open| {
        let Some(position) = open.items.iter().rposition(|item| item.0 == token) else {
            transport::count_drop(kind, DropCause::Unbalanced);
            return Err(CollectorError::Unbalanced);
        };
        work(open, position);
        Ok(())
    });
    ended.unwrap_or(Ok(()))
}

/// Runs `work` on this generation's items. Nothing is lost if they are out of reach.
pub(super) fn items<T, R: Default>(key: Key<T>, work: impl FnOnce(&mut Vec<(u64, T)>) -> R) -> R {
    let result = reach(key, |open| work(&mut open.items));
    result.and_then(Result::ok).unwrap_or_default()
}

/// Moves the items above `height` to `lifted`.
pub(super) fn lift<T>(key: Key<T>, height: usize, lifted: &mut Vec<(u64, T)>) {
    items(key, |items| {
        lifted.extend(items.drain(height.min(items.len())..))
    });
}

/// Puts them back, and gives the height beneath them.
pub(super) fn restore<T>(key: Key<T>, lifted: &mut Vec<(u64, T)>) -> usize {
    items(key, |items| {
        let height = items.len();
        items.append(lifted);
        height
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_two_threads_get_the_same_token() {
        let mut lists = [Open::new(), Open::new()];
        let tokens = (0..5000).map(|turn| lists[turn % 2].get_mut().push(()));
        let tokens = std::collections::BTreeSet::from_iter(tokens);
        assert!(tokens.len() == 5000 && !tokens.contains(&0));
    }
}
