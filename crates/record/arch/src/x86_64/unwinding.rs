//! The registers and frames that an unwinder meets. Registers are given by their DWARF numbers.

use core::arch::asm;
use core::mem::MaybeUninit;

/// `rsp`.
pub const STACK_POINTER: u16 = 7;
/// The column of a frame's own address, and of its return address.
pub const PROGRAM_COUNTER: u16 = 16;
/// How many registers, numbered from zero, a walk keeps track of.
pub const REGISTER_COUNT: usize = 17;
/// `rbx`, `rbp` and `r12` to `r15`, in the order of [`Registers::callee_saved`].
pub const CALLEE_SAVED: [u16; 6] = [3, 6, 12, 13, 14, 15];
/// The loader's entry code calls the constructors within this many bytes of its start.
pub const LOADER_ENTRY_BYTES: u64 = 96;

/// Where a walk starts: the registers that unwind rules may refer to.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Registers {
    /// The instruction pointer.
    pub ip: u64,
    /// The stack pointer.
    pub sp: u64,
    /// The values of [`CALLEE_SAVED`].
    pub callee_saved: [u64; CALLEE_SAVED.len()],
}

impl Registers {
    /// The registers at this point of the calling function, which becomes the first frame.
    #[inline(always)]
    pub fn here() -> Self {
        *Self::here_in(&mut MaybeUninit::uninit())
    }

    /// The same, in place. Copying them just after they are stored stalls the processor.
    #[inline(always)]
    pub fn here_in(registers: &mut MaybeUninit<Self>) -> &Self {
        // SAFETY: the block writes all eight words of `registers` and nothing else. It is one
        // block so that a single row of the unwind table describes all of them.
        unsafe {
            asm!(
                "lea rax, [rip]",
                "mov [{to}], rax",
                "mov [{to} + 8], rsp",
                "mov [{to} + 16], rbx",
                "mov [{to} + 24], rbp",
                "mov [{to} + 32], r12",
                "mov [{to} + 40], r13",
                "mov [{to} + 48], r14",
                "mov [{to} + 56], r15",
                to = in(reg) registers.as_mut_ptr(),
                out("rax") _,
                options(nostack, preserves_flags),
            );
            registers.assume_init_ref()
        }
    }
}

/// A return address without the signature that its function may have given it.
#[inline(always)]
pub fn without_signature(address: u64) -> u64 {
    address
}

/// How many words below its frame pointer a call from native code to Java keeps its wrapper.
pub const HOTSPOT_WRAPPER_SLOT: u64 = 6;

/// How many words below its frame pointer HotSpot's interpreter keeps the address of its bytecode.
pub const fn hotspot_bytecode_slot(java_version: u32) -> u64 {
    if java_version > 8 { 8 } else { 7 }
}

/// If `code` returns from a signal handler and has no unwind table that says how, where above the
/// stack pointer the interrupted registers are, in the order of their numbers.
pub fn signal_registers(_code: &[u8]) -> Option<i64> {
    None
}

/// If `code` is within a linker's stub that has no unwind table, the register with its return address.
pub fn stub_returns_by(_code: &[u8]) -> Option<u16> {
    None
}

/// Whether `code` is the start of glibc's `__start_context`.
///
/// `makecontext` plants that address as the return address of a coroutine's function. No call
/// precedes it, its unwind table does not mark it as outermost, and its symbol is not exported.
pub fn is_coroutine_start(code: &[u8]) -> bool {
    const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
    // mov rsp, rbx; mov rdi, [rsp]; test rdi, rdi
    const LOAD_NEXT_CONTEXT: [u8; 10] =
        [0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24, 0x48, 0x85, 0xff];
    let code = code.strip_prefix(&ENDBR64).unwrap_or(code);
    code.starts_with(&LOAD_NEXT_CONTEXT)
}
