//! What the traces leave open about how their threads wait.

use std::collections::{BTreeMap, BTreeSet};

use super::locks::{self, Locks};
use super::scan::{Action, History};
use super::semaphores::Semaphore;

/// The counters of a barrier or a condition variable lie within so many bytes of its waiters' word.
const OBJECT_BYTES: u64 = 64;

/// A sentence about the first word of each kind.
pub(super) fn find(
    histories: &[History],
    locks: &Locks,
    semaphores: &BTreeMap<u64, Semaphore>,
) -> impl Iterator<Item = String> + use<> {
    let guess = (semaphores.iter())
        .find_map(|(&word, it)| Some((word, it.guessed_count()?)))
        .or_else(|| Some((locks::counted(histories, locks).next()?, 1)));
    let guess = guess.map(|(word, count)| {
        format!(
            "no thread waited for the semaphore or lock at {word:#x} in the traced run, so it is \
             taken to admit {count} at a time; if it admits more, the threads wait too long here; \
             trace a longer run"
        )
    });
    let is_unexplained = |word: &u64| !locks.contains_key(word) && !semaphores.contains_key(word);
    let counter = counters(histories).into_iter().find(is_unexplained).map(|word| {
        format!(
            "the threads share an atomic counter at {word:#x}; if it deals out work, as a dynamic \
             schedule does, each keeps its share of the traced run, and if it is a ticket lock, \
             they wait only where that run did; for exact times use a static schedule or a mutex"
        )
    });
    guess.into_iter().chain(counter)
}

/// The words that several threads count in with one instruction, and one of them repeatedly.
fn counters(histories: &[History]) -> BTreeSet<u64> {
    let (mut counts, mut woken) = (BTreeMap::<_, BTreeMap<_, u64>>::new(), BTreeSet::new());
    for (thread, history) in histories.iter().enumerate() {
        for event in &history.events {
            match event.action {
                Action::Update => {
                    *counts
                        .entry((event.word, event.pc))
                        .or_default()
                        .entry(thread)
                        .or_default() += 1;
                }
                Action::Wake(_) => _ = woken.insert(event.word),
                _ => {}
            }
        }
    }
    counts.retain(|&(word, _), threads| {
        let object = word.saturating_sub(OBJECT_BYTES)..=word.saturating_add(OBJECT_BYTES);
        threads.len() > 1
            && threads.values().any(|&count| count > 1)
            && woken.range(object).next().is_none()
    });
    counts.into_keys().map(|(word, _)| word).collect()
}
