//! Writes one thread's trace.

use std::io::{self, Write};
use std::time::{SystemTime, UNIX_EPOCH};

use super::code::{Code, CodeMap};
use super::entry::{Entry, FIRST_SYSTEM_CALL, NEWEST_VERSION, code, flag, marker};
use crate::header::Architecture;
use crate::instruction::{AccessKind, Instruction, Kind, Markers, SystemCall};

/// Timestamps count microseconds from the year 1601.
const UNIX_EPOCH_MICROSECONDS: u64 = 11_644_473_600_000_000;

/// The present time, as a trace gives it.
pub fn timestamp() -> u64 {
    let since_epoch = SystemTime::now().duration_since(UNIX_EPOCH);
    UNIX_EPOCH_MICROSECONDS + since_epoch.map_or(0, |it| it.as_micros() as u64)
}

/// Writes a version 7 drmemtrace file with instruction bytes. Give it a buffered writer, which may
/// compress with gzip.
pub struct Writer<W> {
    out: W,
    thread: u64,
    code: CodeMap,
}

impl<W: Write> Writer<W> {
    /// Starts the file of one thread of one process.
    pub fn new(out: W, architecture: Architecture, process: u64, thread: u64) -> io::Result<Self> {
        let tag = flag::ARCHITECTURES.iter().find(|it| it.1 == architecture);
        let file_type = flag::ENCODINGS | tag.map_or(0, |it| it.0);
        let code = CodeMap::default();
        let mut writer = Self { out, thread, code };
        for (code, size, value) in [
            (code::HEADER, 0, NEWEST_VERSION),
            (code::MARKER, marker::VERSION, NEWEST_VERSION),
            (code::MARKER, marker::FILE_TYPE, file_type),
            (code::THREAD, 4, thread),
            (code::PROCESS, 4, process),
            (code::MARKER, marker::LINE_BYTES, 64),
            (code::MARKER, marker::PAGE_BYTES, 4096),
            (code::MARKER, marker::TIMESTAMP, timestamp()),
            (code::MARKER, marker::CPU, 0),
        ] {
            writer.entry(code, size, value)?;
        }
        Ok(writer)
    }

    /// Adds an instruction whose bytes are `code`, which must have its length.
    pub fn instruction(&mut self, instruction: &Instruction, code: &[u8]) -> io::Result<()> {
        if code.len() != instruction.length.into() || code.is_empty() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        if self.code.get(&instruction.pc).map(Code::bytes) != Some(code) {
            self.define(instruction.pc, code)?;
        }
        let kind = instruction.kind;
        if matches!(kind, Kind::IndirectJump | Kind::IndirectCall | Kind::Return) {
            let target = instruction.successor.unwrap_or(0);
            self.entry(code::MARKER, marker::BRANCH_TARGET, target)?;
        }
        let code = match kind {
            Kind::Plain => code::PLAIN,
            Kind::Repeat => code::REPEAT,
            Kind::Jump => code::JUMP,
            Kind::IndirectJump => code::INDIRECT_JUMP,
            Kind::Conditional if instruction.taken => code::TAKEN,
            Kind::Conditional => code::NOT_TAKEN,
            Kind::Call => code::CALL,
            Kind::IndirectCall => code::INDIRECT_CALL,
            Kind::Return => code::RETURN,
        };
        self.entry(code, instruction.length.into(), instruction.pc)?;
        for access in &instruction.accesses {
            let code = match access.kind {
                AccessKind::Load => code::LOAD,
                AccessKind::Store => code::STORE,
                AccessKind::Prefetch => code::PREFETCH,
                AccessKind::CodePrefetch => code::PREFETCH_CODE,
            };
            self.entry(code, access.size, access.address)?;
        }
        Ok(())
    }

    /// Adds what followed the latest instruction.
    pub fn markers(&mut self, markers: Markers) -> io::Result<()> {
        let stamp = |writer: &mut Self, which: usize| {
            markers.timestamps.map_or(Ok(()), |times| {
                writer.entry(code::MARKER, marker::TIMESTAMP, times[which])?;
                writer.entry(code::MARKER, marker::CPU, 0)
            })
        };
        stamp(self, 0)?;
        if let Some(SystemCall { number, arguments }) = markers.system_call {
            self.entry(code::MARKER, marker::SYSTEM_CALL, number)?;
            self.entry(code::MARKER, marker::FUNCTION, FIRST_SYSTEM_CALL + number)?;
            for argument in arguments {
                self.entry(code::MARKER, marker::ARGUMENT, argument)?;
            }
        }
        stamp(self, 1)
    }

    /// Ends the file. Without this it reads as cut short.
    pub fn finish(mut self) -> io::Result<W> {
        self.entry(code::THREAD_EXIT, 4, self.thread)?;
        self.entry(code::FOOTER, 0, 0)?;
        self.out.flush()?;
        Ok(self.out)
    }

    fn define(&mut self, pc: u64, bytes: &[u8]) -> io::Result<()> {
        let mut code = Code::EMPTY;
        code.append(bytes).ok_or(io::ErrorKind::InvalidInput)?;
        self.code.insert(pc, code);
        for part in bytes.chunks(8) {
            let value = (part.iter().rev()).fold(0, |value, &byte| value << 8 | u64::from(byte));
            self.entry(code::ENCODING, part.len() as u16, value)?;
        }
        Ok(())
    }

    fn entry(&mut self, code: u16, size: u16, value: u64) -> io::Result<()> {
        self.out.write_all(&Entry { code, size, value }.to_bytes())
    }
}
