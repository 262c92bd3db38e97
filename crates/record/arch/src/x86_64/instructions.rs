//! The instructions that Rust has no portable form of.

use core::arch::{asm, naked_asm};

/// Makes a system call, and returns the kernel's answer: a negated error number on failure.
///
/// # Safety
///
/// The arguments are valid for that call.
#[inline(always)]
pub unsafe fn raw_syscall(number: i64, arguments: [usize; 6]) -> isize {
    let result;
    // SAFETY: the kernel's calling convention; the caller vouches for the call's effects.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number as isize => result,
            in("rdi") arguments[0], in("rsi") arguments[1], in("rdx") arguments[2],
            in("r10") arguments[3], in("r8") arguments[4], in("r9") arguments[5],
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    result
}

/// Calls `work(data)` on the stack that ends at `top`.
///
/// # Safety
///
/// That stack is unused and large enough, `top` is aligned to 16, and `work` accepts `data`.
#[unsafe(naked)]
pub unsafe extern "C" fn call_on_stack(
    data: *mut (),
    work: unsafe extern "C" fn(*mut ()),
    top: *mut u8,
) {
    naked_asm!(
        ".cfi_startproc",
        "push rbp",
        ".cfi_adjust_cfa_offset 8",
        ".cfi_offset rbp, -16",
        "mov rbp, rsp",
        ".cfi_def_cfa_register rbp",
        "mov rsp, rdx",
        "call rsi",
        "mov rsp, rbp",
        "pop rbp",
        ".cfi_def_cfa rsp, 8",
        "ret",
        ".cfi_endproc",
    )
}

/// The processor's cycle counter.
#[inline(always)]
pub fn cycles() -> u64 {
    // SAFETY: every x86-64 processor has the instruction, and it touches no memory.
    unsafe { core::arch::x86_64::_rdtsc() }
}

/// The value of a performance counter, if this processor's can be read without a system call.
///
/// # Safety
///
/// The kernel has said that this thread may read this counter.
#[inline(always)]
pub unsafe fn performance_counter(index: u32) -> Option<u64> {
    let (low, high): (u32, u32);
    // SAFETY: the caller's promise.
    unsafe {
        asm!("rdpmc", in("ecx") index, out("eax") low, out("edx") high, options(nostack, preserves_flags));
    }
    Some(u64::from(high) << 32 | u64::from(low))
}

/// Hands Valgrind a request that has two arguments. Without Valgrind, the answer is 0.
#[inline(always)]
pub fn client_request(request: usize, first: usize, second: usize) -> usize {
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

/// Starts fetching a cache line that will be written. Any address is harmless.
#[inline(always)]
pub fn prefetch_for_write(address: *const u8) {
    // SAFETY: a prefetch never faults, and older processors take it as doing nothing.
    unsafe { asm!("prefetchw [{}]", in(reg) address, options(nostack, readonly, preserves_flags)) };
}
