//! The length and shape of an instruction.

/// No instruction is longer.
pub const LONGEST_INSTRUCTION: usize = 15;

/// One instruction, as far as its encoding shows without a table of meanings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Instruction {
    /// Its bytes, prefixes included.
    pub length: u8,
    /// The opcode, with the number of its map above it: `0x1_05` is `0f 05`.
    pub opcode: u16,
    /// The REX prefix, or 0.
    pub rex: u8,
    /// Whether it has a VEX or EVEX prefix.
    pub is_vector: bool,
    /// Whether a prefix changes the size of its operands or addresses.
    pub is_resized: bool,
    /// The byte that names its operands.
    pub modrm: Option<u8>,
    /// The constant part of its memory operand.
    pub displacement: i32,
    /// Its constant, or the distance of its branch, with the sign extended.
    pub immediate: i64,
    /// How many of its last bytes that takes.
    pub immediate_bytes: u8,
}

impl Instruction {
    /// The instruction at the start of `code`, unless it is cut off or of an unknown encoding.
    pub fn decode(code: &[u8]) -> Option<Self> {
        let code = &code[..code.len().min(LONGEST_INSTRUCTION)];
        let (mut it, mut rest) = (Self::default(), code);
        let (mut has_short_operand, mut has_short_address) = (false, false);
        let first = loop {
            match *rest.split_off_first()? {
                rex @ 0x40..=0x4f => {
                    it.rex = rex;
                    continue;
                }
                0x66 => has_short_operand = true,
                0x67 => has_short_address = true,
                0x26 | 0x2e | 0x36 | 0x3e | 0x64 | 0x65 | 0xf0 | 0xf2 | 0xf3 => {}
                first => break first,
            }
            it.rex = 0;
        };
        it.is_resized = has_short_operand || has_short_address;
        it.is_vector = matches!(first, 0x62 | 0xc4 | 0xc5);
        let (map, opcode);
        (map, opcode, rest) = match (first, rest) {
            (0x0f, [0x38, opcode, rest @ ..]) => (2, *opcode, rest),
            (0x0f, [0x3a, opcode, rest @ ..]) => (3, *opcode, rest),
            (0x0f, [opcode, rest @ ..]) | (0xc5, [_, opcode, rest @ ..]) => (1, *opcode, rest),
            (0xc4, [map, _, opcode, rest @ ..]) if matches!(map & 31, 1..=3) => {
                (map & 3, *opcode, rest)
            }
            (0x62, [map, _, _, opcode, rest @ ..]) if matches!(map & 7, 1..=3 | 5 | 6) => {
                (map & 7, *opcode, rest)
            }
            (0x0f | 0x62 | 0xc4 | 0xc5, _) => return None,
            _ => (0, first, rest),
        };
        it.opcode = u16::from(map) << 8 | u16::from(opcode);

        let is_wide = it.rex & 8 != 0;
        let word = if has_short_operand && !is_wide { 2 } else { 4 };
        let group = rest.first().map_or(0, |modrm| modrm >> 3 & 7);
        let (has_modrm, immediate_bytes) = match it.opcode {
            0x00..=0x3f => match opcode & 7 {
                0..=3 => (true, 0),
                4 => (false, 1),
                5 => (false, word),
                _ => return None,
            },
            0x60 | 0x61 | 0x82 | 0x9a | 0xce | 0xd4..=0xd6 | 0xea => return None,
            // Moves of control registers, and AMD's XOP and SSE4a.
            0x1_20..=0x1_23 => return None,
            0x8f if group != 0 => return None,
            0x1_78 if !it.is_vector => return None,
            0xf6 if group < 2 => (true, 1),
            0xf7 if group < 2 => (true, word),
            0x63 | 0x84..=0x8f | 0xd0..=0xdf | 0xf6 | 0xf7 | 0xfe | 0xff if opcode != 0xd7 => {
                (true, 0)
            }
            0x6b | 0x80 | 0x83 | 0xc0 | 0xc1 | 0xc6 => (true, 1),
            0x69 | 0x81 | 0xc7 => (true, word),
            0x6a | 0x70..=0x7f | 0xa8 | 0xb0..=0xb7 | 0xcd | 0xe0..=0xe7 | 0xeb => (false, 1),
            0x68 | 0xa9 => (false, word),
            0xa0..=0xa3 => (false, if has_short_address { 4 } else { 8 }),
            0xb8..=0xbf => (false, if is_wide { 8 } else { word }),
            0xc2 | 0xca => (false, 2),
            0xc8 => (false, 3),
            0xe8 | 0xe9 | 0x1_80..=0x1_8f => (false, 4),
            0x40..=0xff | 0x1_05..=0x1_09 | 0x1_0b | 0x1_0e | 0x1_30..=0x1_37 | 0x1_77 => {
                (false, 0)
            }
            0x1_a0..=0x1_a2 | 0x1_a8..=0x1_aa | 0x1_c8..=0x1_cf => (false, 0),
            0x1_0f | 0x1_70..=0x1_73 | 0x1_a4 | 0x1_ac | 0x1_ba | 0x1_c2 | 0x1_c4..=0x1_c6 => {
                (true, 1)
            }
            _ => (true, usize::from(map == 3)),
        };
        if has_modrm {
            let modrm = *rest.split_off_first()?;
            let base = match (modrm >> 6, modrm & 7) {
                (0..=2, 4) => rest.split_off_first()? & 7,
                (_, base) => base,
            };
            let bytes = match (modrm >> 6, base) {
                (0, 5) | (2, _) => 4,
                (1, _) => 1,
                _ => 0,
            };
            (it.modrm, it.displacement) = (Some(modrm), signed(rest.split_off(..bytes)?) as i32);
        }
        it.immediate = signed(rest.split_off(..immediate_bytes)?);
        it.immediate_bytes = immediate_bytes as u8;
        it.length = (code.len() - rest.len()) as u8;
        Some(it)
    }

    /// The register that the middle of `modrm` names. Some opcodes have their own number there.
    pub fn register(&self) -> Option<u8> {
        Some(self.modrm? >> 3 & 7 | self.rex << 1 & 8)
    }

    /// The other operand, if that is a register.
    pub fn other_register(&self) -> Option<u8> {
        let modrm = self.modrm.filter(|modrm| modrm >> 6 == 3)?;
        Some(modrm & 7 | self.rex << 3 & 8)
    }

    /// Whether its memory operand counts from its own end.
    pub fn is_relative(&self) -> bool {
        self.modrm.is_some_and(|modrm| modrm & 0xc7 == 5)
    }

    /// Whether it jumps or calls to `immediate` bytes from its own end.
    pub fn is_branch(&self) -> bool {
        self.is_conditional() || matches!(self.opcode, 0xe0..=0xe3 | 0xe8 | 0xe9 | 0xeb)
    }

    /// Whether it is a branch that depends on the flags.
    pub fn is_conditional(&self) -> bool {
        matches!(self.opcode, 0x70..=0x7f | 0x1_80..=0x1_8f)
    }
}

fn signed(bytes: &[u8]) -> i64 {
    let sign = bytes.last().map_or(0, |last| i64::from(*last as i8) >> 8);
    (bytes.iter().rev()).fold(sign, |value, byte| value << 8 | i64::from(*byte))
}
