//! The collectors' shared memory under every interleaving: their own source, on loom's atomics.

#[path = "../../src/collectors/scopes/mark.rs"]
mod mark;
#[path = "../../src/collectors/shared_count.rs"]
mod shared_count;

use loom::sync::Arc;
use loom::sync::atomic::{self, AtomicU32, AtomicU64, Ordering::Relaxed};
use loom::thread;

#[test]
fn a_budget_is_never_overspent_and_a_refusal_spends_nothing() {
    loom::model(|| {
        let spent = Arc::new(AtomicU64::new(shared_count::tagged(1, 99)));
        let spend = |spent: &AtomicU64, bytes| {
            shared_count::add(spent, || 2, bytes, 10).map_or(0, |_| bytes)
        };
        let other = spent.clone();
        let rival = thread::spawn(move || spend(&other, 6));
        let granted = spend(&spent, 7) + spend(&spent, 3) + rival.join().unwrap();
        assert!(granted == 9 || granted == 10);
        let spent = spent.load(Relaxed);
        assert_eq!(spent, shared_count::tagged(2, granted));
    });
}

#[test]
fn numbers_stay_unique_while_a_session_changes() {
    loom::model(|| {
        let shared = Arc::new((AtomicU64::new(0), AtomicU32::new(1)));
        let next = |(word, generation): &(AtomicU64, AtomicU32)| {
            shared_count::add(word, || generation.load(Relaxed), 1, u64::MAX).unwrap()
        };
        let other = shared.clone();
        let late = thread::spawn(move || next(&other));
        shared.1.store(2, Relaxed);
        let (first, second) = (next(&shared), next(&shared));
        let late = late.join().unwrap();
        assert!(first < second && late != first && late != second);
    });
}

#[test]
fn a_scope_that_is_entered_during_a_change_sees_it() {
    // With the higher mark, left from before the scope, the changer finds nothing to raise.
    for old_mark in [0, 100] {
        loom::model(move || {
            let shared = Arc::new((AtomicU64::new(1), AtomicU64::new(old_mark)));
            let other = shared.clone();
            let changer = thread::spawn(move || {
                other.0.store(7, Relaxed);
                mark::announce(7, [&other.1].into_iter());
            });
            mark::restart(&shared.1, || Some(shared.0.load(Relaxed)));
            changer.join().unwrap();
            assert_eq!(mark::restart(&shared.1, || None), Some(7));
        });
    }
}

#[test]
fn a_brief_peak_falls_on_one_side_of_a_scopes_border() {
    loom::model(|| {
        let shared = Arc::new((AtomicU64::new(0), AtomicU64::new(0)));
        let other = shared.clone();
        let changer = thread::spawn(move || {
            for value in [9, 2] {
                other.0.store(value, Relaxed);
                mark::announce(value, [&other.1].into_iter());
            }
        });
        let before = mark::restart(&shared.1, || Some(shared.0.load(Relaxed)));
        changer.join().unwrap();
        assert_eq!(before.max(mark::restart(&shared.1, || None)), Some(9));
    });
}
