//! The jumps of `link::private`, and the plain versions. Those are in assembly, as the compiler would turn a loop that
//! copies or compares into a call of the very function.

use core::arch::naked_asm;
use core::sync::atomic::AtomicPtr;

/// Defines a function that only this library sees, as one instruction with one operand.
macro_rules! hidden {
    ($name:ident = $instruction:literal, $operand:path) => {
        core::arch::global_asm!(
            concat!(".globl ", stringify!($name)),
            concat!(".hidden ", stringify!($name)),
            concat!(".type ", stringify!($name), ", @function"),
            concat!(stringify!($name), ":"),
            ".cfi_startproc",
            $instruction,
            ".cfi_endproc",
            sym $operand,
        );
    };
}

/// The same, as a jump to a Rust function.
macro_rules! hidden_alias {
    ($name:ident = $function:path) => {
        hidden!($name = "jmp {}", $function);
    };
}

macro_rules! private {
    ($($($name:ident)|+ = [$($instruction:literal),+ $(,)?] $(with $constant:expr)?;)*) => {
        /// Each function's name, its pointer, and its plain version.
        pub static TARGETS: &[(&str, &AtomicPtr<()>, unsafe extern "C" fn())] =
            &[$($((stringify!($name), &$name::TARGET, $name::plain),)+)*];
        $(private!(@each [$($name)+] [$($instruction),+ $(; $constant)?]);)*
    };
    (@each [$($name:ident)+] $code:tt) => { $(private!(@one $name $code);)+ };
    (@one $name:ident [$($instruction:literal),+ $(; $constant:expr)?]) => {
        mod $name {
            use super::*;

            pub static TARGET: AtomicPtr<()> = AtomicPtr::new(plain as *mut ());

            #[unsafe(naked)]
            pub unsafe extern "C" fn plain() {
                naked_asm!(".cfi_startproc", $($instruction,)+ "ret", ".cfi_endproc", $(const $constant)?)
            }

            hidden!($name = "jmp qword ptr [rip + {}]", TARGET);
        }
    };
}

private! {
    memcpy | memmove = [
        "mov rax, rdi",
        // Backwards if the destination starts inside the source.
        "mov rcx, rdi", "sub rcx, rsi", "cmp rcx, rdx", "jae 3f",
        "2: mov cl, [rsi + rdx - 1]", "mov [rdi + rdx - 1], cl", "dec rdx", "jnz 2b",
        "3: mov rcx, rdx", "rep movsb",
    ];
    memset = ["mov r8, rdi", "mov eax, esi", "mov rcx, rdx", "rep stosb", "mov rax, r8"];
    memcmp | bcmp = [
        "xor eax, eax",
        "2: sub rdx, 1", "jb 3f",
        "movzx eax, byte ptr [rdi]", "movzx ecx, byte ptr [rsi]", "inc rdi", "inc rsi",
        "sub eax, ecx", "jz 2b",
        "3:",
    ];
    strlen = ["mov rax, -1", "2: inc rax", "cmp byte ptr [rdi + rax], 0", "jne 2b"];
    clock_gettime = ["mov eax, {}", "syscall"] with libc::SYS_clock_gettime;
}
