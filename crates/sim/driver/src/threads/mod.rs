//! Finds where a program's threads wait for each other, by reading their traces in advance.
//!
//! It needs neither symbols nor a particular library. Locks are kept exclusive, in whatever order
//! the simulated threads come to them. Every other wait ends where it did in the traced run.

mod doubts;
mod flags;
mod locks;
mod order;
mod scan;
mod semaphores;
mod stacks;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use wakeline_sim::{Cue, Script};
use wakeline_sim_trace::Stream;

use crate::placement::{Assignment, Selection};
use order::Point;
use scan::{History, scan};
use stacks::Stacks;

/// A mark is a thread's turn on its core, above this many bits of a position.
const POSITION_BITS: u32 = 44;

/// What a thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WaitKind {
    /// Its own creation.
    Start,
    /// A lock that another thread holds.
    Lock,
    /// The other threads' arrival.
    Barrier,
    /// A condition variable, a semaphore, or any other word that another thread changes.
    Condition,
    /// Another thread's end.
    Join,
}

impl WaitKind {
    /// Its name in the outputs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::Lock => "lock",
            Self::Barrier => "barrier",
            Self::Condition => "condition",
            Self::Join => "join",
        }
    }
}

/// A place at which threads wait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WaitSite {
    /// What they wait for.
    pub kind: WaitKind,
    /// The address space of their program.
    pub address_space: u64,
    /// The instruction and its callers. For a start, those that made the thread. Once their source
    /// is known, only the one that the wait is charged to remains.
    pub stack: Vec<u64>,
}

#[derive(Default)]
pub(crate) struct Waits {
    /// One a core.
    pub scripts: Vec<Script>,
    /// By the numbers that the cues have for them.
    pub sites: Vec<WaitSite>,
    /// What the traces leave open, as sentences.
    pub doubts: Vec<String>,
}

/// Each core's cues, as they are gathered.
type Drafts = [Vec<(u64, Cue)>];

impl Waits {
    /// The waits among the first `most` instructions that each thread runs.
    pub fn find(assignments: &[Assignment], most: u64) -> Self {
        let (mut waits, mut drafts) = (Self::default(), vec![Vec::new(); assignments.len()]);
        let mut programs = BTreeMap::<u64, Vec<Seat>>::new();
        for (core, assignment) in assignments.iter().enumerate() {
            // A core of a core-sharded trace is no thread, and its waits are already in it.
            let streams = (assignment.streams.iter()).filter(|it| it.thread().is_some());
            let seats = (0..).zip(streams).map(|(turn, stream)| Seat {
                core,
                turn,
                stream,
                selection: assignment.selection,
            });
            let program = programs.entry(assignment.address_space).or_default();
            program.extend(seats);
        }
        for (address_space, seats) in programs {
            if seats.iter().any(|seat| seat.core != seats[0].core) {
                waits.add_program(address_space, &seats, most, &mut drafts);
            }
        }
        waits.scripts.extend(drafts.into_iter().map(Script::from));
        waits
    }

    fn add_program(&mut self, address_space: u64, seats: &[Seat], most: u64, drafts: &mut Drafts) {
        let (histories, stacks, flags) = histories(seats, most);
        let mut numbers = BTreeMap::new();
        let mut site = |kind, stack: u32| {
            *numbers.entry((kind, stack)).or_insert_with(|| {
                let stack = stacks.all[stack as usize].clone();
                self.sites.push(WaitSite {
                    kind,
                    address_space,
                    stack,
                });
                self.sites.len() as u32 - 1
            })
        };
        let mut cues = vec![Vec::new(); seats.len()];
        let mut add = |(thread, position): Point, cue| cues[thread].push((position, cue));
        let mut explained = FxHashSet::default();

        let (mut locks, semaphores) = (locks::find(&histories), semaphores::find(&histories));
        let mut edges = flags::edges(&histories, &flags);
        for (&word, semaphore) in &semaphores {
            locks.remove(&word);
            match semaphore.sections() {
                Some(sections) => _ = locks.insert(word, sections),
                None => edges.extend(semaphore.edges()),
            }
        }
        let is_modelled = |word| locks.contains_key(&word) || semaphores.contains_key(&word);
        edges.splice(..0, order::find(&histories, is_modelled));
        for (&lock, sections) in &locks {
            for section in sections {
                let site = site(WaitKind::Lock, section.taken.stack);
                let room = section.room;
                for (at, event) in [
                    (section.taken, Cue::Lock { lock, room, site }),
                    (section.freed, Cue::Unlock { lock }),
                ] {
                    add((section.thread, at.position), event);
                }
            }
        }
        for edge in edges {
            explained.insert(edge.waiter);
            let other = &seats[edge.awaited.0];
            // A thread that waits would give its core to the next, which here must wait its turn.
            let (waiter, next) = (&seats[edge.waiter.0], seats.get(edge.waiter.0 + 1));
            let is_crowded =
                other.core == waiter.core || next.is_some_and(|it| it.core == waiter.core);
            if is_crowded || edge.awaited.1 < other.selection.skip {
                continue;
            }
            let (core, mark) = (other.core as u8, other.mark(edge.awaited.1));
            let site = site(edge.kind, edge.stack);
            add(edge.awaited, Cue::Reach { mark });
            add(edge.waiter, Cue::Await { core, mark, site });
        }
        for (thread, history) in histories.iter().enumerate() {
            let on_locks = history
                .events
                .iter()
                .filter(|it| locks.contains_key(&it.word));
            explained.extend(on_locks.map(|event| (thread, event.position)));
            for spin in &history.spins {
                if explained.contains(&(thread, spin.first)) {
                    add(
                        (thread, spin.first),
                        Cue::Spin {
                            instructions: spin.last - spin.first,
                        },
                    );
                }
            }
        }
        self.doubts
            .extend(doubts::find(&histories, &locks, &semaphores));
        let mut start = 0;
        for ((seat, history), mut cues) in seats.iter().zip(&histories).zip(cues) {
            // A point is reached before its own waits.
            cues.sort_by_key(|&(position, cue)| (position, !matches!(cue, Cue::Reach { .. })));
            let Selection { skip, take, .. } = seat.selection;
            let end = history
                .length
                .clamp(skip, skip.saturating_add(take.unwrap_or(u64::MAX)));
            if seat.turn == 0 {
                start = 0;
            }
            let used = cues.into_iter().filter(|cue| (skip..end).contains(&cue.0));
            drafts[seat.core].extend(used.map(|(position, cue)| (start + position - skip, cue)));
            start += end - skip;
        }
    }
}

/// A thread, and when it runs.
struct Seat<'a> {
    core: usize,
    turn: u64,
    stream: &'a Stream,
    selection: Selection,
}

impl Seat<'_> {
    fn mark(&self, position: u64) -> u64 {
        (self.turn << POSITION_BITS) + position + 1
    }
}

/// The flags are known only after one reading, so their plain loads and stores take a second.
fn histories(seats: &[Seat], most: u64) -> (Vec<History>, Stacks, FxHashSet<u64>) {
    let read = |flags: FxHashSet<u64>| {
        let mut stacks = Stacks::default();
        let scan = |seat: &Seat| {
            let most = most.saturating_add(seat.selection.skip);
            scan(seat.stream, most, &flags, &mut stacks)
        };
        (Vec::from_iter(seats.iter().map(scan)), stacks, flags)
    };
    let first = read(FxHashSet::default());
    let flags = flags::find(&first.0, &locks::find(&first.0));
    if flags.is_empty() {
        return first;
    }
    drop(first);
    read(flags)
}
