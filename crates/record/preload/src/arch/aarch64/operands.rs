//! Finding the memory that an instruction accesses.

/// The address, given the registers by their numbers. A constant offset, and an index of SVE's, are
/// left out, as only the mapping matters. `None` for the stack, and for what is no load or store
/// through a register.
pub fn access(instruction: u32, registers: &[u64; 31]) -> Option<u64> {
    let bits = |first: u32, count: u32| instruction >> first & ((1 << count) - 1);
    let is_literal = instruction & 0x3b00_0000 == 0x1800_0000;
    let is_plain = instruction & 0x0a00_0000 == 0x0800_0000 && !is_literal;
    let is_scalable = instruction & 0x9e00_0000 == 0x8400_0000;
    (is_plain || is_scalable).then_some(())?;
    let base = *registers.get(bits(5, 5) as usize)?;
    if instruction & 0x3b20_0c00 != 0x3820_0800 {
        return Some(base);
    }
    // Register 31 is zero here.
    let index = registers.get(bits(16, 5) as usize).copied().unwrap_or(0);
    let index = match bits(13, 3) {
        0b010 => index as u32 as u64,
        0b110 => index as i32 as u64,
        _ => index,
    };
    let is_quadword = bits(26, 1) & bits(23, 1) == 1;
    let size = if is_quadword { 4 } else { bits(30, 2) };
    Some(base.wrapping_add(index << (size * bits(12, 1))))
}

#[cfg(test)]
mod tests {
    use super::access;

    #[test]
    fn each_encoding_gives_its_address() {
        let mut x: [u64; 31] = core::array::from_fn(|number| 0x1000 << number);
        x[3] = 0xffff_fffe;
        let cases = [
            // ldr x0, [x1]; strb w0, [x2], 1; ldp q0, q1, [x4]; ldadd w0, w0, [x5]; ld1 {v0.16b}, [x6]
            (0xf940_0020, Some(x[1])),
            (0x3800_1440, Some(x[2])),
            (0xad40_0480, Some(x[4])),
            (0xb820_00a0, Some(x[5])),
            (0x4c40_70c0, Some(x[6])),
            // ldrb w0, [x1, x2]; ldr x0, [x1, x2, lsl 3]; ldr w0, [x1, w3, sxtw 2]; ldr q0, [x1, x2, lsl 4]
            (0x3862_6820, Some(x[1] + x[2])),
            (0xf862_7820, Some(x[1] + 8 * x[2])),
            (0xb863_d820, Some(x[1] - 8)),
            (0x3ce2_7820, Some(x[1] + 16 * x[2])),
            // ld1b {z0.b}, p0/z, [x7]
            (0xa400_a0e0, Some(x[7])),
            // ldr x0, [sp]; ldr x0, .+4; add x0, x1, x2
            (0xf940_03e0, None),
            (0x5800_0020, None),
            (0x8b02_0020, None),
        ];
        for (instruction, expected) in cases {
            assert_eq!(access(instruction, &x), expected, "{instruction:x}");
        }
    }
}
