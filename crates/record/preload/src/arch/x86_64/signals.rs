//! What the context of a signal says of the interrupted code.

use core::arch::naked_asm;
use core::ffi::{c_int, c_void};

use libc::{
    REG_EFL, REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RAX,
    REG_RBP, REG_RBX, REG_RCX, REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP,
};
use wakeline_recorder::sys;
use wakeline_unwind::page_size;

use wakeline_arch::LONGEST_INSTRUCTION;

use super::operands::{Access, access};
use crate::arch::Fault;
use crate::memory;

/// From here on, the kernel fires CPU timers on the way back to the program, and never within a call.
pub const FIRST_KERNEL_TO_SAMPLE: (u32, u32) = (5, 10);

/// The most that a kernel which does not say, before 5.14, puts on a stack to deliver a signal. That is
/// with AVX-512.
pub const OLD_SIGNAL_FRAME_BYTES: usize = 3632;

/// Where a handler must be told to return to.
pub fn restorer() -> Option<usize> {
    Some(return_from_handler as *const () as usize + 1)
}

/// A handler returns to its second byte, as unwinders look one before a return address. The stack
/// pointer is then at a `ucontext_t`, and the table says where that holds each register.
#[unsafe(naked)]
unsafe extern "C" fn return_from_handler() {
    naked_asm!(
        ".cfi_startproc simple",
        ".cfi_signal_frame",
        ".cfi_def_cfa rsp, 0",
        ".set .Lwakeline_saved_at, {first}",
        ".irp name, r8, r9, r10, r11, r12, r13, r14, r15, rdi, rsi, rbp, rbx, rdx, rax, rcx, rsp, rip",
        r".cfi_offset \name, .Lwakeline_saved_at",
        ".set .Lwakeline_saved_at, .Lwakeline_saved_at + 8",
        ".endr",
        "nop",
        "mov rax, {sigreturn}",
        "syscall",
        ".cfi_endproc",
        first = const core::mem::offset_of!(libc::ucontext_t, uc_mcontext),
        sigreturn = const libc::SYS_rt_sigreturn,
    )
}

/// The thread pointer, found without reading through it.
pub fn kernel_thread_pointer() -> Option<u64> {
    const ARCH_GET_FS: usize = 0x1003;
    let mut pointer = 0u64;
    // SAFETY: the kernel writes one word.
    unsafe {
        sys::call(
            wakeline_arch::SYS_THREAD_POINTER,
            [ARCH_GET_FS, &raw mut pointer as usize],
        )
    }
    .ok()?;
    Some(pointer)
}

/// The registers of the code that a signal interrupted.
pub struct Interrupted<'a>(&'a [libc::greg_t; 23]);

impl Interrupted<'_> {
    /// # Safety
    ///
    /// `context` is the third argument of a handler that is still running.
    pub unsafe fn at(context: *mut c_void) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { &(*context.cast::<libc::ucontext_t>()).uc_mcontext.gregs })
    }

    fn get(&self, register: c_int) -> usize {
        self.0[register as usize] as usize
    }

    /// The instruction that runs next.
    pub fn ip(&self) -> usize {
        self.get(REG_RIP)
    }

    /// The fault in which the timer expired, if it did in one. The processor sets the resume flag
    /// when it leaves an instruction that is to be run again.
    pub fn fault(&self) -> Option<Fault> {
        const RESUME_FLAG: usize = 1 << 16;
        const BY_NUMBER: [c_int; 16] = [
            REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI, REG_R8, REG_R9,
            REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15,
        ];
        if self.get(REG_EFL) & RESUME_FLAG == 0 {
            return None;
        }
        let page = page_size();
        // SAFETY: the thread is running this code.
        let code = |bytes| unsafe { memory::bytes(self.ip() as *const u8, bytes) };
        let code = code(LONGEST_INSTRUCTION).or_else(|| code(page - self.ip() % page))?;
        Some(match access(code, &BY_NUMBER.map(|it| self.get(it)))? {
            Access::Operand(address) => Fault {
                address,
                other_address: None,
                is_certain: true,
            },
            Access::Strings(first, second) => {
                // A long copy stops at the edge of the page that is missing.
                let to_edge = |address: usize| (address % page).min(page - address % page);
                let is_second = second.filter(|second| to_edge(*second) < to_edge(first));
                Fault {
                    address: is_second.unwrap_or(first),
                    other_address: is_second.map(|_| first).or(second),
                    is_certain: false,
                }
            }
        })
    }
}
