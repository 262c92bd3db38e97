//! Gathers entries into instructions.
//!
//! An instruction's data follows it, so it is complete only when the next one is seen. The reader
//! is therefore always one instruction entry ahead of the one that it has given out.

use std::collections::BTreeSet;
use std::hint::select_unpredictable;
use std::num::NonZeroU64;

use super::code::{Code, CodeMap};
use super::entry::{self, Entry, NARROW_BYTES, NEWEST_VERSION, WIDE_BYTES, Words, code, marker};
use super::flow::{MAX_INSTRUCTION_BYTES, Upcoming, is_instruction, kind_of, resolve_flow};
use crate::error::ErrorKind;
use crate::header::{Encodings, Header};
use crate::instruction::{Access, AccessKind, Instruction, Markers, SystemCall, Touch};
use crate::records::Records;

/// Four times what the widest vector instruction makes. Corrupt input must not fill memory.
const MAX_ACCESSES: usize = 4096;
/// Before this version, the marker of a signal holds no absolute address.
const FIRST_VERSION_WITH_INTERRUPTED_PC: u32 = 3;

/// What has gone by, of the entries that are not instructions.
#[derive(Default)]
pub(crate) struct EntryTotals {
    pub loads: u64,
    pub stores: u64,
    pub prefetches: u64,
    pub threads: BTreeSet<u64>,
}

/// What lies between two instructions, as far as it tells where the first one went.
#[derive(Clone, Copy, PartialEq)]
enum Interlude {
    Nothing,
    /// A signal arrived when this instruction was next.
    Interrupted(u64),
    /// The next instruction has nothing to do with this one.
    Break,
}

pub(crate) struct EntryReader {
    records: Records,
    entry_bytes: usize,
    pub header: Header,
    pub process: Option<u64>,
    pub thread: Option<u64>,
    pub totals: EntryTotals,
    pub code: CodeMap,
    pub markers: Markers,
    /// Which argument of the system call comes next, unless they are a function's.
    next_argument: Option<usize>,
    /// If set, other threads' entries are passed over.
    only_thread: Option<u64>,
    is_other_thread: bool,
    upcoming: Option<Upcoming>,
    upcoming_code: Code,
    /// The lengths of a bundle's remaining members, lowest byte first.
    bundle: u64,
    interlude: Interlude,
    /// Whether the latest entry was a footer.
    is_closed: bool,
    /// Held back until the instruction before it has been given out.
    failure: Option<ErrorKind>,
}

impl EntryReader {
    /// Reads up to the first instruction. `current` is the one that [`Self::advance`] will fill.
    pub fn new(
        header: Header,
        mut records: Records,
        only_thread: Option<u64>,
        current: &mut Instruction,
    ) -> Result<Self, ErrorKind> {
        let prefix = records.peek(WIDE_BYTES);
        let version = prefix[4];
        if !(1..=NEWEST_VERSION).contains(&version.into()) {
            return Err(ErrorKind::Version(version.into()));
        }
        let is_wide = prefix[NARROW_BYTES..].iter().all(|&byte| byte == 0);
        let mut reader = Self {
            records,
            entry_bytes: if is_wide { WIDE_BYTES } else { NARROW_BYTES },
            header,
            process: None,
            thread: None,
            totals: EntryTotals::default(),
            code: CodeMap::default(),
            markers: Markers::default(),
            next_argument: None,
            only_thread,
            is_other_thread: false,
            upcoming: None,
            upcoming_code: Code::EMPTY,
            bundle: 0,
            interlude: Interlude::Nothing,
            is_closed: false,
            failure: None,
        };
        reader.header.version = Some(version.into());
        reader.gather(current)?;
        Ok(reader)
    }

    /// Carries on from the start of a later chunk.
    pub fn resume(&mut self, records: Records, current: &mut Instruction) -> Result<(), ErrorKind> {
        (self.records, self.bundle, self.failure) = (records, 0, None);
        (self.upcoming, self.upcoming_code) = (None, Code::EMPTY);
        self.gather(current)
    }

    /// Whether the next instruction is a further iteration of the current one.
    pub fn is_before_repeat(&self) -> bool {
        self.upcoming.is_some_and(|next| next.code == code::REPEAT)
    }

    /// See [`Reader::skim`](crate::Reader::skim). The totals leaves out what is skimmed.
    #[inline]
    pub fn skim<T>(&mut self, most: u64, out: &mut Vec<T>, make: impl Fn(Touch) -> T) -> u64 {
        out.clear();
        let is_usual = self.entry_bytes == WIDE_BYTES
            && !(self.is_other_thread || self.is_closed)
            && self.bundle == 0
            && self.upcoming_code.is_empty();
        let Some(first) = self
            .upcoming
            .filter(|it| is_usual && it.code != code::REPEAT)
        else {
            return 0;
        };
        let touch = |is_fetch, code, address, size| {
            make(Touch {
                address,
                size,
                is_fetch,
                is_store: code == code::STORE,
                kind: kind_of(code),
            })
        };
        out.push(touch(true, first.code, first.pc, first.length.into()));
        let entries = self.records.unread();
        // An instruction is whole once the entry of the next has been seen.
        let (mut whole, mut used) = (0, 0);
        for entry in entries.iter().take(MAX_ACCESSES).map(Entry::from_bytes) {
            let is_fetch = is_instruction(entry) & (entry.code != code::REPEAT);
            if (whole == most) | !(is_fetch | (entry.code <= code::STORE)) {
                break;
            }
            used = select_unpredictable(is_fetch, out.len(), used);
            whole += u64::from(is_fetch);
            out.push(touch(is_fetch, entry.code, entry.value, entry.size));
        }
        out.truncate(used);
        if whole > 0 {
            let next = Entry::from_bytes(&entries[used - 1]);
            self.records.skip::<WIDE_BYTES>(used);
            self.expect(next, next.code, None);
        }
        whole
    }

    #[inline]
    pub fn advance(&mut self, current: &mut Instruction) -> Result<bool, ErrorKind> {
        let Some(this) = self.upcoming.take() else {
            return self.failure.take().map_or(Ok(false), Err);
        };
        current.new_code = !self.upcoming_code.is_empty() && self.learn_code(this)?;
        (current.pc, current.length) = (this.pc, this.length);
        current.accesses.clear();
        self.interlude = Interlude::Nothing;
        if self.bundle != 0 {
            self.next_of_bundle(current);
        } else if let Err(cause) = self.gather(current) {
            self.failure = Some(cause);
        }
        let next_pc = match self.interlude {
            Interlude::Nothing => self.upcoming.map(|next| next.pc),
            Interlude::Interrupted(pc) => Some(pc),
            Interlude::Break => None,
        };
        resolve_flow(this, next_pc, current);
        Ok(true)
    }

    /// Says whether the bytes are new. Each chunk repeats those that it uses.
    #[cold]
    fn learn_code(&mut self, this: Upcoming) -> Result<bool, ErrorKind> {
        let code = std::mem::replace(&mut self.upcoming_code, Code::EMPTY);
        let is_native = self.header.encodings == Some(Encodings::Native);
        if is_native && code.bytes().len() != this.length.into() {
            let pc = this.pc;
            return Err(corrupt(format!(
                "the bytes at {pc:#x} have the wrong length"
            )));
        }
        let old = self.code.insert(this.pc, code);
        Ok(old.is_none_or(|old| old.bytes() != code.bytes()))
    }

    #[inline(always)]
    fn next_entry(&mut self) -> Result<Option<Words>, ErrorKind> {
        if self.entry_bytes == WIDE_BYTES
            && let Some(bytes) = self.records.buffered()
        {
            return Ok(Some(entry::words(bytes)));
        }
        self.next_entry_slowly()
    }

    #[inline(never)]
    fn next_entry_slowly(&mut self) -> Result<Option<Words>, ErrorKind> {
        Ok(self.records.next(self.entry_bytes)?.map(|bytes| {
            let mut wide = [0; WIDE_BYTES];
            wide[..bytes.len()].copy_from_slice(bytes);
            entry::words(&wide)
        }))
    }

    /// Reads `current`'s data, and stops after the next instruction entry or at the end.
    #[inline(always)]
    fn gather(&mut self, current: &mut Instruction) -> Result<(), ErrorKind> {
        let mut target = None;
        while let Some(words) = self.next_entry()? {
            let entry = Entry::from_words(words);
            match entry.code {
                _ if self.is_other_thread || self.is_closed => {
                    self.is_closed = false;
                    if self.uncommon(words, current, &mut target)? {
                        return Ok(());
                    }
                }
                _ if is_instruction(entry) => {
                    self.expect(entry, entry.code, target);
                    return Ok(());
                }
                code::LOAD => {
                    self.totals.loads += 1;
                    self.add_access(current, entry, AccessKind::Load)?;
                }
                code::STORE => {
                    self.totals.stores += 1;
                    self.add_access(current, entry, AccessKind::Store)?;
                }
                _ if self.uncommon(words, current, &mut target)? => return Ok(()),
                _ => {}
            }
        }
        if self.is_closed {
            Ok(())
        } else {
            Err(ErrorKind::Cut)
        }
    }

    #[inline(always)]
    fn expect(&mut self, entry: Entry, code: u16, target: Option<NonZeroU64>) {
        self.upcoming = Some(Upcoming {
            pc: entry.value,
            length: entry.size as u8,
            code,
            target,
        });
    }

    #[inline(always)]
    fn add_access(
        &self,
        to: &mut Instruction,
        entry: Entry,
        kind: AccessKind,
    ) -> Result<(), ErrorKind> {
        if to.accesses.len() < MAX_ACCESSES {
            let (address, size) = (entry.value, entry.size);
            to.accesses.push(Access {
                address,
                size,
                kind,
            });
        } else if !self.header.filtered {
            return Err(corrupt("one instruction has thousands of accesses"));
        }
        Ok(())
    }

    /// Handles any entry. Says whether it was the next instruction.
    #[inline(never)]
    fn uncommon(
        &mut self,
        words: Words,
        current: &mut Instruction,
        target: &mut Option<NonZeroU64>,
    ) -> Result<bool, ErrorKind> {
        let entry = Entry::from_words(words);
        match entry.code {
            code::THREAD => self.switch_thread(entry.value),
            code::FOOTER => self.is_closed = true,
            code::HEADER | code::THREAD_EXIT | code::FIRST_FLUSH..=code::LAST_FLUSH => {}
            code::MARKER if entry.size == marker::FILE_TYPE => self.note_file_type(entry.value),
            unknown if unknown > code::NOT_TAKEN => {
                return Err(corrupt(format!("an entry has the unknown type {unknown}")));
            }
            _ if self.is_other_thread => {}
            code::PROCESS => self.process = self.process.or(Some(entry.value)),
            code::MARKER => self.note_marker(entry, target),
            code::ENCODING => self.note_code(entry)?,
            code::BUNDLE => return self.open_bundle(entry, current),
            other => match access_kind(other) {
                Some(kind) => {
                    *self.totals.of(kind) += 1;
                    self.add_access(current, entry, kind)?;
                }
                None => return self.note_instruction(entry, current, *target),
            },
        }
        Ok(false)
    }

    fn note_instruction(
        &mut self,
        entry: Entry,
        current: &Instruction,
        target: Option<NonZeroU64>,
    ) -> Result<bool, ErrorKind> {
        // A filtered trace uses an empty instruction to name the source of the data that follows.
        if entry.size == 0 && self.header.filtered {
            self.upcoming_code = Code::EMPTY;
            return Ok(false);
        }
        if !(1..=MAX_INSTRUCTION_BYTES).contains(&entry.size) {
            return Err(corrupt(format!("an instruction has {} bytes", entry.size)));
        }
        let code = match entry.code {
            code::MAYBE_REPEAT if entry.value == current.pc => code::REPEAT,
            code::MAYBE_REPEAT | code::SYSENTER => code::PLAIN,
            other => other,
        };
        self.expect(entry, code, target);
        Ok(true)
    }

    fn switch_thread(&mut self, thread: u64) {
        let is_idle = thread == u64::MAX || thread == u32::MAX.into();
        if !is_idle {
            self.totals.threads.insert(thread);
        }
        match self.only_thread {
            Some(only) => self.is_other_thread = thread != only,
            None if self.thread != Some(thread) => self.interrupt(Interlude::Break),
            None => {}
        }
        self.thread = Some(thread);
    }

    fn interrupt(&mut self, interlude: Interlude) {
        if self.interlude == Interlude::Nothing {
            self.interlude = interlude;
        }
    }

    /// A core's file repeats each thread's own header, which does not say that it is sharded.
    fn note_file_type(&mut self, flags: u64) {
        if !self.header.core_sharded {
            entry::apply_file_type(&mut self.header, flags);
        }
    }

    fn note_marker(&mut self, entry: Entry, target: &mut Option<NonZeroU64>) {
        let has_pc = self.header.version >= Some(FIRST_VERSION_WITH_INTERRUPTED_PC);
        match entry.size {
            marker::BRANCH_TARGET => *target = NonZeroU64::new(entry.value),
            marker::HANDLER_ENTERED if has_pc && entry.value != 0 => {
                self.interrupt(Interlude::Interrupted(entry.value));
            }
            marker::HANDLER_ENTERED | marker::WINDOW => self.interrupt(Interlude::Break),
            marker::TIMESTAMP => {
                self.markers.timestamps.get_or_insert([entry.value; 2])[1] = entry.value;
            }
            marker::SYSTEM_CALL => {
                let (number, arguments) = (entry.value, [0; _]);
                self.markers.system_call = Some(SystemCall { number, arguments });
            }
            marker::FUNCTION => {
                self.next_argument = (entry.value >= entry::FIRST_SYSTEM_CALL).then_some(0);
            }
            marker::ARGUMENT => {
                if let (Some(call), Some(next)) =
                    (&mut self.markers.system_call, &mut self.next_argument)
                    && let Some(argument) = call.arguments.get_mut(*next)
                {
                    (*argument, *next) = (entry.value, *next + 1);
                }
            }
            marker::CHUNK_INSTRUCTIONS => {
                self.header.chunk_instructions = Some(entry.value).filter(|&count| count > 0);
            }
            _ => {}
        }
    }

    fn note_code(&mut self, entry: Entry) -> Result<(), ErrorKind> {
        let bytes = entry.value.to_le_bytes();
        (bytes.get(..entry.size.into()))
            .and_then(|bytes| self.upcoming_code.append(bytes))
            .ok_or_else(|| corrupt("an instruction's bytes are too long"))
    }

    fn open_bundle(&mut self, entry: Entry, current: &Instruction) -> Result<bool, ErrorKind> {
        let lengths = entry.value.to_le_bytes();
        let is_length = |&length: &u8| (1..=MAX_INSTRUCTION_BYTES).contains(&length.into());
        match lengths.get(..entry.size.into()) {
            Some(lengths) if !lengths.is_empty() && lengths.iter().all(is_length) => {
                self.bundle = entry.value & u64::MAX >> (64 - 8 * lengths.len());
                self.next_of_bundle(current);
                Ok(true)
            }
            _ => Err(corrupt("a bundle of instructions has impossible lengths")),
        }
    }

    fn next_of_bundle(&mut self, current: &Instruction) {
        self.upcoming = Some(Upcoming {
            pc: current.end(),
            length: self.bundle as u8,
            code: code::PLAIN,
            target: None,
        });
        self.bundle >>= 8;
    }
}

impl EntryTotals {
    pub fn of(&mut self, kind: AccessKind) -> &mut u64 {
        match kind {
            AccessKind::Load => &mut self.loads,
            AccessKind::Store => &mut self.stores,
            AccessKind::Prefetch | AccessKind::CodePrefetch => &mut self.prefetches,
        }
    }
}

fn access_kind(code: u16) -> Option<AccessKind> {
    match code {
        code::LOAD => Some(AccessKind::Load),
        code::STORE => Some(AccessKind::Store),
        code::PREFETCH..=code::PREFETCH_FOR_WRITE
        | code::HARDWARE_PREFETCH
        | code::FIRST_READ_PREFETCH..=code::LAST_READ_PREFETCH
        | code::FIRST_WRITE_PREFETCH..=code::LAST_WRITE_PREFETCH => Some(AccessKind::Prefetch),
        code::PREFETCH_CODE | code::FIRST_CODE_PREFETCH..=code::LAST_CODE_PREFETCH => {
            Some(AccessKind::CodePrefetch)
        }
        _ => None,
    }
}

#[cold]
fn corrupt(what: impl Into<String>) -> ErrorKind {
    ErrorKind::Corrupt(what.into())
}
