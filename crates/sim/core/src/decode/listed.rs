//! Formats that list an instruction's registers in place of its opcode.
//!
//! Neither says which sources form an address, so memory micro-ops wait for all of them.

use super::shape::{Shape, Update};
use crate::{BranchKind, Instruction, OpClass, Register};

const FLAGS: Register = Register::flags(0);

mod category {
    pub const FLOAT: u32 = 0x1;
    pub const LOAD: u32 = 0x2;
    pub const STORE: u32 = 0x4;
    pub const SIMD: u32 = 0x10;
    pub const CONVERT: u32 = 0x80;
    pub const ARITHMETIC: u32 = 0x100;
}

/// A word of counts, flags and category; then, with any register, a size byte, the destinations and the sources.
pub(super) fn register_dependences(bytes: &[u8]) -> Option<Shape> {
    let (word, rest) = bytes.split_first_chunk()?;
    let word = u32::from_le_bytes(*word);
    let (written, read) = (word as usize & 0xf, word as usize >> 4 & 0xf);
    let numbers = if written + read == 0 {
        &[]
    } else {
        rest.get(1..=written + read)?
    };
    // A number says nothing of its register's kind, and must name the same one in every instruction.
    let registers = |numbers: &[u8], has_flags: bool| {
        let listed = numbers.iter().copied().map(Register::integer);
        listed.chain(has_flags.then_some(FLAGS)).collect::<Vec<_>>()
    };
    let destinations = registers(&numbers[..written], word & 1 << 8 != 0);
    let sources = registers(&numbers[written..], word & 1 << 9 != 0);

    let is = |bits: u32| word >> 10 & bits != 0;
    let computes = is(category::ARITHMETIC | category::CONVERT) || destinations.contains(&FLAGS);
    let work = match () {
        _ if !computes && is(category::LOAD | category::STORE) => None,
        _ if computes && is(category::FLOAT) => Some(OpClass::FloatAdd),
        _ if is(category::FLOAT | category::SIMD) => Some(OpClass::Vector),
        _ => Some(OpClass::Integer),
    };
    let address = registers(&numbers[written..], false);
    Some(Shape {
        work,
        loads: vec![address.clone(); is(category::LOAD).into()],
        stores: vec![address; is(category::STORE).into()],
        sources,
        destinations,
        ..Shape::default()
    })
}

/// What a ChampSim record says of an instruction.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChampSimRecord<'a> {
    /// The registers that it reads. Zero is an empty slot.
    pub sources: &'a [u8],
    /// The registers that it writes. Zero is an empty slot.
    pub destinations: &'a [u8],
    /// How many addresses it loads.
    pub loads: usize,
    /// How many addresses it stores.
    pub stores: usize,
    /// The kind of branch that its registers show it to be.
    pub branch: Option<BranchKind>,
}

const CHAMPSIM_STACK_POINTER: u8 = 6;
const CHAMPSIM_FLAGS: u8 = 25;
const CHAMPSIM_INSTRUCTION_POINTER: u8 = 26;
const CHAMPSIM_ADDRESS_SLOTS: usize = 4;

/// Decodes a ChampSim record. It has no opcode, so all work takes an integer unit.
pub fn champsim(record: ChampSimRecord) -> Instruction {
    let registers = |numbers: &[u8]| -> Vec<_> {
        let named = numbers.iter().filter_map(|&number| match number {
            0 | CHAMPSIM_INSTRUCTION_POINTER => None,
            CHAMPSIM_FLAGS => Some(FLAGS),
            _ => Some(Register::integer(number)),
        });
        named.collect()
    };
    let (sources, mut destinations) = (registers(record.sources), registers(record.destinations));
    let mut address = sources.clone();
    address.retain(|it| *it != FLAGS);

    let stack = Register::integer(CHAMPSIM_STACK_POINTER);
    let has_memory = record.loads + record.stores > 0;
    let mut updates = Vec::new();
    if has_memory && sources.contains(&stack) && destinations.contains(&stack) {
        destinations.retain(|it| *it != stack);
        updates.push(Update::step(stack));
    }
    let shape = Shape {
        work: (!has_memory || destinations.contains(&FLAGS)).then_some(OpClass::Integer),
        loads: vec![address.clone(); record.loads.min(CHAMPSIM_ADDRESS_SLOTS)],
        stores: vec![address; record.stores.min(CHAMPSIM_ADDRESS_SLOTS)],
        sources,
        destinations,
        updates,
        ..Shape::default()
    };
    shape.lower(record.branch)
}
