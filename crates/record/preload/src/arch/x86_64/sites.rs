//! Where the stubs of rewritten sites go, room for stubs that unwinders can pass through, and glibc's
//! cancellable calls.

use core::iter::{once, successors};
use core::ops::Range;

use wakeline_arch::Instruction;
use wakeline_arch::sites::{JUMP_BYTES, STUB_BYTES};

use crate::arch::arena::ARENA_BYTES;

/// C code may keep data this far below its stack pointer.
pub const RED_ZONE: usize = 128;

/// A system call, as the entry point hands it over.
#[repr(C)]
pub struct SystemCall {
    /// The number, which a handler replaces with the result.
    pub value: isize,
    pub arguments: [usize; 6],
    kept: [usize; 2],
    /// The instruction that makes it, unless a handler has.
    pub instruction: usize,
    /// Where its instruction ends.
    pub after: usize,
}

impl SystemCall {
    /// Where the site's function returns to, if that has put nothing on the stack.
    ///
    /// # Safety
    ///
    /// The site is in a function that was called.
    pub unsafe fn return_address(&self) -> usize {
        let top = core::ptr::from_ref(self).addr() + size_of::<Self>() + RED_ZONE;
        // SAFETY: the entry point built this just below the red zone, and a call has pushed a word.
        unsafe { core::ptr::with_exposed_provenance::<usize>(top).read_volatile() }
    }
}

/// SSE's, AVX's and AVX-512's registers, and the room that `xsave` takes for them.
pub const WIDE_STATE: u32 = 0xe6;
pub const WIDE_STATE_BYTES: usize = 2688;

/// Whether the entry point that keeps every vector register can be used.
pub fn can_keep_wide_vectors() -> bool {
    const OSXSAVE: u32 = 1 << 27;
    core::arch::x86_64::__cpuid(1).ecx & OSXSAVE != 0
}

/// The addresses of two entry points for `wakeline_arch::sites`. The first keeps the vector registers
/// that every such processor has, and the second, on 3 KiB of stack, all of them.
///
/// For a number that has its bit among the `$numbers` of `$wanted`, they call `$handle(&mut SystemCall) -> bool`, which
/// says whether it has made the call.
macro_rules! site_entries {
    ($wanted:path, $numbers:path, $handle:path) => {
        [
            site_entries!(@plain $wanted, $numbers, $handle),
            site_entries!(@one $wanted, $numbers, $handle, $crate::arch::RED_ZONE, $crate::arch::WIDE_STATE_BYTES, 64,
                ["xor edx, edx", ".irp n, 0, 1, 2, 3, 4, 5, 6, 7", r"mov [rsp + 512 + 8 * \n], rdx", ".endr", "mov eax, {state}", "xsave [rsp]", "call {handle}"],
                ["xor edx, edx", "mov eax, {state}", "xrstor [rsp]"],
                state = const $crate::arch::WIDE_STATE),
        ]
    };
    (@plain $wanted:path, $numbers:path, $handle:path) => {
        site_entries!(@one $wanted, $numbers, $handle, $crate::arch::RED_ZONE, 256, 16,
            [".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", r"movaps [rsp + 16 * \n], xmm\n", ".endr", "call {handle}"],
            [".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15", r"movaps xmm\n, [rsp + 16 * \n]", ".endr"],)
    };
    // `$call` has `$bytes` of room, and ends with the handler's answer.
    (@one $wanted:path, $numbers:path, $handle:path, $red_zone:expr, $bytes:expr, $alignment:literal,
        [$($call:literal),+], [$($restore:literal),+], $($operands:tt)*) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn entry() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                ".cfi_def_cfa rsp, 0",
                ".cfi_register rip, r11",
                "lea rsp, [rsp - {red_zone}]", ".cfi_adjust_cfa_offset {red_zone}",
                "push r11", ".cfi_adjust_cfa_offset 8", ".cfi_rel_offset rip, 0",
                "push rcx", ".cfi_adjust_cfa_offset 8",
                // The flags. A debugger's single step would get into those of `pushf`.
                "mov r11, rax", "lahf", "seto al",
                "push rax", ".cfi_adjust_cfa_offset 8",
                "cmp r11, {numbers}", "jae 3f",
                "mov eax, r11d", "shr eax, 6",
                "lea rcx, [rip + {wanted}]", "mov rax, [rcx + 8 * rax]",
                "bt rax, r11", "jnc 3f",

                "push rbp", ".cfi_adjust_cfa_offset 8", ".cfi_rel_offset rbp, 0",
                "mov rbp, rsp", ".cfi_def_cfa_register rbp",
                "push r9", "push r8", "push r10", "push rdx", "push rsi", "push rdi", "push r11",
                "mov rdi, rsp",
                "sub rsp, {bytes}", "and rsp, -{alignment}",
                $($call,)+
                // If the call has been made, go on after its instruction.
                "movzx eax, al", "add eax, eax", "add [rbp + 16], rax",
                $($restore,)+
                "lea rsp, [rbp - 56]",
                "pop r11", "pop rdi", "pop rsi", "pop rdx", "pop r10", "pop r8", "pop r9",
                "pop rbp", ".cfi_def_cfa rsp, 24 + {red_zone}", ".cfi_restore rbp",

                "3: pop rax", ".cfi_adjust_cfa_offset -8",
                "add al, 127", "sahf", "mov rax, r11",
                "pop rcx", ".cfi_adjust_cfa_offset -8",
                "pop r11", ".cfi_adjust_cfa_offset -8", ".cfi_register rip, r11",
                "lea rsp, [rsp + {red_zone}]", ".cfi_adjust_cfa_offset -{red_zone}",
                "jmp rcx",
                ".cfi_endproc",
                numbers = const $numbers,
                wanted = sym $wanted,
                handle = sym $handle,
                bytes = const $bytes,
                red_zone = const $red_zone,
                alignment = const $alignment,
                $($operands)*
            )
        }
        entry as *const () as usize
    }};
}

// The unwind table says that a stub has no frame, and that its last word is its return address.
core::arch::global_asm!(
    ".pushsection .bss.wakeline_stubs, \"aw\", @nobits",
    ".globl wakeline_stubs",
    ".hidden wakeline_stubs",
    ".balign {page}",
    "wakeline_stubs:",
    ".cfi_startproc",
    ".cfi_def_cfa rsp, 0",
    // expression rip: breg16 0; const1s -size; and; plus_uconst last
    ".cfi_escape 0x10, 16, 7, 0x80, 0, 0x09, {mask}, 0x1a, 0x23, {last}",
    ".skip {bytes}",
    ".cfi_endproc",
    ".popsection",
    page = const wakeline_arch::MAX_PAGE_BYTES,
    mask = const 256 - STUB_BYTES,
    last = const STUB_BYTES - 8,
    bytes = const ARENA_BYTES,
);

/// The offset of the function through which glibc from 2.41 makes its cancellable calls, and then
/// those of the instructions that call it. `function_at` works with offsets too.
///
/// It is known by how it ends: `(state, number, arguments…)` are moved into place for `syscall`.
pub fn cancellable_calls(
    code: &[u8],
    function_at: impl Fn(usize) -> Option<Range<usize>>,
) -> Option<impl Iterator<Item = usize>> {
    const ENDING: &[u8; 36] =
        b"\x49\x89\xfb\x48\x89\xf0\x48\x89\xd7\x48\x89\xce\x4c\x89\xc2\x4d\x89\xca\
        \x4c\x8b\x44\x24\x08\x4c\x8b\x4c\x24\x10\x4c\x89\x5c\x24\x08\x0f\x05\xc3";
    let start = function_at(code.array_windows().position(|it| it == ENDING)?)?.start;
    let calls = (code.array_windows().enumerate())
        .filter(move |(at, it)| it[0] == CALL && Some(**it) == call(*at, start));
    let is_instruction = move |at: &usize| {
        let next =
            |at: &usize| Some(at + usize::from(Instruction::decode(code.get(*at..)?)?.length));
        successors(function_at(*at).map(|it| it.start), next).find(|it| it >= at) == Some(*at)
    };
    Some(once(start).chain(calls.map(|it| it.0).filter(is_instruction)))
}

const CALL: u8 = 0xe8;

/// The instruction at `place` that calls `target`, if that is within reach.
pub fn call(place: usize, target: usize) -> Option<[u8; JUMP_BYTES]> {
    let distance = i32::try_from(target.wrapping_sub(place + JUMP_BYTES) as isize).ok()?;
    let [a, b, c, d] = distance.to_le_bytes();
    Some([CALL, a, b, c, d])
}
