//! One thread's share of the sealing: it turns segments into compressed blocks.

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;
use wakeline_model::{ArgumentsId, CallId, Event, Op, ParentCall, ProcessId};
use wakeline_spool_format::Call;
use wakeline_wake::Packer;

use super::Shared;
use super::events::WaitingEvents;
use super::segment_state::SegmentSpans;
use super::span_blocks::WaitingSpans;
use super::status::SealedCounts;
use super::time::TimeSlices;
use crate::timeline::Timeline;

/// What a worker keeps from one round to the next: its memory, and the blocks that it has made.
pub struct Workspace {
    pub packer: Packer,
    pub events: WaitingEvents,
    pub spans: WaitingSpans,
    pub time: TimeSlices,
    /// The thread and the outermost call of the last collective call.
    pub in_collective: Option<((ProcessId, u32), Option<ParentCall>)>,
    pub segment_spans: SegmentSpans,
    /// The ids of the spool's calls, by call and then by operation.
    call_ids: Vec<Option<CallId>>,
    /// The ids of recent arguments, by their bytes after the corner.
    pub arguments: FxHashMap<Box<[u8]>, ArgumentsId>,
}

impl Workspace {
    pub fn new(space: u32) -> io::Result<Self> {
        Ok(Self {
            packer: Packer::new()?,
            events: WaitingEvents::default(),
            spans: WaitingSpans::new(space),
            time: TimeSlices::default(),
            in_collective: None,
            segment_spans: SegmentSpans::default(),
            arguments: FxHashMap::default(),
            call_ids: vec![None; Call::ALL.len() * Op::ALL.len()],
        })
    }
}

pub struct Worker<'a> {
    /// Locked for what a segment defines or notes, and never for a plain event or span.
    shared: &'a Mutex<Shared>,
    pub timeline: Timeline,
    pub own: &'a mut Workspace,
    pub counts: SealedCounts,
}

impl<'a> Worker<'a> {
    pub fn new(shared: &'a Mutex<Shared>, timeline: &Timeline, own: &'a mut Workspace) -> Self {
        Self {
            shared,
            timeline: timeline.clone(),
            own,
            counts: SealedCounts::default(),
        }
    }

    pub fn shared(&self) -> MutexGuard<'a, Shared> {
        self.shared.lock().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline(always)]
    pub fn call_id(&mut self, call: Call, op: Op) -> CallId {
        let index = call as usize * Op::ALL.len() + op as usize;
        match self.own.call_ids[index] {
            Some(id) => id,
            None => self.new_call(call, op, index),
        }
    }

    #[cold]
    fn new_call(&mut self, call: Call, op: Op, index: usize) -> CallId {
        let id = self.shared().tables.call(call, op);
        *self.own.call_ids[index].insert(id)
    }

    #[inline(never)]
    pub fn push(&mut self, event: Event) -> io::Result<()> {
        self.push_in_place(&event)
    }

    /// For the usual calls. Once this is inlined, the event never leaves the registers.
    #[inline(always)]
    pub fn push_in_place(&mut self, event: &Event) -> io::Result<()> {
        match self.own.events.push(event) {
            true => self.pack_events(),
            false => Ok(()),
        }
    }

    #[inline(never)]
    fn pack_events(&mut self) -> io::Result<()> {
        let events = self.own.events.pack(&mut self.own.packer)?;
        self.counts
            .count(wakeline_spool_format::RecordKind::Io, events);
        Ok(())
    }

    /// Packs all that waits, and gives what it has counted.
    pub fn finish(mut self) -> io::Result<SealedCounts> {
        self.pack_events()?;
        self.pack_spans()?;
        self.own.time.pack(&mut self.own.packer)?;
        self.own.packer.close_packets()?;
        Ok(self.counts)
    }
}
