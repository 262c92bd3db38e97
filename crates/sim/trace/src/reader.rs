//! One stream's instructions, in order.

use crate::champsim::{RecordReader, Registers};
use crate::container::{self, Container};
use crate::drmemtrace::{CodeMap, EntryReader, EntryTotals};
use crate::error::{Error, ErrorKind};
use crate::header::{Format, Header};
use crate::instruction::{Instruction, Kind, Markers, Touch};
use crate::recognise;
use crate::records::Records;
use crate::stream::Stream;

#[allow(clippy::large_enum_variant, reason = "there is one for a whole stream")]
enum Parser {
    Drmemtrace(EntryReader),
    ChampSim(RecordReader),
}

/// Reads a [`Stream`], holding one instruction at a time.
pub struct Reader {
    stream: Stream,
    header: Header,
    parser: Parser,
    current: Instruction,
}

impl Stream {
    /// Opens it at its start. A stream may be open any number of times at once.
    pub fn read(&self) -> Result<Reader, Error> {
        Reader::open(self)
    }

    /// Opens it after its first `fetched` instructions and their repeats. In a zip file, the chunks
    /// before that point are not unpacked.
    pub fn read_after(&self, mut fetched: u64) -> Result<Reader, Error> {
        let mut reader = self.read()?;
        let jumped = reader.jump_towards(fetched);
        fetched -= jumped.map_err(|cause| Error::new(self.path(), cause))?;
        while (fetched > 0 || reader.is_before_repeat()) && reader.advance()? {
            fetched -= u64::from(reader.current.kind != Kind::Repeat);
        }
        Ok(reader)
    }

    /// Reads every core's file, the first time that it is needed.
    pub(crate) fn code_of_all_cores(&self) -> Option<&CodeMap> {
        let cores = self.cores.as_ref()?;
        Some(cores.code.get_or_init(|| {
            let readers = cores
                .files
                .iter()
                .filter_map(|file| Self::whole_file(file).read().ok());
            readers.flat_map(|reader| reader.drain().1).collect()
        }))
    }
}

impl Reader {
    pub(crate) fn open(stream: &Stream) -> Result<Self, Error> {
        let fail = |cause| Error::new(stream.path(), cause);
        let (mut header, records) = recognise::open(stream.path()).map_err(fail)?;
        let mut current = Instruction::default();
        let parser = if header.format == Format::Drmemtrace {
            let only_thread = stream.thread.filter(|_| stream.shares_file);
            let entries = EntryReader::new(header, records, only_thread, &mut current);
            let entries = entries.map_err(fail)?;
            header = entries.header;
            Parser::Drmemtrace(entries)
        } else {
            Parser::ChampSim(RecordReader::new(header.format, records))
        };
        Ok(Self {
            stream: stream.clone(),
            header,
            parser,
            current,
        })
    }

    /// Gives the number of fetched instructions passed.
    fn jump_towards(&mut self, fetched: u64) -> Result<u64, ErrorKind> {
        let can_jump = self.header.container == Container::Zip && !self.stream.shares_file;
        let size = (self.header.chunk_instructions).filter(|&size| can_jump && size <= fetched);
        let (Some(size), Parser::Drmemtrace(entries)) = (size, &mut self.parser) else {
            return Ok(0);
        };
        let (chunk, offset) = container::member_offset(self.stream.path(), fetched / size)?;
        if chunk > 0 {
            let bytes = container::open_zip_at(self.stream.path(), offset)?;
            entries.resume(Records::new(bytes), &mut self.current)?;
        }
        Ok(chunk * size)
    }

    fn is_before_repeat(&self) -> bool {
        self.entries().is_some_and(EntryReader::is_before_repeat)
    }

    /// The facts at the start of the file.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Moves to the next instruction, and says whether there is one. Damage is reported once the
    /// instructions before it have been given out; do not go on after that.
    #[inline]
    pub fn advance(&mut self) -> Result<bool, Error> {
        let moved = match &mut self.parser {
            Parser::Drmemtrace(entries) => entries.advance(&mut self.current),
            Parser::ChampSim(records) => records.advance(&mut self.current),
        };
        moved.map_err(|cause| Error::new(self.stream.path(), cause))
    }

    /// A faster way through plain stretches, for a caller that needs only addresses. It passes over
    /// at most `most` instructions, none a repeat, fills `out` with their fetches, loads and stores
    /// in order, and returns their number. Where that is 0, [`Self::advance`] gives the next one.
    /// [`Self::instruction`] is left as it was.
    #[inline]
    pub fn skim<T>(&mut self, most: u64, out: &mut Vec<T>, make: impl Fn(Touch) -> T) -> u64 {
        match &mut self.parser {
            Parser::Drmemtrace(entries) => entries.skim(most, out, make),
            Parser::ChampSim(_) => {
                out.clear();
                0
            }
        }
    }

    /// The instruction that [`Self::advance`] moved to.
    #[inline]
    pub fn instruction(&self) -> &Instruction {
        &self.current
    }

    /// That instruction's bytes, of the kind that [`Header::encodings`] names; empty if it names
    /// none. The bytes at an address change when a program generates code.
    ///
    /// # Errors
    ///
    /// If the trace should have shown them and has not.
    pub fn code(&self) -> Result<&[u8], Error> {
        let Some(entries) = self.entries().filter(|_| self.header.encodings.is_some()) else {
            return Ok(&[]);
        };
        let pc = self.current.pc;
        let code = (entries.code.get(&pc)).or_else(|| self.stream.code_of_all_cores()?.get(&pc));
        code.map(|code| code.bytes()).ok_or_else(|| {
            let cause = ErrorKind::Corrupt(format!("the instruction at {pc:#x} has no bytes"));
            Error::new(self.stream.path(), cause)
        })
    }

    /// The markers that have followed the instructions since this was last asked.
    #[inline]
    pub fn take_markers(&mut self) -> Markers {
        match &mut self.parser {
            Parser::Drmemtrace(entries) => std::mem::take(&mut entries.markers),
            Parser::ChampSim(_) => Markers::default(),
        }
    }

    /// That instruction's registers, in a ChampSim trace.
    pub fn registers(&self) -> Option<&Registers> {
        match &self.parser {
            Parser::ChampSim(records) => Some(&records.registers),
            Parser::Drmemtrace(_) => None,
        }
    }

    pub(crate) fn entries(&self) -> Option<&EntryReader> {
        match &self.parser {
            Parser::Drmemtrace(entries) => Some(entries),
            Parser::ChampSim(_) => None,
        }
    }

    /// Reads to the end, or to any damage, for what the entries say along the way.
    pub(crate) fn drain(mut self) -> (EntryTotals, CodeMap) {
        while let Ok(true) = self.advance() {}
        match self.parser {
            Parser::Drmemtrace(entries) => (entries.totals, entries.code),
            Parser::ChampSim(_) => Default::default(),
        }
    }
}
