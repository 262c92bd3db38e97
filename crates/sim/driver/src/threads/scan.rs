//! What one thread did that may concern the others: its atomic instructions, its waits in the
//! kernel and in spin loops, and its wakes.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_sim::decode::SyncRole;
use wakeline_sim_trace::{
    Access, AccessKind, Architecture, Instruction, Kind, Markers, Reader, Stream, SystemCall,
};

use super::stacks::Stacks;
use crate::feed::instruction_set;

/// Two pauses at one address belong to one spin loop if they are at most this far apart.
const LONGEST_SPIN_TURN: u64 = 64;
/// So many instructions after taking a lock, a thread has checked whether it must wait.
const LONGEST_CHECK: u64 = 100;
/// A lock notes its owner within so many instructions, and so many bytes of its word.
const CLAIM_REACH: u64 = 32;
/// A branch on what an atomic instruction found comes within so many instructions.
const TEST_REACH: u64 = 4;
/// From a semaphore's count to the flag that tells whether other processes share it.
const SEMAPHORE_FLAG_OFFSET: u64 = 8;
/// A thread's id lies within so many bytes below the word that marks its record as free.
const ID_REACH: u64 = 64;
/// A wait on a condition variable makes fewer atomic changes than this before it sleeps.
const RECENT_ATOMICS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    CompareAndSwap,
    Exchange,
    /// Any other atomic change.
    Update,
    /// A plain store, to a word that is known to be of interest.
    Store,
    /// A wait for the word to change, in the kernel or in a loop.
    Wait,
    /// A wake of at most this many of the threads that wait for the word.
    Wake(u32),
    Create,
    /// The first plain load of a flag since a timestamp.
    Look,
}

impl Action {
    pub fn writes(self) -> bool {
        matches!(
            self,
            Self::CompareAndSwap | Self::Exchange | Self::Update | Self::Store
        )
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Event {
    pub action: Action,
    pub word: u64,
    pub pc: u64,
    /// The instruction's place in its thread, from 0, without string repeats.
    pub position: u64,
    /// It happened between these two of the trace's timestamps. A wait ended by the second.
    pub since: u64,
    pub until: u64,
    pub stack: u32,
    /// Whether a plain store just beyond the word followed at once, as when a lock notes its owner.
    pub claims: bool,
    /// Whether a conditional branch followed at once.
    pub is_tested: bool,
    /// Whether a plain store a little below the word came just before, as when a join clears a
    /// thread's id.
    pub follows_store: bool,
    pub loaded: Loaded,
}

/// What the last plain loads before an event were of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Loaded {
    Elsewhere,
    Word,
    /// A semaphore's flag and then the word, as in `sem_post`.
    FlagAndWord,
}

impl Event {
    pub fn posts(&self) -> bool {
        self.loaded == Loaded::FlagAndWord
    }
}

/// The turns of a spin loop after its first, which only tell how long the traced run waited.
#[derive(Clone, Copy, Debug)]
pub(super) struct Spin {
    /// The positions of its first and its last pause.
    pub first: u64,
    pub last: u64,
}

#[derive(Default)]
pub(super) struct History {
    pub events: Vec<Event>,
    pub spins: Vec<Spin>,
    pub began: u64,
    /// How many instructions were read.
    pub length: u64,
    /// Its last instruction's position and time, if the scan came that far.
    pub end: Option<(u64, u64)>,
    /// Where the C library keeps its record of this thread.
    pub thread_pointer: Option<u64>,
    /// The words that were only loaded just after an atomic instruction, by its position, where a
    /// wait soon followed.
    checked: FxHashMap<u64, Vec<u64>>,
}

impl History {
    pub fn checked_after(&self, atomic: &Event) -> impl Iterator<Item = u64> {
        self.checked
            .get(&atomic.position)
            .into_iter()
            .flatten()
            .copied()
    }
}

/// A spin loop that may not have ended.
struct Spinning {
    first: Event,
    last: u64,
    /// What its latest whole turn and its present turn have loaded.
    loaded: [Vec<u64>; 2],
}

struct Scan<'a> {
    history: History,
    /// The words whose next plain store by this thread may free a lock.
    taken: FxHashSet<u64>,
    flags: &'a FxHashSet<u64>,
    /// For each flag, the timestamp before the last look at it.
    looked: FxHashMap<u64, u64>,
    /// The latest atomic instructions' positions, each with the plain accesses just after it.
    recent: VecDeque<(u64, Vec<Access>)>,
    spinning: Option<Spinning>,
    /// The addresses of the last two plain loads.
    loads: [u64; 2],
    /// The latest plain store of each of the last few instructions, with that one's position.
    stores: [(u64, u64); CLAIM_REACH as usize],
    /// How many of the events know their `until`.
    timed: usize,
    /// The instructions in spin loops, which no limit will count.
    spun: u64,
}

/// Reads at most `most` instructions. Plain accesses to the `flags` are listed. Damage ends
/// the scan, and is reported when the simulation meets it.
pub(super) fn scan(
    stream: &Stream,
    most: u64,
    flags: &FxHashSet<u64>,
    stacks: &mut Stacks,
) -> History {
    let mut scan = Scan {
        history: History::default(),
        taken: FxHashSet::default(),
        flags,
        looked: FxHashMap::default(),
        recent: VecDeque::new(),
        spinning: None,
        loads: [0; 2],
        stores: [(0, 0); _],
        timed: 0,
        spun: 0,
    };
    if let Ok(reader) = stream.read() {
        scan.read(reader, most, stacks);
    }
    scan.history
}

impl Scan<'_> {
    fn read(&mut self, mut reader: Reader, most: u64, stacks: &mut Stacks) {
        let Some(set) = instruction_set(reader.header()) else {
            return;
        };
        let mut roles = FxHashMap::default();
        let began = reader.take_markers().timestamps;
        let (mut count, mut now) = (0, began.map_or(0, |times| times[1]));
        self.history.began = now;
        stacks.start_thread();
        while count - self.spun < most {
            if !reader.advance().unwrap_or(false) {
                self.history.end = count.checked_sub(1).map(|last| (last, now));
                break;
            }
            let instruction = reader.instruction();
            count += u64::from(instruction.kind != Kind::Repeat);
            if instruction.new_code {
                match set.sync_role(reader.code().unwrap_or_default()) {
                    Some(role) => roles.insert(instruction.pc, role),
                    None => roles.remove(&instruction.pc),
                };
            }
            let here = Event {
                action: Action::Wait,
                word: 0,
                pc: instruction.pc,
                position: count.saturating_sub(1),
                since: now,
                until: u64::MAX,
                stack: 0,
                claims: false,
                is_tested: false,
                follows_store: false,
                loaded: Loaded::Elsewhere,
            };
            if instruction.kind == Kind::Conditional
                && let Some(last) = self.history.events.last_mut()
            {
                last.is_tested |= here.position - last.position <= TEST_REACH;
            }
            let role = roles.get(&instruction.pc).copied();
            self.follow_spin(instruction, role, here, stacks);
            self.note_accesses(instruction, role, here, stacks);
            stacks.follow(instruction);
            let Markers {
                timestamps,
                system_call,
            } = reader.take_markers();
            // A chunk starts with a copy of the latest timestamp.
            let timestamps = timestamps.filter(|times| times[1] > now);
            if system_call.is_some() {
                self.end_spin(now);
            }
            if let Some([stopped, _]) = timestamps {
                self.set_until(stopped);
            }
            if let Some(call) = system_call {
                // Older traces have no timestamp before a call.
                let before = timestamps.filter(|times| times[0] < times[1]);
                let here = Event {
                    since: before.map_or(now, |times| times[0]),
                    ..here
                };
                self.note_call(call, reader.header().architecture, here, stacks);
            }
            if let Some([_, resumed]) = timestamps {
                self.set_until(resumed);
                now = resumed;
            }
        }
        self.history.length = count;
        self.end_spin(now);
        self.set_until(now);
    }

    fn set_until(&mut self, until: u64) {
        for event in &mut self.history.events[self.timed..] {
            event.until = until;
        }
        self.timed = self.history.events.len();
    }

    fn note_accesses(
        &mut self,
        instruction: &Instruction,
        role: Option<SyncRole>,
        here: Event,
        stacks: &mut Stacks,
    ) {
        let atomic = match role {
            Some(SyncRole::CompareAndSwap) => Some(Action::CompareAndSwap),
            Some(SyncRole::Exchange) => Some(Action::Exchange),
            Some(SyncRole::Update) => Some(Action::Update),
            Some(SyncRole::UsesThreadRecord { offset }) => {
                let address = instruction.accesses.first().map(|access| access.address);
                self.history.thread_pointer = address.map(|it| it.wrapping_sub(offset));
                None
            }
            Some(SyncRole::Pause) | None => None,
        };
        if atomic.is_some() {
            if self.recent.len() == RECENT_ATOMICS {
                self.recent.pop_front();
            }
            self.recent.push_back((here.position, Vec::new()));
        } else {
            self.note_plain(&instruction.accesses, here, stacks);
        }
        for access in (instruction.accesses.iter()).filter(|it| it.kind == AccessKind::Store) {
            let word = access.address;
            let action = match atomic {
                Some(action) => {
                    self.taken.insert(word);
                    action
                }
                None if self.taken.remove(&word) || self.flags.contains(&word) => Action::Store,
                None => continue,
            };
            self.end_spin(here.since);
            self.push(action, word, here, stacks);
        }
    }

    fn note_plain(&mut self, accesses: &[Access], here: Event, stacks: &mut Stacks) {
        if let Some((position, after)) = self.recent.back_mut()
            && here.position - *position < LONGEST_CHECK
            && after.len() < LONGEST_CHECK as usize
        {
            after.extend_from_slice(accesses);
        }
        if let Some(last) = self.history.events.last_mut()
            && here.position - last.position < CLAIM_REACH
        {
            let is_beside =
                |it: &Access| (1..CLAIM_REACH).contains(&it.address.wrapping_sub(last.word));
            last.claims |= accesses
                .iter()
                .any(|it| it.kind == AccessKind::Store && is_beside(it));
        }
        if let Some(store) = accesses.iter().rfind(|it| it.kind == AccessKind::Store) {
            self.stores[(here.position % CLAIM_REACH) as usize] = (here.position, store.address);
        }
        for load in accesses.iter().filter(|it| it.kind == AccessKind::Load) {
            self.loads = [self.loads[1], load.address];
            if self.flags.contains(&load.address)
                && self.looked.insert(load.address, here.since) != Some(here.since)
            {
                self.push(Action::Look, load.address, here, stacks);
            }
        }
    }

    fn note_call(
        &mut self,
        call: SystemCall,
        architecture: Option<Architecture>,
        here: Event,
        stacks: &mut Stacks,
    ) {
        const CLONE3: u64 = 435;
        let (futex, clone) = match architecture {
            Some(Architecture::X86_64) => (202, 56),
            Some(Architecture::Aarch64) => (98, 220),
            _ => (240, 120),
        };
        let [word, operation, count] = call.arguments;
        // The operation's higher bits choose a clock, and whether other processes take part.
        let action = match operation & 0x7f {
            _ if call.number == clone || call.number == CLONE3 => Action::Create,
            _ if call.number != futex || word == 0 => return,
            0 | 9 => Action::Wait,
            1 | 10 => Action::Wake(count as u32),
            _ => return,
        };
        self.push(action, word, here, stacks);
        if action == Action::Wait {
            for (position, after) in self.recent.drain(..) {
                let is_stored = |word| {
                    after
                        .iter()
                        .any(|it| it.address == word && it.kind == AccessKind::Store)
                };
                let words = after
                    .iter()
                    .map(|it| it.address)
                    .filter(|&word| !is_stored(word));
                self.history.checked.insert(position, words.collect());
            }
        }
    }

    fn push(&mut self, action: Action, word: u64, here: Event, stacks: &mut Stacks) {
        self.history.events.push(Event {
            action,
            word,
            stack: stacks.at(here.pc),
            follows_store: self.stores.iter().any(|&(position, address)| {
                here.position - position < CLAIM_REACH
                    && (1..=ID_REACH).contains(&word.wrapping_sub(address))
            }),
            loaded: match self.loads.map(|address| address.wrapping_sub(word)) {
                [SEMAPHORE_FLAG_OFFSET, 0] => Loaded::FlagAndWord,
                [_, 0] => Loaded::Word,
                _ => Loaded::Elsewhere,
            },
            ..here
        });
    }

    fn follow_spin(
        &mut self,
        instruction: &Instruction,
        role: Option<SyncRole>,
        here: Event,
        stacks: &mut Stacks,
    ) {
        let is_pause = role == Some(SyncRole::Pause);
        if let Some(spin) = &mut self.spinning {
            if here.position - spin.last > LONGEST_SPIN_TURN || is_pause && here.pc != spin.first.pc
            {
                self.end_spin(here.since);
            } else if is_pause {
                self.spun += here.position - spin.last;
                spin.last = here.position;
                // A loop that backs off pauses many times between two looks.
                if !spin.loaded[1].is_empty() {
                    spin.loaded.swap(0, 1);
                    spin.loaded[1].clear();
                }
            } else {
                let loads = (instruction.accesses.iter()).filter(|it| it.kind == AccessKind::Load);
                spin.loaded[1].extend(loads.map(|access| access.address));
            }
        }
        if is_pause && self.spinning.is_none() {
            let stack = stacks.at(here.pc);
            self.spinning = Some(Spinning {
                first: Event { stack, ..here },
                last: here.position,
                loaded: Default::default(),
            });
        }
    }

    /// Lists a wait for each word that the loop kept looking at.
    fn end_spin(&mut self, now: u64) {
        let Some(Spinning {
            first,
            last,
            loaded: [mut words, latest],
        }) = self.spinning.take()
        else {
            return;
        };
        if words.is_empty() {
            words.extend(latest.first());
        }
        self.history.spins.push(Spin {
            first: first.position,
            last,
        });
        let wait = |word| Event {
            word,
            until: now,
            ..first
        };
        self.history.events.extend(words.into_iter().map(wait));
    }
}
