//! Thread-local variables, also where glibc has made no room for them, as in a static program.
//!
//! The loader stores each variable's offset from the thread pointer, which is negative. Whoever stores
//! the offset within the variables instead has them looked up: each thread's are then a block of
//! memory that is listed under its thread pointer.

use core::arch::{asm, naked_asm};
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicIsize, AtomicPtr};

/// The bit of `AT_HWCAP2` without which a thread cannot read its own pointer.
pub const THREAD_POINTER_CAPABILITY: u64 = 2;

const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
const LIST_BITS: u32 = 10;

static LISTS: [AtomicPtr<ListedStorage>; 1 << LIST_BITS] =
    [const { AtomicPtr::new(null_mut()) }; _];
static IS_LISTED: AtomicBool = AtomicBool::new(false);
static UNLISTED_OFFSET: AtomicIsize = AtomicIsize::new(0);

/// Says where the variables of the thread with one thread pointer are.
#[repr(C)]
pub struct ListedStorage {
    pointer: u64,
    next: AtomicPtr<ListedStorage>,
    variables: *mut u8,
}

impl ListedStorage {
    /// An entry for the calling thread.
    pub fn new(variables: *mut u8) -> Self {
        Self {
            pointer: pointer_register(),
            next: AtomicPtr::new(null_mut()),
            variables,
        }
    }

    /// To be called before any offset is changed. Threads that are not listed keep their variables at
    /// `offset` from their pointer, which only glibc's threads have room for.
    pub fn begin(offset: isize) {
        UNLISTED_OFFSET.store(offset, Relaxed);
        IS_LISTED.store(true, Relaxed);
    }

    fn list(pointer: u64) -> &'static AtomicPtr<Self> {
        &LISTS[(pointer.wrapping_mul(SPREAD) >> (64 - LIST_BITS)) as usize]
    }

    /// Lists it.
    pub fn add(&'static self) {
        _ = Self::list(self.pointer).fetch_update(Release, Relaxed, |first| {
            self.next.store(first, Relaxed);
            Some(core::ptr::from_ref(self).cast_mut())
        });
    }

    /// The variables that are listed under a thread pointer, or else the calling thread's.
    #[inline(always)]
    pub fn find(pointer: Option<u64>) -> Option<*mut u8> {
        let pointer = pointer.unwrap_or_else(pointer_register);
        let mut link = Self::list(pointer);
        loop {
            // SAFETY: only static entries are listed.
            let entry = unsafe { link.load(Acquire).as_ref() }?;
            if entry.pointer == pointer {
                return Some(entry.variables);
            }
            link = &entry.next;
        }
    }
}

/// Whether threads may not be those of the glibc that we link to, as their variables are listed.
#[inline(always)]
pub fn has_foreign_threads() -> bool {
    IS_LISTED.load(Relaxed)
}

#[inline(always)]
fn pointer_register() -> u64 {
    let pointer;
    // SAFETY: variables are listed only where the kernel allows the instruction, which changes nothing.
    unsafe { asm!("rdfsbase {}", out(reg) pointer, options(nostack, nomem, preserves_flags)) };
    pointer
}

/// A value that differs between any two live threads. With glibc it is that of `pthread_self`.
#[inline(always)]
pub fn thread_pointer() -> u64 {
    if has_foreign_threads() {
        return pointer_register();
    }
    let pointer;
    // SAFETY: the ABI keeps the thread control block's own address in its first word.
    unsafe {
        asm!("mov {}, fs:[0]", out(reg) pointer, options(nostack, readonly, preserves_flags))
    };
    pointer
}

/// Adds the address of the calling thread's listed variables to the word above the return address. It
/// changes only the flags, so that its callers' usual path keeps its registers.
///
/// # Safety
///
/// It is only for [`thread_local_address!`](crate::thread_local_address).
#[unsafe(naked)]
pub unsafe extern "C" fn add_listed_storage() {
    naked_asm!(
        ".cfi_startproc",
        ".irp name, rax, rcx, rdx", r"push \name", ".cfi_adjust_cfa_offset 8", ".endr",
        "rdfsbase rax",
        "movabs rcx, {spread}",
        "imul rcx, rax",
        "shr rcx, {shift}",
        "lea rdx, [rip + {lists}]",
        "mov rdx, [rdx + 8 * rcx]",
        "2: test rdx, rdx",
        "jz 4f",
        "cmp [rdx], rax",
        "jne 5f",
        "mov rax, [rdx + 16]",
        "3: add [rsp + 32], rax",
        ".irp name, rdx, rcx, rax", r"pop \name", ".cfi_adjust_cfa_offset -8", ".endr",
        "ret",
        ".cfi_adjust_cfa_offset 24",
        "4: add rax, [rip + {offset}]",
        "jmp 3b",
        "5: mov rdx, [rdx + 8]",
        "jmp 2b",
        ".cfi_endproc",
        spread = const SPREAD,
        shift = const 64 - LIST_BITS,
        lists = sym LISTS,
        offset = sym UNLISTED_OFFSET,
    )
}

/// The address of the calling thread's copy of an initial-exec variable.
#[macro_export]
macro_rules! thread_local_address {
    ($symbol:literal) => {{
        let address;
        // SAFETY: this is the ABI's sequence, which changes nothing. The other path steps over the
        // red zone. Unwinders take it for a function that returns to the usual one, as its last word says.
        unsafe {
            core::arch::asm!(
                concat!("mov {0}, qword ptr [rip + ", $symbol, "@GOTTPOFF]"),
                "test {0}, {0}",
                "jns 8f",
                "add {0}, qword ptr fs:[0]",
                "9:",
                ".pushsection .text.listed_storage, \"ax\", @progbits",
                ".balign 64",
                "8:",
                ".cfi_startproc",
                ".cfi_def_cfa rsp, 0",
                // val_expression rip: twice (breg16 0; const1s -64; and); plus_uconst 32; deref; plus
                ".cfi_escape 0x16, 16, 14, 0x80, 0, 0x09, 0xc0, 0x1a, 0x80, 0, 0x09, 0xc0, 0x1a, 0x23, 32, 0x06, 0x22",
                "lea rsp, [rsp - 128]", ".cfi_def_cfa_offset 128",
                "push {0}", ".cfi_def_cfa_offset 136",
                "call {add}",
                "pop {0}", ".cfi_def_cfa_offset 128",
                "lea rsp, [rsp + 128]", ".cfi_def_cfa_offset 0",
                "jmp 9b",
                ".cfi_endproc",
                ".balign 32",
                ".quad 9b - 8b",
                ".popsection",
                out(reg) address,
                add = sym $crate::add_listed_storage,
                options(pure, nomem, nostack),
            );
        }
        address
    }};
}
