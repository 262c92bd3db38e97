//! Running an unwind table's instructions up to one address.
//!
//! gimli decodes the instructions. Its own table copies whole rows on the machine stack and needs
//! over 4 KiB there, which an 8 KiB signal stack cannot spare; these rows stay in the cache.

use gimli::{
    BaseAddresses, CallFrameInstruction as Instruction, CommonInformationEntry, EhFrame,
    EndianSlice, FrameDescriptionEntry, NativeEndian, Register, UnwindExpression,
};

use wakeline_arch::REGISTER_COUNT;

pub(super) const STACK_POINTER: Register = Register(wakeline_arch::STACK_POINTER);
pub(super) const PROGRAM_COUNTER: Register = Register(wakeline_arch::PROGRAM_COUNTER);

pub(super) type Bytes = EndianSlice<'static, NativeEndian>;

/// Compilers nest `DW_CFA_remember_state` one deep. A table that needs more than this is unusable.
const MAX_REMEMBERED: usize = 4;

/// How to compute the canonical frame address.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Cfa {
    Unset = 0,
    Offset(Register, i64),
    Expression(UnwindExpression<usize>),
}

/// Where the caller's value of a register is. Offsets are from the canonical frame address.
#[derive(Clone, Copy)]
#[repr(u8)]
pub(super) enum Saved {
    Unchanged = 0,
    Undefined,
    InRegister(Register),
    AtOffset(i64),
    IsOffset(i64),
    AtExpression(UnwindExpression<usize>),
    IsExpression(UnwindExpression<usize>),
}

#[derive(Clone, Copy)]
pub(super) struct Row {
    pub(super) cfa: Cfa,
    pub(super) registers: [Saved; REGISTER_COUNT],
}

/// Working memory. All-zero bytes are a valid value, and so is any state of an abandoned run.
#[repr(C)]
pub(super) struct Rows {
    current: Row,
    initial: Row,
    remembered_count: usize,
    remembered: [Row; MAX_REMEMBERED],
}

impl Rows {
    /// The row of `entry` that covers `address`, or `None` if its instructions are invalid.
    #[inline(never)]
    pub(super) fn run(
        &mut self,
        section: &EhFrame<Bytes>,
        bases: &BaseAddresses,
        entry: &FrameDescriptionEntry<Bytes>,
        address: u64,
    ) -> Option<&Row> {
        let common = entry.cie();
        self.current.cfa = Cfa::Unset;
        self.current.registers.fill(Saved::Unchanged);
        self.remembered_count = 0;
        let mut location = entry.initial_address();
        for mut instructions in [
            common.instructions(section, bases),
            entry.instructions(section, bases),
        ] {
            self.initial = self.current;
            while location <= address
                && let Some(instruction) = instructions.next().ok()?
            {
                self.execute(instruction, common, &mut location)?;
            }
        }
        Some(&self.current)
    }

    /// The row of a signal's frame that has all registers in order, from `first` above the stack pointer.
    pub(super) fn of_signal(&mut self, first: i64) -> &Row {
        self.current.cfa = Cfa::Offset(STACK_POINTER, first);
        for (saved, offset) in self.current.registers.iter_mut().zip((0..).step_by(8)) {
            *saved = Saved::AtOffset(offset);
        }
        &self.current
    }

    /// The row of code that has changed nothing since it was called.
    pub(super) fn of_stub(&mut self) -> &Row {
        self.current.cfa = Cfa::Offset(STACK_POINTER, 0);
        self.current.registers.fill(Saved::Unchanged);
        &self.current
    }

    fn execute(
        &mut self,
        instruction: Instruction<usize>,
        common: &CommonInformationEntry<Bytes>,
        location: &mut u64,
    ) -> Option<()> {
        let scale = |factored: i64| factored.wrapping_mul(common.data_alignment_factor());
        match instruction {
            Instruction::SetLoc { address } => *location = address,
            Instruction::AdvanceLoc { delta } => {
                let bytes = common.code_alignment_factor().checked_mul(delta.into())?;
                *location = location.checked_add(bytes)?;
            }
            Instruction::DefCfa { register, offset } => {
                self.current.cfa = Cfa::Offset(register, offset as i64);
            }
            Instruction::DefCfaSf {
                register,
                factored_offset,
            } => {
                self.current.cfa = Cfa::Offset(register, scale(factored_offset));
            }
            Instruction::DefCfaRegister { register } => *self.cfa_parts()?.0 = register,
            Instruction::DefCfaOffset { offset } => *self.cfa_parts()?.1 = offset as i64,
            Instruction::DefCfaOffsetSf { factored_offset } => {
                *self.cfa_parts()?.1 = scale(factored_offset);
            }
            Instruction::DefCfaExpression { expression } => {
                self.current.cfa = Cfa::Expression(expression);
            }
            Instruction::Undefined { register } => self.set(register, Saved::Undefined),
            Instruction::SameValue { register } => self.set(register, Saved::Unchanged),
            Instruction::Offset {
                register,
                factored_offset,
            } => {
                self.set(register, Saved::AtOffset(scale(factored_offset as i64)));
            }
            Instruction::OffsetExtendedSf {
                register,
                factored_offset,
            } => {
                self.set(register, Saved::AtOffset(scale(factored_offset)));
            }
            Instruction::ValOffset {
                register,
                factored_offset,
            } => {
                self.set(register, Saved::IsOffset(scale(factored_offset as i64)));
            }
            Instruction::ValOffsetSf {
                register,
                factored_offset,
            } => {
                self.set(register, Saved::IsOffset(scale(factored_offset)));
            }
            Instruction::Register {
                dest_register,
                src_register,
            } => {
                self.set(dest_register, Saved::InRegister(src_register));
            }
            Instruction::Expression {
                register,
                expression,
            } => {
                self.set(register, Saved::AtExpression(expression));
            }
            Instruction::ValExpression {
                register,
                expression,
            } => {
                self.set(register, Saved::IsExpression(expression));
            }
            Instruction::Restore { register } => {
                if let Some(&initial) = self.initial.registers.get(usize::from(register.0)) {
                    self.set(register, initial);
                }
            }
            Instruction::RememberState => {
                *self.remembered.get_mut(self.remembered_count)? = self.current;
                self.remembered_count += 1;
            }
            Instruction::RestoreState => {
                self.remembered_count = self.remembered_count.checked_sub(1)?;
                self.current = *self.remembered.get(self.remembered_count)?;
            }
            // Every return address has its signature taken off.
            Instruction::ArgsSize { .. } | Instruction::Nop | Instruction::NegateRaState => {}
        }
        Some(())
    }

    fn cfa_parts(&mut self) -> Option<(&mut Register, &mut i64)> {
        match &mut self.current.cfa {
            Cfa::Offset(register, offset) => Some((register, offset)),
            Cfa::Unset | Cfa::Expression(_) => None,
        }
    }

    /// Vector registers never locate a frame, so their rules are dropped.
    fn set(&mut self, register: Register, saved: Saved) {
        if let Some(place) = self.current.registers.get_mut(usize::from(register.0)) {
            *place = saved;
        }
    }
}
