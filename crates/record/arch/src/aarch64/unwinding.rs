//! The registers and frames that an unwinder meets. Registers are given by their DWARF numbers.

use core::arch::asm;
use core::mem::{MaybeUninit, offset_of};

/// `sp`.
pub const STACK_POINTER: u16 = 31;
/// The column of a frame's own address. That of its return address is usually the link register's.
pub const PROGRAM_COUNTER: u16 = 32;
/// How many registers, numbered from zero, a walk keeps track of.
pub const REGISTER_COUNT: usize = 33;
/// `x19` to `x29`, in the order of [`Registers::callee_saved`].
pub const CALLEE_SAVED: [u16; 11] = [19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29];
/// The loader's entry code calls the constructors within this many bytes of its start.
pub const LOADER_ENTRY_BYTES: u64 = 256;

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
        // SAFETY: the block writes all the words of `registers` and nothing else. It is one block so
        // that a single row of the unwind table describes all of them. It takes the link register, so
        // the function has saved its return address by then.
        unsafe {
            asm!(
                "adr x30, .",
                "mov {sp}, sp",
                "stp x30, {sp}, [{to}]",
                "stp x19, x20, [{to}, 16]",
                "stp x21, x22, [{to}, 32]",
                "stp x23, x24, [{to}, 48]",
                "stp x25, x26, [{to}, 64]",
                "stp x27, x28, [{to}, 80]",
                "str x29, [{to}, 96]",
                to = in(reg) registers.as_mut_ptr(),
                sp = out(reg) _,
                out("x30") _,
                options(nostack, preserves_flags),
            );
            registers.assume_init_ref()
        }
    }
}

/// A return address without the signature that its function may have given it.
#[inline(always)]
pub fn without_signature(mut address: u64) -> u64 {
    // SAFETY: this is `xpaclri`, which older processors take as doing nothing.
    unsafe { asm!("hint 7", inout("x30") address, options(pure, nomem, nostack, preserves_flags)) };
    address
}

/// How many words below its frame pointer a call from native code to Java keeps its wrapper.
pub const HOTSPOT_WRAPPER_SLOT: u64 = 8;

/// How many words below its frame pointer HotSpot's interpreter keeps the address of its bytecode.
pub const fn hotspot_bytecode_slot(java_version: u32) -> u64 {
    if java_version > 8 { 9 } else { 7 }
}

pub(super) const NOP: u32 = 0xd503_201f;

fn instructions(code: &[u8]) -> impl Iterator<Item = u32> {
    // bti c, or the nop that takes its place
    const LANDING_PADS: [u32; 2] = [0xd503_245f, NOP];
    let words = code.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it));
    words.skip_while(|word| LANDING_PADS.contains(word))
}

/// If `code` returns from a signal handler and has no unwind table that says how, where above the
/// stack pointer the interrupted registers are, in the order of their numbers.
pub fn signal_registers(code: &[u8]) -> Option<i64> {
    // mov x8, SYS_rt_sigreturn; svc 0
    let is_return = instructions(code).take(2).eq([0xd280_1168, 0xd400_0001]);
    let context = size_of::<libc::siginfo_t>() + offset_of!(libc::ucontext_t, uc_mcontext);
    is_return.then_some((context + offset_of!(libc::mcontext_t, regs)) as i64)
}

/// If `code` is within a linker's stub that has no unwind table, the register with its return address.
pub fn stub_returns_by(code: &[u8]) -> Option<u16> {
    // adrp x16; ldr x17, [x16]; add x16, x16; autia1716
    const STEPS: [(u32, u32); 4] = [
        (0x9f00_001f, 0x9000_0010),
        (0xffc0_03ff, 0xf940_0211),
        (0xffc0_03ff, 0x9100_0210),
        (!0, 0xd503_219f),
    ];
    const BR_X17: u32 = 0xd61f_0220;
    let is_step = |word: &u32| STEPS.iter().any(|(mask, bits)| word & mask == *bits);
    let mut rest = instructions(code).skip_while(is_step);
    // The stub of lazy binding has pushed two registers. Only it is padded this much.
    (rest.next()? == BR_X17 && rest.take(2).ne([NOP; 2])).then_some(30)
}

/// Whether `code` is the start of glibc's `__startcontext`.
///
/// `makecontext` plants that address as the return address of a coroutine's function. No call
/// precedes it, and its symbol is not exported.
pub fn is_coroutine_start(code: &[u8]) -> bool {
    // mov x0, x19; cbz or cbnz x0; b or bl
    const MASKED: [(u32, u32); 3] = [
        (!0, 0xaa13_03e0),
        (0xfe00_001f, 0xb400_0000),
        (0x7c00_0000, 0x1400_0000),
    ];
    let mut words = instructions(code);
    (MASKED.iter()).all(|(mask, bits)| words.next().is_some_and(|word| word & mask == *bits))
}
