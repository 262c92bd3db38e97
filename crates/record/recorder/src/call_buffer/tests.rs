use std::collections::BTreeSet;
use std::vec::Vec;

use super::*;
use crate::thread::MAX_NESTING;

fn canaries() -> [Canary; MAX_NESTING] {
    core::array::from_fn(|_| Canary::new())
}

fn hold_all(canaries: &[Canary]) -> Vec<&'static CallBuffer> {
    canaries.iter().map(|it| acquire(it).unwrap()).collect()
}

#[test]
fn calls_in_progress_never_share_a_buffer_and_later_ones_reuse_it() {
    let canaries = canaries();
    let held = hold_all(&canaries);
    let distinct = BTreeSet::from_iter(held.iter().map(|it| ptr::from_ref(*it)));
    assert_eq!(distinct.len(), MAX_NESTING);
    held[5].release();
    assert!(ptr::eq(acquire(&Canary::new()).unwrap(), held[5]));
}

#[test]
#[cfg_attr(miri, ignore = "asks the kernel whether the canary is readable")]
fn the_buffer_of_a_call_that_vanished_is_repaired_and_reused() {
    let vanished = Canary::new();
    let buffer = acquire(&vanished).unwrap();
    buffer.are_records_lent.store(true, Ordering::Relaxed);
    buffer.is_scratch_lent.store(true, Ordering::Relaxed);
    vanished.0.store(0, Ordering::Relaxed);
    assert!(ptr::eq(acquire(&Canary::new()).unwrap(), buffer));
    assert!(!buffer.are_records_lent.load(Ordering::Relaxed));
    assert!(!buffer.is_scratch_lent.load(Ordering::Relaxed));
}

#[test]
fn a_call_that_was_evicted_is_lent_nothing() {
    let (canaries, newcomer) = (canaries(), Canary::new());
    let held = hold_all(&canaries);
    assert!(ptr::eq(acquire(&newcomer).unwrap(), held[0]));
    // SAFETY: neither call has borrowed anything.
    unsafe {
        assert_eq!(held[0].with_records(&canaries[0], |_| ()), None);
        assert_eq!(held[0].with_scratch(&canaries[0], |_| ()), None);
        assert_eq!(held[0].with_records(&newcomer, |_| ()), Some(()));
    }
}

#[test]
fn a_buffer_is_not_evicted_while_a_part_is_lent() {
    let canaries = canaries();
    let held = hold_all(&canaries);
    let interrupt = || {
        let newcomers = [self::canaries(), self::canaries()];
        for (buffer, canary) in hold_all(newcomers.as_flattened())
            .iter()
            .zip(newcomers.as_flattened())
        {
            assert!(!ptr::eq(*buffer, held[0]) && !ptr::eq(*buffer, held[1]));
            if buffer.is_held_by(canary) {
                buffer.release();
            }
        }
    };
    // SAFETY: each call borrows once.
    let lent = unsafe {
        held[0].with_records(&canaries[0], |_| {
            held[1].with_scratch(&canaries[1], |_| interrupt())
        })
    };
    assert_eq!(lent, Some(Some(())));
}
