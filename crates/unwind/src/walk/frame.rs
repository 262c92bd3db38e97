//! One frame's registers, and the step to its caller's.

use gimli::{
    CfaRule, Encoding, Evaluation, EvaluationResult, EvaluationStorage, Format, Location, Piece,
    Register, RegisterRule, UnwindExpression, Value,
};

use super::inputs::Inputs;
use super::rule::{Bytes, PlainRule, Position, Row};
use crate::arch::{
    CALLEE_SAVED, REGISTER_COUNT, RETURN_ADDRESS, RETURN_ADDRESS_OFFSET, Registers, STACK_POINTER,
};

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
            sources[usize::from(register.0)] = Source::Live(index);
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
                self.sources[usize::from(register.0)] =
                    Source::Slot(cfa.wrapping_add_signed(slot.into()));
            }
        }
        let pc = self
            .inputs
            .slot(cfa.wrapping_add_signed(RETURN_ADDRESS_OFFSET))?;
        self.position = Position {
            pc,
            after_call: true,
        };
        self.sp = cfa;
        Some(())
    }

    /// As [`Self::leave_plain`], for any row of an unwind table.
    #[inline(never)]
    pub(super) fn leave_elaborate(&mut self, row: &Row) -> Option<()> {
        let cfa = match *row.rules.cfa() {
            CfaRule::RegisterAndOffset { register, offset } => {
                self.value(register)?.wrapping_add_signed(offset)
            }
            CfaRule::Expression(expression) => self.evaluate(row, expression, None)?,
        };
        let mut caller = self.sources;
        caller[usize::from(STACK_POINTER.0)] = Source::Known(cfa);
        caller[usize::from(RETURN_ADDRESS.0)] = Source::Lost;
        for (register, rule) in row.rules.registers() {
            if let Some(source) = caller.get_mut(usize::from(register.0)) {
                *source = self
                    .apply(row, *register, rule, cfa)
                    .unwrap_or(Source::Lost);
            }
        }
        let sp = self.fetch(caller[usize::from(STACK_POINTER.0)])?;
        let pc = self.fetch(caller[usize::from(RETURN_ADDRESS.0)])?;
        // Only an interrupted function, such as `vfork`, can have nothing on the stack.
        if sp == self.sp && self.position.after_call {
            return None;
        }
        self.sources = caller;
        self.position = Position {
            pc,
            after_call: !row.is_signal_frame,
        };
        self.sp = sp;
        Some(())
    }

    fn apply(
        &mut self,
        row: &Row,
        register: Register,
        rule: &RegisterRule<usize>,
        cfa: u64,
    ) -> Option<Source> {
        Some(match *rule {
            RegisterRule::Undefined | RegisterRule::Architectural => Source::Lost,
            RegisterRule::SameValue if register == RETURN_ADDRESS => Source::Lost,
            RegisterRule::SameValue => self.source(register),
            RegisterRule::Register(other) => self.source(other),
            RegisterRule::Offset(offset) => Source::Slot(cfa.wrapping_add_signed(offset)),
            RegisterRule::ValOffset(offset) => Source::Known(cfa.wrapping_add_signed(offset)),
            RegisterRule::Expression(code) => Source::Slot(self.evaluate(row, code, Some(cfa))?),
            RegisterRule::ValExpression(code) => {
                Source::Known(self.evaluate(row, code, Some(cfa))?)
            }
            RegisterRule::Constant(value) => Source::Known(value),
        })
    }

    #[inline]
    fn source(&self, register: Register) -> Source {
        match register {
            STACK_POINTER => Source::Known(self.sp),
            RETURN_ADDRESS => Source::Known(self.position.pc),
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
        row: &Row,
        code: UnwindExpression<usize>,
        cfa: Option<u64>,
    ) -> Option<u64> {
        let encoding = Encoding {
            address_size: 8,
            format: Format::Dwarf32,
            version: 4,
        };
        let code = code.get(&row.section).ok()?.0;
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
