//! The entry points that Rust cannot express: variadic functions, `vfork` and symbol versions.

use core::ffi::c_void;

/// Whether a relocation of this type stores a symbol's address in a word.
pub fn holds_address(relocation: u32) -> bool {
    const R_X86_64_64: u32 = 1;
    const R_X86_64_GLOB_DAT: u32 = 6;
    const R_X86_64_JUMP_SLOT: u32 = 7;
    [R_X86_64_64, R_X86_64_GLOB_DAT, R_X86_64_JUMP_SLOT].contains(&relocation)
}

/// Each of [`numbered_entries!`] follows the one before by this much.
pub const NUMBERED_ENTRY_BYTES: usize = 10;

/// The address of the first of `$count` entry points. Each passes its arguments on to `$dispatch`, with
/// its number as the bits of one more, an `f64`.
macro_rules! numbered_entries {
    ($count:expr, $dispatch:path) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn entries() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                ".set .Lnumber, 0",
                ".rept {count}",
                // `mov eax, number` and `jmp`, spelled out so that the assembler shortens neither.
                ".byte 0xb8", ".long .Lnumber",
                ".byte 0xe9", ".long .Ldispatch - . - 4",
                ".set .Lnumber, .Lnumber + 1",
                ".endr",
                ".set .Ldispatch, .",
                "movd xmm0, eax",
                "jmp {dispatch}",
                ".cfi_endproc",
                count = const $count,
                dispatch = sym $dispatch,
            )
        }
        entries as *const () as usize
    }};
}

/// The arguments of a variadic call, laid out as the ABI's register save area.
#[repr(C, align(16))]
pub struct Variadic {
    integers: [usize; 6],
    vectors: [[u64; 2]; 8],
    vector_count: usize,
    return_address: usize,
    // The caller's stack arguments follow.
}

/// What a C `va_list` points to.
#[repr(C)]
pub struct VaList {
    next_integer: u32,
    next_vector: u32,
    stack: *const c_void,
    registers: *const c_void,
}

impl Variadic {
    fn stack(this: *const Self) -> *const usize {
        this.wrapping_add(1).cast()
    }

    /// The integer or pointer argument at `index`.
    ///
    /// # Safety
    ///
    /// `this` came from [`variadic!`], and the caller's stack reaches that far.
    #[inline(always)]
    pub unsafe fn get(this: *const Self, index: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe {
            match index.checked_sub(6) {
                None => (*this).integers[index],
                Some(beyond) => *Self::stack(this).add(beyond),
            }
        }
    }

    /// An address in the calling function.
    ///
    /// # Safety
    ///
    /// `this` came from [`variadic!`].
    pub unsafe fn caller(this: *const Self) -> usize {
        // SAFETY: the caller's promise.
        unsafe { (*this).return_address - 1 }
    }

    /// A `va_list` of what follows the first `named` arguments.
    #[inline(always)]
    pub fn rest(this: *const Self, named: u32) -> VaList {
        VaList {
            next_integer: 8 * named,
            next_vector: 48,
            stack: Self::stack(this).cast(),
            registers: this.cast(),
        }
    }
}

/// The body of a variadic function, which calls `$handle` and does as it replies.
macro_rules! variadic_entry {
    ($handle:ident) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "sub rsp, 184",
            ".cfi_adjust_cfa_offset 184",
            "mov [rsp], rdi", "mov [rsp + 8], rsi", "mov [rsp + 16], rdx",
            "mov [rsp + 24], rcx", "mov [rsp + 32], r8", "mov [rsp + 40], r9",
            "mov [rsp + 176], rax",
            "test al, al",
            "jz 2f",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            r"movups [rsp + 48 + 16 * \n], xmm\n",
            ".endr",
            "2: mov rdi, rsp",
            "call {handle}",
            "mov r11, rdx",
            "test rdx, rdx",
            "jnz 3f",
            "add rsp, 184",
            ".cfi_adjust_cfa_offset -184",
            "ret",
            ".cfi_adjust_cfa_offset 184",
            "3: mov rdi, [rsp]", "mov rsi, [rsp + 8]", "mov rdx, [rsp + 16]",
            "mov rcx, [rsp + 24]", "mov r8, [rsp + 32]", "mov r9, [rsp + 40]",
            "mov rax, [rsp + 176]",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            r"movups xmm\n, [rsp + 48 + 16 * \n]",
            ".endr",
            "add rsp, 184",
            ".cfi_adjust_cfa_offset -184",
            "jmp r11",
            ".cfi_endproc",
            handle = sym $handle,
        )
    };
}

/// The body of a function that returns twice. See `returning_twice!`.
macro_rules! returning_twice_entry {
    ($before:ident, $after:ident) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "pop rdi",
            ".cfi_adjust_cfa_offset -8",
            ".cfi_undefined rip",
            "call {before}",
            "call rax",
            "mov edi, eax",
            "call {after}",
            "push rdx",
            "ret",
            ".cfi_endproc",
            before = sym $before,
            after = sym $after,
        )
    };
}

/// The body of a thread's function. See `through!`.
macro_rules! through_entry {
    ($first:ident) => {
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
    };
}
