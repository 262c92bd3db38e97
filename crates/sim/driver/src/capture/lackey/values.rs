//! The addresses of software prefetches, which Valgrind drops unseen.
//!
//! They are worked out by following the integer registers. A register becomes known from constants,
//! from simple arithmetic, from the address of an access that it forms, or from a load. A load's
//! value is that of a recent store, or else what the running command's memory holds now. The
//! command is only a pipe's length ahead, and is never written to.

use std::fs::File;
use std::os::unix::fs::FileExt;

use iced_x86::{Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register};
use wakeline_sim_trace::{Access, AccessKind};

/// How many aligned words of recent stores are remembered.
const STORES: usize = 1 << 14;

/// What is the same at each execution of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Effect {
    instruction: Instruction,
    /// A bit for each integer register that it may change.
    written: u16,
    is_prefetch: bool,
}

impl Effect {
    pub fn of(instruction: Instruction) -> Self {
        use Mnemonic::{Prefetch, Prefetchnta, Prefetcht0, Prefetcht1, Prefetcht2, Prefetchw};
        let mut factory = InstructionInfoFactory::new();
        let used = factory.info(&instruction).used_registers().iter();
        let written = used
            .filter(|it| !matches!(it.access(), OpAccess::Read | OpAccess::CondRead))
            .filter_map(|it| number(it.register()))
            .fold(0, |bits, number| bits | 1 << number);
        let mnemonic = instruction.mnemonic();
        Self {
            instruction,
            written: match mnemonic {
                Mnemonic::INVALID => u16::MAX,
                // The kernel's answer.
                Mnemonic::Syscall => written | 1,
                _ => written,
            },
            is_prefetch: matches!(
                mnemonic,
                Prefetch | Prefetchnta | Prefetcht0 | Prefetcht1 | Prefetcht2 | Prefetchw
            ),
        }
    }
}

fn number(register: Register) -> Option<usize> {
    register.is_gpr().then(|| register.full_register().number())
}

fn low(value: u64, bytes: usize) -> u64 {
    value & u64::MAX >> (64 - 8 * bytes.clamp(1, 8))
}

fn extended(value: u64, bytes: usize) -> i64 {
    let unused = 64 - 8 * bytes.clamp(1, 8);
    (value << unused) as i64 >> unused
}

/// A word that was stored to: its bytes, and a mask of those that are known.
#[derive(Clone, Copy, Default)]
struct Stored {
    word: u64,
    bytes: u64,
    known: u64,
}

/// The command's memory, and the count of its prefetches.
#[derive(Default)]
pub(super) struct Memory {
    stores: Vec<Stored>,
    process: u64,
    /// Opened at the first prefetch that needs it, because each load then costs a system call.
    file: Option<Option<File>>,
    pub prefetches: u64,
    pub unknown_prefetches: u64,
}

impl Memory {
    pub fn of(process: u64) -> Self {
        Self {
            stores: vec![Stored::default(); STORES],
            process,
            ..Self::default()
        }
    }

    fn store(&mut self, access: &Access, value: Option<u64>) {
        let end = access.address.saturating_add(access.size.into());
        let value = value.filter(|_| access.address % 8 + u64::from(access.size) <= 8);
        for word in access.address / 8..end.div_ceil(8) {
            let first = access.address.max(word * 8);
            let shift = first % 8 * 8;
            let mask = low(u64::MAX, (end - first).min(8) as usize) << shift;
            let stored = &mut self.stores[word as usize % STORES];
            if stored.word != word {
                *stored = Stored {
                    word,
                    ..Stored::default()
                };
            }
            stored.known = stored.known & !mask | value.map_or(0, |_| mask);
            stored.bytes = stored.bytes & !mask | value.unwrap_or(0) << shift & mask;
        }
    }

    fn load(&self, access: &Access) -> Option<u64> {
        let (word, size) = (access.address / 8, usize::from(access.size));
        if access.address as usize % 8 + size > 8 {
            return None;
        }
        let shift = access.address % 8 * 8;
        let (stored, mask) = (
            self.stores[word as usize % STORES],
            low(u64::MAX, size) << shift,
        );
        if stored.word == word && stored.known & mask == mask {
            return Some((stored.bytes & mask) >> shift);
        }
        let mut bytes = [0; 8];
        let file = self.file.as_ref()?.as_ref()?;
        file.read_exact_at(&mut bytes[..size], access.address)
            .ok()?;
        Some(u64::from_le_bytes(bytes))
    }
}

/// One thread's integer registers, as far as they are known.
#[derive(Default)]
pub(super) struct Registers([Option<u64>; 16]);

impl Registers {
    /// Follows an instruction that made `accesses`, and adds its prefetch to them.
    pub fn execute(&mut self, effect: &Effect, accesses: &mut Vec<Access>, memory: &mut Memory) {
        let instruction = &effect.instruction;
        if effect.is_prefetch {
            memory.prefetches += 1;
            match self.address(instruction) {
                Some(address) => accesses.push(Access {
                    address,
                    size: 1,
                    kind: AccessKind::Prefetch,
                }),
                None => {
                    memory.unknown_prefetches += 1;
                    let path = format!("/proc/{}/mem", memory.process);
                    memory.file.get_or_insert_with(|| File::open(path).ok());
                }
            }
            return;
        }
        self.learn(instruction, accesses);
        let load = accesses.iter().find(|it| it.kind == AccessKind::Load);
        let loaded = || memory.load(load?);
        let (result, pair) = (
            self.result(instruction, loaded),
            self.double_result(instruction, loaded),
        );
        for number in (0..16).filter(|number| effect.written >> number & 1 == 1) {
            self.0[number] = None;
        }
        for store in accesses.iter().filter(|it| it.kind == AccessKind::Store) {
            memory.store(store, result);
        }
        let target = instruction.op0_register();
        if let Some((in_rax, in_rdx)) = pair {
            (self.0[0], self.0[2]) = (Some(in_rax), Some(in_rdx));
        } else if instruction.mnemonic() == Mnemonic::Cdqe {
            self.0[0] = result;
        } else if let Some(number) = number(target)
            && effect.written >> number & 1 == 1
            && target.size() >= 4
        {
            self.0[number] = result.map(|value| low(value, target.size()));
        }
    }

    fn get(&self, register: Register) -> Option<u64> {
        let whole = self.0[number(register)?]?;
        let is_high = matches!(
            register,
            Register::AH | Register::BH | Register::CH | Register::DH
        );
        Some(low(whole >> (8 * u32::from(is_high)), register.size()))
    }

    /// The terms of its memory operand: the base, and the scaled index.
    fn terms(&self, instruction: &Instruction) -> [Option<u64>; 2] {
        let term = |register| match register {
            Register::None | Register::RIP => Some(0),
            register => self.get(register),
        };
        let scale = u64::from(instruction.memory_index_scale());
        let index = term(instruction.memory_index()).map(|it| it.wrapping_mul(scale));
        [term(instruction.memory_base()), index]
    }

    fn address(&self, instruction: &Instruction) -> Option<u64> {
        let [base, index] = self.terms(instruction);
        let sum = base?.wrapping_add(index?);
        (!instruction.has_segment_prefix())
            .then(|| sum.wrapping_add(instruction.memory_displacement64()))
    }

    /// An address shows one of the registers that form it, which also puts a stale value right.
    fn learn(&mut self, instruction: &Instruction, accesses: &[Access]) {
        let (base, index) = (instruction.memory_base(), instruction.memory_index());
        let Some(access) = accesses.first().filter(|_| {
            base != index
                && !instruction.has_segment_prefix()
                && !instruction.is_stack_instruction()
        }) else {
            return;
        };
        let sum = (access.address).wrapping_sub(instruction.memory_displacement64());
        match self.terms(instruction) {
            [Some(other), _] if index.is_gpr64() => {
                let scale = i64::from(instruction.memory_index_scale());
                self.0[index.number()] = Some((sum.wrapping_sub(other) as i64 / scale) as u64);
            }
            [_, Some(other)] if base.is_gpr64() => {
                self.0[base.number()] = Some(sum.wrapping_sub(other));
            }
            _ => {}
        }
    }

    /// An operand's value and size.
    fn operand(
        &self,
        instruction: &Instruction,
        number: u32,
        loaded: impl Fn() -> Option<u64>,
    ) -> Option<(u64, usize)> {
        let register = instruction.op_register(number);
        Some(match instruction.op_kind(number) {
            OpKind::Register => (self.get(register)?, register.size()),
            OpKind::Memory => (loaded()?, instruction.memory_size().size()),
            _ => (instruction.try_immediate(number).ok()?, 8),
        })
    }

    /// What it puts in its first operand, or on the stack.
    fn result(&self, instruction: &Instruction, loaded: impl Fn() -> Option<u64>) -> Option<u64> {
        use Mnemonic as M;
        let operand = |number| self.operand(instruction, number, &loaded);
        let value = |number| Some(operand(number)?.0);
        // The two operands of the work are the last two.
        let first = instruction.op_count().saturating_sub(2);
        let both = |work: fn(u64, u64) -> u64| Some(work(value(first)?, value(first + 1)?));
        let shift = |work: fn(u64, usize, u64) -> u64| {
            let (shifted, bytes) = operand(first)?;
            let count = value(first + 1)? % if bytes == 8 { 64 } else { 32 };
            Some(work(shifted, bytes, count))
        };
        let (left, right) = (instruction.op0_register(), instruction.op1_register());
        match instruction.mnemonic() {
            M::Xor | M::Sub if left == right && left.is_gpr() => Some(0),
            M::Mov | M::Movzx => value(1),
            M::Movsx | M::Movsxd => operand(1).map(|(it, bytes)| extended(it, bytes) as u64),
            M::Cdqe => Some(extended(self.0[0]?, 4) as u64),
            M::Lea => self.address(instruction),
            M::Push => value(0),
            M::Pop => loaded(),
            M::Inc => Some(value(0)?.wrapping_add(1)),
            M::Dec => Some(value(0)?.wrapping_sub(1)),
            M::Neg => Some(value(0)?.wrapping_neg()),
            M::Not => Some(!value(0)?),
            M::Add => both(u64::wrapping_add),
            M::Sub => both(u64::wrapping_sub),
            M::Imul if instruction.op_count() > 1 => both(u64::wrapping_mul),
            M::And => both(|a, b| a & b),
            M::Or => both(|a, b| a | b),
            M::Xor => both(|a, b| a ^ b),
            M::Shl | M::Sal | M::Shlx => shift(|it, _, count| it << count),
            M::Shr | M::Shrx => shift(|it, _, count| it >> count),
            M::Sar | M::Sarx => shift(|it, bytes, count| (extended(it, bytes) >> count) as u64),
            M::Rol => shift(rotated),
            M::Ror | M::Rorx => shift(|it, bytes, count| rotated(it, bytes, 64 - count)),
            _ => None,
        }
    }

    /// What a wide multiplication or a division puts in `rax` and `rdx`.
    fn double_result(
        &self,
        instruction: &Instruction,
        loaded: impl Fn() -> Option<u64>,
    ) -> Option<(u64, u64)> {
        use Mnemonic::{Cdq, Cqo, Div, Idiv, Imul, Mul};
        let mnemonic = instruction.mnemonic();
        if matches!(mnemonic, Cdq | Cqo) {
            let (whole, bytes) = (self.0[0]?, if mnemonic == Cqo { 8 } else { 4 });
            return Some((whole, low((extended(whole, bytes) >> 63) as u64, bytes)));
        }
        if !matches!(mnemonic, Mul | Imul | Div | Idiv) || instruction.op_count() != 1 {
            return None;
        }
        let (operand, bytes) = self
            .operand(instruction, 0, loaded)
            .filter(|it| it.1 >= 4)?;
        let widen = |value| match mnemonic {
            Imul | Idiv => i128::from(extended(value, bytes)),
            _ => i128::from(low(value, bytes)),
        };
        let (operand, bits) = (widen(operand), 8 * bytes);
        let (in_rax, in_rdx) = if matches!(mnemonic, Mul | Imul) {
            let product = widen(self.0[0]?).wrapping_mul(operand);
            (product, product >> bits)
        } else {
            let dividend = widen(self.0[2]?) << bits | i128::from(low(self.0[0]?, bytes));
            (dividend.checked_div(operand)?, dividend % operand)
        };
        Some((low(in_rax as u64, bytes), low(in_rdx as u64, bytes)))
    }
}

fn rotated(value: u64, bytes: usize, left: u64) -> u64 {
    let bits = 8 * bytes.clamp(1, 8) as u64;
    let wide = u128::from(value) << (left % bits);
    (wide | wide >> bits) as u64
}
