//! The lookahead buffer, and the questions that an oracle policy may put to it.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;

use super::reader::Reader;
use super::{CodeTable, Cues, Record, Touch};
use crate::line::{Line, Space};
use crate::ring::Ring;
use crate::{Config, InstructionStream, StreamError};

/// A straight run of instructions of the correct path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FetchTarget {
    /// The address of its first instruction.
    pub start: u64,
    /// The address after its last instruction.
    pub end: u64,
    /// Where the path goes next.
    pub next: u64,
    /// How many instructions it has.
    pub instructions: u32,
}

/// One core's future: its instructions in flight, and `run.lookahead` fetch targets beyond the
/// predictor. This is a device of the simulator, which no hardware has.
///
/// A distance counts instructions from the oldest that has not retired, which is at 0.
pub struct Lookahead {
    reader: Reader,
    space: Space,
    records: Ring<Record>,
    /// The position of the predictor's next record.
    predicted: u64,
    depth: u32,
    targets_ahead: u32,
    /// Whether the oldest record starts a fetch target.
    oldest_starts_target: bool,
    /// Brought up to date by each question, so that it costs nothing if none is asked.
    index: RefCell<Index>,
}

impl Lookahead {
    /// The distance to the next execution of the instruction at `pc`.
    pub fn next_execution(&self, pc: u64) -> Option<u64> {
        self.distance(Key::Instruction(pc))
    }

    /// The distance to the next instruction that lies in `line`, reads it or writes it.
    pub fn next_use(&self, line: Line) -> Option<u64> {
        if line.space() != self.space {
            return None;
        }
        self.distance(Key::Line(line))
    }

    /// The distance to the next fetch target that starts at `pc`.
    pub fn next_target(&self, pc: u64) -> Option<u64> {
        self.distance(Key::Target(pc))
    }

    /// The whole fetch targets that the predictor has yet to finish, nearest first. While it
    /// predicts a branch, the first is what is left of the present target, from that branch on.
    pub fn targets(&self) -> impl Iterator<Item = FetchTarget> {
        let mut first = self.predicted;
        std::iter::from_fn(move || {
            let last = (first..self.records.tail()).find(|&at| self.records[at].ends_target)?;
            let target = FetchTarget {
                start: self.records[first].pc,
                end: self.records[last].fall_through(),
                next: self.records[last].next_pc,
                instructions: (last + 1 - first) as u32,
            };
            first = last + 1;
            Some(target)
        })
    }

    /// The line that holds `address` in this core's address space.
    #[inline]
    pub fn line(&self, address: u64) -> Line {
        Line::containing(self.space, address)
    }

    fn distance(&self, key: Key) -> Option<u64> {
        let mut index = self.index.borrow_mut();
        index.forget_before(self.records.head());
        for position in index.end.max(self.records.head())..self.records.tail() {
            self.list_uses(position, &mut index);
        }
        index.end = self.records.tail();
        let chain = index.chains.get(&key)?;
        Some(index.uses[chain.first].position - self.records.head())
    }

    fn list_uses(&self, position: u64, index: &mut Index) {
        let record = &self.records[position];
        let (starts_target, first_touch) = if position == self.records.head() {
            (self.oldest_starts_target, self.reader.touches.head())
        } else {
            let previous = &self.records[position - 1];
            (previous.ends_target, previous.touches_end)
        };
        index.add(Key::Instruction(record.pc), position);
        if starts_target {
            index.add(Key::Target(record.pc), position);
        }
        let (first, last) = (
            self.line(record.pc),
            self.line(record.fall_through().wrapping_sub(1)),
        );
        index.add(Key::Line(first), position);
        if last != first {
            index.add(Key::Line(last), position);
        }
        for touch in first_touch..record.touches_end {
            index.add(Key::Line(self.touch(touch).line), position);
        }
    }
}

/// The pipeline's side.
impl Lookahead {
    pub(crate) fn new(stream: Box<dyn InstructionStream>, space: Space, config: &Config) -> Self {
        Self {
            reader: Reader::new(
                stream,
                space,
                CodeTable::new(config.back_end.zeroing_idioms),
            ),
            space,
            records: Ring::new(),
            predicted: 0,
            depth: config.run.lookahead,
            targets_ahead: 0,
            oldest_starts_target: true,
            index: RefCell::new(Index {
                uses: Ring::new(),
                chains: FxHashMap::default(),
                end: 0,
            }),
        }
    }

    #[inline]
    pub(crate) fn code(&self) -> &CodeTable {
        &self.reader.code
    }

    #[inline]
    pub(crate) fn touch(&self, position: u64) -> &Touch {
        &self.reader.touches[position]
    }

    pub(crate) fn cues(&mut self) -> &mut Cues {
        &mut self.reader.cues
    }

    /// The position of the first touch that has not retired.
    pub(crate) fn first_touch(&self) -> u64 {
        self.reader.touches.head()
    }

    /// Reads as far as the depth asks. Returns whether the predictor has a next record.
    #[inline]
    pub(crate) fn fill(&mut self) -> bool {
        while self.predicted == self.records.tail() || self.targets_ahead < self.depth {
            let Some(ends_target) = self.reader.read(&mut self.records) else {
                break;
            };
            self.targets_ahead += u32::from(ends_target);
        }
        self.predicted != self.records.tail()
    }

    /// The predictor's next record, which `fill` has said that there is.
    #[inline]
    pub(crate) fn upcoming(&self) -> &Record {
        &self.records[self.predicted]
    }

    /// Moves the predictor past its next record.
    #[inline]
    pub(crate) fn consume(&mut self) {
        self.targets_ahead -= u32::from(self.records[self.predicted].ends_target);
        self.predicted += 1;
    }

    pub(crate) fn oldest(&self) -> Option<&Record> {
        self.records.front()
    }

    /// How many instructions have left, by retirement or in the warm-up.
    pub(crate) fn released(&self) -> u64 {
        self.records.head()
    }

    /// Takes the oldest record out.
    #[inline]
    pub(crate) fn release(&mut self) -> Record {
        let record = self.records[self.records.head()];
        self.records.drop_front();
        self.reader.touches.drop_before(record.touches_end);
        self.oldest_starts_target = record.ends_target;
        record
    }

    /// Why the stream ended, if it failed.
    pub(crate) fn take_error(&mut self) -> Option<StreamError> {
        self.reader.error.take()
    }

    pub(crate) fn rewind(&mut self) -> Result<bool, StreamError> {
        self.reader.rewind()
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
enum Key {
    #[default]
    None,
    Instruction(u64),
    Target(u64),
    Line(Line),
}

#[derive(Clone, Copy, Default)]
struct Use {
    key: Key,
    position: u64,
    /// The next use of the same key, unless this is the last.
    next: u64,
}

struct Chain {
    first: u64,
    last: u64,
}

/// For each key, its uses in program order.
struct Index {
    uses: Ring<Use>,
    chains: FxHashMap<Key, Chain>,
    /// The position of the first record that is not listed.
    end: u64,
}

impl Index {
    fn add(&mut self, key: Key, position: u64) {
        let at = self.uses.tail();
        self.uses.push(Use {
            key,
            position,
            next: 0,
        });
        let chain = self.chains.entry(key).or_insert(Chain {
            first: at,
            last: at,
        });
        self.uses[chain.last].next = at;
        chain.last = at;
    }

    fn forget_before(&mut self, position: u64) {
        while let Some(&oldest) = self
            .uses
            .front()
            .filter(|oldest| oldest.position < position)
        {
            if let Entry::Occupied(mut chain) = self.chains.entry(oldest.key) {
                if chain.get().last == self.uses.head() {
                    chain.remove();
                } else {
                    chain.get_mut().first = oldest.next;
                }
            }
            self.uses.drop_front();
        }
    }
}
