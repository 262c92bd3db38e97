//! The jump and the stub of one site.

use core::arch::asm;

use super::super::unwinding::NOP;
use super::{SVC, Site, instruction};

/// The length of a jump.
pub const JUMP_BYTES: usize = 4;
/// How far it can lead.
pub const JUMP_REACH: usize = 1 << 27;
/// The room that a stub takes, and its alignment.
pub const STUB_BYTES: usize = 64;
/// Where a stub has the `bypass` of [`rewrite`], or 0.
pub const BYPASS_AT: usize = 40;
/// Where it has the address of its site's `svc`.
pub const CALL_AT: usize = 48;
const ENTRY_AT: usize = 32;
const OWN_CALL_AT: usize = 56;

/// What to write: first the stub, and then the jump.
pub struct Rewrite {
    /// The stub's bytes.
    pub stub: [u8; STUB_BYTES],
    /// Where in the code the jump goes.
    pub offset: usize,
    /// The jump's bytes.
    pub jump: [u8; JUMP_BYTES],
}

/// Whether an instruction does the same in a stub. Once it has run, the frame is that of the `svc`.
pub(super) fn is_movable(word: u32) -> bool {
    let is = |mask: u32, bits: u32| word & mask == bits;
    // With a constant, with integer registers, with vectors, and a load or store.
    let is_plain = is(0x1c00_0000, 0x1000_0000)
        || is(0x0a00_0000, 0x0a00_0000)
        || is(0x0a00_0000, 0x0800_0000);
    // adr and adrp; a load of a literal
    let is_relative = is(0x1f00_0000, 0x1000_0000) || is(0x3b00_0000, 0x1800_0000);
    is_plain && !is_relative
}

/// The instruction at `place` that jumps to `target`, if that is within reach.
pub fn branch(place: usize, target: usize) -> Option<u32> {
    let distance = target.wrapping_sub(place);
    (distance.wrapping_add(JUMP_REACH) < 2 * JUMP_REACH)
        .then_some(0x1400_0000 | (distance >> 2) as u32 & 0x03ff_ffff)
}

/// Has `site` of `code`, which runs at `address`, go to `entry` through a stub at `stub_address`.
/// Gives `None` if the stub is out of reach, or the code is no longer what was found.
///
/// `bypass` is the distance from the thread pointer to a pointer to a word. While neither is zero,
/// `entry` is to have the call made at once. With a `bypass`, so it is for an `mmap` of no descriptor:
/// allocators make that at any depth of the stack.
pub fn rewrite(
    site: Site,
    code: &[u8],
    address: usize,
    stub_address: usize,
    entry: usize,
    bypass: Option<i32>,
) -> Option<Rewrite> {
    // ldp x16, x30, [sp], 16
    const POP: u32 = 0xa8c1_7bf0;
    let (start, call) = (site.jump_offset(), address + site.offset as usize);
    let moved = match site.has_room {
        true => instruction(code, start).filter(|word| is_movable(*word))?,
        // The stub's own call is made with its registers pushed, which a `clone` would not survive.
        false => (site.number().is_some() || bypass.is_some()).then_some(NOP)?,
    };
    (instruction(code, site.offset as usize)? == SVC).then_some(())?;
    let instructions = [
        moved,
        // stp x16, x30, [sp, -16]!; ldr x16, entry; blr x16
        0xa9bf_7bf0,
        0x5800_0010 | (ENTRY_AT as u32 - 8) << 3,
        0xd63f_0200,
        if site.has_room {
            POP
        } else {
            branch(16, OWN_CALL_AT)?
        },
        branch(stub_address + 20, call)?,
        POP,
        branch(stub_address + 28, call + 4)?,
    ];
    let mut stub = [0; STUB_BYTES];
    stub[..ENTRY_AT].copy_from_slice(instructions.map(u32::to_le_bytes).as_flattened());
    let own_call = [SVC, branch(OWN_CALL_AT + 4, 24)?];
    stub[OWN_CALL_AT..].copy_from_slice(own_call.map(u32::to_le_bytes).as_flattened());
    let bypass = bypass.unwrap_or(0) as usize;
    for (at, word) in [(ENTRY_AT, entry), (BYPASS_AT, bypass), (CALL_AT, call)] {
        stub[at..][..8].copy_from_slice(&word.to_le_bytes());
    }
    Some(Rewrite {
        stub,
        offset: start,
        jump: branch(address + start, stub_address)?.to_le_bytes(),
    })
}

/// Whether a jump can be written at `place` while other threads run it. The processor promises that
/// only where a branch was.
pub fn is_atomic(_place: usize) -> bool {
    false
}

/// Writes a jump, and has every core fetch it anew. The kernel does that for stubs, as their pages
/// become executable.
///
/// # Safety
///
/// The page that it lies in is writable, and no thread is running that code.
pub unsafe fn write_jump(place: *mut u8, jump: [u8; JUMP_BYTES]) {
    // SAFETY: the caller's promise. Linux lets every program maintain the caches of its own pages.
    unsafe {
        asm!(
            "str {jump:w}, [{place}]",
            "dc cvau, {place}", "dsb ish", "ic ivau, {place}", "dsb ish", "isb",
            place = in(reg) place,
            jump = in(reg) u32::from_le_bytes(jump),
            options(nostack, preserves_flags),
        );
    }
}
