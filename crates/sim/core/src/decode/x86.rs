//! x86, from the registers and memory that iced-x86 says an instruction uses.

use iced_x86::{
    Decoder, DecoderOptions, Instruction, InstructionInfo, InstructionInfoFactory, OpAccess,
    OpKind, Register as Named, RflagsBits,
};

use super::shape::{Shape, Update};
use super::{SyncRole, contains_any, starts_with_any};
use crate::instruction::Role;
use crate::{OpClass, Register};

/// The groups that are renamed apart, so that `inc` does not disturb a chain of carries.
const FLAG_GROUPS: [u32; 3] = [
    RflagsBits::CF,
    RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::AF | RflagsBits::PF,
    RflagsBits::DF,
];

/// The instruction and its mnemonic, if it takes just these bytes.
fn named(bitness: u32, bytes: &[u8]) -> Option<(Instruction, String)> {
    let instruction = Decoder::new(bitness, bytes, DecoderOptions::NONE).decode();
    let name = format!("{:?}", instruction.mnemonic()).to_ascii_lowercase();
    (!instruction.is_invalid() && instruction.len() == bytes.len()).then_some((instruction, name))
}

pub(super) fn shape(bitness: u32, bytes: &[u8]) -> Option<Shape> {
    examine(bitness, bytes, |_, _, _, shape| shape)
}

/// Hands `then` the instruction's mnemonic, what iced-x86 says of it, and its shape.
pub(super) fn examine<T>(
    bitness: u32,
    bytes: &[u8],
    then: impl FnOnce(&str, &Instruction, &InstructionInfo, Shape) -> T,
) -> Option<T> {
    let (instruction, name) = named(bitness, bytes)?;
    let mut factory = InstructionInfoFactory::new();
    let info = factory.info(&instruction);
    if starts_with_any(
        &name,
        &["nop", "reservednop", "endbr", "vzeroupper", "pause", "fnop"],
    ) {
        return Some(then(&name, &instruction, info, Shape::of(OpClass::Nop)));
    }
    let mut shape = operands(&instruction, info);
    separate_updates(&instruction, &mut shape);
    shape.work = work(&name, info, &shape);
    mark_zeroing(&name, &instruction, &mut shape);
    shape.role = role(&name, &instruction, &shape);
    shape.serializing = matches!(
        name.as_str(),
        "syscall"
            | "sysenter"
            | "int"
            | "int3"
            | "cpuid"
            | "serialize"
            | "iret"
            | "iretd"
            | "iretq"
    );
    Some(then(&name, &instruction, info, shape))
}

/// `None` for the instruction pointer and the segments, which nothing waits for.
pub(super) fn register(named: Named) -> Option<Register> {
    let full = named.full_register();
    let number = || full.number() as u8;
    match () {
        _ if full.is_gpr() => Some(Register::integer(number())),
        _ if full.is_vector_register() => Some(Register::vector(number())),
        _ if full.is_k() => Some(Register::vector(32 + number())),
        // The x87 stack is named by position, without following its top.
        _ if full.is_st() || full.is_mm() => Some(Register::vector(40 + number())),
        _ if full.is_tmm() => Some(Register::vector(48 + number())),
        _ => None,
    }
}

fn reads(access: OpAccess) -> bool {
    use OpAccess::{CondRead, Read, ReadCondWrite, ReadWrite};
    matches!(access, Read | CondRead | ReadWrite | ReadCondWrite)
}

fn writes(access: OpAccess) -> bool {
    use OpAccess::{CondWrite, ReadCondWrite, ReadWrite, Write};
    matches!(access, Write | CondWrite | ReadWrite | ReadCondWrite)
}

fn operands(instruction: &Instruction, info: &InstructionInfo) -> Shape {
    let mut shape = Shape::default();
    for used in info.used_registers() {
        let (named, access) = (used.register(), used.access());
        let Some(register) = register(named) else {
            continue;
        };
        // A narrow or conditional write keeps something of the old value.
        let merges = named.is_gpr8() || named.is_gpr16() || access == OpAccess::CondWrite;
        if reads(access) || merges {
            shape.sources.push(register);
        }
        if writes(access) {
            shape.destinations.push(register);
        }
    }
    for memory in info.used_memory() {
        let address: Vec<_> = [memory.base(), memory.index()]
            .into_iter()
            .filter_map(register)
            .collect();
        // A register is listed once for each use, so one that also holds data stays a source.
        for register in &address {
            if let Some(position) = shape.sources.iter().position(|it| it == register) {
                shape.sources.remove(position);
            }
        }
        if reads(memory.access()) {
            shape.loads.push(address.clone());
        }
        if writes(memory.access()) {
            shape.stores.push(address);
        }
    }
    for (number, group) in (0..).zip(FLAG_GROUPS) {
        if instruction.rflags_read() & group != 0 {
            shape.sources.push(Register::flags(number));
        }
        if instruction.rflags_modified() & group != 0 {
            shape.destinations.push(Register::flags(number));
        }
    }
    shape
}

/// Stack and string pointers move by a constant, and must not seem to wait for the data.
fn separate_updates(instruction: &Instruction, shape: &mut Shape) {
    let pointers: &[Named] = match () {
        _ if instruction.is_string_instruction() => &[Named::RSI, Named::RDI, Named::RCX],
        _ if instruction.stack_pointer_increment() != 0 => &[Named::RSP],
        _ => &[],
    };
    for pointer in pointers.iter().copied().filter_map(register) {
        if shape.destinations.contains(&pointer) {
            shape.destinations.retain(|it| *it != pointer);
            shape.sources.retain(|it| *it != pointer);
            shape.updates.push(Update::step(pointer));
        }
    }
}

fn work(name: &str, info: &InstructionInfo, shape: &Shape) -> Option<OpClass> {
    let has_memory = !shape.loads.is_empty() || !shape.stores.is_empty();
    let is_vector = info.used_registers().iter().any(|used| {
        let named = used.register();
        named.is_vector_register()
            || named.is_k()
            || named.is_st()
            || named.is_mm()
            || named.is_tmm()
    });
    // Without this, AVX's names are SSE's.
    let name = name.strip_prefix('v').unwrap_or(name);
    if has_memory && only_moves(name) {
        return None;
    }
    Some(match () {
        _ if name.starts_with("prefetch") => OpClass::Prefetch,
        _ if is_vector => vector_work(name),
        _ => integer_work(name),
    })
}

fn role(name: &str, instruction: &Instruction, shape: &Shape) -> Option<(OpClass, Role)> {
    let is_repeated = instruction.is_string_instruction() && instruction.has_rep_prefix();
    let role = match name.trim_start_matches('v') {
        "mfence" => (OpClass::Integer, Role::Fence),
        _ if is_atomic(name, instruction) => (OpClass::Load, Role::Atomic),
        _ if is_repeated => (OpClass::Store, Role::FastString),
        bare if starts_with_any(bare, &["movnt", "maskmovdqu", "maskmovq", "movdir"]) => {
            (OpClass::Store, Role::NonTemporal)
        }
        _ if shape.work == Some(OpClass::FloatDivide) => {
            (OpClass::FloatDivide, divider_role(name, instruction))
        }
        _ => return None,
    };
    Some(role)
}

fn is_atomic(name: &str, instruction: &Instruction) -> bool {
    instruction.has_lock_prefix() || name == "xchg" && instruction.op0_kind() == OpKind::Memory
}

pub(super) fn sync_role(bitness: u32, bytes: &[u8]) -> Option<SyncRole> {
    let (instruction, name) = named(bitness, bytes)?;
    let is_absolute =
        (instruction.memory_base(), instruction.memory_index()) == (Named::None, Named::None);
    Some(match name.as_str() {
        "pause" => SyncRole::Pause,
        "mov" if instruction.segment_prefix() == Named::FS && is_absolute => {
            SyncRole::UsesThreadRecord {
                offset: instruction.memory_displacement64(),
            }
        }
        _ if !is_atomic(&name, &instruction) => return None,
        "xchg" => SyncRole::Exchange,
        _ if starts_with_any(&name, &["cmpxchg", "bts"]) => SyncRole::CompareAndSwap,
        _ => SyncRole::Update,
    })
}

/// The divider is 128 bits wide, and takes a third longer over double precision.
fn divider_role(name: &str, instruction: &Instruction) -> Role {
    if !contains_any(name, &["div", "sqrt"]) {
        return Role::Unpipelined;
    }
    let parts = (instruction.op0_register().size() / 16).max(1) as u8;
    let is_single = name.ends_with("ps") || name.ends_with("ss");
    Role::Divides {
        thirds: parts * if is_single { 3 } else { 4 },
    }
}

/// `xor eax, eax` and its like. iced-x86 lists no source for them, but a core that does not know
/// the idiom waits for one.
fn mark_zeroing(name: &str, instruction: &Instruction, shape: &mut Shape) {
    if contains_any(name, &["xor", "sub"]) && shape.loads.is_empty() && shape.sources.is_empty() {
        shape.zeroing = true;
        shape.sources.extend(register(instruction.op1_register()));
    }
}

fn only_moves(name: &str) -> bool {
    const MOVES: &[&str] = &[
        "mov",
        "kmov",
        "push",
        "lods",
        "stos",
        "lddqu",
        "broadcast",
        "pbroadcast",
        "leave",
    ];
    starts_with_any(name, MOVES) || matches!(name, "pop" | "fld" | "fst" | "fstp")
}

fn integer_work(name: &str) -> OpClass {
    const MULTIPLIER: &[&str] = &[
        "mul", "imul", "popcnt", "lzcnt", "tzcnt", "bsf", "bsr", "crc32", "pdep", "pext", "shld",
        "shrd",
    ];
    match name {
        "div" | "idiv" => OpClass::Divide,
        _ if starts_with_any(name, MULTIPLIER) => OpClass::Multiply,
        _ if starts_with_any(
            name,
            &["shl", "shr", "sal", "sar", "rol", "ror", "rcl", "rcr", "bt"],
        ) =>
        {
            OpClass::Shift
        }
        _ => OpClass::Integer,
    }
}

fn vector_work(name: &str) -> OpClass {
    const SLOW: &[&str] = &["fsin", "fcos", "fptan", "fpatan", "fyl2x", "f2xm1", "fprem"];
    const ADDER: &[&str] = &[
        "add", "sub", "hadd", "hsub", "min", "max", "cmp", "comi", "ucomi", "cvt", "round",
        "rndscale", "fadd", "fsub", "fi", "fcom", "fucom", "aes", "psadbw", "pcmpistr", "pcmpestr",
    ];
    match () {
        _ if starts_with_any(name, &["rsqrt", "rcp", "dpp"]) => OpClass::FloatMultiply,
        _ if contains_any(name, &["div", "sqrt"]) || starts_with_any(name, SLOW) => {
            OpClass::FloatDivide
        }
        _ if contains_any(name, &["mul", "madd", "msub", "dpb", "dpw"]) => OpClass::FloatMultiply,
        _ if starts_with_any(name, ADDER) => OpClass::FloatAdd,
        _ => OpClass::Vector,
    }
}
