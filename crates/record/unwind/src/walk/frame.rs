//! One frame's registers, and the step to its caller's.

use gimli::{
    Encoding, Evaluation, EvaluationResult, EvaluationStorage, Format, Location, Piece, Register,
    UnwindExpression, Value,
};
use wakeline_arch::{CALLEE_SAVED, REGISTER_COUNT, Registers, without_signature};

use super::Position;
use super::inputs::Inputs;
use super::row::{Bytes, Cfa, PROGRAM_COUNTER, STACK_POINTER, Saved};
use super::rule::{FullRule, PlainRule};

/// Ends a looping expression. The longest that compilers emit, for PLT stubs, has nine operations.
const MAX_OPERATIONS: u32 = 256;

struct ExpressionStorage;

impl EvaluationStorage<Bytes> for ExpressionStorage {
    type Stack = [Value; 8];
    type ExpressionStack = [(Bytes, Bytes); 0];
    type Result = [Piece<Bytes>; 1];
}

/// Where a register's value can be had.
///
/// It is fetched only when a rule needs it. Optimised code keeps counters in callee-saved
/// registers, and fetching one would make every iteration a new path.
#[derive(Clone, Copy)]
enum Source {
    Lost,
    Known(u64),
    Slot(u64),
    Live(usize),
}

pub(super) struct Frame<'a> {
    pub(super) position: Position,
    pub(super) sp: u64,
    pub(super) inputs: &'a mut Inputs,
    sources: [Source; REGISTER_COUNT],
    live: &'a Registers,
}

impl<'a> Frame<'a> {
    pub(super) fn innermost(live: &'a Registers, inputs: &'a mut Inputs) -> Self {
        inputs.begin(live.sp);
        let mut sources = [Source::Lost; REGISTER_COUNT];
        for (index, register) in CALLEE_SAVED.into_iter().enumerate() {
            sources[usize::from(register)] = Source::Live(index);
        }
        let position = Position {
            pc: live.ip,
            after_call: false,
        };
        Self {
            position,
            sp: live.sp,
            inputs,
            sources,
            live,
        }
    }

    pub(super) fn learn(&mut self, all: &[u64; REGISTER_COUNT]) {
        self.sources = all.map(Source::Known);
    }

    pub(super) fn registers(&mut self) -> Option<Registers> {
        let mut registers = *self.live;
        (registers.ip, registers.sp) = (self.position.pc, self.sp);
        for (value, number) in registers.callee_saved.iter_mut().zip(CALLEE_SAVED) {
            *value = self.value(Register(number))?;
        }
        Some(registers)
    }

    /// Becomes the caller's frame, or returns `None` if that cannot be found.
    #[inline]
    pub(super) fn leave_plain(&mut self, rule: &PlainRule) -> Option<()> {
        let cfa = self
            .value(rule.base)?
            .wrapping_add_signed(rule.offset.into());
        // Through another register, the caller may be on another stack at any address.
        if cfa == self.sp || (rule.base == STACK_POINTER && cfa < self.sp) {
            return None;
        }
        for (register, slot) in CALLEE_SAVED.into_iter().zip(rule.saved_at) {
            if slot != 0 {
                self.sources[usize::from(register)] =
                    Source::Slot(cfa.wrapping_add_signed(slot.into()));
            }
        }
        let pc = self
            .inputs
            .slot(cfa.wrapping_add_signed(rule.return_at.into()))?;
        self.position = Position {
            pc: without_signature(pc),
            after_call: true,
        };
        self.sp = cfa;
        Some(())
    }

    /// As [`Self::leave_plain`], for any row of an unwind table.
    #[inline(never)]
    pub(super) fn leave_elaborate(&mut self, rule: &FullRule) -> Option<()> {
        let cfa = match rule.row.cfa {
            Cfa::Unset => return None,
            Cfa::Offset(register, offset) => self.value(register)?.wrapping_add_signed(offset),
            Cfa::Expression(code) => self.evaluate(rule, code, None)?,
        };
        let mut caller = self.sources;
        caller[usize::from(STACK_POINTER.0)] = Source::Known(cfa);
        caller[usize::from(PROGRAM_COUNTER.0)] = Source::Lost;
        for (source, saved) in caller.iter_mut().zip(&rule.row.registers) {
            let mut evaluate = |code| self.evaluate(rule, code, Some(cfa));
            *source = match *saved {
                Saved::Unchanged => continue,
                Saved::Undefined => Source::Lost,
                Saved::InRegister(other) => self.source(other),
                Saved::AtOffset(offset) => Source::Slot(cfa.wrapping_add_signed(offset)),
                Saved::IsOffset(offset) => Source::Known(cfa.wrapping_add_signed(offset)),
                Saved::AtExpression(code) => evaluate(code).map_or(Source::Lost, Source::Slot),
                Saved::IsExpression(code) => evaluate(code).map_or(Source::Lost, Source::Known),
            };
        }
        let sp = self.fetch(caller[usize::from(STACK_POINTER.0)])?;
        let pc = self.fetch(*caller.get(usize::from(rule.returns_by.0))?)?;
        // Only an interrupted function, such as `vfork`, can have nothing on the stack.
        if sp == self.sp && self.position.after_call {
            return None;
        }
        self.sources = caller;
        self.position = Position {
            pc: without_signature(pc),
            after_call: !rule.is_signal_frame,
        };
        self.sp = sp;
        Some(())
    }

    #[inline]
    fn source(&self, register: Register) -> Source {
        match register {
            STACK_POINTER => Source::Known(self.sp),
            PROGRAM_COUNTER => Source::Known(self.position.pc),
            Register(number) => *self
                .sources
                .get(usize::from(number))
                .unwrap_or(&Source::Lost),
        }
    }

    #[inline]
    fn fetch(&mut self, source: Source) -> Option<u64> {
        match source {
            Source::Lost => None,
            Source::Known(value) => Some(value),
            Source::Slot(address) => self.inputs.slot(address),
            Source::Live(index) => self.inputs.register(self.live, index),
        }
    }

    #[inline]
    fn value(&mut self, register: Register) -> Option<u64> {
        if register == STACK_POINTER {
            return Some(self.sp);
        }
        let value = self.fetch(self.source(register))?;
        *self.sources.get_mut(usize::from(register.0))? = Source::Known(value);
        Some(value)
    }

    #[inline(never)]
    fn evaluate(
        &mut self,
        rule: &FullRule,
        code: UnwindExpression<usize>,
        cfa: Option<u64>,
    ) -> Option<u64> {
        let encoding = Encoding {
            address_size: 8,
            format: Format::Dwarf32,
            version: 4,
        };
        let code = code.get(&rule.section).ok()?.0;
        let mut evaluation = Evaluation::<_, ExpressionStorage>::new_in(code, encoding);
        evaluation.set_max_iterations(MAX_OPERATIONS);
        if let Some(cfa) = cfa {
            evaluation.set_initial_value(cfa);
        }
        let mut progress = evaluation.evaluate();
        loop {
            progress = match progress.ok()? {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresRegister { register, .. } => {
                    evaluation.resume_with_register(Value::Generic(self.value(register)?))
                }
                EvaluationResult::RequiresMemory {
                    address,
                    size: 8,
                    space: None,
                    ..
                } => evaluation.resume_with_memory(Value::Generic(self.inputs.slot(address)?)),
                _ => return None,
            };
        }
        match evaluation.as_result().first()?.location {
            Location::Address { address } => Some(address),
            _ => None,
        }
    }
}
