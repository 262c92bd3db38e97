//! What a block's header says of its events.

use wakeline_model::{Block, Event, ProcessId};

use crate::error::{Fault, TIME_OVERFLOWS, ensure};
use crate::tables::Lengths;
use crate::wire::{Cursor, Put};

/// The format's limit, which bounds the memory that reading one block takes.
const MAX_EVENTS: u64 = 65_536;

const _: () = assert!(super::BLOCK_EVENTS as u64 <= MAX_EVENTS);

/// A block's extent, and how far it reaches into the tables. Knowing the reach on opening is what
/// lets a reader put placeholders where a table was lost.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Summary {
    pub block: Block,
    calls: usize,
    paths: usize,
    stacks: usize,
    names: usize,
    objects: usize,
    arguments: usize,
}

impl Summary {
    /// Describes no events yet.
    pub fn empty(process: ProcessId) -> Self {
        Self {
            block: Block {
                process,
                events: 0,
                first_start_ns: u64::MAX,
                last_start_ns: 0,
            },
            calls: 0,
            paths: 0,
            stacks: 0,
            names: 0,
            objects: 0,
            arguments: 0,
        }
    }

    #[inline(always)]
    pub fn add(&mut self, event: &Event) {
        let reach = |length: &mut usize, index: Option<usize>| {
            *length = index.map_or(*length, |index| (index + 1).max(*length));
        };
        self.block.events += 1;
        self.block.first_start_ns = self.block.first_start_ns.min(event.start_ns);
        self.block.last_start_ns = self.block.last_start_ns.max(event.start_ns);
        reach(&mut self.calls, Some(event.call.index()));
        if !event.parents.is_empty() {
            for (_, parent) in event.parents.iter() {
                reach(&mut self.calls, Some(parent.call.index()));
            }
        }
        reach(&mut self.paths, Some(event.path.index()));
        reach(&mut self.paths, event.other_path.map(|id| id.index()));
        reach(&mut self.stacks, event.stack.map(|id| id.index()));
        reach(&mut self.names, event.span.map(|id| id.index()));
        reach(&mut self.objects, event.object.map(|id| id.index()));
        reach(&mut self.arguments, event.arguments.map(|id| id.index()));
    }

    pub fn needs(&self) -> Lengths {
        Lengths {
            calls: self.calls,
            paths: self.paths,
            stacks: self.stacks,
            names: self.names,
            objects: self.objects,
            arguments: self.arguments,
            processes: self.block.process.index() + 1,
            ..Lengths::default()
        }
    }

    /// Whether a decoded event keeps the promises made here, and its end can be computed.
    #[inline]
    pub fn admits(&self, event: &Event) -> bool {
        (self.block.first_start_ns..=self.block.last_start_ns).contains(&event.start_ns)
            && event.duration_ns.unwrap_or(0) <= u64::MAX - event.start_ns
            && event.call.index() < self.calls
            && event.path.index() < self.paths
            && event.other_path.is_none_or(|id| id.index() < self.paths)
            && event.stack.is_none_or(|id| id.index() < self.stacks)
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(32);
        out.number(self.block.process.0);
        out.number(self.block.events);
        out.number(self.block.first_start_ns);
        out.number(self.block.last_start_ns - self.block.first_start_ns);
        out.count(self.calls);
        out.count(self.paths);
        out.count(self.stacks);
        out.trailing_counts(&[self.names, self.objects, self.arguments]);
        out
    }

    pub fn decode(summary: &[u8]) -> Result<Self, Fault> {
        let mut from = Cursor::new(summary);
        let process = ProcessId(from.number()?);
        let events = from.number()?;
        let possible = (1..=MAX_EVENTS).contains(&events);
        ensure(possible, "it states an impossible number of events")?;
        let first_start_ns: u64 = from.number()?;
        let last_start_ns = first_start_ns
            .checked_add(from.number()?)
            .ok_or(TIME_OVERFLOWS)?;
        Ok(Self {
            block: Block {
                process,
                events,
                first_start_ns,
                last_start_ns,
            },
            calls: from.number()?,
            paths: from.number()?,
            stacks: from.number()?,
            names: from.trailing_count()?,
            objects: from.trailing_count()?,
            arguments: from.trailing_count()?,
        })
    }
}
