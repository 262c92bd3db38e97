//! Words that threads wait for: the variable of a spin loop, or what is checked before a wait on a
//! condition variable.
//!
//! A thread that came late found such a word ready, and left no wait in its trace. Here it may come
//! early. So a look at the word waits for each other thread's first change since the last look. To
//! wait for the latest change would make a queue's two ends take turns.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::WaitKind;
use super::locks::Locks;
use super::order::Edge;
use super::scan::{Action, Event, History};

/// A wait on a condition variable comes within so many events of letting its lock go.
const EVENTS_BEFORE_WAIT: usize = 4;

pub(super) fn find(histories: &[History], locks: &Locks) -> FxHashSet<u64> {
    let mut flags = FxHashSet::default();
    for history in histories {
        let spins = |event: &&Event| {
            let first = (history.spins).binary_search_by_key(&event.position, |it| it.first);
            event.action == Action::Wait && first.is_ok()
        };
        flags.extend(history.events.iter().filter(spins).map(|it| it.word));
    }
    for section in locks.values().flatten() {
        let history = &histories[section.thread];
        let freed = (history.events).partition_point(|it| it.position <= section.freed.position);
        let mut next = (history.events[freed..].iter())
            .take(EVENTS_BEFORE_WAIT)
            .take_while(|it| !locks.contains_key(&it.word) || matches!(it.action, Action::Wake(_)));
        if next.any(|it| it.action == Action::Wait) {
            flags.extend(history.checked_after(section.taken));
        }
    }
    flags.retain(|word| !locks.contains_key(word));
    flags
}

pub(super) fn edges(histories: &[History], flags: &FxHashSet<u64>) -> Vec<Edge> {
    let mut changes = BTreeMap::<_, Vec<_>>::new();
    for (thread, history) in histories.iter().enumerate() {
        for event in
            (history.events.iter()).filter(|it| it.action.writes() && flags.contains(&it.word))
        {
            changes.entry((event.word, thread)).or_default().push(event);
        }
    }
    let mut edges = Vec::new();
    for (thread, history) in histories.iter().enumerate() {
        let mut last_looks = BTreeMap::new();
        for look in history.events.iter().filter(|it| it.action == Action::Look) {
            let before = last_looks.insert(look.word, look.since).unwrap_or(0);
            for (&(_, other), changes) in changes.range((look.word, 0)..=(look.word, usize::MAX)) {
                let first = changes.get(changes.partition_point(|it| it.until <= before));
                if let Some(change) = first.filter(|it| other != thread && it.until <= look.since) {
                    edges.push(Edge {
                        waiter: (thread, look.position),
                        awaited: (other, change.position),
                        kind: WaitKind::Condition,
                        stack: look.stack,
                    });
                }
            }
        }
    }
    edges
}
