//! Counts the files of a site that uses many, with one bit a file.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

/// A set of file rows that threads fill without a lock. It takes no memory until it is started.
#[derive(Default)]
pub(super) struct FileSet {
    /// The inner `None` is a set that the budget had no room for.
    words: OnceLock<Option<Vec<AtomicU64>>>,
}

impl FileSet {
    #[inline]
    pub(super) fn is_started(&self) -> bool {
        self.words.get().is_some()
    }

    /// Makes room for `files` rows, if `spare_words` allows.
    pub(super) fn start(&self, files: usize, spare_words: &AtomicUsize) {
        self.words
            .get_or_init(|| grown(Vec::new(), files, spare_words));
    }

    /// The same for a set that may already hold rows. One that is not started stays so.
    pub(super) fn grow(&mut self, files: usize, spare_words: &AtomicUsize) {
        if let Some(words) = self.words.get_mut() {
            *words = words.take().and_then(|it| grown(it, files, spare_words));
        }
    }

    /// The word that holds a file's bit, or 0. Reading it ahead brings it into the cache.
    #[inline]
    pub(super) fn word_of(&self, file: u32) -> u64 {
        let words = self.words.get().and_then(Option::as_ref);
        words.map_or(0, |words| words[file as usize / 64].load(Relaxed))
    }

    #[inline]
    pub(super) fn insert(&self, file: u32) {
        if let Some(Some(words)) = self.words.get() {
            let (word, bit) = (&words[file as usize / 64], 1 << (file % 64));
            // Looking first lets the cores share the line once its bits are set.
            if word.load(Relaxed) & bit == 0 {
                word.fetch_or(bit, Relaxed);
            }
        }
    }

    /// `None` if the set was not started, or had no room.
    pub(super) fn count(&self) -> Option<u64> {
        let words = self.words.get()?.as_ref()?.iter();
        Some(
            words
                .map(|it| u64::from(it.load(Relaxed).count_ones()))
                .sum(),
        )
    }
}

fn grown(mut words: Vec<AtomicU64>, files: usize, spare: &AtomicUsize) -> Option<Vec<AtomicU64>> {
    let more = files.div_ceil(64) - words.len();
    let take = |spare: usize| spare.checked_sub(more);
    spare.fetch_update(Relaxed, Relaxed, take).ok()?;
    words.reserve_exact(more);
    words.resize_with(files.div_ceil(64), AtomicU64::default);
    Some(words)
}
