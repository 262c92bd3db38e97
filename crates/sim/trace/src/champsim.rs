//! ChampSim's records, which have registers and addresses but no lengths, sizes or targets.

use std::ops::Range;

use crate::error::ErrorKind;
use crate::header::Format;
use crate::instruction::{Access, AccessKind, Instruction, Kind};
use crate::records::Records;

/// The registers of a ChampSim instruction. Zero is an empty slot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Registers {
    /// Those that it writes.
    pub destinations: [u8; 4],
    /// Those that it reads.
    pub sources: [u8; 4],
}

impl Registers {
    /// The number of the stack pointer.
    pub const STACK_POINTER: u8 = 6;
    /// The number of the flags.
    pub const FLAGS: u8 = 25;
    /// The number of the instruction pointer, which every branch writes.
    pub const INSTRUCTION_POINTER: u8 = 26;

    fn kind(&self) -> Kind {
        if !self.destinations.contains(&Self::INSTRUCTION_POINTER) {
            return Kind::Plain;
        }
        let special = [Self::STACK_POINTER, Self::FLAGS, Self::INSTRUCTION_POINTER];
        let [stack, flags, pointer] = special.map(|register| self.sources.contains(&register));
        let others = (self.sources.iter()).any(|it| *it != 0 && !special.contains(it));
        let moves_stack = self.destinations.contains(&Self::STACK_POINTER);
        match (stack, flags, pointer, others, moves_stack) {
            (false, false, _, false, _) => Kind::Jump,
            (false, false, false, true, _) => Kind::IndirectJump,
            (true, false, true, false, true) => Kind::Call,
            (true, false, true, true, true) => Kind::IndirectCall,
            (true, _, false, _, true) => Kind::Return,
            _ => Kind::Conditional,
        }
    }
}

struct Layout {
    bytes: usize,
    destinations: Range<usize>,
    sources: Range<usize>,
    stores: Range<usize>,
    loads: Range<usize>,
}

fn layout(format: Format) -> Layout {
    match format {
        Format::ChampSimCloudSuite => Layout {
            bytes: 96,
            destinations: 10..14,
            sources: 14..18,
            stores: 24..56,
            loads: 56..88,
        },
        _ => Layout {
            bytes: 64,
            destinations: 10..12,
            sources: 12..16,
            stores: 16..32,
            loads: 32..64,
        },
    }
}

fn pc_of(record: &[u8]) -> Option<u64> {
    record.first_chunk().copied().map(u64::from_le_bytes)
}

/// Its two flags are booleans, and its address is one that a program could run at.
fn is_plausible(record: &[u8]) -> bool {
    record[8] <= 1 && record[9] <= 1 && matches!(record[7], 0 | 0xff) && pc_of(record) != Some(0)
}

/// The format has no header, so its first records must look right. Read with the wrong size,
/// records start at an empty slot.
pub(crate) fn recognise(prefix: &[u8]) -> Option<Format> {
    let fits = |format: &Format| {
        let mut records = prefix.chunks_exact(layout(*format).bytes);
        records.len() > 1 && records.all(is_plausible)
    };
    [Format::ChampSim, Format::ChampSimCloudSuite]
        .into_iter()
        .find(fits)
}

pub(crate) struct RecordReader {
    records: Records,
    layout: Layout,
    pub registers: Registers,
}

impl RecordReader {
    pub fn new(format: Format, records: Records) -> Self {
        Self {
            records,
            layout: layout(format),
            registers: Registers::default(),
        }
    }

    pub fn advance(&mut self, current: &mut Instruction) -> Result<bool, ErrorKind> {
        let layout = &self.layout;
        let Some(record) = self.records.next(layout.bytes)? else {
            return Ok(false);
        };
        if record[8] > 1 || record[9] > 1 {
            return Err(ErrorKind::Corrupt(
                "a record's branch flags are invalid".into(),
            ));
        }
        self.registers = Registers::default();
        let destinations = &record[layout.destinations.clone()];
        self.registers.destinations[..destinations.len()].copy_from_slice(destinations);
        (self.registers.sources).copy_from_slice(&record[layout.sources.clone()]);

        current.pc = pc_of(record).unwrap_or_default();
        current.kind = self.registers.kind();
        current.taken = match current.kind {
            Kind::Plain => false,
            Kind::Conditional => record[9] != 0,
            _ => true,
        };
        current.accesses.clear();
        for (slots, kind) in [
            (&layout.loads, AccessKind::Load),
            (&layout.stores, AccessKind::Store),
        ] {
            let slots = record[slots.clone()].as_chunks().0.iter();
            let used = slots
                .map(|slot| u64::from_le_bytes(*slot))
                .filter(|&it| it != 0);
            current.accesses.extend(used.map(|address| Access {
                address,
                size: 1,
                kind,
            }));
        }

        current.successor = pc_of(self.records.peek(8));
        Ok(true)
    }
}
