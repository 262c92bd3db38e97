//! One core's instructions, from the streams that were placed on it.

use wakeline_sim::decode::{self, ChampSimRecord, InstructionSet};
use wakeline_sim::{
    Access, AccessKind, BranchKind, Instruction, InstructionStream, Step, StreamError, Touch,
};
use wakeline_sim_trace as memtrace;
use wakeline_sim_trace::{Architecture, Encodings, Format, Header, Kind, Reader, Stream};

use crate::journal::Journal;
use crate::placement::{Assignment, Selection};

pub(crate) fn instruction_set(header: &Header) -> Option<InstructionSet> {
    match (header.encodings?, header.architecture) {
        (Encodings::RegisterDependences, _) => Some(InstructionSet::RegisterDependences),
        (_, Some(Architecture::X86_64)) => Some(InstructionSet::X86_64),
        (_, Some(Architecture::X86)) => Some(InstructionSet::X86),
        (_, Some(Architecture::Aarch64)) => Some(InstructionSet::Aarch64),
        _ => None,
    }
}

/// Why a trace cannot drive the core model, as the end of a sentence that starts with its name.
pub fn why_cache_only(header: &Header) -> Option<&'static str> {
    match header.encodings {
        _ if header.format != Format::Drmemtrace || instruction_set(header).is_some() => None,
        None => Some("has no instruction encodings, which DynamoRIO records from version 10"),
        Some(_) => Some("has instruction encodings for a processor other than x86 and AArch64"),
    }
}

pub(crate) struct Feed {
    streams: Vec<Stream>,
    selection: Selection,
    journal: Journal,
    core: usize,
    as_scarab: bool,
    address_space: u64,
    /// How many of the streams have been opened in this pass.
    opened: usize,
    reader: Option<Reader>,
    /// Fetched instructions that the open stream may still give.
    allowance: u64,
    /// Whether this pass has given anything. An empty one is not looped.
    has_given: bool,
    /// The instructions given, without and with repeats.
    given: [u64; 2],
}

impl Feed {
    pub fn new(assignment: &Assignment, journal: &Journal, as_scarab: bool) -> Self {
        Self {
            streams: assignment.streams.clone(),
            selection: assignment.selection,
            core: assignment.number,
            as_scarab,
            journal: journal.clone(),
            address_space: assignment.address_space,
            opened: 0,
            reader: None,
            allowance: 0,
            has_given: false,
            given: [0; 2],
        }
    }

    /// Says whether there was another stream.
    #[cold]
    fn open_next(&mut self) -> Result<bool, StreamError> {
        self.reader = None;
        if self.opened == self.streams.len() {
            if !(self.selection.looped && self.rewind()?) {
                return Ok(false);
            }
            self.journal.record_lap(self.core, self.given);
        }
        self.allowance = self.selection.take.unwrap_or(u64::MAX);
        self.opened += 1;
        match self.streams[self.opened - 1].read_after(self.selection.skip) {
            Ok(reader) => self.reader = Some(reader),
            Err(error) => self.journal.absorb(error)?,
        }
        Ok(true)
    }
}

impl InstructionStream for Feed {
    fn advance(&mut self, step: &mut Step) -> Result<bool, StreamError> {
        loop {
            if let Some(reader) = &mut self.reader {
                match reader.advance() {
                    Ok(true) => {
                        let instruction = reader.instruction();
                        let fetched = u64::from(instruction.kind != Kind::Repeat);
                        if let Some(left) = self.allowance.checked_sub(fetched) {
                            (self.allowance, self.has_given) = (left, true);
                            self.given = [self.given[0] + fetched, self.given[1] + 1];
                            fill(step, instruction, self.as_scarab);
                            return Ok(true);
                        }
                    }
                    Ok(false) => {}
                    Err(error) => self.journal.absorb(error)?,
                }
            }
            if !self.open_next()? {
                return Ok(false);
            }
        }
    }

    fn skim(&mut self, most: u64, touches: &mut Vec<Touch>) -> u64 {
        let Some(reader) = &mut self.reader else {
            return 0;
        };
        let skimmed = reader.skim(most.min(self.allowance), touches, |touch| Touch {
            address: touch.address,
            bytes: touch.size,
            is_fetch: touch.is_fetch,
            is_store: touch.is_store,
            branch: branch_kind(touch.kind),
        });
        self.allowance -= skimmed;
        self.given = self.given.map(|given| given + skimmed);
        self.has_given |= skimmed > 0;
        skimmed
    }

    fn decode(&mut self) -> Result<Instruction, StreamError> {
        let reader = self.reader.as_ref().ok_or("no instruction has been read")?;
        let instruction = reader.instruction();
        let branch = branch_kind(instruction.kind);
        if let Some(registers) = reader.registers() {
            let count = |kind| {
                instruction
                    .accesses
                    .iter()
                    .filter(|it| it.kind == kind)
                    .count()
            };
            return Ok(decode::champsim(ChampSimRecord {
                sources: &registers.sources,
                destinations: &registers.destinations,
                loads: count(memtrace::AccessKind::Load),
                stores: count(memtrace::AccessKind::Store),
                branch,
            }));
        }
        let set = instruction_set(reader.header())
            .ok_or("the trace can only be run through the caches")?;
        match reader.code() {
            Ok(bytes) => {
                if set != InstructionSet::RegisterDependences {
                    self.journal
                        .record_code(self.address_space, instruction.pc, bytes);
                }
                Ok(match self.as_scarab {
                    true => set.decode_as_scarab(bytes, branch),
                    false => set.decode(bytes, branch),
                })
            }
            Err(error) => {
                // The step has been given out, so it becomes a fallback, and the last of its stream.
                self.reader = None;
                self.journal.absorb(error)?;
                Ok(set.decode(&[], branch))
            }
        }
    }

    fn rewind(&mut self) -> Result<bool, StreamError> {
        if self.has_given {
            (self.opened, self.reader) = (0, None);
        }
        Ok(std::mem::take(&mut self.has_given))
    }
}

#[inline]
fn fill(step: &mut Step, instruction: &memtrace::Instruction, as_scarab: bool) {
    (step.pc, step.length) = (instruction.pc, instruction.length);
    (step.taken, step.new_code) = (instruction.taken, instruction.new_code);
    step.repeat = instruction.kind == Kind::Repeat;
    step.accesses.clear();
    for access in &instruction.accesses {
        let kind = match access.kind {
            memtrace::AccessKind::Load => AccessKind::Load,
            memtrace::AccessKind::Store => AccessKind::Store,
            // Scarab gives a software prefetch no address.
            memtrace::AccessKind::Prefetch if as_scarab => continue,
            memtrace::AccessKind::Prefetch => AccessKind::Prefetch,
            memtrace::AccessKind::CodePrefetch => continue,
        };
        let (address, bytes) = (access.address, access.size);
        step.accesses.push(Access {
            address,
            bytes,
            kind,
        });
    }
}

fn branch_kind(kind: Kind) -> Option<BranchKind> {
    match kind {
        Kind::Plain | Kind::Repeat => None,
        Kind::Jump => Some(BranchKind::Jump),
        Kind::IndirectJump => Some(BranchKind::IndirectJump),
        Kind::Conditional => Some(BranchKind::Conditional),
        Kind::Call => Some(BranchKind::Call),
        Kind::IndirectCall => Some(BranchKind::IndirectCall),
        Kind::Return => Some(BranchKind::Return),
    }
}
