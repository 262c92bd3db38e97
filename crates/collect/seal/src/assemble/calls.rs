//! Turning a segment's calls into events.

use std::io;

use wakeline_model::{Doing, Event, LeftOutKind, Op, PathId};
use wakeline_spool_format::{self as spool, Begin, Corrupt, Decoder, End, Outcome, Wait};

use super::left_out;
use super::segment_state::{SegmentState, Stop};
use super::time::Charge;
use super::worker::Worker;

/// For a call that is no library's.
#[inline(always)]
fn doing_of(event: &Event) -> Doing {
    match event.parents.is_empty() {
        true => Doing::FileCall,
        false => Doing::NestedFileCall,
    }
}

impl Worker<'_> {
    /// Takes in calls for as long as they are of the kinds that [`Self::call`] only passes on.
    pub(super) fn usual_calls(
        &mut self,
        decoder: &mut Decoder,
        state: &mut SegmentState,
    ) -> Result<(), Stop> {
        let is_outside = state.parents.is_empty() && state.object.is_none();
        match is_outside && state.spans.position.name.is_none() {
            true => self.calls_in_a_row::<true>(decoder, state),
            false => self.calls_in_a_row::<false>(decoder, state),
        }
    }

    /// Each kind of call has its own copy of the code, in which its absent fields cost nothing.
    /// `BARE` ones are in no library and no span, and have only fields that fit in registers. So they
    /// go from the spool's bytes to their row of the block without a stop in memory.
    #[inline(never)]
    fn calls_in_a_row<const BARE: bool>(
        &mut self,
        decoder: &mut Decoder,
        state: &mut SegmentState,
    ) -> Result<(), Stop> {
        loop {
            if let Some((begin, ticks, outcome)) = decoder.whole_transfer() {
                state
                    .moved
                    .count_transfer(begin.op, outcome.bytes.unwrap_or(0));
                self.usual_call::<BARE>(state, &begin, ticks, &outcome)?;
            } else if let Some((begin, ticks, outcome)) = decoder.plain_call(BARE) {
                if !self.only_counts(state, &begin, Some(&End::Returned { ticks, outcome }))? {
                    self.usual_call::<BARE>(state, &begin, ticks, &outcome)?;
                }
            } else {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn usual_call<const BARE: bool>(
        &mut self,
        state: &mut SegmentState,
        begin: &Begin,
        ticks: u64,
        outcome: &Outcome,
    ) -> Result<(), Stop> {
        let event = self.event(state, begin)?;
        let mut event = self.returned(event, ticks, outcome);
        if BARE {
            (event.parents, event.object, event.span) = Default::default();
        }
        self.own.time.add_event(&event, doing_of(&event));
        Ok(self.push_in_place(&event)?)
    }

    /// Counts a call's bytes. If it is to be no event, also counts the call itself, and says so.
    #[inline(always)]
    fn only_counts(
        &mut self,
        state: &mut SegmentState,
        begin: &Begin,
        end: Option<&End>,
    ) -> Result<bool, Corrupt> {
        state.moved.count(begin, end);
        let (name, _) = state.files.get(begin.file as usize).ok_or(Corrupt)?;
        if name.starts_with(b"/") {
            return Ok(false);
        }
        let wait = Wait::ALL.into_iter().find(|wait| wait.name() == *name);
        let wait = wait.or((*name == Wait::SOCKET_PAIR).then_some(Wait::Threads));
        let kind = left_out::kind_of(name);
        let start_ns = self.timeline.ns(begin.ticks);
        let (process, tid) = self.author(state, start_ns)?;
        let (bytes, ns) = match end {
            Some(End::Returned { ticks, outcome }) => (
                outcome.bytes.unwrap_or(0),
                Some(self.timeline.ns(*ticks).saturating_sub(start_ns)),
            ),
            _ => (0, None),
        };
        let stack = begin
            .stack
            .and_then(|id| state.stacks.get(id as usize).copied());
        let doing = match (wait, kind, begin.op) {
            (Some(Wait::LocalSocket), ..) => Doing::WaitingLocally,
            (Some(Wait::RemoteSocket), ..) => Doing::WaitingRemotely,
            (Some(Wait::Time), ..) | (_, Some(LeftOutKind::Terminal), Op::Read) => Doing::Sleeping,
            (Some(Wait::Threads), ..)
            | (_, Some(LeftOutKind::Pipe), _)
            | (_, Some(LeftOutKind::Other), Op::Read) => Doing::Waiting,
            _ => Doing::OtherCall,
        };
        let charge = Charge {
            process,
            tid,
            doing,
            stack,
            path: None,
        };
        if begin.call == spool::Call::wait {
            self.own.time.add(charge, start_ns, ns);
        } else {
            (self.counts.left_out).count(
                kind.ok_or(Corrupt)?,
                begin.op,
                stack,
                bytes,
                ns.unwrap_or(0),
            );
            self.own.time.add_transfer(charge, start_ns, ns, bytes);
        }
        self.counts.count(spool::RecordKind::ProcessEvent, 1);
        Ok(true)
    }

    #[inline(always)]
    pub(super) fn path(&mut self, state: &mut SegmentState, file: u32) -> Result<PathId, Corrupt> {
        let (path, id) = state.files.get_mut(file as usize).ok_or(Corrupt)?;
        Ok(*id.get_or_insert_with(|| self.shared().tables.path(path)))
    }

    pub(super) fn file_status(
        &mut self,
        state: &mut SegmentState,
        file: u32,
        status: &spool::FileStatus,
    ) -> Result<(), Corrupt> {
        let (id, pid) = (
            self.path(state, file)?,
            state.context.ok_or(Corrupt)?.process.pid,
        );
        let path = state.files[file as usize].0;
        self.shared().tables.files.add((id, path), status, pid);
        Ok(())
    }

    /// The event of a call that has not returned.
    #[inline(always)]
    fn event(&mut self, state: &mut SegmentState, begin: &Begin) -> Result<Event, Corrupt> {
        let (start_ns, op) = (self.timeline.ns(begin.ticks), begin.op);
        let (process, tid) = self.author(state, start_ns)?;
        let stack = begin
            .stack
            .map(|id| state.stacks.get(id as usize).ok_or(Corrupt));
        Ok(Event {
            start_ns,
            duration_ns: None,
            process,
            tid,
            call: self.call_id(begin.call, op),
            stack: stack.transpose()?.copied(),
            path: self.path(state, begin.file)?,
            other_path: begin
                .other_file
                .map(|file| self.path(state, file))
                .transpose()?,
            offset: begin.offset,
            bytes: None,
            requested: begin.requested,
            errno: 0,
            flags: begin.flags,
            buffered_calls: begin.buffered_calls,
            detail: begin.detail,
            parents: state.parents,
            object: state.object,
            arguments: None,
            span: state.spans.position.name,
        })
    }

    #[inline(always)]
    fn returned(&mut self, begun: Event, ticks: u64, outcome: &Outcome) -> Event {
        self.counts.uncertain_offsets += u64::from(outcome.uncertain);
        Event {
            duration_ns: Some(self.timeline.ns(ticks).saturating_sub(begun.start_ns)),
            offset: outcome.offset,
            bytes: outcome.bytes,
            errno: outcome.errno,
            ..begun
        }
    }

    #[inline(never)]
    pub(super) fn call(
        &mut self,
        state: &mut SegmentState,
        begin: &Begin,
        end: Option<End>,
    ) -> Result<(), Stop> {
        if end == Some(End::Withdrawn) || self.only_counts(state, begin, end.as_ref())? {
            return Ok(());
        }
        let (mut event, op) = (self.event(state, begin)?, begin.op);
        let mut other_offset = None;
        match end {
            Some(End::Returned { ticks, outcome }) => {
                event = self.returned(event, ticks, &outcome);
                other_offset = outcome.other_offset;
                if op == Op::Map && outcome.errno == 0 {
                    self.counts
                        .count_mapping(state.files[begin.file as usize].0);
                }
            }
            Some(End::Submitted(ticket)) => {
                let whole = (self.shared().background).submit(
                    ticket,
                    &event,
                    matches!(op, Op::Read | Op::Write),
                );
                match whole {
                    Some(whole) => event = whole,
                    None => return Ok(()),
                }
            }
            Some(End::Entered) => return self.enter_call(state, begin, event),
            Some(End::Withdrawn) | None => {}
        }
        if !matches!(end, Some(End::Submitted(_))) {
            self.own.time.add_event(&event, doing_of(&event));
        }
        match event.other_path {
            Some(target) if begin.is_copy() => {
                self.copy(begin.call, event, target, other_offset)?
            }
            _ => self.push(event)?,
        }
        Ok(())
    }

    /// A copy is a read and a write. Each gets half of its time, so that sums count that once.
    #[cold]
    fn copy(
        &mut self,
        call: spool::Call,
        whole: Event,
        target: PathId,
        offset: Option<u64>,
    ) -> io::Result<()> {
        let half = whole.duration_ns.unwrap_or(0) / 2;
        self.push(Event {
            duration_ns: whole.duration_ns.map(|_| half),
            ..whole
        })?;
        let call = self.call_id(call, Op::Write);
        self.push(Event {
            start_ns: whole.start_ns.saturating_add(half),
            duration_ns: whole.duration_ns.map(|all| all - half),
            call,
            path: target,
            other_path: Some(whole.path),
            offset,
            ..whole
        })
    }
}
