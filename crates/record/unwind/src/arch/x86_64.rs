//! Everything that is specific to x86-64.

use core::arch::asm;
use core::mem::MaybeUninit;

#[cfg(feature = "dwarf")]
use gimli::{Register, X86_64};

#[cfg(feature = "dwarf")]
pub(crate) const STACK_POINTER: Register = X86_64::RSP;
#[cfg(feature = "dwarf")]
pub(crate) const RETURN_ADDRESS: Register = X86_64::RA;
/// The general registers and the return address, which DWARF numbers from zero.
pub(crate) const REGISTER_COUNT: usize = 17;
/// Where `call` leaves the return address, from the canonical frame address.
pub(crate) const RETURN_ADDRESS_OFFSET: i64 = -8;
pub(crate) const CALLEE_SAVED_COUNT: usize = 6;
/// In the order of `Registers::callee_saved`.
#[cfg(feature = "dwarf")]
pub(crate) const CALLEE_SAVED: [Register; CALLEE_SAVED_COUNT] = [
    X86_64::RBX,
    X86_64::RBP,
    X86_64::R12,
    X86_64::R13,
    X86_64::R14,
    X86_64::R15,
];
/// The loader's entry code calls the constructors within this many bytes of its start.
pub(crate) const LOADER_ENTRY_BYTES: u64 = 96;

/// Where a walk starts: the registers that unwind rules may refer to.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Registers {
    pub(crate) ip: u64,
    pub(crate) sp: u64,
    pub(crate) callee_saved: [u64; CALLEE_SAVED_COUNT],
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

/// A raw system call: a negative result is `-errno`, and libc's `errno` is left alone.
///
/// # Safety
/// The arguments must be valid for that call.
#[inline(always)]
pub unsafe fn syscall(number: i64, arguments: [usize; 6]) -> isize {
    let [a, b, c, d, e, f] = arguments;
    let result;
    // SAFETY: the caller's promise. The kernel changes only these registers.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number => result,
            in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

/// Hands Valgrind a request that has two arguments. Without Valgrind, the answer is 0.
#[inline(always)]
pub(crate) fn client_request(request: usize, first: usize, second: usize) -> usize {
    let words = [request, first, second];
    let answer;
    // SAFETY: the rotations add up to none, and the exchange changes nothing. Valgrind knows the
    // sequence, reads those words that the request has, and answers in `rdx`.
    unsafe {
        asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") &words,
            inout("rdx") 0usize => answer,
            options(nostack),
        );
    }
    answer
}

/// The value of `pthread_self`, which differs between any two live threads.
#[inline(always)]
pub fn thread_pointer() -> u64 {
    let pointer;
    // SAFETY: the ABI keeps the thread control block's own address in its first word.
    unsafe {
        asm!("mov {}, fs:[0]", out(reg) pointer, options(nostack, readonly, preserves_flags))
    };
    pointer
}

/// Whether `code` is the start of glibc's `__start_context`.
///
/// `makecontext` plants that address as the return address of a coroutine's function. No call
/// precedes it, its unwind table does not mark it as outermost, and its symbol is not exported.
pub(crate) fn is_coroutine_start(code: &[u8]) -> bool {
    const ENDBR64: [u8; 4] = [0xf3, 0x0f, 0x1e, 0xfa];
    // mov rsp, rbx; mov rdi, [rsp]; test rdi, rdi
    const LOAD_NEXT_CONTEXT: [u8; 10] =
        [0x48, 0x89, 0xdc, 0x48, 0x8b, 0x3c, 0x24, 0x48, 0x85, 0xff];
    let code = code.strip_prefix(&ENDBR64).unwrap_or(code);
    code.starts_with(&LOAD_NEXT_CONTEXT)
}
