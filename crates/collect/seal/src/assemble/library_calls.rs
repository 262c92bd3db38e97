//! Turning the entries and exits of libraries' calls into events. Most calls have both in one segment.

use std::io;

use wakeline_model::{
    ArgumentsId, Detail, Doing, Event, Layer, ObjectId, ParentCall, PathId, ProcessId, Properties,
};
use wakeline_spool_format::{self as spool, Corrupt, Exit, ObjectDescription};

use super::background::{CallKey, Return};
use super::objects;
use super::segment_state::{SegmentState, Stop};
use super::time::Charge;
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
        file: Option<u32>,
    ) {
        let parent = parent.map(|it| ParentCall {
            call: self.call_id(it.call, it.call.op()),
            number: it.number,
        });
        state.parents = state.parents.with(layer, parent);
        if let Some(index) = layer.library_index() {
            state.parent_objects[index] = file.and_then(|file| Some(state.objects.get(&file)?.0));
            state.object = state.parent_objects.iter().find_map(|it| *it);
        }
    }

    /// Takes in the definition of a file. A group is no object of the log's.
    pub(super) fn define_file<'a>(
        &mut self,
        state: &mut SegmentState<'a>,
        bytes: &'a [u8],
    ) -> Result<(), Corrupt> {
        let (file, (path, rest)) = (state.files.len() as u32, ObjectDescription::split(bytes));
        state.files.push((path, None));
        if !rest.is_empty()
            && let Some(it) = ObjectDescription::decode(rest).filter(|it| it.element_bytes > 0)
        {
            let object = objects::object(self.path(state, file)?, &it);
            state
                .objects
                .insert(file, (self.shared().tables.object(object.clone()), object));
        }
        Ok(())
    }

    fn arguments(&mut self, bytes: &[u8]) -> Result<ArgumentsId, Corrupt> {
        const REMEMBERED: usize = 4096;
        if let Some(id) = self.own.arguments.get(bytes) {
            return Ok(*id);
        }
        if self.own.arguments.len() == REMEMBERED {
            self.own.arguments.clear();
        }
        let id = self
            .shared()
            .tables
            .arguments(&objects::arguments(bytes).ok_or(Corrupt)?);
        self.own.arguments.insert(bytes.into(), id);
        Ok(id)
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
        let path = exit.file.map(|file| self.path(state, file)).transpose()?;
        let object = exit.file.and_then(|file| state.objects.get(&file));
        let mut returned = Return {
            ns,
            errno: exit.outcome.errno,
            bytes: exit.outcome.bytes,
            offset: exit.outcome.offset,
            requested: exit.requested,
            detail: exit.detail.map(Detail::to_numbers),
            ticket: exit.ticket,
            subject: path.map(|path| (path.0, object.map(|it| it.0.0))),
            arguments: None,
        };
        if !exit.arguments.is_empty() {
            let (corner, rest) = objects::split_corner(exit.arguments).ok_or(Corrupt)?;
            returned.arguments = Some(self.arguments(rest)?.0);
            returned.offset = object.and_then(|(_, object)| objects::offset(object, &corner));
        }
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
        event.arguments = returned.arguments.map(ArgumentsId);
        if let Some((path, object)) = returned.subject {
            (event.path, event.object) = (PathId(path), object.map(ObjectId).or(event.object));
        }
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
        let thread = (event.process, event.tid);
        let is = |parent: Option<ParentCall>| parent.is_some_and(|it| it.call == event.call);
        let outermost = event.parents.iter().last().map(|it| it.1);
        if is(event.parents.get(Layer::MpiIo)) {
            let mut doing = Doing::LibraryCall;
            if self.shared().tables.has(event.call, Properties::COLLECTIVE) {
                doing = Doing::CollectiveCall;
                self.own.in_collective = Some((thread, outermost));
            }
            self.own.time.add_event(&event, doing);
        } else if is(outermost) {
            let charge = Charge {
                process: event.process,
                tid: event.tid,
                doing: match self.own.in_collective == Some((thread, outermost)) {
                    true => Doing::CollectiveObjectCall,
                    false => Doing::ObjectCall,
                },
                stack: event.stack,
                path: Some(event.path),
            };
            self.own.time.add(charge, event.start_ns, event.duration_ns);
        }
        self.push(event)
    }
}
