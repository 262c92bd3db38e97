//! Finding the memory that an instruction accesses.
//!
//! The instruction is known to have faulted, so it is taken to access some. That spares a table of
//! which opcodes do.

const RSP: u8 = 4;
const RBP: u8 = 5;
const RSI: usize = 6;
const RDI: usize = 7;

#[derive(Debug, PartialEq, Eq)]
pub enum Access {
    /// The address, which a compressed displacement or a vector of indexes leaves a little off.
    Operand(usize),
    /// The one or two places that a string instruction has reached.
    Strings(usize, Option<usize>),
}

/// What the instruction at the start of `code` accesses, given the registers by their numbers.
/// `None` for the stack, thread-local storage, and addresses relative to the instruction.
pub fn access(code: &[u8], registers: &[usize; 16]) -> Option<Access> {
    let is_prefix = |byte: &&u8| {
        matches!(
            **byte,
            0x26 | 0x2e | 0x36 | 0x3e | 0x66 | 0xf0 | 0xf2 | 0xf3
        )
    };
    let code = &code[code.iter().take_while(is_prefix).count()..];
    let (rex, code) = match code {
        [rex @ 0x40..=0x4f, rest @ ..] => (*rex, rest),
        _ => (0, code),
    };
    // `high` extends the base register in its first bit, and the index in its second.
    let (high, opcode, operand) = match code {
        [0xa4..=0xa7, ..] => return Some(Access::Strings(registers[RSI], Some(registers[RDI]))),
        [0xac | 0xad, ..] => return Some(Access::Strings(registers[RSI], None)),
        [0xaa | 0xab | 0xae | 0xaf, ..] => return Some(Access::Strings(registers[RDI], None)),
        [
            0x50..=0x5f | 0x64 | 0x65 | 0x67 | 0x68 | 0x6a | 0xa0..=0xa3 | 0xc2 | 0xc3 | 0xe8,
            ..,
        ] => return None,
        [0xc5, _, _, operand @ ..] => (0, None, operand),
        [0xc4, bits, _, opcode, operand @ ..] | [0x62, bits, _, _, opcode, operand @ ..] => {
            (!bits >> 5, (bits & 3 == 2).then_some(*opcode), operand)
        }
        [0x0f, 0x38 | 0x3a, _, operand @ ..] | [0x0f, _, operand @ ..] | [_, operand @ ..] => {
            (rex, None, operand)
        }
        [] => return None,
    };
    let is_gather = matches!(opcode, Some(0x90..=0x93 | 0xa0..=0xa3));
    let (modrm, rest) = operand.split_first()?;
    let (mode, mut base, mut index, mut rest) = (modrm >> 6, modrm & 7, 0, rest);
    if mode == 3 || (mode, base) == (0, RBP) {
        return None;
    }
    if base == RSP {
        let sib = rest.split_off_first()?;
        let number = sib >> 3 & 7 | (high & 2) << 2;
        if number != RSP && !is_gather {
            index = registers[usize::from(number)] << (sib >> 6);
        }
        base = sib & 7;
    }
    let long = || Some(i32::from_le_bytes(*rest.first_chunk()?));
    let from_base = registers[usize::from(base | (high & 1) << 3)];
    let (from, displacement) = match mode {
        0 if base == RBP => (0, long()?),
        0 => (from_base, 0),
        1 => (from_base, i32::from(*rest.first()? as i8)),
        _ => (from_base, long()?),
    };
    Some(Access::Operand(
        from.wrapping_add(index)
            .wrapping_add_signed(displacement as isize),
    ))
}

#[cfg(test)]
mod tests {
    use super::{Access, access};

    #[test]
    fn each_encoding_gives_its_address() {
        let registers: [usize; 16] = core::array::from_fn(|number| 0x1000 << number);
        let [
            rax,
            rcx,
            rdx,
            rbx,
            _,
            rbp,
            rsi,
            rdi,
            r8,
            r9,
            _,
            _,
            r12,
            r13,
            ..,
        ] = registers;
        let at = |address| Some(Access::Operand(address));
        let cases: [(&[u8], _); 15] = [
            // mov eax, [rbx]; movzx eax, byte [r8 + r9 - 1]; mov [r13 + 0], ax; lock inc dword [r12]
            (b"\x8b\x03", at(rbx)),
            (b"\x43\x0f\xb6\x44\x08\xff", at(r8 + r9 - 1)),
            (b"\x66\x41\x89\x45\x00", at(r13)),
            (b"\xf0\x41\xff\x04\x24", at(r12)),
            // mov rax, [rcx * 8 + 256]; crc32 eax, byte [rbp + r12 * 2 + 256]
            (b"\x48\x8b\x04\xcd\x00\x01\x00\x00", at(8 * rcx + 256)),
            (
                b"\xf2\x42\x0f\x38\xf0\x84\x65\x00\x01\x00\x00",
                at(rbp + 2 * r12 + 256),
            ),
            // vmovdqu ymm0, [rsi + rdx - 32]; vmovdqu ymm0, [r8]; vmovdqu64 zmm16, [r9]
            (b"\xc5\xfe\x6f\x44\x16\xe0", at(rsi + rdx - 32)),
            (b"\xc4\xc1\x7e\x6f\x00", at(r8)),
            (b"\x62\xc1\xfe\x48\x6f\x01", at(r9)),
            // vpgatherdd ymm0, [rax + ymm1 * 4], ymm2; rep movsb; rep stosq
            (b"\xc4\xe2\x6d\x90\x04\x88", at(rax)),
            (b"\xf3\xa4", Some(Access::Strings(rsi, Some(rdi)))),
            (b"\xf3\x48\xab", Some(Access::Strings(rdi, None))),
            // push rbx; mov eax, [rip]; mov eax, fs:[rax]
            (b"\x53\x8b\x03", None),
            (b"\x8b\x05\x00\x00\x00\x00", None),
            (b"\x64\x8b\x00", None),
        ];
        for (code, expected) in cases {
            assert_eq!(access(code, &registers), expected, "{code:x?}");
            assert_eq!(access(&code[..1], &registers), None, "{code:x?}");
        }
    }
}
