//! Finds the words that serve as locks, from how they are used.
//!
//! A trace has no values, so this goes by shape. A lock is taken by an atomic instruction, and freed
//! by a plain store or by an instruction that elsewhere ends what a compare-and-swap began. A
//! writer's lock is taken and freed by compare-and-swap, and notes its owner. Several threads use it,
//! and never held it at once.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::scan::{Action, Event, History};

/// One holding of a lock.
pub(super) struct Section<'a> {
    pub thread: usize,
    pub taken: &'a Event,
    pub freed: &'a Event,
}

/// The sections of each lock, by its address.
pub(super) type Locks<'a> = BTreeMap<u64, Vec<Section<'a>>>;

pub(super) fn find(histories: &[History]) -> Locks<'_> {
    let mut uses = BTreeMap::<_, Vec<&Event>>::new();
    for (thread, history) in histories.iter().enumerate() {
        let on_words = |it: &&Event| it.action.writes() || it.action == Action::Wait;
        for event in history.events.iter().filter(on_words) {
            uses.entry((event.word, thread)).or_default().push(event);
        }
    }
    let mut unlockers = FxHashSet::default();
    for (&(_, thread), events) in &uses {
        let mut runs = events
            .chunk_by(|it, next| {
                it.action != Action::Store && next.action != Action::CompareAndSwap
            })
            .peekable();
        while let Some(run) = runs.next() {
            if let [first, .., last] = run
                && first.action == Action::CompareAndSwap
                && matches!(last.action, Action::Exchange | Action::Update)
                && (runs.peek().is_some() || histories[thread].end.is_some())
            {
                unlockers.insert(last.pc);
            }
        }
    }
    let mut locks = BTreeMap::<_, Vec<_>>::new();
    // The words that some thread left free. Without one, the work between sections would pass for them.
    let mut left_free = FxHashSet::default();
    for ((word, thread), events) in uses {
        let frees = |event: &Event| event.action == Action::Store || unlockers.contains(&event.pc);
        let swaps = |event: &Event| event.action == Action::CompareAndSwap;
        for (index, pair) in events.windows(2).enumerate() {
            let (taken, freed) = (pair[0], pair[1]);
            let is_writers = swaps(taken)
                && taken.claims
                && swaps(freed)
                && !freed.claims
                && taken.pc != freed.pc;
            if is_writers || frees(freed) && !frees(taken) && taken.action != Action::Wait {
                locks.entry(word).or_default().push(Section {
                    thread,
                    taken,
                    freed,
                });
                if index + 2 == events.len() || histories[thread].end.is_none() {
                    left_free.insert(word);
                }
            }
        }
    }
    locks.retain(|word, sections| left_free.contains(word) && is_lock(sections));
    locks
}

fn is_lock(sections: &mut [Section]) -> bool {
    sections.sort_by_key(|section| section.taken.until);
    // Timestamps are coarse, so only an overlap that is certain counts.
    let overlap = |pair: &[Section]| {
        pair[0].thread != pair[1].thread
            && pair[1].taken.until < pair[0].freed.since
            && pair[0].taken.until < pair[1].freed.since
    };
    sections.iter().any(|it| it.thread != sections[0].thread) && !sections.windows(2).any(overlap)
}
