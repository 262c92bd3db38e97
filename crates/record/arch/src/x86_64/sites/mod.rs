//! The sites at which code makes system calls, and rewriting them into jumps.
//!
//! [`find`] works on bytes and an address, so the code can be a loaded object or a file.
//! [`rewrite`] makes a jump that takes the place of instructions just before the `syscall`, and a stub
//! that runs those and then jumps to the caller's entry point.
//!
//! There, `rcx` points to a `syscall` instruction and `r11` to the end of the site's own. All other
//! registers, the flags and the stack are as that instruction would have found them. The entry point
//! ends by jumping to `rcx`, to have the call made there, or to `rcx + 2` with its result in `rax`.
//! Unless the jump had to cover it, that instruction is the site's own.

mod search;
mod stub;

pub use crate::Image;
pub use search::find;
pub use stub::{JUMP_BYTES, JUMP_REACH, Rewrite, STUB_BYTES, is_atomic, rewrite, write_jump};

const SYSCALL: [u8; 2] = [0x0f, 0x05];

/// What a jump would replace.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Form {
    #[default]
    Nothing,
    OneInstruction,
    Several,
}

/// One system call instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// Where it is in the code.
    pub offset: u32,
    /// One more than the number, or 0.
    number: u16,
    /// How far before the instruction the jump would begin.
    lead: u8,
    form: Form,
    /// Whether its function uses more of the vector registers than every such processor has.
    pub has_wide_vectors: bool,
}

impl Site {
    /// The call that it seems to make. That is a hint: only the register decides.
    pub fn number(self) -> Option<i64> {
        self.number.checked_sub(1).map(i64::from)
    }

    /// Whether there is room for a jump that nothing else jumps into.
    pub fn can_be_rewritten(self) -> bool {
        self.form != Form::Nothing
    }

    /// If it replaces several, no thread may be running them, and a breakpoint among them would break it.
    pub fn replaces_one_instruction(self) -> bool {
        self.form == Form::OneInstruction
    }

    /// Whether it has the shape by which glibc from 2.41 and musl make their cancellable calls. They
    /// test whether a thread is just before that instruction, which one in a stub would not be.
    pub fn may_be_cancellation_point(self, code: &[u8]) -> bool {
        self.number == 0 && code.get(self.offset as usize + SYSCALL.len()) == Some(&0xc3)
    }

    /// Where in the code the jump would begin.
    pub fn jump_offset(self) -> usize {
        self.offset.saturating_sub(self.lead.into()) as usize
    }

    /// The site as one word.
    pub fn to_bits(self) -> u64 {
        let high = u64::from(self.number) | u64::from(self.lead) << 16 | (self.form as u64) << 24;
        u64::from(self.has_wide_vectors) << 63 | high << 32 | u64::from(self.offset)
    }

    /// The reverse.
    pub fn from_bits(bits: u64) -> Self {
        Self {
            offset: bits as u32,
            number: (bits >> 32) as u16,
            lead: (bits >> 48) as u8,
            has_wide_vectors: bits >> 63 != 0,
            form: match bits >> 56 & 3 {
                1 => Form::OneInstruction,
                2 => Form::Several,
                _ => Form::Nothing,
            },
        }
    }
}
