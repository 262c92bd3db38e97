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
            "svc 0",
            in("x8") number,
            inlateout("x0") arguments[0] => result,
            in("x1") arguments[1], in("x2") arguments[2], in("x3") arguments[3],
            in("x4") arguments[4], in("x5") arguments[5],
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
        "stp x29, x30, [sp, -16]!",
        ".cfi_adjust_cfa_offset 16",
        ".cfi_offset x29, -16",
        ".cfi_offset x30, -8",
        "mov x29, sp",
        ".cfi_def_cfa_register x29",
        "mov sp, x2",
        "blr x1",
        "mov sp, x29",
        "ldp x29, x30, [sp], 16",
        ".cfi_def_cfa sp, 0",
        ".cfi_restore x29",
        ".cfi_restore x30",
        "ret",
        ".cfi_endproc",
    )
}

/// The processor's counter of time.
#[inline(always)]
pub fn cycles() -> u64 {
    let count;
    // SAFETY: Linux lets every program read it. Without the barrier it may be read early.
    unsafe { asm!("isb", "mrs {}, cntvct_el0", out(reg) count, options(nostack, preserves_flags)) };
    count
}

/// The value of a performance counter, if this processor's can be read without a system call.
///
/// # Safety
///
/// The kernel has said that this thread may read this counter.
#[inline(always)]
pub unsafe fn performance_counter(_index: u32) -> Option<u64> {
    None
}

/// Hands Valgrind a request that has two arguments. Without Valgrind, the answer is 0.
#[inline(always)]
pub fn client_request(request: usize, first: usize, second: usize) -> usize {
    let words = [request, first, second];
    let answer;
    // SAFETY: the rotations add up to none, and the last instruction changes nothing. Valgrind knows
    // the sequence, reads those words that the request has, and answers in `x3`.
    unsafe {
        asm!(
            "ror x12, x12, 3", "ror x12, x12, 13", "ror x12, x12, 51", "ror x12, x12, 61",
            "orr x10, x10, x10",
            in("x4") &words,
            inout("x3") 0usize => answer,
            options(nostack),
        );
    }
    answer
}

/// Starts fetching a cache line that will be written. Any address is harmless.
#[inline(always)]
pub fn prefetch_for_write(address: *const u8) {
    // SAFETY: a prefetch never faults.
    unsafe {
        asm!("prfm pstl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}
