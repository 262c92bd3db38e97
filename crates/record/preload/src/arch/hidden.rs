//! Defining the functions of `link::private`. Their plain versions are in assembly, as the compiler
//! would turn a loop that copies or compares into a call of the very function.

/// Defines a function that only this library sees, as a jump with one operand.
macro_rules! hidden {
    ($name:ident = $instruction:expr, $operand:path) => {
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
        hidden!($name = jump!(), $function);
    };
}

macro_rules! private {
    ($($($name:ident)|+ = [$($instruction:literal),+ $(,)?] $(with $constant:expr)?;)*) => {
        use core::arch::naked_asm;
        use core::sync::atomic::AtomicPtr;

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

            hidden!($name = jump_through!(), TARGET);
        }
    };
}
