//! The entry points that Rust cannot express: variadic functions, `vfork` and symbol versions.

use core::ffi::c_void;

/// Whether a relocation of this type stores a symbol's address in a word.
pub fn holds_address(relocation: u32) -> bool {
    const R_AARCH64_ABS64: u32 = 257;
    const R_AARCH64_GLOB_DAT: u32 = 1025;
    const R_AARCH64_JUMP_SLOT: u32 = 1026;
    [R_AARCH64_ABS64, R_AARCH64_GLOB_DAT, R_AARCH64_JUMP_SLOT].contains(&relocation)
}

/// Each of [`numbered_entries!`] follows the one before by this much.
pub const NUMBERED_ENTRY_BYTES: usize = 8;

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
                "mov x17, .Lnumber",
                "b 2f",
                ".set .Lnumber, .Lnumber + 1",
                ".endr",
                "2: fmov d0, x17",
                "b {dispatch}",
                ".cfi_endproc",
                count = const $count,
                dispatch = sym $dispatch,
            )
        }
        entries as *const () as usize
    }};
}

/// The arguments of a variadic call.
#[repr(C, align(16))]
pub struct Variadic {
    vectors: [[u64; 2]; 8],
    integers: [usize; 8],
    frame_record: [usize; 2],
    // The caller's stack arguments follow.
}

/// A C `va_list`, which is passed by its address. The offsets count up to the ends of the registers.
#[repr(C)]
pub struct VaList {
    stack: *const c_void,
    integers_end: *const c_void,
    vectors_end: *const c_void,
    next_integer: i32,
    next_vector: i32,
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
            match index.checked_sub(8) {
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
        unsafe { (*this).frame_record[1] - 1 }
    }

    /// A `va_list` of what follows the first `named` arguments.
    #[inline(always)]
    pub fn rest(this: *const Self, named: u32) -> VaList {
        let at = |offset| this.wrapping_byte_add(offset).cast();
        VaList {
            stack: Self::stack(this).cast(),
            integers_end: at(core::mem::offset_of!(Self, frame_record)),
            vectors_end: at(core::mem::offset_of!(Self, integers)),
            next_integer: 8 * named as i32 - 64,
            next_vector: -128,
        }
    }
}

/// The body of a variadic function, which calls `$handle` and does as it replies.
macro_rules! variadic_entry {
    ($handle:ident) => {
        core::arch::naked_asm!(
            ".cfi_startproc",
            "sub sp, sp, 208",
            ".cfi_adjust_cfa_offset 208",
            "stp x29, x30, [sp, 192]",
            ".cfi_offset x29, -16",
            ".cfi_offset x30, -8",
            "add x29, sp, 192",
            "stp q0, q1, [sp]", "stp q2, q3, [sp, 32]", "stp q4, q5, [sp, 64]", "stp q6, q7, [sp, 96]",
            "stp x0, x1, [sp, 128]", "stp x2, x3, [sp, 144]",
            "stp x4, x5, [sp, 160]", "stp x6, x7, [sp, 176]",
            "mov x0, sp",
            "bl {handle}",
            "mov x16, x1",
            "cbz x16, 2f",
            "ldp q0, q1, [sp]", "ldp q2, q3, [sp, 32]", "ldp q4, q5, [sp, 64]", "ldp q6, q7, [sp, 96]",
            "ldp x0, x1, [sp, 128]", "ldp x2, x3, [sp, 144]",
            "ldp x4, x5, [sp, 160]", "ldp x6, x7, [sp, 176]",
            "2: ldp x29, x30, [sp, 192]",
            "add sp, sp, 208",
            ".cfi_def_cfa_offset 0",
            ".cfi_restore x29",
            ".cfi_restore x30",
            "cbz x16, 3f",
            "br x16",
            "3: ret",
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
            "mov x0, x30",
            ".cfi_undefined x30",
            "bl {before}",
            "blr x0",
            "bl {after}",
            "mov x30, x1",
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
            "stp x29, x30, [sp, -16]!",
            ".cfi_adjust_cfa_offset 16",
            ".cfi_offset x30, -8",
            "bl {first}",
            "ldp x29, x30, [sp], 16",
            ".cfi_adjust_cfa_offset -16",
            ".cfi_restore x30",
            "mov x16, x0",
            "mov x0, x1",
            "br x16",
            ".cfi_endproc",
            first = sym $first,
        )
    };
}
