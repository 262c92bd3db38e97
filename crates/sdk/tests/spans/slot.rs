//! Every interleaving of threads that open and close sessions, under `loom`.

use loom::cell::UnsafeCell;
use loom::sync::Arc;
use loom::sync::atomic::{AtomicPtr, AtomicU32};
use loom::thread;

#[path = "../../src/session/slot.rs"]
mod subject;

/// Stands for the recorder, which only the holder of the slot may attach or detach. `loom` fails
/// any two accesses that are not ordered.
struct World {
    slot: subject::SessionSlot<u32>,
    changes: UnsafeCell<u32>,
}

// SAFETY: that the cell is never shared unsoundly is what `loom` checks.
unsafe impl Sync for World {}

const PID: u32 = 7;

impl World {
    fn new(holder: u32) -> Arc<Self> {
        let slot = subject::SessionSlot {
            holder: AtomicU32::new(holder),
            session: AtomicPtr::new(std::ptr::null_mut()),
        };
        if holder != 0 {
            slot.fill(holder, u32::MAX);
        }
        let changes = UnsafeCell::new(0);
        Arc::new(Self { slot, changes })
    }

    fn change(&self) -> u32 {
        // SAFETY: as for `Sync`.
        self.changes.with_mut(|changes| unsafe {
            *changes += 1;
            *changes
        })
    }

    fn open(&self) -> bool {
        let claimed = self.slot.claim(PID);
        if claimed {
            self.slot.fill(PID, self.change());
        }
        claimed
    }

    fn close(&self) -> bool {
        let taken = self.slot.take(PID);
        if let Some(opened_at) = taken {
            assert_eq!(self.change(), opened_at + 1);
            self.slot.vacate();
        }
        taken.is_some()
    }
}

#[test]
fn each_session_is_opened_alone_and_closed_once() {
    // Vacant, and as the child of a fork finds it.
    for holder in [0, PID - 1] {
        loom::model(move || {
            let world = World::new(holder);
            let run = |world: Arc<World>| (world.open(), world.close());
            let other = thread::spawn({
                let world = Arc::clone(&world);
                move || run(world)
            });
            let outcomes = [run(Arc::clone(&world)), other.join().unwrap()];
            let opened = outcomes.iter().filter(|it| it.0).count();
            let closed = outcomes.iter().filter(|it| it.1).count();
            assert!(opened > 0);
            assert_eq!(opened, closed + usize::from(world.close()));
        });
    }
}
