//! Turns a stream's steps into records.

use super::code::Code;
use super::lengths::Lengths;
use super::{CodeId, CodeTable, Cues, Gate, Record, Touch, ends_line};
use crate::config::LINE_BYTES;
use crate::line::{Line, Space};
use crate::ring::Ring;
use crate::{Access, AccessKind, BranchKind, InstructionStream, Step, StreamError};

enum State {
    Unread,
    /// `step` holds an instruction, whose record waits for the address of the next.
    Holding(CodeId),
    Ended,
}

pub(super) struct Reader {
    stream: Box<dyn InstructionStream>,
    space: Space,
    step: Step,
    state: State,
    lengths: Lengths,
    /// Kept until the core gets there, which it may not if it has a limit.
    pub error: Option<StreamError>,
    pub code: CodeTable,
    pub touches: Ring<Touch>,
    pub cues: Cues,
}

impl Reader {
    pub fn new(stream: Box<dyn InstructionStream>, space: Space, code: CodeTable) -> Self {
        Self {
            stream,
            space,
            step: Step::default(),
            state: State::Unread,
            lengths: Lengths::default(),
            error: None,
            code,
            touches: Ring::new(),
            cues: Cues::new(Default::default()),
        }
    }

    pub fn rewind(&mut self) -> Result<bool, StreamError> {
        let rewound = self.stream.rewind()?;
        if rewound {
            self.state = State::Unread;
        }
        Ok(rewound)
    }

    /// Adds the next record to `records`. Returns whether it ends a fetch target, or `None` at the
    /// end of the stream.
    #[inline]
    pub fn read(&mut self, records: &mut Ring<Record>) -> Option<bool> {
        if matches!(self.state, State::Unread) {
            self.advance();
        }
        let State::Holding(id) = self.state else {
            return None;
        };
        let first_touch = self.touches.tail();
        let code = self.bind_accesses(id);
        let Code {
            branch,
            serializing,
            is_fast_string,
            ..
        } = *self.code.get(code);
        let Step {
            pc,
            mut length,
            taken,
            repeat,
            ..
        } = self.step;
        let taken = branch.is_some() & (taken | (branch != Some(BranchKind::Conditional)));

        self.cues.read += u64::from(!repeat);
        let gate = match self.cues.read > self.cues.quiet_until {
            true => self.follow_cues(),
            false => Gate::Open,
        };
        self.advance();
        let mut merged = 0;
        while is_fast_string && self.merge_repeat(pc, first_touch) {
            merged += 1;
        }
        let last = matches!(self.state, State::Ended);
        let next_pc = if last {
            pc.wrapping_add(length.into())
        } else {
            self.step.pc
        };
        // Where a string instruction is a branch, the trace does not say that it was taken.
        let taken = taken | (branch.is_some() & self.step.repeat & (next_pc == pc));
        if length == 0 {
            length = self.lengths.infer(pc, next_pc, branch, taken);
        }
        let repeats = branch.is_none() & (next_pc == pc);
        let leaves = next_pc != pc.wrapping_add(length.into());
        let redirects = leaves & !(taken | repeats | last);
        let ends_target = leaves | taken | serializing | last | ends_line(pc, length);
        records.push(Record {
            pc,
            next_pc,
            touches_end: self.touches.tail(),
            code,
            length,
            branch,
            taken,
            repeat,
            merged,
            gate,
            redirects,
            barrier: serializing | redirects,
            ends_target,
            last,
        });
        Some(ends_target)
    }

    #[cold]
    fn follow_cues(&mut self) -> Gate {
        let (gate, left_out) = self.cues.gate();
        let end = self.cues.read.saturating_add(left_out);
        while self.cues.read < end && matches!(self.state, State::Holding(_)) {
            self.advance();
            self.cues.read += u64::from(!self.step.repeat);
        }
        gate
    }

    /// Adds the step to the touches from `first` on, if it repeats the string instruction at `pc`
    /// on new bytes of the same lines.
    fn merge_repeat(&mut self, pc: u64, first: u64) -> bool {
        let (step, positions) = (&self.step, first..self.touches.tail());
        let widened = |(access, position): (&Access, u64)| {
            let (touch, offset) = (self.touches[position], access.address % LINE_BYTES);
            let count = u64::from(access.bytes.max(1));
            let is_within = offset + count <= LINE_BYTES
                && Line::containing(self.space, access.address) == touch.line;
            let bytes = is_within.then(|| byte_mask(offset, count))?;
            (bytes & touch.bytes == 0).then_some(bytes | touch.bytes)
        };
        let mut pairs = step.accesses.iter().zip(positions.clone()).map(widened);
        // A string instruction stores, and may load before that.
        let masks = [pairs.next().flatten(), pairs.next().unwrap_or(Some(0))];
        let is_repeat = matches!(self.state, State::Holding(_)) && step.repeat && !step.new_code;
        let count = step.accesses.len() as u64;
        let [Some(one), Some(other)] = masks else {
            return false;
        };
        if !is_repeat || step.pc != pc || count > 2 || count != positions.end - first {
            return false;
        }
        for (position, bytes) in positions.zip([one, other]) {
            self.touches[position].bytes = bytes;
        }
        self.advance();
        true
    }

    #[inline]
    fn advance(&mut self) {
        if matches!(self.state, State::Ended) {
            return;
        }
        self.state = self.try_advance().unwrap_or_else(|error| {
            self.error = Some(error);
            State::Ended
        });
    }

    #[inline]
    fn try_advance(&mut self) -> Result<State, StreamError> {
        if !self.stream.advance(&mut self.step)? {
            return Ok(State::Ended);
        }
        Ok(State::Holding(match self.code.current(self.step.pc) {
            Some(id) if !self.step.new_code => id,
            _ => self.code.define(self.step.pc, self.stream.decode()?),
        }))
    }

    /// Queues the step's touches in the order of their micro-ops, and returns a version of the
    /// instruction that has a micro-op for each.
    #[inline]
    fn bind_accesses(&mut self, mut id: CodeId) -> CodeId {
        if self.step.accesses.is_empty() {
            return id;
        }
        for access in &self.step.accesses {
            if self.code.get(id).memory_ops[access.kind as usize] == 0 {
                id = self.code.extend(id, access.kind);
            }
        }
        let code = self.code.get(id);
        let mut earlier = [0; 3];
        for (index, micro_op) in self.code.micro_ops(code).iter().enumerate() {
            let Some(kind) = AccessKind::of(micro_op.class) else {
                continue;
            };
            let nth = earlier[kind as usize];
            earlier[kind as usize] += 1;
            let takes_the_rest = nth + 1 == code.memory_ops[kind as usize];
            let of_kind = self
                .step
                .accesses
                .iter()
                .filter(|access| access.kind == kind);
            for access in of_kind.skip(nth as usize) {
                split(access, self.space, index as u32, &mut self.touches);
                if !takes_the_rest {
                    break;
                }
            }
        }
        id
    }
}

#[inline]
fn split(access: &Access, space: Space, micro_op: u32, touches: &mut Ring<Touch>) {
    let mut address = access.address;
    let mut left = u64::from(access.bytes.max(1));
    while left > 0 {
        let offset = address % LINE_BYTES;
        let count = left.min(LINE_BYTES - offset);
        touches.push(Touch {
            line: Line::containing(space, address),
            bytes: byte_mask(offset, count),
            micro_op,
        });
        address = address.wrapping_add(count);
        left -= count;
    }
}

#[inline]
fn byte_mask(offset: u64, count: u64) -> u64 {
    u64::MAX >> (LINE_BYTES - count) << offset
}
