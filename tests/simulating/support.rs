//! A folder to run in, traces made on the spot, and the public samples.

use std::fs::{self, File};
use std::io::BufWriter;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;
use wakeline_sim_trace::{Access, AccessKind, Architecture, Instruction, Kind, Writer};
use wakeline_testing::test_data;

/// In each turn of [`Scratch::thread`]'s loop.
pub const TURN_INSTRUCTIONS: u64 = 4;
pub const LOAD_PC: &str = "0x401000";

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl Ran {
    /// The output, whatever the exit code.
    pub fn document(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("{self:?}"))
    }

    pub fn json(&self) -> Value {
        assert_eq!(self.code, Some(0), "{self:?}");
        self.document()
    }

    #[track_caller]
    pub fn assert_says(&self, code: i32, parts: &[&str]) {
        assert!(
            self.code == Some(code) && parts.iter().all(|part| self.err.contains(part)),
            "{parts:?}: {self:?}"
        );
    }
}

/// One figure of every core.
pub fn each(results: &Value, key: &str) -> Vec<u64> {
    let cores = results["cores"].as_array().unwrap().iter();
    cores
        .map(|core| {
            core[key]
                .as_u64()
                .unwrap_or_else(|| panic!("{key} in {core}"))
        })
        .collect()
}

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With the public traces linked in as `data`.
    pub fn with_samples() -> Option<Self> {
        let samples = test_data("memtrace")?;
        let scratch = Self::new();
        std::os::unix::fs::symlink(samples, scratch.path("data")).unwrap();
        Some(scratch)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    /// `wakeline` with these words as its arguments. One that hangs is killed.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new("timeout");
        command.args(["-s", "KILL", "300", env!("CARGO_BIN_EXE_wakeline")]);
        command
            .args(arguments.split_whitespace())
            .current_dir(self.0.path())
            .stdin(Stdio::null());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.command(arguments).output().unwrap().into()
    }

    pub fn sim(&self, arguments: &str) -> Value {
        self.run(&format!("sim --json {arguments}")).json()
    }

    /// A thread of process 100 that chases a pointer `stride` bytes further at each turn, and counts
    /// its turns in a line that every thread uses.
    pub fn thread(&self, name: &str, thread: u64, turns: u64, stride: u64) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let file = BufWriter::new(File::create(path).unwrap());
        let mut writer = Writer::new(file, Architecture::X86_64, 100, thread).unwrap();
        let access = |address, kind| {
            vec![Access {
                address,
                size: 8,
                kind,
            }]
        };
        for turn in 0..turns {
            let mut pc = 0x40_1000;
            // mov rax, [rax]; mov [rbx], rcx; dec rcx; jne
            for (code, kind, accesses) in [
                (
                    &b"\x48\x8b\x00"[..],
                    Kind::Plain,
                    access((thread << 32) + turn * stride, AccessKind::Load),
                ),
                (
                    b"\x48\x89\x0b",
                    Kind::Plain,
                    access(0x60_0000 + thread % 8 * 8, AccessKind::Store),
                ),
                (b"\x48\xff\xc9", Kind::Plain, vec![]),
                (b"\x75\xf5", Kind::Conditional, vec![]),
            ] {
                let (length, taken) = (code.len() as u8, kind == Kind::Conditional);
                let instruction = Instruction {
                    pc,
                    length,
                    kind,
                    taken,
                    accesses,
                    ..Default::default()
                };
                writer.instruction(&instruction, code).unwrap();
                pc = instruction.end();
            }
        }
        writer.finish().unwrap();
    }

    /// Changes the file type that [`Self::thread`] wrote.
    pub fn set_file_type(&self, name: &str, flags: u64) {
        let mut bytes = fs::read(self.path(name)).unwrap();
        bytes[28..36].copy_from_slice(&flags.to_le_bytes());
        self.write(name, bytes);
    }
}
