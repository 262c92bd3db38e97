//! Instructions' bytes, from the files that the command has mapped.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use iced_x86::{Decoder, DecoderOptions, FlowControl, Mnemonic};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{Endianness, ReadCache, elf};
use rustc_hash::FxHashMap;
use wakeline_sim_trace::{Kind, Mapping};

use super::values::Effect;

/// More than an instruction has, because Valgrind counts its own 19-byte requests as one.
const MAX_BYTES: usize = 32;
/// No instruction in 64-bit mode, so that it decodes as a counted fallback.
const UNKNOWN_BYTE: u8 = 0x06;

/// What is the same at each execution of an address.
#[derive(Clone, Copy)]
pub(super) struct Code {
    bytes: [u8; MAX_BYTES],
    length: u8,
    /// `None` if the bytes are in no file, as generated code is.
    pub kind: Option<Kind>,
    pub may_repeat: bool,
    pub effect: Effect,
}

impl Code {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.length.into()]
    }

    fn classify(&mut self, pc: u64) {
        let instruction = Decoder::with_ip(64, self.bytes(), pc, DecoderOptions::NONE).decode();
        self.effect = Effect::of(instruction);
        self.may_repeat = instruction.is_string_instruction()
            && (instruction.has_rep_prefix() || instruction.has_repne_prefix());
        self.kind = Some(match instruction.flow_control() {
            _ if matches!(
                instruction.mnemonic(),
                Mnemonic::Syscall | Mnemonic::Sysenter
            ) =>
            {
                Kind::Plain
            }
            FlowControl::UnconditionalBranch => Kind::Jump,
            FlowControl::IndirectBranch => Kind::IndirectJump,
            FlowControl::ConditionalBranch => Kind::Conditional,
            FlowControl::Call => Kind::Call,
            FlowControl::IndirectCall => Kind::IndirectCall,
            FlowControl::Return => Kind::Return,
            _ => Kind::Plain,
        });
    }
}

/// The executable segments of the mapped files.
#[derive(Default)]
pub(super) struct Images {
    /// Oldest first, those that have been unmapped included.
    pub mappings: Vec<Mapping>,
    /// One for each mapping; `None` once another has taken its addresses.
    files: Vec<Option<File>>,
    known: FxHashMap<u64, Code>,
}

impl Images {
    /// A file that cannot be read is left out, and its instructions are unknown.
    pub fn add(&mut self, path: &Path, bias: u64) -> Option<()> {
        let file = File::open(path).ok()?;
        let data = &ReadCache::new(&file);
        let header = elf::FileHeader64::<Endianness>::parse(data).ok()?;
        let endian = header.endian().ok()?;
        for segment in header.program_headers(endian, data).ok()? {
            if segment.p_type(endian) != elf::PT_LOAD
                || !segment.p_flags(endian).contains(elf::PF_X)
            {
                continue;
            }
            let start = segment.p_vaddr(endian).wrapping_add(bias);
            let addresses = start..start.checked_add(segment.p_filesz(endian))?;
            self.known.retain(|pc, _| !addresses.contains(pc));
            for (old, file) in self.mappings.iter().zip(&mut self.files) {
                file.take_if(|_| {
                    old.addresses.start < addresses.end && addresses.start < old.addresses.end
                });
            }
            self.files.push(file.try_clone().ok());
            self.mappings.push(Mapping {
                addresses,
                offset: segment.p_offset(endian),
                path: path.to_owned(),
            });
        }
        Some(())
    }

    pub fn code(&mut self, pc: u64, length: u8) -> Code {
        // Valgrind gives no length for an instruction that it cannot run.
        let length = length.clamp(1, MAX_BYTES as u8);
        if let Some(code) = self.known.get(&pc).filter(|code| code.length == length) {
            return *code;
        }
        let mut code = Code {
            bytes: [UNKNOWN_BYTE; MAX_BYTES],
            length,
            kind: None,
            may_repeat: false,
            effect: Effect::of(iced_x86::Instruction::default()),
        };
        if let Some(bytes) = self.read(pc, length.into()) {
            code.bytes = bytes;
            code.classify(pc);
        }
        self.known.insert(pc, code);
        code
    }

    fn read(&self, pc: u64, length: usize) -> Option<[u8; MAX_BYTES]> {
        let mut segments = self.mappings.iter().zip(&self.files);
        let (mapping, file) = segments.rfind(|(mapping, _)| mapping.addresses.contains(&pc))?;
        let mut bytes = [0; MAX_BYTES];
        let offset = mapping.offset.checked_add(pc - mapping.addresses.start)?;
        file.as_ref()?
            .read_exact_at(&mut bytes[..length], offset)
            .ok()?;
        Some(bytes)
    }
}
