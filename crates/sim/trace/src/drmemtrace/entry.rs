//! The entries that a trace is made of, and the numbers that they use.

use crate::header::{Architecture, Encodings, Header};

pub(super) const NEWEST_VERSION: u64 = 7;
pub(super) const WIDE_BYTES: usize = 12;
/// A 32-bit tracer's entries have a 4-byte value.
pub(super) const NARROW_BYTES: usize = 8;

/// As a function, a system call has its number plus this.
pub(super) const FIRST_SYSTEM_CALL: u64 = 1 << 32;

#[derive(Clone, Copy)]
pub(super) struct Entry {
    pub code: u16,
    pub size: u16,
    pub value: u64,
}

/// An entry's code and size, and its value. Two numbers pass between functions in registers. An
/// [`Entry`] goes through memory, where reading it whole after writing its parts stalls the processor.
pub(super) type Words = (u32, u64);

#[inline(always)]
pub(super) fn words(bytes: &[u8; WIDE_BYTES]) -> Words {
    let [a, b, c, d, value @ ..] = *bytes;
    (u32::from_le_bytes([a, b, c, d]), u64::from_le_bytes(value))
}

impl Entry {
    #[inline(always)]
    pub fn from_bytes(bytes: &[u8; WIDE_BYTES]) -> Self {
        Self::from_words(words(bytes))
    }

    #[inline(always)]
    pub fn from_words((head, value): Words) -> Self {
        Self {
            code: head as u16,
            size: (head >> 16) as u16,
            value,
        }
    }

    pub fn to_bytes(self) -> [u8; WIDE_BYTES] {
        let mut bytes = [0; WIDE_BYTES];
        bytes[..2].copy_from_slice(&self.code.to_le_bytes());
        bytes[2..4].copy_from_slice(&self.size.to_le_bytes());
        bytes[4..].copy_from_slice(&self.value.to_le_bytes());
        bytes
    }
}

/// Whether these are the first bytes of a trace: a header entry with a small version.
pub(crate) fn starts(prefix: &[u8]) -> bool {
    matches!(prefix, [25, 0, 0, 0, _, 0, 0, 0, ..])
}

/// Entry types.
pub(super) mod code {
    pub const LOAD: u16 = 0;
    pub const STORE: u16 = 1;
    pub const PREFETCH: u16 = 2;
    pub const PREFETCH_FOR_WRITE: u16 = 8;
    pub const PREFETCH_CODE: u16 = 9;
    pub const PLAIN: u16 = 10;
    pub const JUMP: u16 = 11;
    pub const INDIRECT_JUMP: u16 = 12;
    pub const CONDITIONAL: u16 = 13;
    pub const CALL: u16 = 14;
    pub const INDIRECT_CALL: u16 = 15;
    pub const RETURN: u16 = 16;
    pub const BUNDLE: u16 = 17;
    pub const FIRST_FLUSH: u16 = 18;
    pub const LAST_FLUSH: u16 = 21;
    pub const THREAD: u16 = 22;
    pub const THREAD_EXIT: u16 = 23;
    pub const PROCESS: u16 = 24;
    pub const HEADER: u16 = 25;
    pub const FOOTER: u16 = 26;
    pub const HARDWARE_PREFETCH: u16 = 27;
    pub const MARKER: u16 = 28;
    pub const REPEAT: u16 = 29;
    pub const MAYBE_REPEAT: u16 = 30;
    pub const SYSENTER: u16 = 31;
    pub const FIRST_READ_PREFETCH: u16 = 32;
    pub const LAST_READ_PREFETCH: u16 = 34;
    pub const FIRST_CODE_PREFETCH: u16 = 35;
    pub const LAST_CODE_PREFETCH: u16 = 40;
    pub const FIRST_WRITE_PREFETCH: u16 = 41;
    pub const LAST_WRITE_PREFETCH: u16 = 46;
    pub const ENCODING: u16 = 47;
    pub const TAKEN: u16 = 48;
    pub const NOT_TAKEN: u16 = 49;
}

/// Marker types.
pub(super) mod marker {
    pub const HANDLER_ENTERED: u16 = 0;
    pub const TIMESTAMP: u16 = 2;
    pub const CPU: u16 = 3;
    pub const FUNCTION: u16 = 4;
    pub const ARGUMENT: u16 = 6;
    pub const FILE_TYPE: u16 = 9;
    pub const LINE_BYTES: u16 = 10;
    pub const VERSION: u16 = 12;
    pub const WINDOW: u16 = 14;
    pub const PAGE_BYTES: u16 = 18;
    pub const CHUNK_INSTRUCTIONS: u16 = 20;
    pub const SYSTEM_CALL: u16 = 25;
    pub const BRANCH_TARGET: u16 = 29;
}

/// Bits of the file type.
pub(super) mod flag {
    use super::Architecture;

    pub const ARCHITECTURES: [(u64, Architecture); 4] = [
        (0x8, Architecture::Aarch64),
        (0x10, Architecture::Arm),
        (0x20, Architecture::X86),
        (0x40, Architecture::X86_64),
    ];
    /// Filtered in the old way, no data, instructions filtered, data filtered, or filtered at first.
    pub const ANY_FILTER: u64 = 0x1 | 0x4 | 0x80 | 0x100 | 0x2000;
    pub const ENCODINGS: u64 = 0x200;
    pub const CORE_SHARDED: u64 = 0x1_0000;
    pub const REGISTER_DEPENDENCES: u64 = 0x2_0000;
}

pub(super) fn apply_file_type(header: &mut Header, flags: u64) {
    let has = |bits| flags & bits != 0;
    let tagged = flag::ARCHITECTURES.iter().find(|(bit, _)| has(*bit));
    header.architecture = tagged.map(|&(_, architecture)| architecture);
    header.encodings = match has(flag::REGISTER_DEPENDENCES) {
        true => Some(Encodings::RegisterDependences),
        false => has(flag::ENCODINGS).then_some(Encodings::Native),
    };
    header.filtered = has(flag::ANY_FILTER);
    header.core_sharded = has(flag::CORE_SHARDED);
}
