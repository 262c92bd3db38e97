//! A slot's life and the wake-ups around it, under `loom`, which lets a load see any value that the
//! memory model allows. Neither x86-64 nor an emulator on it shows a missing ordering.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use loom::cell::UnsafeCell;
use loom::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, fence};
use wakeline_spool_format::{ProcessKey, RecordKind, Slot};

#[path = "../src/requests.rs"]
mod requests;

#[allow(dead_code)]
#[path = "../src/segment.rs"]
mod segment;

use requests::Requests;
use segment::{SegmentHeader, SlotState, StateCell};

/// A spool of one slot. A record is one byte: the number of its segment.
#[derive(Default)]
struct Spool {
    requests: Requests,
    state: StateCell,
    header: SegmentHeader,
    records: [AtomicU8; 2],
    /// Accessed with each record, except by a recovery. `loom` fails two accesses that are not
    /// ordered, which also shows a read that a later write could overtake.
    accesses: [UnsafeCell<()>; 2],
}

// SAFETY: the cells hold nothing.
unsafe impl Sync for Spool {}

fn writer_of(number: u8) -> ProcessKey {
    ProcessKey {
        pid: number.into(),
        namespace: number.into(),
        generation: number.into(),
        birth: number.into(),
    }
}

impl Spool {
    fn open(&self, number: u8) -> bool {
        let is_claimed = self.state.claim();
        if is_claimed {
            (self.header).start(number.into(), writer_of(number), number.into());
            self.state.set(SlotState::Open);
        }
        is_claimed
    }

    /// Gives the length to publish.
    fn encode(&self, index: usize, number: u8) -> usize {
        self.accesses[index].with_mut(|_| self.records[index].store(number, Relaxed));
        index + 1
    }

    fn fill(&self, number: u8) {
        assert!(self.open(number));
        self.encode(0, number);
        self.header.publish_binaries(self.encode(1, number));
        self.state.set(SlotState::Closed);
    }

    fn read(&self, bytes: usize, is_ordered: bool) -> Vec<u8> {
        let read = |index: usize| {
            if is_ordered {
                self.accesses[index].with(|_| ());
            }
            self.records[index].load(Relaxed)
        };
        (0..bytes).map(read).collect()
    }

    /// How many records the sealer finds, and whether it takes them for all that there will be.
    fn seal(&self) -> Option<(usize, bool)> {
        self.state.holds_segment().then_some(())?;
        let info = self.header.describe(Slot(0), &self.state);
        let copy = (self.header).copy(info.number, &self.state, |bytes| self.read(bytes, true));
        let (copy, number) = (copy.unwrap(), info.number as u8);
        assert_eq!(copy, vec![number; copy.len()]);
        assert_eq!(
            (info.writer, info.image),
            (writer_of(number), number.into())
        );
        assert!(copy.len() >= info.bytes.max(info.binaries_end));
        Some((copy.len(), info.closed))
    }

    fn release(&self) {
        self.state.set(SlotState::Free);
        self.requests.releases.add(1);
    }

    fn count(&self) -> u64 {
        SegmentHeader::read_counts(|| self.header.written[RecordKind::Io as usize].load(Relaxed))
    }
}

/// Runs `first` and `second` at once after `prepare`, and checks what they give.
fn race<A: 'static, B: 'static>(
    prepare: fn(&Spool),
    first: fn(&Spool) -> A,
    second: fn(&Spool) -> B,
    check: fn(&Spool, A, B),
) {
    let mut model = loom::model::Builder::new();
    // Each load still sees every value that it may.
    model.preemption_bound = Some(2);
    // Either is the one that starts, since `loom` misses the race of a store that follows its own
    // thread's load of the same word.
    model.check(move || {
        let (spool, a, b) = run(prepare, first, second);
        check(&spool, a, b);
    });
    model.check(move || {
        let (spool, b, a) = run(prepare, second, first);
        check(&spool, a, b);
    });
}

fn run<A: 'static, B>(
    prepare: fn(&Spool),
    spawned: fn(&Spool) -> A,
    own: fn(&Spool) -> B,
) -> (Arc<Spool>, A, B) {
    let spool = Arc::new(Spool::default());
    prepare(&spool);
    let other = Arc::clone(&spool);
    let thread = loom::thread::spawn(move || spawned(&other));
    let result = own(&spool);
    (spool, thread.join().unwrap(), result)
}

fn opened(spool: &Spool) {
    assert!(spool.open(1));
}

#[test]
fn a_free_slot_goes_to_one_recorder() {
    race(
        |_| (),
        |spool| spool.open(1),
        |spool| spool.open(2),
        |_, first, second| assert_ne!(first, second),
    );
}

#[test]
fn the_sealer_sees_whole_records_and_all_of_a_closed_segment() {
    race(
        opened,
        |spool| {
            spool.header.publish_binaries(spool.encode(0, 1));
            spool.header.publish(spool.encode(1, 1));
            spool.state.set(SlotState::Closed);
        },
        Spool::seal,
        |_, (), sealed| assert!(matches!(sealed, Some((_, false) | (2, true)))),
    );
}

#[test]
fn a_slot_is_written_again_only_once_it_has_been_read_and_then_starts_empty() {
    race(
        |spool| spool.fill(1),
        |spool| {
            spool
                .open(2)
                .then(|| spool.header.publish(spool.encode(0, 2)))
        },
        |spool| {
            assert_eq!(spool.seal(), Some((2, true)));
            spool.release();
            spool.seal()
        },
        |_, _, next| assert!(matches!(next, None | Some((0 | 1, false)))),
    );
}

/// The sealer frees the slot, and a recorder opens it again.
fn reopen(spool: &Spool) {
    spool.state.set(SlotState::Free);
    assert!(spool.open(2));
}

#[test]
fn a_recovery_takes_no_copy_of_a_slot_that_was_reused_under_it() {
    race(
        |spool| spool.fill(1),
        |spool| {
            reopen(spool);
            spool.header.publish(spool.encode(0, 2));
        },
        |spool| (spool.header).copy(1, &spool.state, |bytes| spool.read(bytes, false)),
        |_, (), copy| assert!(copy.is_none_or(|copy| copy == [1, 1])),
    );
}

#[test]
fn a_recovery_that_finds_the_next_segments_number_finds_the_rest_of_its_header() {
    race(
        |spool| spool.fill(1),
        reopen,
        |spool| {
            let info = spool.header.describe(Slot(0), &spool.state);
            (info.number == 2).then_some((info.writer, info.image, info.bytes, info.binaries_end))
        },
        |_, (), next| assert!(next.is_none_or(|next| next == (writer_of(2), 2, 0, 0))),
    );
}

#[test]
fn a_record_that_is_counted_is_in_the_next_copy() {
    race(
        opened,
        |spool| (spool.header).publish_counted(spool.encode(0, 1), RecordKind::Io, 1),
        |spool| (spool.count(), spool.seal().unwrap().0),
        |_, (), (counted, copied)| assert!(counted <= copied as u64),
    );
}

#[test]
fn a_record_whose_withdrawal_was_copied_is_not_counted() {
    race(
        |spool| {
            opened(spool);
            (spool.header).publish_counted(spool.encode(0, 1), RecordKind::Io, 1);
        },
        |spool| (spool.header).publish_withdrawal(spool.encode(1, 1), RecordKind::Io),
        |spool| (spool.seal().unwrap().0, spool.count()),
        |_, (), seen| assert!(matches!(seen, (1, 0 | 1) | (2, 0))),
    );
}

/// Whether a futex that was read as `seen` would keep its reader asleep, now that nobody will wake it.
fn sleeps_on(count: &requests::EventCount, seen: u32) -> bool {
    count.futex().load(Relaxed) == seen
}

#[test]
fn the_sealer_does_not_sleep_through_a_closed_segment() {
    race(
        opened,
        |spool| {
            spool.state.set(SlotState::Closed);
            spool.requests.doorbell.add(1);
        },
        |spool| (spool.requests.doorbell.get(), spool.state.get()),
        |spool, (), (seen, state)| {
            assert!(state == SlotState::Closed || !sleeps_on(&spool.requests.doorbell, seen));
        },
    );
}

#[test]
fn a_recorder_does_not_sleep_through_a_free_slot() {
    race(
        |spool| spool.fill(1),
        Spool::release,
        |spool| (spool.requests.releases.get(), spool.open(2)),
        |spool, (), (seen, is_open)| assert!(is_open || !sleeps_on(&spool.requests.releases, seen)),
    );
}

#[test]
fn the_sealer_learns_of_a_want_and_finds_the_segment_that_was_closed_before() {
    race(
        opened,
        |spool| {
            spool.state.set(SlotState::Closed);
            if spool.requests.want_slot() {
                spool.requests.doorbell.add(1);
            }
        },
        |spool| {
            let seen = spool.requests.doorbell.get();
            (seen, spool.requests.take_want().then(|| spool.state.get()))
        },
        |spool, (), (seen, found)| match found {
            Some(state) => assert_eq!(state, SlotState::Closed),
            None => assert!(!sleeps_on(&spool.requests.doorbell, seen)),
        },
    );
}

#[test]
fn a_refusal_holds_only_until_the_next_release() {
    race(
        |spool| spool.fill(1),
        |spool| {
            (spool.requests).give_up_waiting(spool.requests.releases.get());
            spool.release();
        },
        |spool| {
            let seen = spool.requests.releases.get();
            (seen, spool.requests.has_given_up(seen))
        },
        |spool, (), seen| {
            assert_ne!(seen, (1, true));
            assert!(spool.requests.has_given_up(0));
        },
    );
}

#[test]
fn a_flush_that_is_done_has_logged_what_was_recorded_before_it_was_asked_for() {
    // The second record stands for the log.
    race(
        opened,
        |spool| {
            spool.requests.serve_flushes(|| {
                let (records, _) = spool.seal().unwrap();
                spool.encode(1, records as u8);
            });
        },
        |spool| {
            spool.header.publish(spool.encode(0, 1));
            let is_done = spool.requests.ask_flush();
            loom::thread::yield_now();
            is_done().then(|| spool.read(2, true)[1])
        },
        |_, (), logged| assert!(matches!(logged, None | Some(1))),
    );
}
