//! One thread's file. An instruction is written when the next one shows where it went.

use std::fs::File;
use std::io::{self, BufWriter};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use wakeline_sim_trace::{
    Access, AccessKind, Architecture, Instruction, Kind, Markers, SystemCall, Writer,
};

use super::code::Code;
use super::values::{Memory, Registers};

pub(super) struct Thread {
    writer: Writer<BufWriter<GzEncoder<File>>>,
    latest: Instruction,
    /// Of `latest`; `None` before the first instruction.
    code: Option<Code>,
    /// What follows `latest`.
    markers: Markers,
    registers: Registers,
}

impl Thread {
    /// Valgrind does not show the kernel's thread ids, so `number` counts from the process's.
    pub fn create(folder: &Path, process: u64, number: u64) -> io::Result<Self> {
        let file =
            File::create_new(folder.join(format!("drmemtrace.lackey.{number:06}.trace.gz")))?;
        let out = BufWriter::new(GzEncoder::new(file, Compression::new(2)));
        Ok(Self {
            writer: Writer::new(out, Architecture::X86_64, process, process + number)?,
            latest: Instruction::default(),
            code: None,
            markers: Markers::default(),
            registers: Registers::default(),
        })
    }

    /// Notes that it stopped or went on at `now`, after its latest instruction.
    pub fn stamp(&mut self, now: u64) {
        self.markers.timestamps.get_or_insert([now; 2])[1] = now;
    }

    pub fn call(&mut self, call: SystemCall) {
        self.markers.system_call = Some(call);
    }

    pub fn instruction(&mut self, pc: u64, code: Code, memory: &mut Memory) -> io::Result<()> {
        let is_repeat = code.may_repeat && pc == self.latest.pc;
        if let Some(code) = &self.code {
            (self.registers).execute(&code.effect, &mut self.latest.accesses, memory);
        }
        self.write_latest(Some(pc))?;
        self.writer.markers(std::mem::take(&mut self.markers))?;
        let latest = &mut self.latest;
        (latest.pc, latest.length) = (pc, code.bytes().len() as u8);
        latest.kind = if is_repeat {
            Kind::Repeat
        } else {
            code.kind.unwrap_or_default()
        };
        latest.accesses.clear();
        self.code = Some(code);
        Ok(())
    }

    pub fn data(&mut self, address: u64, size: u16, loads: bool, stores: bool) {
        let access = |kind| Access {
            address,
            size,
            kind,
        };
        let accesses = &mut self.latest.accesses;
        // Valgrind runs a locked instruction as a load and then a compare-and-swap, which loads again.
        if loads && !(stores && accesses.last() == Some(&access(AccessKind::Load))) {
            accesses.push(access(AccessKind::Load));
        }
        if stores {
            accesses.push(access(AccessKind::Store));
        }
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.write_latest(None)?;
        self.writer.markers(self.markers)?;
        self.writer.finish()?.into_inner()?.finish().map(drop)
    }

    fn write_latest(&mut self, next_pc: Option<u64>) -> io::Result<()> {
        let (Some(code), latest) = (&self.code, &mut self.latest) else {
            return Ok(());
        };
        // Valgrind starts a string instruction once more, to find its count used up.
        if latest.kind == Kind::Repeat && latest.accesses.is_empty() {
            return Ok(());
        }
        latest.successor = next_pc;
        latest.taken = next_pc.is_some_and(|pc| pc != latest.end());
        if code.kind.is_none() && latest.taken {
            latest.kind = Kind::Conditional;
        }
        self.writer.instruction(latest, code.bytes())
    }
}
