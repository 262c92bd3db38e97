//! The micro-ops that Scarab makes of an x86 instruction, where they differ from a real core's.
//!
//! It has one register for all flags, gives that and each temporary a physical register, ends each
//! string repeat with a branch, and knows no merging writes and no atomic instructions.

use iced_x86::{ConditionCode, FlowControl, Instruction, InstructionInfo, Mnemonic, OpAccess};

use super::shape::{MicroOps, Shape};
use super::x86::{self, register};
use super::{contains_any, starts_with_any};
use crate::instruction::Role;
use crate::{BranchKind, MicroOp, OpClass, Register};

const STACK: Register = Register::integer(4);
const FLAGS: Register = Register::integer(200);
const LOADED: [Register; 2] = [Register::integer(201), Register::integer(202)];
const RESULT: Register = Register::integer(203);

pub(super) fn decode(bytes: &[u8], branch: Option<BranchKind>) -> Option<crate::Instruction> {
    x86::examine(64, bytes, |name, instruction, info, shape| {
        crate::Instruction {
            micro_ops: crack(name, instruction, info, &shape),
            branch: branch.or(is_repeated(instruction).then_some(BranchKind::Conditional)),
            serializing: shape.serializing && name != "cpuid" || name == "pause",
            fallback: false,
        }
    })
}

/// `shape` is what the instruction does on a real core, and `name` its mnemonic.
fn crack(
    name: &str,
    instruction: &Instruction,
    info: &InstructionInfo,
    shape: &Shape,
) -> Vec<MicroOp> {
    let (sources, destinations) = data_registers(instruction, info, shape);
    let is_branch = !matches!(
        instruction.flow_control(),
        FlowControl::Next | FlowControl::Interrupt | FlowControl::Exception
    ) && !shape.serializing;
    let uses_stack = instruction.stack_pointer_increment() != 0;
    let (loads, stores) = (&shape.loads[..shape.loads.len().min(2)], &shape.stores);
    let has_memory = !loads.is_empty() || !stores.is_empty();
    let only_moves = has_memory && (shape.work.is_none() && name != "leave" || is_shuffle(name));
    let computes = !(only_moves || is_branch || uses_stack);

    let mut ops = MicroOps::default();
    let loaded = &LOADED[..loads.len()];
    for (address, &temporary) in loads.iter().zip(loaded) {
        let written = match () {
            _ if computes || is_branch || !stores.is_empty() => vec![temporary],
            _ => destinations.clone(),
        };
        ops.push(OpClass::Load, address, &written);
    }
    let mut data = [&sources[..], loaded].concat();
    if uses_stack {
        ops.copy(&[STACK], &[STACK]);
    } else if computes {
        let result = &[RESULT][..stores.len().min(1)];
        let (class, cycles, role) = unit(name, shape.work.unwrap_or(OpClass::Integer));
        ops.push(class, &data, &[&destinations[..], result].concat());
        if let Some(work) = ops.0.iter_mut().rfind(|op| op.class == class) {
            (work.cycles, work.role) = (cycles, role);
        }
        data = result.to_vec();
    }
    ops.store(stores, if is_branch { &[] } else { &data });
    if is_branch {
        let needs = if loads.is_empty() { &sources } else { loaded };
        ops.push(OpClass::Branch, needs, &[]);
    }
    if instruction.is_string_instruction() {
        ops.update(&shape.updates);
        if is_repeated(instruction) {
            ops.push(OpClass::Branch, &[FLAGS], &[]);
        }
    }
    ops.0
}

fn is_repeated(instruction: &Instruction) -> bool {
    instruction.is_string_instruction()
        && (instruction.has_rep_prefix() || instruction.has_repne_prefix())
}

/// What it reads and writes, apart from addresses.
fn data_registers(
    instruction: &Instruction,
    info: &InstructionInfo,
    shape: &Shape,
) -> (Vec<Register>, Vec<Register>) {
    let is_read = |wanted: &Register| {
        info.used_registers().iter().any(|used| {
            register(used.register()) == Some(*wanted)
                && !matches!(used.access(), OpAccess::Write | OpAccess::CondWrite)
        })
    };
    // iced-x86 says that a 32-bit conditional move reads its destination, whose top it clears.
    let merges = matches!(instruction.mnemonic(), Mnemonic::Sqrtsd | Mnemonic::Sqrtss)
        && instruction.op0_register() != instruction.op1_register();
    let kept = (merges || instruction.condition_code() != ConditionCode::None)
        .then(|| register(instruction.op0_register()))
        .flatten()
        .filter(|_| !shape.destinations.is_empty());
    let mut sources: Vec<_> = (shape.sources.iter().copied())
        .filter(|it| it.file().is_some() && (shape.zeroing || is_read(it)) && Some(*it) != kept)
        .collect();
    let mut destinations = shape.destinations.clone();
    destinations.retain(|it| it.file().is_some());
    sources.extend((instruction.rflags_read() != 0).then_some(FLAGS));
    destinations.extend((instruction.rflags_modified() != 0).then_some(FLAGS));
    (sources, destinations)
}

/// With a memory operand, these are a bare load or store there.
fn is_shuffle(name: &str) -> bool {
    const MOVES: &[&str] = &[
        "pshuf", "shufp", "punpck", "unpck", "pack", "pinsr", "insert", "extract", "xchg", "set",
    ];
    name == "inc" || starts_with_any(name.trim_start_matches('v'), MOVES)
}

/// The class whose ports come closest to the unit's, the latency if it is not that class's, and
/// whether the port is taken for all of it.
fn unit(name: &str, class: OpClass) -> (OpClass, u8, Role) {
    use OpClass::{Divide, FloatDivide, Integer, Multiply, Shift};
    const SLOWEST: &[&str] = &["cpuid", "pause", "xsave", "xrstor", "fsin", "fcos", "fyl2x"];
    const SLOW: &[&str] = &[
        "pdep",
        "pext",
        "pushf",
        "popf",
        "rdtsc",
        "rdtscp",
        "xgetbv",
        "pcmpistri",
        "pcmpistrm",
        "pcmpestri",
        "pcmpestrm",
    ];
    let bare = name.trim_start_matches('v');
    match bare {
        "tzcnt" | "bsf" | "bsr" | "fldcw" | "fnstcw" | "fnstsw" | "ldmxcsr" => {
            (FloatDivide, 5, Role::Unpipelined)
        }
        _ if SLOW.contains(&bare) => (Divide, 20, Role::Unpipelined),
        _ if starts_with_any(bare, SLOWEST) => (Divide, 100, Role::Unpipelined),
        "popcnt" | "crc32" | "pmulld" | "aesenc" | "aesenclast" | "stmxcsr" | "rsqrtps"
        | "rsqrtss" => (Divide, 5, Role::Plain),
        "lzcnt" | "movups" | "movupd" | "psadbw" => (FloatDivide, 2, Role::Plain),
        _ if name == "movd" || contains_any(bare, &["movmsk", "pextr"]) => {
            (FloatDivide, 2, Role::Plain)
        }
        _ if starts_with_any(bare, &["shld", "shrd", "psl", "psr", "palignr"]) => {
            (Shift, 0, Role::Plain)
        }
        _ if starts_with_any(bare, &["pmul", "pmadd", "pclmul"]) => (Multiply, 0, Role::Plain),
        _ if starts_with_any(bare, &["bt", "comis"]) => (Integer, 0, Role::Plain),
        _ if matches!(class, Divide | FloatDivide) => (class, 0, Role::Unpipelined),
        _ if matches!(class, OpClass::Vector | OpClass::Nop) => (Integer, 0, Role::Plain),
        _ => (class, 0, Role::Plain),
    }
}
