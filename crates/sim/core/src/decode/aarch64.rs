//! AArch64. yaxpeax-arm names the operands; which of them are written follows from the opcode's family.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{InstDecoder, Instruction, Operand};

use super::shape::{Shape, Update};
use super::{SyncRole, contains_any, starts_with_any};
use crate::instruction::Role;
use crate::{OpClass, Register};

const FLAGS: Register = Register::flags(0);
const LINK: Register = Register::integer(30);
/// As an operand this number is the zero register or the stack pointer, by the instruction.
const ZERO_OR_STACK: u16 = 31;
const VECTOR_REGISTERS: u16 = 32;
const YIELD: [u8; 4] = 0xd503_203f_u32.to_le_bytes();

/// What an opcode does with its register operands and its memory.
#[derive(Clone, Copy, PartialEq)]
enum Family {
    /// Writes its first operand from the others.
    Compute,
    /// Writes no operand: a comparison, a branch, a prefetch or a system operation.
    Inspect,
    Load,
    Store,
    /// A store whose first operand gets its status.
    StoreExclusive,
    /// Reads and writes memory, with the old value going to its second operand.
    Atomic,
    /// Reads and writes memory, with the old value going to its first operand.
    CompareAndSwap,
}

/// The instruction and its opcode's name.
fn named(bytes: &[u8]) -> Option<(Instruction, String)> {
    let word: &[u8; 4] = bytes.try_into().ok()?;
    let instruction = InstDecoder::default()
        .decode(&mut U8Reader::new(word))
        .ok()?;
    let name = format!("{:?}", instruction.opcode).to_ascii_lowercase();
    // Some opcodes carry a condition or an ordering in brackets.
    Some((instruction, name.split('(').next()?.to_owned()))
}

pub(super) fn sync_role(bytes: &[u8]) -> Option<SyncRole> {
    let (_, name) = named(bytes)?;
    Some(match family(&name) {
        _ if bytes == YIELD => SyncRole::Pause,
        // Of the exclusive stores, those that release end a critical section.
        _ if starts_with_any(&name, &["swp", "stlx"]) => SyncRole::Exchange,
        Family::CompareAndSwap | Family::StoreExclusive => SyncRole::CompareAndSwap,
        Family::Atomic => SyncRole::Update,
        _ => return None,
    })
}

pub(super) fn shape(bytes: &[u8]) -> Option<Shape> {
    let (instruction, name) = named(bytes)?;
    let name = name.as_str();
    match name {
        "dmb" | "dsb" => {
            let role = Some((OpClass::Integer, Role::Fence));
            return Some(Shape {
                role,
                ..Shape::of(OpClass::Integer)
            });
        }
        "invalid" | "udf" => return None,
        "hint" | "clrex" | "sb" | "ssbb" | "pssbb" => {
            return Some(Shape::of(OpClass::Nop));
        }
        _ => {}
    }
    let family = family(name);
    let mut shape = Shape::default();
    let mut address = Vec::new();
    for (position, operand) in instruction.operands.iter().enumerate() {
        address.extend(address_of(operand, &mut shape.updates));
        let registers = registers_of(operand);
        let is_written = match family {
            Family::Compute | Family::StoreExclusive | Family::CompareAndSwap => position == 0,
            Family::Atomic => position == 1,
            Family::Load => true,
            Family::Inspect | Family::Store => false,
        };
        let is_part = matches!(
            operand,
            Operand::SIMDRegisterElementsLane(..) | Operand::SIMDRegisterGroupLane(..)
        );
        if !is_written || is_part || accumulates(name, &instruction.operands) {
            shape.sources.extend(&registers);
        }
        if is_written {
            shape.destinations.extend(registers);
        }
    }
    add_implicit_registers(name, &mut shape);
    match family {
        Family::Load => shape.loads.push(address),
        Family::Store | Family::StoreExclusive => shape.stores.push(address),
        Family::Atomic | Family::CompareAndSwap => {
            (shape.loads, shape.stores) = (vec![address.clone()], vec![address]);
            shape.work = Some(OpClass::Integer);
        }
        Family::Compute | Family::Inspect => {
            shape.sources.extend(address);
            shape.work = Some(work(name, &shape));
        }
    }
    shape.role = match family {
        Family::Atomic | Family::CompareAndSwap => Some((OpClass::Load, Role::Atomic)),
        _ if starts_with_any(name, &["ldx", "ldax"]) => Some((OpClass::Load, Role::Atomic)),
        _ if name == "stnp" => Some((OpClass::Store, Role::NonTemporal)),
        _ => None,
    };
    shape.serializing = matches!(name, "svc" | "hvc" | "smc" | "isb" | "eret");
    Some(shape)
}

fn family(name: &str) -> Family {
    const ATOMICS: &[&str] = &[
        "swp", "ldadd", "ldclr", "ldeor", "ldset", "ldsmax", "ldsmin", "ldumax", "ldumin",
    ];
    const INSPECTORS: &[&str] = &[
        "tbz", "tbnz", "cbz", "cbnz", "br", "blr", "ret", "ccm", "fcmp", "fccmp", "prf", "msr",
        "setf", "rmif",
    ];
    match () {
        _ if starts_with_any(name, ATOMICS) => Family::Atomic,
        _ if name.starts_with("cas") => Family::CompareAndSwap,
        _ if starts_with_any(name, &["stx", "stlx"]) => Family::StoreExclusive,
        _ if name.starts_with("ld") => Family::Load,
        _ if name.starts_with("st") => Family::Store,
        _ if name == "sys" || starts_with_any(name, INSPECTORS) => Family::Inspect,
        _ => Family::Compute,
    }
}

/// Whether the first operand is read as well as written.
fn accumulates(name: &str, operands: &[Operand; 4]) -> bool {
    const WHOLE: &[&str] = &[
        "movk", "bfm", "bsl", "bit", "bif", "sli", "sri", "tbx", "aese", "aesd",
    ];
    const PARTS: &[&str] = &[
        "mla", "mls", "dot", "aba", "sra", "adalp", "cas", "sha1", "sha256", "sha512",
    ];
    let is_vector_with_constant = matches!(name, "orr" | "bic") && operands[2] == Operand::Nothing;
    WHOLE.contains(&name)
        || contains_any(name, PARTS)
        || starts_with_any(name, &["pac", "aut", "xpac"])
        // These narrow into the upper half, and keep the lower.
        || name.ends_with("n2") && name != "trn2"
        || is_vector_with_constant
}

fn integer(number: u16) -> Register {
    Register::integer(number as u8)
}

fn unless_zero(numbers: &[u16]) -> Vec<Register> {
    numbers
        .iter()
        .copied()
        .filter(|&it| it < ZERO_OR_STACK)
        .map(integer)
        .collect()
}

fn registers_of(operand: &Operand) -> Vec<Register> {
    let vectors = |first: u16, count: u8| {
        let numbers = (first..first + u16::from(count)).map(|it| it % VECTOR_REGISTERS);
        numbers.map(|it| Register::vector(it as u8)).collect()
    };
    match *operand {
        Operand::Register(_, number) | Operand::RegShift(_, _, _, number) => unless_zero(&[number]),
        Operand::RegisterPair(_, first) => unless_zero(&[first, first + 1]),
        Operand::RegisterOrSP(_, number) => vec![integer(number)],
        Operand::SIMDRegister(_, number)
        | Operand::SIMDRegisterElements(_, number, _)
        | Operand::SIMDRegisterElementsLane(_, number, ..)
        | Operand::SIMDRegisterElementsMultipleLane(_, number, ..) => vectors(number, 1),
        Operand::SIMDRegisterGroup(_, first, _, count)
        | Operand::SIMDRegisterGroupLane(first, _, count, _) => vectors(first, count),
        _ => Vec::new(),
    }
}

/// A memory operand's registers. One that writes its base back adds an update.
fn address_of(operand: &Operand, updates: &mut Vec<Update>) -> Vec<Register> {
    match *operand {
        Operand::RegRegOffset(base, index, ..) => {
            [vec![integer(base)], unless_zero(&[index])].concat()
        }
        Operand::RegPreIndex(base, _, false) | Operand::RegPostIndex(base, 0) => {
            vec![integer(base)]
        }
        Operand::RegPreIndex(base, _, true) | Operand::RegPostIndex(base, _) => {
            updates.push(Update::step(integer(base)));
            vec![integer(base)]
        }
        Operand::RegPostIndexReg(base, step) => {
            let mut update = Update::step(integer(base));
            update.sources.extend(unless_zero(&[step]));
            updates.push(update);
            vec![integer(base)]
        }
        _ => Vec::new(),
    }
}

fn add_implicit_registers(name: &str, shape: &mut Shape) {
    const READ_FLAGS: &[&str] = &[
        "bcc", "cs", "ccm", "fcsel", "fccmp", "adc", "sbc", "setf", "rmif",
    ];
    const WRITE_FLAGS: &[&str] = &[
        "adds", "subs", "ands", "bics", "adcs", "sbcs", "subps", "ccm", "fcmp", "fccmp", "setf",
        "rmif",
    ];
    let signs_link =
        starts_with_any(name, &["pac", "aut", "xpac"]) && shape.destinations.is_empty();
    if starts_with_any(name, READ_FLAGS) {
        shape.sources.push(FLAGS);
    }
    if starts_with_any(name, WRITE_FLAGS) {
        shape.destinations.push(FLAGS);
    }
    if signs_link || name.starts_with("reta") {
        shape.sources.push(LINK);
    }
    if signs_link || name.starts_with("bl") {
        shape.destinations.push(LINK);
    }
}

fn work(name: &str, shape: &Shape) -> OpClass {
    let vectors = Register::vector(0)..=Register::vector(u8::MAX);
    let is_vector =
        (shape.sources.iter().chain(&shape.destinations)).any(|it| vectors.contains(it));
    let multiplies = contains_any(name, &["mul", "madd", "msub", "mla", "mls", "dot", "crc32"]);
    let only_moves = matches!(name, "fmov" | "fabs" | "fneg" | "fcsel");
    match name {
        "prfm" | "prfum" => OpClass::Prefetch,
        "udiv" | "sdiv" => OpClass::Divide,
        "fdiv" | "fsqrt" => OpClass::FloatDivide,
        "lslv" | "lsrv" | "asrv" | "rorv" | "ubfm" | "sbfm" | "bfm" | "extr" => OpClass::Shift,
        _ if is_vector && multiplies => OpClass::FloatMultiply,
        _ if is_vector && !only_moves && (name.starts_with('f') || name.contains("cvt")) => {
            OpClass::FloatAdd
        }
        _ if is_vector => OpClass::Vector,
        _ if multiplies => OpClass::Multiply,
        _ => OpClass::Integer,
    }
}
