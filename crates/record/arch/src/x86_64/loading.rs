//! Starting a helper process, and steering a process that it has stopped.

use core::arch::asm;

/// The instruction that makes a system call, as the low bytes of a word.
pub const SYSCALL_WORD: usize = 0x050f;

/// The same, followed by a return.
pub const SYSCALL_RETURN_WORD: usize = 0xc3_050f;

/// The registers of a stopped thread, as `PTRACE_GETREGSET` gives them.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct StoppedRegisters(libc::user_regs_struct);

impl StoppedRegisters {
    /// The next instruction.
    pub fn pc(&self) -> usize {
        self.0.rip as usize
    }

    /// The stack pointer.
    pub fn sp(&self) -> usize {
        self.0.rsp as usize
    }

    /// These, changed so that a return leads to their next instruction, once `push(place, word)` is done.
    pub fn for_return(mut self, push: impl FnOnce(usize, usize) -> Option<usize>) -> Option<Self> {
        self.0.rsp -= 8;
        push(self.sp(), self.pc()).map(|_| self)
    }

    /// What the system call that has just ended gave.
    pub fn result(&self) -> isize {
        self.0.rax as isize
    }

    /// These, changed to make a system call through the instruction at `pc`.
    pub fn for_syscall(mut self, pc: usize, number: i64, arguments: [usize; 6]) -> Self {
        let it = &mut self.0;
        (it.rip, it.rax) = (pc as u64, number as u64);
        [it.rdi, it.rsi, it.rdx, it.r10, it.r8, it.r9] = arguments.map(|word| word as u64);
        self
    }

    /// These, changed to go on at `pc` with the arguments of a C function.
    pub fn for_jump(mut self, pc: usize, arguments: [usize; 2]) -> Self {
        [self.0.rdi, self.0.rsi] = arguments.map(|word| word as u64);
        self.0.rip = pc as u64;
        self
    }
}

/// Makes a child by `clone` that calls `work(data)` on the stack that ends at `top`, and exits.
/// `word` is the one that `CLONE_CHILD_CLEARTID` names. Returns the kernel's answer.
///
/// # Safety
///
/// That stack is unused and large enough, `top` is aligned to 16, and `work` accepts `data`.
pub unsafe fn clone_onto_stack(
    flags: usize,
    top: *mut u8,
    word: *mut u32,
    (work, data): (unsafe extern "C" fn(*const ()), *const ()),
) -> isize {
    let result;
    // SAFETY: the caller's promise. The child never leaves the block.
    unsafe {
        asm!(
            "syscall",
            "test rax, rax",
            "jnz 2f",
            "mov rdi, r9",
            "call rdx",
            "mov eax, {exit}",
            "xor edi, edi",
            "syscall",
            "2:",
            exit = const libc::SYS_exit,
            inlateout("rax") libc::SYS_clone as isize => result,
            in("rdi") flags, in("rsi") top, in("rdx") work, in("r10") word, in("r9") data,
            lateout("rcx") _, lateout("r11") _,
        );
    }
    result
}
