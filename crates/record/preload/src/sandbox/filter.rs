//! Deciding whether a seccomp filter allows a system call whatever its arguments are.
//!
//! The filter is classic BPF. It is run with the call's number and architecture known, and both
//! ways are followed wherever anything else decides a jump. Any doubt counts as a refusal.

use libc::{
    BPF_ABS, BPF_ALU, BPF_JA, BPF_JEQ, BPF_JGE, BPF_JGT, BPF_JMP, BPF_JSET, BPF_LD, BPF_LDX,
    BPF_MISC, BPF_RET, BPF_X,
};

pub const INSTRUCTION_BYTES: usize = 8;

/// What the kernel's `struct seccomp_data` holds at these offsets.
const NUMBER_OFFSET: u32 = 0;
const ARCHITECTURE_OFFSET: u32 = 4;

const CLASS: u32 = 0x07;
const OPERATION: u32 = 0xf0;
/// Dividing by a register that holds zero ends the filter with a kill.
const DIVIDE_BY_X: u32 = BPF_ALU | libc::BPF_DIV | BPF_X;

const MOST_STEPS: usize = 20_000;
const MOST_PENDING: usize = 64;

/// The next instruction, and the accumulator if it is known.
type State = (u32, Option<u32>);

enum Step {
    Allowed,
    Next(State),
    Either(State, State),
}

pub fn always_allows(code: &[u8], call: u32) -> bool {
    let (mut pending, mut count) = ([(0, None); MOST_PENDING], 0);
    let mut state = (0, None);
    for _ in 0..MOST_STEPS {
        match step(code, call, state) {
            Some(Step::Allowed) if count == 0 => return true,
            Some(Step::Allowed) => {
                count -= 1;
                state = pending[count];
            }
            Some(Step::Next(next)) => state = next,
            Some(Step::Either(next, later)) if count < MOST_PENDING => {
                (state, pending[count]) = (next, later);
                count += 1;
            }
            _ => break,
        }
    }
    false
}

/// `None` if the call is refused, or the instruction is not understood.
fn step(code: &[u8], call: u32, (at, value): State) -> Option<Step> {
    let (instructions, _) = code.as_chunks::<INSTRUCTION_BYTES>();
    let [low, high, if_true, if_false, operand @ ..] = *instructions.get(at as usize)?;
    let opcode = u32::from(u16::from_ne_bytes([low, high]));
    let operand = u32::from_ne_bytes(operand);
    let skipping = |count: u32| ((at + 1).saturating_add(count), value);
    let loading = |value| Step::Next((at + 1, value));
    Some(match opcode & CLASS {
        BPF_RET => {
            let action = operand & libc::SECCOMP_RET_ACTION_FULL;
            let allows = matches!(action, libc::SECCOMP_RET_ALLOW | libc::SECCOMP_RET_LOG);
            (opcode == BPF_RET && allows).then_some(Step::Allowed)?
        }
        BPF_LD if opcode == BPF_ABS && operand == NUMBER_OFFSET => loading(Some(call)),
        BPF_LD if opcode == BPF_ABS && operand == ARCHITECTURE_OFFSET => {
            loading(Some(wakeline_arch::AUDIT_ARCH))
        }
        BPF_ALU if opcode == DIVIDE_BY_X => return None,
        BPF_LD | BPF_ALU | BPF_MISC => loading(None),
        BPF_LDX | libc::BPF_ST | libc::BPF_STX => loading(value),
        BPF_JMP if opcode & OPERATION == BPF_JA => Step::Next(skipping(operand)),
        _ => {
            let [taken, not_taken] = [if_true, if_false].map(|count| skipping(count.into()));
            let Some(value) = value.filter(|_| opcode & BPF_X == 0) else {
                return Some(Step::Either(taken, not_taken));
            };
            let holds = match opcode & OPERATION {
                BPF_JEQ => value == operand,
                BPF_JGT => value > operand,
                BPF_JGE => value >= operand,
                BPF_JSET => value & operand != 0,
                _ => return None,
            };
            Step::Next(if holds { taken } else { not_taken })
        }
    })
}

#[cfg(test)]
mod tests {
    use std::vec::Vec;

    use libc::{SECCOMP_RET_ALLOW, SECCOMP_RET_KILL};

    use super::*;

    /// Loads the word at `offset`, and returns `equal` if that is 3, or else `other`.
    fn filter(offset: u32, equal: u32, other: u32) -> Vec<u8> {
        let code = [
            (BPF_LD | BPF_ABS, 0, offset),
            (BPF_JMP | BPF_JEQ, 1, 3),
            (BPF_RET, 0, equal),
            (BPF_RET, 0, other),
        ];
        let encode = |(opcode, if_false, operand): (u32, u8, u32)| {
            [
                &(opcode as u16).to_ne_bytes()[..],
                &[0, if_false],
                &operand.to_ne_bytes(),
            ]
            .concat()
        };
        code.into_iter().flat_map(encode).collect()
    }

    #[test]
    fn a_call_is_allowed_only_if_every_way_through_the_filter_allows_it() {
        const ARGUMENT_OFFSET: u32 = 16;
        let (allow, kill) = (SECCOMP_RET_ALLOW, SECCOMP_RET_KILL);
        let by_number = filter(NUMBER_OFFSET, kill, allow);
        assert!(always_allows(&by_number, 2) && !always_allows(&by_number, 3));
        assert!(!always_allows(&by_number[..3 * INSTRUCTION_BYTES], 2));
        assert!(always_allows(&filter(ARGUMENT_OFFSET, allow, allow), 2));
        assert!(!always_allows(&filter(ARGUMENT_OFFSET, kill, allow), 2));
        assert!(!always_allows(&filter(ARGUMENT_OFFSET, allow, kill), 2));
    }
}
