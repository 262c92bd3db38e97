//! The entry points for static and Go programs: at their start, and from their rewritten sites.

use core::ffi::c_long;

use libc::{REG_R8, REG_R9, REG_R10, REG_R12, REG_R13, REG_R14, REG_R15};
use libc::{REG_RAX, REG_RBP, REG_RBX, REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP, ucontext_t};

/// Which argument of `clone` is the new thread pointer.
pub const CLONE_THREAD_POINTER: usize = 4;

/// C code may keep data this far below its stack pointer.
pub const RED_ZONE: usize = 128;
const SYSCALL: [u8; 2] = [0x0f, 0x05];

/// Defines the library's entry point. `$relocate(base, dynamic_section)` must read no pointer that it
/// has not relocated. Then comes `$start(stack, helper)`, and then the program, as the kernel left it.
#[cfg(not(test))]
macro_rules! library_entry {
    ($relocate:path, $start:path) => {
        core::arch::global_asm!(
            ".globl wakeline_entry",
            ".hidden wakeline_entry",
            "wakeline_entry:",
            ".cfi_startproc",
            ".cfi_undefined rip",
            "mov r12, rdi",
            "mov r13, rsi",
            // The last page of the data comes from the file in full.
            "lea rdi, [rip + __bss_start]",
            "mov rcx, rdi", "neg rcx", "and ecx, 4095", "xor eax, eax", "rep stosb",
            "lea rdi, [rip + __ehdr_start]",
            "lea rsi, [rip + _DYNAMIC]",
            "call {relocate}",
            "mov rdi, rsp",
            "mov rsi, r13",
            "call {start}",
            "mov [rsp - 8], r12",
            ".irp name, eax, ecx, edx, esi, edi, r8d, r9d, r10d, r11d, r12d, r13d",
            r"xor \name, \name",
            ".endr",
            "jmp [rsp - 8]",
            ".cfi_endproc",
            relocate = sym $relocate,
            start = sym $start,
        );
    };
}

/// A system call that a rewritten site is about to make, on the stack that it makes it from.
#[repr(C)]
pub struct Trap {
    pub number: c_long,
    pub words: [usize; 6],
    /// `rbx`, `r12` to `r15` and `rbp`.
    saved: [usize; 6],
    flags: usize,
    /// The `syscall` instruction.
    resume_at: usize,
    return_address: usize,
}

impl Trap {
    const ARGUMENTS: [i32; 6] = [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9];

    /// Has the program go on as if it had made the call, with this result.
    #[inline(always)]
    pub fn finish(&mut self, result: isize) {
        self.number = result as c_long;
        self.resume_at += SYSCALL.len();
    }

    /// If a signal found the thread waiting in the call that is made for it, changes `context` to what
    /// it would be had the program made the call itself.
    ///
    /// # Safety
    ///
    /// The bytes on both sides of the interrupted instruction are readable.
    pub unsafe fn restore(&self, context: &mut ucontext_t) -> Option<()> {
        let registers = &mut context.uc_mcontext.gregs;
        let get = |register: i32| registers[register as usize] as usize;
        let past = match get(REG_RAX) as c_long {
            number if number == self.number => 0,
            result if result == -c_long::from(libc::EINTR) => SYSCALL.len(),
            _ => return None,
        };
        // SAFETY: the caller's promise.
        let instruction = unsafe { ((get(REG_RIP) - past) as *const [u8; 2]).read() };
        (instruction == SYSCALL && Self::ARGUMENTS.map(get) == self.words).then_some(())?;
        let stack = core::ptr::from_ref(self).addr() + size_of::<Self>() + RED_ZONE;
        let saved = [REG_RBX, REG_R12, REG_R13, REG_R14, REG_R15, REG_RBP]
            .into_iter()
            .zip(self.saved);
        for (register, value) in saved.chain([(REG_RSP, stack), (REG_RIP, self.resume_at + past)]) {
            registers[register as usize] = value as i64;
        }
        Some(())
    }
}

/// Where a signal interrupted its thread.
pub fn interrupted_at(context: &ucontext_t) -> usize {
    context.uc_mcontext.gregs[REG_RIP as usize] as usize
}

/// Where a Go site's call is handled.
#[repr(C)]
pub struct StackChoice {
    /// The top of a stack, [`Self::HERE`], or 0 to leave the call alone.
    pub top: usize,
    /// A flag that is cleared once that stack has been left.
    pub is_in_use: *mut bool,
}

impl StackChoice {
    pub const HERE: usize = 1;
}

/// The address of an entry point for rewritten sites, which calls `$handle(&mut Trap)`. Unless that
/// finishes the call, the program makes it itself.
///
/// Go's sites have one vector register in use, no red zone, and little room on their stacks. So
/// `$choose(&Trap)` first gives a [`StackChoice`]. Every return that follows a system call is
/// mispredicted, which is why no function of ours makes the switch.
macro_rules! trap_entry {
    (go, $choose:path, $handle:path) => {
        trap_entry!(15, 0, $handle, [
            "call {choose}",
            "test rax, rax",
            "jz 3f",
            "lea rdi, [rbp - 96]",
            "mov rbx, rsp", "mov r12, rdx",
            "cmp rax, {here}",
            "jne 2f",
            "call {handle}",
            "jmp 3f",
            "2: mov rsp, rax",
            "call {handle}",
            "mov rsp, rbx",
            "mov byte ptr [r12], 0",
            "3: mov rbx, [rbp - 40]", "mov r12, [rbp - 32]"
        ], choose = sym $choose, here = const $crate::arch::StackChoice::HERE)
    };
    (c, $handle:path) => { trap_entry!(0, $crate::arch::RED_ZONE, $handle, ["call {handle}"],) };
    ($first_vector:literal, $red_zone:expr, $handle:path, [$($call:literal),+], $($operands:tt)*) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn entry() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                ".cfi_def_cfa rsp, 0",
                ".cfi_register rip, r11",
                "lea rsp, [rsp - {red_zone}]", ".cfi_adjust_cfa_offset {red_zone}",
                "push r11", ".cfi_adjust_cfa_offset 8", ".cfi_rel_offset rip, 0",
                "push rcx", ".cfi_adjust_cfa_offset 8",
                // The flags that arithmetic sets. `popfq` would be slow.
                "mov rcx, rax", "lahf", "seto al", "xchg rax, rcx",
                "push rcx", ".cfi_adjust_cfa_offset 8",
                "push rbp", ".cfi_adjust_cfa_offset 8", ".cfi_rel_offset rbp, 0",
                "mov rbp, rsp", ".cfi_def_cfa_register rbp",
                ".irp name, r15, r14, r13, r12, rbx, r9, r8, r10, rdx, rsi, rdi, rax", r"push \name", ".endr",
                "mov rdi, rsp",
                "and rsp, -16",
                "sub rsp, 16 * (16 - {first})",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
                r".if \n >= {first}", r"movaps [rsp + 16 * (15 - \n)], xmm\n", ".endif",
                ".endr",
                $($call,)+
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
                r".if \n >= {first}", r"movaps xmm\n, [rsp + 16 * (15 - \n)]", ".endif",
                ".endr",
                "lea rsp, [rbp - 96]",
                ".irp name, rax, rdi, rsi, rdx, r10, r8, r9", r"pop \name", ".endr",
                "leave", ".cfi_def_cfa rsp, 24 + {red_zone}", ".cfi_restore rbp",
                "pop rcx", ".cfi_adjust_cfa_offset -8",
                "xchg rax, rcx", "add al, 127", "sahf", "mov rax, rcx",
                "pop rcx", ".cfi_adjust_cfa_offset -8",
                "pop r11", ".cfi_adjust_cfa_offset -8", ".cfi_register rip, r11",
                "lea rsp, [rsp + {red_zone}]", ".cfi_adjust_cfa_offset -{red_zone}",
                "jmp rcx",
                ".cfi_endproc",
                red_zone = const $red_zone,
                first = const $first_vector,
                handle = sym $handle,
                $($operands)*
            )
        }
        entry as *const () as usize
    }};
}

/// The address of a signal handler that calls `$before` with its arguments, and then jumps to the
/// handler that this gives, unless that is 0. So an unwinder in that handler finds no frame of ours.
macro_rules! handler_entry {
    ($before:path) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn entry() {
            core::arch::naked_asm!(
                "push rdi", "push rsi", "push rdx",
                "call {before}",
                "pop rdx", "pop rsi", "pop rdi",
                "test rax, rax",
                "jz 2f",
                "jmp rax",
                "2: ret",
                before = sym $before,
            )
        }
        entry as *const () as usize
    }};
}

/// Whether a system call is made at `address`.
///
/// # Safety
///
/// Two bytes there are readable.
pub unsafe fn is_at_syscall(address: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { (address as *const [u8; 2]).read() == SYSCALL }
}
