//! Signals as the kernel delivers them, and what their context says of the interrupted code.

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
use crate::memory;

/// From here on, the kernel fires CPU timers on the way back to the program, and never within a call.
pub const FIRST_KERNEL_TO_SAMPLE: (u32, u32) = (5, 10);

/// The kernel's `struct sigaction`.
#[repr(C)]
pub struct Action {
    pub handler: usize,
    pub flags: c_int,
    unused_flags: u32,
    restorer: usize,
    mask: u64,
}

impl Action {
    /// Blocks every signal but `SIGSYS`, which kills if it is blocked when a sandbox raises it.
    pub fn new(handler: usize, flags: c_int) -> Self {
        const SA_RESTORER: c_int = 0x0400_0000;
        Self {
            handler,
            flags: flags | SA_RESTORER,
            unused_flags: 0,
            restorer: return_from_handler as *const () as usize + 1,
            mask: !(1 << (libc::SIGSYS - 1)),
        }
    }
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

/// The most that the kernel puts on a stack to deliver a signal.
pub fn signal_frame_bytes() -> usize {
    const AT_MINSIGSTKSZ: u64 = 51;
    /// Linux says from release 5.14. Until then AVX-512 has the largest.
    const WITH_AVX_512: usize = 3632;
    let errno = memory::errno();
    // SAFETY: any number may be asked for.
    let bytes = unsafe { libc::getauxval(AT_MINSIGSTKSZ) } as usize;
    memory::set_errno(errno as c_int);
    if bytes == 0 { WITH_AVX_512 } else { bytes }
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

/// A page fault that the kernel has just served.
pub struct Fault {
    /// What the instruction accesses.
    pub address: usize,
    /// The less likely side of a copy.
    pub other_address: Option<usize>,
    /// Otherwise an interrupt in the midst of the instruction looks the same.
    pub is_certain: bool,
}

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

/// What a new thread runs.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct ThreadStart {
    pub function: usize,
    pub argument: usize,
}

/// The address of a thread's function that passes its argument to `$first`, and then runs the
/// [`ThreadStart`] that this returns with no frame of its own left on the stack.
macro_rules! through {
    ($first:ident) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn entry() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                "push rax",
                ".cfi_adjust_cfa_offset 8",
                "call {first}",
                "pop rcx",
                ".cfi_adjust_cfa_offset -8",
                "mov rdi, rdx",
                "jmp rax",
                ".cfi_endproc",
                first = sym $first,
            )
        }
        entry as *const () as usize
    }};
}
pub(crate) use through;
