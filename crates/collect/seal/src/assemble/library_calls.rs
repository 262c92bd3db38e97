//! Turning the entries and exits of libraries' calls into events. Most calls have both in one segment.

use std::io;

use wakeline_model::{Detail, Doing, Event, Layer, ParentCall, ProcessId, Properties};
use wakeline_spool_format::{self as spool, Corrupt, Exit};

use super::background::{CallKey, Return};
use super::segment_state::{SegmentState, Stop};
use super::worker::Worker;

fn key((process, tid): (ProcessId, u32), layer: Layer, ticks: u64) -> CallKey {
    (process.0, tid, layer as u8, ticks)
}

impl Worker<'_> {
    pub(super) fn set_parent(
        &mut self,
        state: &mut SegmentState,
        layer: Layer,
        parent: Option<spool::ParentCall>,
    ) {
        let parent = parent.map(|it| ParentCall {
            call: self.call_id(it.call, it.call.op()),
            number: it.number,
        });
        state.parents = state.parents.with(layer, parent);
    }

    pub(super) fn enter_call(
        &mut self,
        state: &mut SegmentState,
        begin: &spool::Begin,
        event: Event,
    ) -> Result<(), Stop> {
        let layer = begin.call.layer();
        let entered = (key((event.process, event.tid), layer, begin.ticks), event);
        let earlier = state.entered[layer.library_index().ok_or(Corrupt)?].replace(entered);
        Ok(self.await_exit(earlier)?)
    }

    /// Leaves a call for another segment to end, unless one has.
    pub(super) fn await_exit(&mut self, entered: Option<(CallKey, Event)>) -> io::Result<()> {
        let Some((key, event)) = entered else {
            return Ok(());
        };
        let returned = self.shared().background.enter(key, &event);
        returned.map_or(Ok(()), |returned| self.finish_call(event, returned))
    }

    pub(super) fn exit_call(
        &mut self,
        state: &mut SegmentState,
        layer: Layer,
        [began, ended]: [u64; 2],
        exit: &Exit,
    ) -> Result<(), Stop> {
        let ns = self.timeline.ns(ended);
        let key = key(self.author(state, ns)?, layer, began);
        let returned = Return {
            ns,
            errno: exit.outcome.errno,
            bytes: exit.outcome.bytes,
            offset: exit.outcome.offset,
            requested: exit.requested,
            detail: exit.detail.map(Detail::to_numbers),
            ticket: exit.ticket,
        };
        let entered = &mut state.entered[layer.library_index().ok_or(Corrupt)?];
        let whole = match entered.take_if(|(entered, _)| *entered == key) {
            Some((_, event)) => Some((event, returned)),
            None => self.shared().background.exit(key, returned),
        };
        Ok(whole.map_or(Ok(()), |(event, returned)| {
            self.finish_call(event, returned)
        })?)
    }

    fn finish_call(&mut self, mut event: Event, returned: Return) -> io::Result<()> {
        event.offset = returned.offset;
        event.requested = returned.requested.or(event.requested);
        event.detail = returned
            .detail
            .and_then(Detail::from_numbers)
            .or(event.detail);
        if let Some(ticket) = returned.ticket {
            let whole = self.shared().background.submit(ticket, &event, true);
            return whole.map_or(Ok(()), |event| self.push(event));
        }
        event.duration_ns = Some(returned.ns.saturating_sub(event.start_ns));
        (event.bytes, event.errno) = (returned.bytes, returned.errno);
        self.push_library_call(event)
    }

    /// Takes in a call that its thread waited for, whether or not it returned.
    pub(super) fn push_library_call(&mut self, event: Event) -> io::Result<()> {
        let doing = match self.shared().tables.has(event.call, Properties::COLLECTIVE) {
            true => Doing::CollectiveCall,
            false => Doing::LibraryCall,
        };
        self.own.time.add_event(&event, doing);
        self.push(event)
    }
}
