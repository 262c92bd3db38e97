//! Thread-local variables, which are always where glibc has made room for them.

use core::arch::asm;

/// Whether threads may not be those of the glibc that we link to.
#[inline(always)]
pub fn has_foreign_threads() -> bool {
    false
}

/// A number that differs between any two live threads.
#[inline(always)]
pub fn thread_pointer() -> u64 {
    let pointer;
    // SAFETY: this only reads a register.
    unsafe {
        asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, nomem, preserves_flags))
    };
    pointer
}

/// The address of the calling thread's copy of an initial-exec variable.
#[macro_export]
macro_rules! thread_local_address {
    ($symbol:literal) => {{
        let address;
        // SAFETY: this is the ABI's sequence, which changes nothing.
        unsafe {
            core::arch::asm!(
                concat!("adrp {0}, :gottprel:", $symbol),
                concat!("ldr {0}, [{0}, :gottprel_lo12:", $symbol, "]"),
                "mrs {1}, tpidr_el0",
                "add {0}, {0}, {1}",
                out(reg) address,
                out(reg) _,
                options(pure, nomem, nostack, preserves_flags),
            );
        }
        address
    }};
}
