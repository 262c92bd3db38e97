//! Reading code that has no unwind table, as musl and BusyBox are built.

use core::ops::Range;

use crate::{CALLEE_SAVED, FrameLayout, Instruction, STACK_POINTER};

const RSP: u8 = 4;
const RBP: u8 = 5;
/// The numbers by which instructions name [`CALLEE_SAVED`].
const SAVED: [u8; CALLEE_SAVED.len()] = [3, RBP, 12, 13, 14, 15];

/// Whole instructions around the one at `offset` of a section of code, if that is surely one.
///
/// Decoding falls into step with real instructions within a few of them. Data among them gives itself
/// away, by an invalid opcode or by a branch into the middle of an instruction.
pub fn instructions_around(code: &[u8], offset: usize) -> Option<Range<usize>> {
    const REACH: usize = 2048;
    const RUN_UP: usize = 128;
    let window = offset.saturating_sub(REACH)..code.len().min(offset + REACH);
    let decode = |at: usize| Instruction::decode(code.get(at..)?);
    let mut next = window.start.saturating_sub(RUN_UP);
    while next < window.start {
        next += decode(next).map_or(1, |it| it.length.into());
    }
    let first = next;
    let [mut starts, mut targets] = [[0u64; 2 * REACH / 64]; 2];
    let mark = |bits: &mut [u64], at: usize| {
        if (first..window.end).contains(&at) {
            bits[(at - first) / 64] |= 1 << ((at - first) % 64);
        }
    };
    while next < window.end {
        let it = decode(next)?;
        mark(&mut starts, next);
        next += usize::from(it.length);
        if it.is_branch() {
            mark(&mut targets, next.wrapping_add(it.immediate as usize));
        }
    }
    let is_sound = (starts.iter().zip(targets)).all(|(starts, targets)| targets & !starts == 0);
    let has_proof = targets != [0; _] || window.len() == code.len();
    (is_sound && has_proof).then_some(first..next)
}

/// A path through a function, with what it has done to the stack.
#[derive(Clone, Copy)]
struct Path {
    at: usize,
    /// The stack pointer, counted from the first value of the layout's base, unless it is lost.
    is_known: bool,
    layout: FrameLayout,
    /// The stack pointer at the latest call.
    at_call: Option<i32>,
}

enum Step {
    On,
    Fork(usize),
    Return,
    DeadEnd,
}

impl Path {
    fn step(&mut self, it: &Instruction) -> Step {
        self.at += usize::from(it.length);
        let target = self.at.wrapping_add(it.immediate as usize);
        let group = it.modrm.map(|modrm| modrm >> 3 & 7);
        let (register, other) = (it.register(), it.other_register());
        match it.opcode {
            _ if it.is_vector => {}
            _ if it.is_conditional() => return Step::Fork(target),
            0xe9 | 0xeb => self.at = target,
            // No function returns with the stack as it had it for a call. So that call does not
            // return, and this is the next function.
            0xc3 if self.is_known && self.at_call != Some(self.layout.offset) => {
                return Step::Return;
            }
            0xc3 | 0xcc | 0xf4 | 0x1_0b => return Step::DeadEnd,
            0xff if group == Some(4) => return Step::DeadEnd,
            0xe8 | 0xff if it.opcode == 0xe8 || group == Some(2) => {
                self.at_call = Some(self.layout.offset)
            }
            0xff if group == Some(6) => self.advance(-8),
            0x50..=0x57 | 0x68 | 0x6a | 0x9c => self.advance(-8),
            0x58..=0x5f => self.pop(it.opcode as u8 & 7 | it.rex << 3 & 8),
            0x9d => self.advance(8),
            0xc9 => {
                self.restore(0);
                self.pop(RBP);
            }
            0x81 | 0x83 if other == Some(RSP) => match group {
                Some(0) => self.advance(it.immediate as i32),
                Some(5) => self.advance((it.immediate as i32).wrapping_neg()),
                _ => self.is_known &= group == Some(7),
            },
            0x89 if other == Some(RSP) && register == Some(RBP) => self.restore(0),
            0x8d if register == Some(RSP)
                && it.rex & 1 == 0
                && matches!(it.modrm, Some(0x65 | 0xa5)) =>
            {
                self.restore(it.displacement)
            }
            0x01 | 0x21 | 0x29 | 0x89 if other == Some(RSP) => self.is_known = false,
            0x03 | 0x23 | 0x2b | 0x8b | 0x8d if register == Some(RSP) => self.is_known = false,
            // A frame pointer that is set up on the way is another function's.
            0x89 if other == Some(RBP) && register == Some(RSP) && self.layout.offset < 0 => {
                return Step::DeadEnd;
            }
            _ => {}
        }
        Step::On
    }

    fn advance(&mut self, bytes: i32) {
        self.layout.offset = self.layout.offset.wrapping_add(bytes);
    }

    /// The stack pointer is set from the frame pointer.
    fn restore(&mut self, offset: i32) {
        (self.layout.base, self.layout.offset) = (CALLEE_SAVED[1], offset);
        (self.is_known, self.at_call) = (true, None);
    }

    /// Until the return, a slot is kept as one more than its distance from the base.
    fn pop(&mut self, register: u8) {
        let is_in_frame = self.layout.base != STACK_POINTER || self.layout.offset >= 0;
        if let Some(index) = SAVED
            .iter()
            .position(|it| *it == register)
            .filter(|_| is_in_frame)
        {
            self.layout.saved_at[index] = (self.layout.offset as i16).wrapping_add(1);
        }
        self.advance(8);
    }

    fn into_layout(mut self) -> FrameLayout {
        self.advance(8);
        let end = self.layout.offset as i16;
        let from_end = |slot: i16| {
            if slot == 0 {
                0
            } else {
                slot.wrapping_sub(1).wrapping_sub(end)
            }
        };
        FrameLayout {
            saved_at: self.layout.saved_at.map(from_end),
            ..self.layout
        }
    }
}

/// The frame of the function that goes on at `offset` of `code`, from what it does to the stack on its
/// way to a return. `None` if no such way is found.
pub fn frame_by_epilogue(code: &[u8], offset: usize) -> Option<FrameLayout> {
    const MOST_STEPS: usize = 8192;
    let ends_here = |length: usize| {
        let it = Instruction::decode(code.get(offset.checked_sub(length)?..)?)?;
        let is_call = it.opcode == 0xe8 || it.opcode == 0xff && it.modrm? >> 3 & 7 == 2;
        (usize::from(it.length) == length && (is_call || it.opcode == 0x1_05)).then_some(is_call)
    };
    let is_after_call = (2..=7).find_map(ends_here)?;
    let mut path = Path {
        at: offset,
        is_known: true,
        layout: FrameLayout {
            base: STACK_POINTER,
            offset: 0,
            return_at: -8,
            saved_at: [0; _],
        },
        at_call: is_after_call.then_some(0),
    };
    let (mut others, mut waiting) = ([path; 32], 0);
    // The jumps that have been met, as far as they fit.
    let mut met = [0u32; 512];
    for _ in 0..MOST_STEPS {
        let at = path.at;
        let it = code.get(at..).and_then(Instruction::decode);
        let is_new = |it: &Instruction| {
            !it.is_branch() || core::mem::replace(&mut met[at % met.len()], at as u32) != at as u32
        };
        match it.filter(is_new).map_or(Step::DeadEnd, |it| path.step(&it)) {
            Step::On => {}
            Step::Fork(at) if waiting < others.len() => {
                (others[waiting], waiting) = (Path { at, ..path }, waiting + 1)
            }
            Step::Fork(_) => {}
            Step::Return => return Some(path.into_layout()),
            Step::DeadEnd => {
                waiting = waiting.checked_sub(1)?;
                path = others[waiting];
            }
        }
    }
    None
}

/// The frame of a Go function that has moved the stack pointer down by so many bytes, or else that
/// only its frame pointer leads to.
pub fn go_frame(bytes: Option<u32>) -> Option<FrameLayout> {
    Some(FrameLayout {
        base: bytes.map_or(CALLEE_SAVED[1], |_| STACK_POINTER),
        offset: bytes.map_or(16, |bytes| (bytes as i32).wrapping_add(8)),
        return_at: -8,
        saved_at: [0, if bytes == Some(0) { 0 } else { -16 }, 0, 0, 0, 0],
    })
}
