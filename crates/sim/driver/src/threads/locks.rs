//! Finds the words that serve as locks, from how they are used.
//!
//! A trace has no values, so this goes by shape. A lock is taken by an atomic instruction, and freed
//! by a plain store or by an instruction that elsewhere ends what a compare-and-swap began. A
//! writer's lock is taken and freed by compare-and-swap, and notes its owner; its readers count
//! themselves in. Several threads use a lock, and never held it at once, except to read.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::scan::{Action, Event, History, Loaded};

/// A reader leaves room for every core.
const READERS: u8 = u8::MAX;
/// A reader that follows a writer hands the lock to the readers within so many instructions.
const LONGEST_ENTRY: u64 = 32;

/// One holding of a lock.
pub(super) struct Section<'a> {
    pub thread: usize,
    pub taken: &'a Event,
    pub freed: &'a Event,
    /// How many threads may hold the lock meanwhile.
    pub room: u8,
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
    let (mut unlockers, mut written) = (FxHashSet::default(), FxHashSet::default());
    for (&(word, thread), events) in &uses {
        unlockers.extend(freeing_exchanges(events));
        if events.windows(2).any(|it| is_writers(it[0], it[1])) {
            written.insert(word);
        }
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
        for (index, pair) in events.windows(2).enumerate() {
            let (taken, next) = (pair[0], pair[1]);
            let end = match written.contains(&word) {
                true if is_writers(taken, next) => Some((next, 1)),
                true => readers_end(&events[index..]).map(|freed| (freed, READERS)),
                false => (frees(next) && !frees(taken) && taken.action != Action::Wait)
                    .then_some((next, 1)),
            };
            if let Some((freed, room)) = end {
                locks.entry(word).or_default().push(Section {
                    thread,
                    taken,
                    freed,
                    room,
                });
                let is_last = freed.position == events[events.len() - 1].position;
                if is_last || histories[thread].end.is_none() {
                    left_free.insert(word);
                }
            }
        }
    }
    locks.retain(|word, sections| left_free.contains(word) && is_lock(sections));
    locks
}

/// The locks that may well have room for several threads: they are counted in and out, and the
/// traced run never waited for them.
pub(super) fn counted(histories: &[History], locks: &Locks) -> impl Iterator<Item = u64> {
    let events = histories.iter().flat_map(|it| &it.events);
    let awaited = FxHashSet::from_iter(
        events
            .filter(|it| it.action == Action::Wait)
            .map(|it| it.word),
    );
    let counts =
        |it: &Section| it.taken.loaded == Loaded::Word && it.freed.action == Action::Update;
    let unproven = (locks.iter())
        .filter(move |(word, sections)| !awaited.contains(word) && sections.iter().any(counts));
    unproven.map(|(&word, _)| word)
}

fn is_writers(taken: &Event, freed: &Event) -> bool {
    [taken.action, freed.action] == [Action::CompareAndSwap; 2]
        && taken.claims
        && !freed.claims
        && taken.pc != freed.pc
}

/// Where a reader leaves, if the first of a thread's `events` is its entry.
fn readers_end<'a>(events: &[&'a Event]) -> Option<&'a Event> {
    let (taken, rest) = events
        .split_first()
        .filter(|it| it.0.action == Action::Update)?;
    let swaps =
        (rest.iter().copied()).take_while(|it| it.action == Action::CompareAndSwap && !it.claims);
    let later = swaps
        .clone()
        .find(|it| it.position - taken.position > LONGEST_ENTRY);
    later.or(swaps.last())
}

/// A sequentially consistent store is an exchange too. Where a thread only exchanges, those that
/// take a lock and those that free it come in turn, and only the first kind repeats or waits.
fn freeing_exchanges(events: &[&Event]) -> Vec<u64> {
    let mut freeing = Vec::new();
    if events
        .iter()
        .all(|it| matches!(it.action, Action::Exchange | Action::Wait))
    {
        let mut is_held = false;
        for run in events.chunk_by(|it, next| it.pc == next.pc) {
            let (last, frees) = (run[run.len() - 1], is_held && run.len() == 1);
            let exchanges = last.action == Action::Exchange;
            freeing.extend((exchanges && frees).then_some(last.pc));
            is_held = exchanges && !frees && last.is_tested;
        }
    }
    freeing
}

fn is_lock(sections: &[Section]) -> bool {
    let mut exclusive = Vec::from_iter(sections.iter().filter(|it| it.room == 1));
    exclusive.sort_by_key(|section| section.taken.until);
    // Timestamps are coarse, so only an overlap that is certain counts.
    let overlap = |pair: &[&Section]| {
        pair[0].thread != pair[1].thread
            && pair[1].taken.until < pair[0].freed.since
            && pair[0].taken.until < pair[1].freed.since
    };
    sections.iter().any(|it| it.thread != sections[0].thread) && !exclusive.windows(2).any(overlap)
}
