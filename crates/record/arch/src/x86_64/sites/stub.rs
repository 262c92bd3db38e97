//! The jump and the stub of one site.

use super::{SYSCALL, Site};
use crate::Instruction;

/// The length of a jump.
pub const JUMP_BYTES: usize = 5;
/// How far it can lead.
pub const JUMP_REACH: usize = 1 << 31;
/// The room that a stub takes. Its last word points to the end of its site, for unwinders.
pub const STUB_BYTES: usize = 128;

const CACHE_LINE: usize = 64;

/// What to write: first the stub, and then the jump.
pub struct Rewrite {
    /// The stub's bytes.
    pub stub: [u8; STUB_BYTES],
    /// Where in the code the jump goes.
    pub offset: usize,
    /// The jump's bytes.
    pub jump: [u8; JUMP_BYTES],
}

/// Whether an instruction does the same in a stub, and leaves the frame as unwinders know it.
pub(super) fn is_movable(it: &Instruction, is_after_site: bool) -> bool {
    const RSP: Option<u8> = Some(4);
    let group = it.modrm.map_or(0, |modrm| modrm >> 3 & 7);
    let is_plain = match it.opcode {
        0xc3 => is_after_site,
        // `pop r12`, by which Go saves its return address from the child of a `vfork`.
        0x5c => it.rex & 1 != 0 && !is_after_site,
        0x70..=0x7f | 0x1_80..=0x1_8f => !it.is_resized,
        0x00..=0x3d | 0x63 | 0x69 | 0x6b | 0x84..=0x8b | 0x8d | 0x1_40..=0x1_4f | 0x1_af => {
            it.register() != RSP
        }
        0x1_b6 | 0x1_b7 | 0x1_be | 0x1_bf => it.register() != RSP,
        0xb0..=0xbf => it.opcode != 0xbc || it.rex & 1 != 0,
        0x80..=0x83 | 0x90 | 0x98 | 0x99 | 0xa8 | 0xa9 | 0xc0 | 0xc1 | 0xd0..=0xd3 => true,
        0xc6 | 0xc7 | 0xfe | 0xff => group < 2,
        0xf6 | 0xf7 => group < 6,
        0x1_10 | 0x1_11 | 0x1_1f | 0x1_28 | 0x1_29 | 0x1_57 | 0x1_6e | 0x1_6f | 0x1_7e | 0x1_7f => {
            true
        }
        0x1_90..=0x1_9f | 0x1_d6 | 0x1_ef => true,
        _ => false,
    };
    // Copying the stack pointer, as to pass a buffer, is common.
    let reads_only =
        it.opcode == 0x89 && it.other_register().is_some_and(|to| !matches!(to, 4 | 5));
    (is_plain || reads_only)
        && it.other_register() != RSP
        && !it.is_vector
        && !(it.is_relative() && it.is_resized)
}

struct Assembler {
    bytes: [u8; STUB_BYTES],
    length: usize,
    address: usize,
}

impl Assembler {
    fn here(&self) -> usize {
        self.address + self.length
    }

    fn put(&mut self, bytes: &[u8]) -> Option<()> {
        let room = &mut self.bytes[..STUB_BYTES - size_of::<usize>()];
        (room.get_mut(self.length..self.length + bytes.len())?).copy_from_slice(bytes);
        self.length += bytes.len();
        Some(())
    }

    /// An instruction that has the distance from its end to `target` between `head` and `tail`.
    fn relative(&mut self, head: &[u8], target: usize, tail: &[u8]) -> Option<()> {
        let end = self.here() + head.len() + 4 + tail.len();
        self.put(head)?;
        self.put(&distance(end, target)?)?;
        self.put(tail)
    }

    /// Moves the instructions of `code` from `at` until `end` is reached, and says where they end.
    fn take(
        &mut self,
        (code, address): (&[u8], usize),
        mut at: usize,
        end: usize,
        is_after_site: bool,
    ) -> Option<usize> {
        while at < end {
            let it =
                Instruction::decode(code.get(at..)?).filter(|it| is_movable(it, is_after_site))?;
            let bytes = &code[at..][..it.length.into()];
            at += bytes.len();
            let from_end = |distance: i64| (address + at).wrapping_add(distance as usize);
            if it.is_conditional() {
                self.relative(
                    &[0x0f, 0x80 | it.opcode as u8 & 15],
                    from_end(it.immediate),
                    &[],
                )?;
            } else if it.is_relative() {
                let (head, tail) = bytes.split_at(bytes.len() - usize::from(it.immediate_bytes));
                self.relative(
                    &head[..head.len() - 4],
                    from_end(it.displacement.into()),
                    tail,
                )?;
            } else {
                self.put(bytes)?;
            }
        }
        Some(at)
    }
}

fn distance(from: usize, to: usize) -> Option<[u8; 4]> {
    Some(
        i32::try_from(to.wrapping_sub(from) as isize)
            .ok()?
            .to_le_bytes(),
    )
}

/// Has `site` of `code`, which runs at `address`, go to `entry` through a stub at `stub_address`.
/// Gives `None` if the stub is out of reach, or the code is no longer what was found.
///
/// `bypass` is the distance from the thread pointer to a pointer to a word. While neither is zero,
/// the stub has the call made at once, and `entry` sees nothing of it. With a `bypass`, so it does
/// for an `mmap` of no descriptor: allocators make that at any depth of the stack.
pub fn rewrite(
    site: Site,
    code: &[u8],
    address: usize,
    stub_address: usize,
    entry: usize,
    bypass: Option<i32>,
) -> Option<Rewrite> {
    const JMP: [u8; 1] = [0xe9];
    let (start, call) = (site.jump_offset(), site.offset as usize);
    let after = call + SYSCALL.len();
    let mut stub = Assembler {
        bytes: [0xcc; _],
        length: 0,
        address: stub_address,
    };
    let is_intact = site.can_be_rewritten()
        && code.get(call..after)? == SYSCALL
        && stub.take((code, address), start, call, false)? == call;
    is_intact.then_some(())?;

    let covers_call = start + JUMP_BYTES > call;
    // lea ecx, [r8 + 1]; jrcxz to the jump below
    const IF_NO_DESCRIPTOR: [u8; 6] = [0x41, 0x8d, 0x48, 0x01, 0xe3, 16];
    if bypass.is_some() && site.number() == Some(libc::SYS_mmap) {
        stub.put(&IF_NO_DESCRIPTOR)?;
    }
    let until_own_call = bypass.map_or(0, |_| 21) + 28;
    let made_at = if covers_call {
        stub.here() + until_own_call
    } else {
        address + call
    };
    if let Some(offset) = bypass {
        // mov rcx, fs:[offset]; jrcxz on; mov rcx, [rcx]; jrcxz on; jmp made_at
        stub.put(&[0x64, 0x48, 0x8b, 0x0c, 0x25])?;
        stub.put(&offset.to_le_bytes())?;
        stub.put(&[0xe3, 10, 0x48, 0x8b, 0x09, 0xe3, 5])?;
        stub.relative(&JMP, made_at, &[])?;
    }
    // lea rcx, [made_at]; lea r11, [after]; jmp [entry]
    stub.relative(&[0x48, 0x8d, 0x0d], made_at, &[])?;
    stub.relative(&[0x4c, 0x8d, 0x1d], address + after, &[])?;
    stub.put(&[0xff, 0x25, 0, 0, 0, 0])?;
    stub.put(&entry.to_le_bytes())?;
    if covers_call {
        stub.put(&SYSCALL)?;
        let end = stub.take((code, address), after, start + JUMP_BYTES, true)?;
        stub.relative(&JMP, address + end, &[])?;
    }
    *stub.bytes.last_chunk_mut()? = (address + after).to_le_bytes();

    let [a, b, c, d] = distance(address + start + JUMP_BYTES, stub_address)?;
    Some(Rewrite {
        stub: stub.bytes,
        offset: start,
        jump: [JMP[0], a, b, c, d],
    })
}

/// Whether other threads see all of a jump that is written at `place`, or none of it.
pub fn is_atomic(place: usize) -> bool {
    place % CACHE_LINE + JUMP_BYTES <= CACHE_LINE
}

/// Writes a jump, with one store if [`is_atomic`].
///
/// # Safety
///
/// The pages that it lies in are writable, and nobody else is writing to them.
pub unsafe fn write_jump(place: *mut u8, jump: [u8; JUMP_BYTES]) {
    // SAFETY: the caller's promise. The word lies in the same cache line as the jump.
    unsafe {
        if !is_atomic(place.addr()) {
            return place.cast::<[u8; JUMP_BYTES]>().write_volatile(jump);
        }
        let before = (place.addr() % CACHE_LINE).saturating_sub(CACHE_LINE - 8);
        let word = place.sub(before).cast::<[u8; 8]>();
        let mut bytes = word.read();
        bytes[before..][..JUMP_BYTES].copy_from_slice(&jump);
        let bytes = u64::from_ne_bytes(bytes);
        core::arch::asm!("mov [{}], {}", in(reg) word, in(reg) bytes, options(nostack, preserves_flags));
    }
}
