//! The system call sites of each object, so that only the first process of a run searches it.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Lists of words, one after another. Each follows a word with its key and its length.
///
/// Room is claimed by writing the length, and the key comes last. So a writer that is killed leaves
/// a list that nobody finds and everybody can skip.
#[derive(Clone, Copy)]
pub struct SiteCache<'a>(pub(crate) &'a [AtomicU64]);

const LENGTH: u64 = 0xffff;

impl<'a> SiteCache<'a> {
    /// The room that it gets in a spool of this size.
    pub(crate) fn words_for(spool_bytes: u64) -> usize {
        (spool_bytes >> 16).min(4096) as usize
    }

    fn heading(key: u64) -> u64 {
        (key | 1 << 63) & !LENGTH
    }

    /// The list under `key`.
    pub fn get(self, key: u64) -> Option<impl Iterator<Item = u64> + Clone + 'a> {
        let mut rest = self.0;
        loop {
            let heading = rest.first()?.load(Acquire);
            let (_, list) = rest
                .split_off(..(heading & LENGTH) as usize)?
                .split_first()?;
            if heading & !LENGTH == Self::heading(key) {
                return Some(list.iter().map(|word| word.load(Relaxed)));
            }
        }
    }

    /// Adds a list, if there is room.
    pub fn put(self, key: u64, list: impl ExactSizeIterator<Item = u64>) -> Option<()> {
        let (mut rest, length) = (self.0, list.len() + 1);
        loop {
            let (heading, room) = rest.get(..length)?.split_first()?;
            match heading.compare_exchange(0, length as u64, Relaxed, Relaxed) {
                Ok(_) => {
                    (room.iter().zip(list)).for_each(|(place, word)| place.store(word, Relaxed));
                    heading.store(Self::heading(key) | length as u64, Release);
                    return Some(());
                }
                Err(other) => rest = rest.get((other & LENGTH).max(1) as usize..)?,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_found_past_one_whose_writer_was_killed_until_the_room_is_full() {
        let words = [2, 0, 0, 0, 0, 0, 0].map(AtomicU64::new);
        let (cache, key) = (SiteCache(&words), |key: u64| key << 32);
        assert!(cache.get(key(0)).is_none());
        assert!(cache.put(key(1), [].into_iter()).is_some());
        assert!(cache.put(key(2), [7, 0].into_iter()).is_some());
        assert!(cache.put(key(3), [8].into_iter()).is_none());
        assert_eq!(cache.get(key(1)).unwrap().count(), 0);
        assert!(cache.get(key(2)).unwrap().eq([7, 0]));
        assert!(cache.get(key(3)).is_none());
    }
}
