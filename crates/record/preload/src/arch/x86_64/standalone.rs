//! The entry points for static and Go programs: at their start, from their sites, and around their
//! signal handlers.

use core::mem::{MaybeUninit, offset_of};

use libc::{REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RAX};
use libc::{REG_RBP, REG_RBX, REG_RCX, REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP, ucontext_t};
use wakeline_arch::sites::STUB_BYTES;
use wakeline_arch::{CALLEE_SAVED, REGISTER_COUNT, Registers};

use super::sites::{RED_ZONE, SystemCall};

/// Which argument of `clone` is the new thread pointer.
pub const CLONE_THREAD_POINTER: usize = 4;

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

/// Where a signal's context has each register, by DWARF's numbers.
const BY_NUMBER: [i32; REGISTER_COUNT] = [
    REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9,
    REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
];

type Saved = [libc::greg_t; 23];

/// Where a signal interrupted its thread, and all the registers there.
#[inline(always)]
pub fn interrupted_registers(context: &ucontext_t) -> (Registers, [u64; REGISTER_COUNT]) {
    let get = |register: i32| context.uc_mcontext.gregs[register as usize] as u64;
    let start = Registers {
        ip: get(REG_RIP),
        sp: get(REG_RSP),
        callee_saved: CALLEE_SAVED.map(|number| get(BY_NUMBER[usize::from(number)])),
    };
    (start, BY_NUMBER.map(get))
}

fn put(registers: &Registers, saved: &mut Saved) {
    for (number, value) in CALLEE_SAVED.into_iter().zip(registers.callee_saved) {
        saved[BY_NUMBER[usize::from(number)] as usize] = value as i64;
    }
    (saved[REG_RIP as usize], saved[REG_RSP as usize]) = (registers.ip as i64, registers.sp as i64);
}

/// If a signal found the thread waiting in the call that is made for `site`, changes `context` to what
/// it would be had the program made the call itself.
///
/// # Safety
///
/// The thread is in this library, which it entered from that site in C code.
pub unsafe fn abandon_call(context: &mut ucontext_t, site: &Registers) -> Option<()> {
    const ARGUMENTS: [i32; 6] = [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9];
    let saved = &mut context.uc_mcontext.gregs;
    let get = |register: i32| saved[register as usize] as usize;
    let is_over = get(REG_RAX) as isize == -(libc::EINTR as isize);
    let past = if is_over { SYSCALL.len() } else { 0 };
    // SAFETY: the library's code is surrounded by its other segments. It makes no system call before
    // the entry point has described the program's, just below the red zone.
    let call = unsafe {
        is_at_syscall(get(REG_RIP) - past).then_some(())?;
        &*(site.sp as usize as *const SystemCall)
            .byte_sub(RED_ZONE)
            .sub(1)
    };
    let is_same = (is_over || get(REG_RAX) as isize == call.value)
        && ARGUMENTS.map(get) == call.arguments
        && call.after as u64 == site.ip;
    let ip = (call.instruction + past) as u64;
    is_same.then(|| put(&Registers { ip, ..*site }, saved))
}

/// The end of the site that a stub serves.
///
/// # Safety
///
/// `address` is in a stub.
pub unsafe fn site_of_stub(address: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe {
        ((address | (STUB_BYTES - 1)) as *const usize)
            .byte_sub(7)
            .read()
    }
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

/// The address of an entry point like those of `site_entries!`, for a static program's C code, or for Go.
///
/// Go's sites have one vector register in use, no red zone, and little room on their stacks. So
/// `$choose(&SystemCall)` first gives a [`StackChoice`]. Every return that follows a system call is
/// mispredicted, which is why no function of ours makes the switch.
macro_rules! standalone_entry {
    ($wanted:path, $numbers:path, $handle:path) => { site_entries!(@plain $wanted, $numbers, $handle) };
    ($wanted:path, $numbers:path, $handle:path, $choose:path) => {
        site_entries!(@one $wanted, $numbers, $handle, 0, 32, 16, [
            "movaps [rsp], xmm15", "mov [rsp + 16], rbx", "mov [rsp + 24], r12",
            "call {choose}",
            "test rax, rax",
            "jz 4f",
            "lea rdi, [rbp - 56]",
            "mov rbx, rsp", "mov r12, rdx",
            "cmp rax, {here}",
            "jne 2f",
            "call {handle}",
            "jmp 4f",
            "2: mov rsp, rax",
            "call {handle}",
            "mov rsp, rbx",
            "mov byte ptr [r12], 0",
            "4:"
        ], ["movaps xmm15, [rsp]", "mov rbx, [rsp + 16]", "mov r12, [rsp + 24]"],
        choose = sym $choose, here = const $crate::arch::StackChoice::HERE)
    };
}

/// How many different handlers can have an alias, and how far apart those are.
pub const ALIASES: usize = 128;
pub const ALIAS_BYTES: usize = 16;

/// What is at the top of the stack as a signal handler starts, as far as unwinders read it.
#[repr(C)]
struct SignalFrame {
    returns_to: usize,
    flags: u64,
    /// In a second frame, the kernel's context.
    link: usize,
    stack: MaybeUninit<libc::stack_t>,
    saved: Saved,
}

/// The flags of a second frame. The kernel sets only the lowest few.
const SECOND_FRAME: i64 = -1;

/// The stack of an alias: room for a second frame, and then its own return address.
#[repr(C)]
pub struct Delivery {
    second: MaybeUninit<SignalFrame>,
    padding: MaybeUninit<usize>,
    returns_to: usize,
}

impl Delivery {
    /// A multiple of 16, so that the handler's stack is aligned as before.
    pub const ROOM: usize = offset_of!(Self, returns_to);

    pub fn is_by_kernel(&self, context: *const ucontext_t) -> bool {
        core::ptr::from_ref(self).addr() + size_of::<Self>() == context.addr()
    }

    pub fn returns_to(&self) -> usize {
        self.returns_to
    }

    /// Makes a frame like that of `context`, but with these registers.
    pub fn add_frame(&mut self, context: &ucontext_t, registers: &Registers) {
        let frame = self.second.write(SignalFrame {
            returns_to: self.returns_to,
            flags: SECOND_FRAME as u64,
            link: core::ptr::from_ref(context).expose_provenance(),
            stack: MaybeUninit::uninit(),
            saved: context.uc_mcontext.gregs,
        });
        put(registers, &mut frame.saved);
    }
}

/// How an alias goes on.
#[repr(C)]
pub struct HandlerCall {
    pub handler: usize,
    pub has_second_frame: bool,
}

/// The address of the first of [`ALIASES`] signal handlers. Each calls `$before` with its arguments, its
/// [`Delivery`] and its index, and jumps as the [`HandlerCall`] says, which leaves no frame of ours.
macro_rules! handler_aliases {
    ($before:path) => {{
        #[unsafe(naked)]
        unsafe extern "C" fn entry() {
            core::arch::naked_asm!(
                ".cfi_startproc",
                ".set .Lwakeline_alias, 0",
                ".rept {count}",
                "3: mov r8d, offset .Lwakeline_alias", "jmp 2f", ".org 3b + {bytes}, 0xcc",
                ".set .Lwakeline_alias, .Lwakeline_alias + 1",
                ".endr",
                "2: sub rsp, {room}", ".cfi_adjust_cfa_offset {room}",
                "mov rcx, rsp",
                ".irp name, rdi, rsi, rdx", r"push \name", ".cfi_adjust_cfa_offset 8", ".endr",
                "call {before}",
                "mov r11, rax", "test dl, dl",
                ".irp name, rdx, rsi, rdi", r"pop \name", ".cfi_adjust_cfa_offset -8", ".endr",
                "jnz 4f",
                "add rsp, {room}",
                "4:", ".cfi_def_cfa_offset 8",
                "xor eax, eax",
                "jmp r11",
                ".cfi_endproc",
                count = const $crate::arch::ALIASES,
                bytes = const $crate::arch::ALIAS_BYTES,
                room = const $crate::arch::Delivery::ROOM,
                before = sym $before,
            )
        }
        entry as *const () as usize
    }};
}

/// The entry point for the site that returns from a handler. It drops a second frame.
#[unsafe(naked)]
pub unsafe extern "C" fn handler_return_entry() {
    core::arch::naked_asm!(
        ".cfi_startproc",
        ".cfi_def_cfa rsp, 0",
        ".cfi_register rip, r11",
        "cmp qword ptr [rsp], {second}",
        "cmove rsp, [rsp + 8]",
        "jmp rcx",
        ".cfi_endproc",
        second = const SECOND_FRAME,
    )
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
