//! The sites at which code makes system calls, and rewriting them into jumps.
//!
//! [`rewrite`] makes a jump that takes the place of the instruction before the `svc`, and a stub that
//! runs that instruction, pushes `x16` and `x30`, and calls the caller's entry point. That returns to
//! `x30` to have the site make the call, or to `x30 + 8` with its result in `x0`. So a thread that
//! waits in a call of its own is where debuggers and unwinders expect it.
//!
//! If that instruction cannot be moved, the jump covers the `svc`, and the stub makes the call.

mod search;
mod stub;

pub use crate::Image;
pub use search::find;
pub use stub::{BYPASS_AT, CALL_AT, branch};
pub use stub::{JUMP_BYTES, JUMP_REACH, Rewrite, STUB_BYTES, is_atomic, rewrite, write_jump};

const SVC: u32 = 0xd400_0001;
const RET: u32 = 0xd65f_03c0;

fn instruction(code: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*code.get(offset..)?.first_chunk()?))
}

/// One system call instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// Where it is in the code.
    pub offset: u32,
    /// One more than the number, or 0.
    number: u16,
    /// Whether the instruction before it can be moved.
    has_room: bool,
    /// Never, as a system call keeps no more of a vector register than every such processor has.
    pub has_wide_vectors: bool,
}

impl Site {
    /// The call that it seems to make. That is a hint: only the register decides.
    pub fn number(self) -> Option<i64> {
        self.number.checked_sub(1).map(i64::from)
    }

    /// A jump fits anywhere. Only an empty site has none.
    pub fn can_be_rewritten(self) -> bool {
        self != Self::default()
    }

    /// All instructions are as long as a jump.
    pub fn replaces_one_instruction(self) -> bool {
        true
    }

    /// Whether it has the shape by which glibc from 2.41 makes its cancellable calls. That tests
    /// whether a thread is just before the instruction, which one in a stub would not be.
    pub fn may_be_cancellation_point(self, code: &[u8]) -> bool {
        self.number == 0 && instruction(code, self.offset as usize + 4) == Some(RET)
    }

    /// Where in the code the jump would begin.
    pub fn jump_offset(self) -> usize {
        (self.offset as usize).saturating_sub(JUMP_BYTES * usize::from(self.has_room))
    }

    /// The site as one word.
    pub fn to_bits(self) -> u64 {
        u64::from(self.has_room) << 48 | u64::from(self.number) << 32 | u64::from(self.offset)
    }

    /// The reverse.
    pub fn from_bits(bits: u64) -> Self {
        Self {
            offset: bits as u32,
            number: (bits >> 32) as u16,
            has_room: bits >> 48 != 0,
            has_wide_vectors: false,
        }
    }
}
