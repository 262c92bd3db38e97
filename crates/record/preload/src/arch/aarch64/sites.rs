//! Where the stubs of rewritten sites go, room for stubs that unwinders can pass through, and glibc's
//! cancellable calls.

use core::iter::once;
use core::ops::Range;

use wakeline_arch::sites::{CALL_AT, JUMP_BYTES, STUB_BYTES, branch};

use crate::arch::arena::ARENA_BYTES;

/// A system call, as the entry point hands it over.
#[repr(C)]
pub struct SystemCall {
    /// The number, which a handler replaces with the result.
    pub value: isize,
    pub arguments: [usize; 6],
    link: u64,
    /// Where its instruction ends.
    pub after: usize,
}

impl SystemCall {
    /// Where the site's function returns to, if that has called no other.
    ///
    /// # Safety
    ///
    /// None is needed on this processor.
    pub unsafe fn return_address(&self) -> usize {
        wakeline_arch::without_signature(self.link) as usize
    }
}

/// Whether the entry point that keeps every vector register can be used.
pub fn can_keep_wide_vectors() -> bool {
    true
}

/// The address of the entry point for `wakeline_arch::sites`, twice: it keeps all that a system call does.
///
/// For a number that has its bit among the `$numbers` of `$wanted`, it calls
/// `$handle(&mut SystemCall) -> bool`, which says whether it has made the call.
///
/// Its unwind table has the site interrupted at its `svc`, as by a signal, since the site's function
/// may keep its return address in the link register.
macro_rules! site_entries {
    ($wanted:path, $numbers:path, $handle:path) => {{
        const _: () = assert!($numbers.is_power_of_two());

        #[unsafe(naked)]
        unsafe extern "C" fn entry() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                ".cfi_signal_frame",
                ".cfi_return_column x16",
                ".cfi_def_cfa sp, 16",
                ".cfi_offset x30, -8",
                // expression x16: breg30 0; const1s -size; and; plus_uconst call
                ".cfi_escape 0x10, 16, 7, 0x8e, 0, 0x09, {mask}, 0x1a, 0x23, {call}",
                // Nothing here changes the flags.
                "stp x17, x30, [sp, -16]!", ".cfi_adjust_cfa_offset 16",
                "lsr w16, w8, {number_bits}", "cbnz w16, 4f",
                "ldr x16, [x30, {bypass} - 16]", "cbz x16, 3f",
                "sub w17, w8, {mmap}", "cbnz w17, 2f",
                "add w17, w4, 1", "cbz w17, 4f",
                "2: mrs x17, tpidr_el0", "ldr x17, [x17, x16]", "cbz x17, 3f",
                "ldr x17, [x17]", "cbnz x17, 4f",
                "3: adrp x16, {wanted}", "add x16, x16, :lo12:{wanted}",
                "lsr w17, w8, 6", "ldr x16, [x16, x17, lsl 3]",
                "lsr x16, x16, x8", "tbz x16, 0, 4f",

                ".cfi_remember_state",
                "sub sp, sp, 704", ".cfi_adjust_cfa_offset 704",
                "mov w16, w8", "stp x16, x0, [sp]",
                "stp x1, x2, [sp, 16]", "stp x3, x4, [sp, 32]",
                "ldr x16, [sp, 728]", "stp x5, x16, [sp, 48]",
                "ldr x17, [x30, {call} - 16]", "add x16, x17, 4", "stp x16, x17, [sp, 64]",
                ".cfi_rel_offset x16, 72",
                "stp x6, x7, [sp, 80]", "stp x8, x9, [sp, 96]", "stp x10, x11, [sp, 112]",
                "stp x12, x13, [sp, 128]", "stp x14, x15, [sp, 144]",
                "mrs x16, nzcv", "stp x18, x16, [sp, 160]",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31",
                r"str q\n, [sp, 192 + 16 * \n]",
                ".endr",
                "mov x0, sp",
                "bl {handle}",
                "mov w17, w0", "ldp x16, x0, [sp]", "ldr x30, [sp, 712]",
                // If the call has been made, go on after its instruction.
                "tbz w17, 0, 5f", "mov x0, x16", "add x30, x30, 8",
                "5: ldp x1, x2, [sp, 16]", "ldp x3, x4, [sp, 32]", "ldr x5, [sp, 48]",
                "ldp x6, x7, [sp, 80]", "ldp x8, x9, [sp, 96]", "ldp x10, x11, [sp, 112]",
                "ldp x12, x13, [sp, 128]", "ldp x14, x15, [sp, 144]",
                "ldp x18, x16, [sp, 160]", "msr nzcv, x16",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31",
                r"ldr q\n, [sp, 192 + 16 * \n]",
                ".endr",
                "add sp, sp, 704",
                ".cfi_restore_state",

                "4: ldr x17, [sp], 16", ".cfi_def_cfa_offset 16",
                "ret",
                ".cfi_endproc",
                mask = const 256 - wakeline_arch::sites::STUB_BYTES,
                call = const wakeline_arch::sites::CALL_AT,
                bypass = const wakeline_arch::sites::BYPASS_AT,
                mmap = const libc::SYS_mmap,
                number_bits = const $numbers.ilog2(),
                wanted = sym $wanted,
                handle = sym $handle,
            )
        }
        [entry as *const () as usize; 2]
    }};
}

// The unwind table follows each stub's pushes and pops. At the stub's own call, where a thread may
// wait, `x30` points into it. Elsewhere only a signal finds a thread, and then libgcc has its address
// in column 96.
core::arch::global_asm!(
    ".pushsection .bss.wakeline_stubs, \"aw\", @nobits",
    ".globl wakeline_stubs",
    ".hidden wakeline_stubs",
    ".balign {page}",
    "wakeline_stubs:",
    ".cfi_startproc",
    ".cfi_signal_frame",
    ".cfi_return_column x16",
    // expression x16: bregx 96 0; const1s -size; and; plus_uconst call
    ".cfi_escape 0x10, 16, 8, 0x92, 96, 0, 0x09, {mask}, 0x1a, 0x23, {call}",
    ".rept {stubs}",
    ".skip 8",
    ".irp pushed, 12, 4",
    ".cfi_remember_state",
    ".cfi_def_cfa_offset 16",
    ".cfi_offset x30, -8",
    r".skip \pushed",
    ".cfi_restore_state",
    ".skip 4",
    ".endr",
    ".skip {size} - 40",
    ".cfi_remember_state",
    ".cfi_def_cfa_offset 16",
    ".cfi_offset x30, -8",
    // The same with breg30.
    ".cfi_escape 0x10, 16, 7, 0x8e, 0, 0x09, {mask}, 0x1a, 0x23, {call}",
    ".skip 8",
    ".cfi_restore_state",
    ".endr",
    ".cfi_endproc",
    ".popsection",
    page = const wakeline_arch::MAX_PAGE_BYTES,
    mask = const 256 - STUB_BYTES,
    call = const CALL_AT,
    size = const STUB_BYTES,
    stubs = const ARENA_BYTES / STUB_BYTES,
);

// A thread can be cancelled in this library's PLT too, for which linkers write no table. LLD puts its
// stubs just after this section, and nothing after them.
#[cfg(symbol_versions)]
core::arch::global_asm!(
    ".pushsection .plt, \"axR\", @progbits",
    "1: ret",
    ".section .eh_frame, \"a\", @progbits",
    ".balign 4",
    // CIE: version 1, relative addresses, returns by x30; def_cfa sp 0
    "2: .long 16, 0",
    ".byte 1, 'z', 'R', 0, 4, 0x78, 30, 1, 0x1b, 0x0c, 31, 0",
    // FDE: a page from there
    ".long 16, . - 2b, 1b - ., 4096, 0",
    ".popsection",
);

/// The offset of the function through which glibc from 2.41 makes its cancellable calls, and then
/// those of the instructions that call it. `function_at` works with offsets too.
///
/// It is known by how it ends: `(state, number, arguments…)` are moved into place for `svc`.
pub fn cancellable_calls(
    code: &[u8],
    function_at: impl Fn(usize) -> Option<Range<usize>>,
) -> Option<impl Iterator<Item = usize>> {
    let moves = [(8, 1), (0, 2), (1, 3), (2, 4), (3, 5), (4, 6), (5, 7)];
    let moves = moves.map(|(to, from): (u32, u32)| (0xaa00_03e0 | from << 16 | to).to_le_bytes());
    let (words, _) = code.as_chunks();
    let start = function_at(4 * words.array_windows().position(|it| *it == moves)?)?.start;
    let calls = (0..).step_by(4).zip(words);
    let calls = calls.filter(move |(at, word)| Some(**word) == call(*at, start));
    Some(once(start).chain(calls.map(|it| it.0)))
}

/// The instruction at `place` that calls `target`, if that is within reach.
pub fn call(place: usize, target: usize) -> Option<[u8; JUMP_BYTES]> {
    Some((1 << 31 | branch(place, target)?).to_le_bytes())
}
