//! Building and running the programs in `tests/programs`.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use tempfile::TempDir;
use wakeline_model::{Frame, Module, Origin, Stamp};
use wakeline_symbols::{Binary, Symbols};

/// A folder with a copy of the programs, and `probe.o`.
pub struct Project(TempDir);

/// A call on the stack of a program that ran.
pub struct Call {
    pub module: Module,
    pub address: u64,
}

impl Project {
    pub fn new() -> Self {
        let project = Self(TempDir::new().unwrap());
        let programs = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/programs");
        for entry in fs::read_dir(programs).unwrap().map(Result::unwrap) {
            fs::copy(entry.path(), project.0.path().join(entry.file_name())).unwrap();
        }
        project.sh("gcc -O2 -fPIC -c probe.c");
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    pub fn sh(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        output(shell.args(["-ec", script]).current_dir(self.path("")))
    }

    /// Builds `app` from the C sources.
    pub fn build_c(&self, flags: &str) {
        self.sh(&format!("gcc -O2 -g {flags} -c main.c save.c"));
        self.sh(&format!("gcc -O2 -g {flags} main.o save.o probe.o -o app"));
    }

    /// Moves every line of `save.c` down, which leaves its machine code as it was.
    pub fn shift_lines(&self) {
        self.sh("sed -i '1i\\\\' save.c");
    }

    /// Runs `app`, and gives the stack that it printed.
    pub fn run(&self) -> Vec<Call> {
        let stack = output(&mut Command::new(self.path("app")));
        let calls = stack.lines().map(|line| {
            let (address, path) = line.split_once(' ').unwrap();
            Call {
                module: module(Path::new(path)),
                address: u64::from_str_radix(address, 16).unwrap(),
            }
        });
        calls.collect()
    }

    /// The user's frame at the line of `file` that ends in `@mark`.
    pub fn frame(&self, function: &str, file: &str, mark: &str) -> Frame {
        let path = self.path(file);
        let source = fs::read_to_string(&path).unwrap();
        let is_marked = |line: &str| line.trim_end_matches(" */").ends_with(&format!("@{mark}"));
        Frame {
            function: Some(function.into()),
            file: Some(path.to_str().unwrap().into()),
            line: Some(source.lines().position(is_marked).unwrap() as u32 + 1),
            origin: Origin::User,
            ..Frame::default()
        }
    }

    /// The frames of the innermost call of the C program.
    pub fn c_frames(&self) -> Vec<Frame> {
        let frames = ["put_row", "put_table", "save"].map(|name| self.frame(name, "save.c", name));
        frames.to_vec()
    }
}

impl Call {
    pub fn open(&self) -> Binary {
        Binary::open(&self.module, &[]).unwrap()
    }

    pub fn frames(&self) -> Vec<Frame> {
        Symbols::load(self.open()).unwrap().resolve(self.address)
    }
}

/// The user's frame that has a function name and no line.
pub fn named(function: &str) -> Frame {
    Frame {
        function: Some(function.into()),
        ..Frame::default()
    }
}

/// Describes a file as the recorder would, with the build id that `readelf` finds.
pub fn module(path: &Path) -> Module {
    let notes = Command::new("readelf").arg("-n").arg(path).output();
    let notes = String::from_utf8(notes.unwrap().stdout).unwrap();
    let hex = notes.split("Build ID: ").nth(1).unwrap_or_default();
    let hex = hex.lines().next().unwrap_or_default();
    let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap();
    let metadata = fs::metadata(path).unwrap();
    Module {
        path: path.to_str().unwrap().into(),
        build_id: (0..hex.len()).step_by(2).map(byte).collect(),
        stamp: Some(Stamp {
            inode: metadata.ino(),
            size: metadata.size(),
            changed_ns: (metadata.ctime() * 1_000_000_000 + metadata.ctime_nsec()) as u64,
        }),
    }
}

pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}\n{stdout}{stderr}");
    stdout
}

/// For a test that needs its own environment, limits or user: runs the calling test again in a
/// process that `prepare` sets up. True in that process, and false here once it has passed.
pub fn in_own_process(prepare: impl FnOnce(&mut Command)) -> bool {
    const MARKER: &str = "SYMBOLS_TEST_CHILD";
    if env::var_os(MARKER).is_some() {
        return true;
    }
    let mut command = Command::new("/proc/self/exe");
    command.args(["--exact", std::thread::current().name().unwrap()]);
    prepare(command.env(MARKER, "1"));
    assert!(output(&mut command).contains("1 passed"));
    false
}
