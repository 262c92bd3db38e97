//! A small log with one of everything, and a way to run `wakeline` on it.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use wakeline_model::{
    Accounting, Call, CallId, Catalog, Event, Exit, Frame, Gap, Layer, Location, LocationId,
    Module, ModuleId, Op, Origin, PathId, Process, ProcessId, Run, Stack, StackId,
};
use wakeline_wake::Writer;

pub const LOG: &str = "job.wake";
/// A log of the SDK's example of all four collectors.
pub const COLLECTED: &[u8] = include_bytes!("../fixtures/collectors-1.wake");

pub struct Sample {
    pub catalog: Catalog,
    pub events: Vec<Event>,
    folder: tempfile::TempDir,
}

impl Sample {
    pub fn new() -> Self {
        Self {
            catalog: catalog(),
            events: events(),
            folder: tempfile::tempdir().unwrap(),
        }
    }

    /// A sample in which every text is `name`, behind a slash where it is a path.
    pub fn named(name: &[u8]) -> Self {
        let mut sample = Self::new();
        let text = String::from_utf8_lossy(name).into_owned();
        let catalog = &mut sample.catalog;
        catalog.paths.set(0, [b"/", name].concat());
        catalog.modules[0].path = name.to_vec();
        catalog.run.command = vec![name.to_vec()];
        catalog.processes[0].command = vec![name.to_vec()];
        for frame in catalog.locations.iter_mut().flat_map(|it| &mut it.frames) {
            frame.function = Some(text.as_str().into());
            frame.file = Some(text.as_str().into());
        }
        for process in &mut catalog.processes {
            process.host = text.clone();
        }
        for call in &mut catalog.calls {
            call.name = text.clone();
        }
        catalog.accounting[0].kind = text.clone();
        catalog.accounting[0].dropped = [(text.clone(), 1)].into();
        catalog.gaps = vec![Gap::new(&text, &text)];
        (catalog.run.host, catalog.run.recorder) = (text.clone(), text);
        sample
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub fn bytes(&self) -> Vec<u8> {
        let log = write_log(&self.catalog, &self.events);
        if self.catalog.run.clock.is_none() {
            return log;
        }
        // A log keeps its clock's uncertainty only if it has parts from several hosts.
        let mut other = Catalog::default();
        other.run.clone_from(&self.catalog.run);
        other.run.host = "other".into();
        let parts = ["first.part", "other.part"].map(|name| self.path(name));
        fs::write(&parts[0], log).unwrap();
        fs::write(&parts[1], write_log(&other, &[])).unwrap();
        wakeline_wake::join(&parts, Vec::new()).unwrap()
    }

    /// `wakeline` with these arguments, in a folder that holds `log` as [`LOG`].
    pub fn command(&self, log: &[u8], arguments: &str) -> Command {
        fs::write(self.path(LOG), log).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_wakeline"));
        command
            .args(arguments.split(' '))
            .current_dir(self.path(""));
        command
    }

    pub fn run_on(&self, log: &[u8], arguments: &str) -> Ran {
        self.command(log, arguments).output().unwrap().into()
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.run_on(&self.bytes(), arguments)
    }

    /// Standard output of a command that must succeed.
    pub fn text(&self, arguments: &str) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.out
    }

    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.text(arguments)).unwrap()
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().expect("killed by a signal"),
            out: String::from_utf8(output.stdout).unwrap(),
            err: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

/// Standard output of another program, which must succeed.
pub fn succeed(command: &mut Command) -> String {
    let ran = Ran::from(
        command
            .output()
            .expect("scripts/test installs the tests' programs"),
    );
    assert_eq!(ran.code, 0, "{command:?}\n{}\n{}", ran.out, ran.err);
    ran.out
}

fn write_log(catalog: &Catalog, events: &[Event]) -> Vec<u8> {
    let mut writer = Writer::create(Vec::new()).unwrap();
    writer.write_catalog(catalog).unwrap();
    for block in events.chunk_by(|a, b| a.process == b.process) {
        writer.write_events(block).unwrap();
    }
    writer.finish().unwrap()
}

fn words(text: &str) -> Vec<Vec<u8>> {
    text.split('|').map(Vec::from).collect()
}

fn catalog() -> Catalog {
    let call = |name: &str, layer, op| Call::new(name, layer, op);
    let module = |path| Module {
        path,
        ..Module::default()
    };
    let frame = |function: &str, place: Option<(&str, u32)>, origin| Frame {
        function: Some(function.into()),
        file: place.map(|(file, _)| file.into()),
        line: place.map(|(_, line)| line),
        origin,
        ..Frame::default()
    };
    let user = |function, line| frame(function, Some(("/no/src/solver.c", line)), Origin::User);
    let location = |module, address, frames| Location {
        module: Some(ModuleId(module)),
        address,
        frames,
    };
    let stack = |locations: &[u32], cut| Stack {
        locations: locations.iter().copied().map(LocationId).collect(),
        cut,
    };
    let process = |pid, parent: Option<u32>, command, exit| Process {
        pid,
        parent: parent.map(ProcessId),
        host: "node1".into(),
        command: words(command),
        exit,
        ..Process::default()
    };
    Catalog {
        files: Default::default(),
        mounts: Vec::new(),
        stripes: Vec::new(),
        argument_texts: Default::default(),
        objects: Vec::new(),
        arguments: Vec::new(),
        names: Vec::new(),
        run: Run {
            command: words("./solver|--title|two words"),
            host: "node1".into(),
            start_unix_ns: 1_700_000_000_000_000_000,
            duration_ns: Some(2_500_000_000),
            stacks: true,
            recorder: "wakeline 0.1.0".into(),
            ..Run::default()
        },
        calls: vec![
            call("open", Layer::Posix, Op::Open),
            call("pwrite", Layer::Posix, Op::Write),
            call("fgets", Layer::Stdio, Op::Read),
            call("rename", Layer::Posix, Op::Rename),
            call("fsync", Layer::Posix, Op::Sync),
        ],
        paths: words("/data/out.tmp|/data/in.txt|/data/missing|/data/out.bin").into(),
        modules: words("/no/solver|/lib/libc.so.6|/bin/pack")
            .into_iter()
            .map(module)
            .collect(),
        locations: vec![
            location(0, 0x1100, vec![user("put_row", 2), user("save", 30)]),
            location(0, 0x1200, vec![user("main", 50)]),
            location(1, 0x8000, vec![frame("fgets", None, Origin::Libc)]),
            location(0, 0x1300, vec![user("load", 12)]),
            location(2, 0x2a0, vec![frame("flush_all", None, Origin::User)]),
            location(2, 0x400, vec![]),
        ],
        stacks: vec![
            stack(&[0, 1], false),
            stack(&[2, 3, 1], false),
            stack(&[1], false),
            stack(&[4, 5], true),
        ],
        processes: vec![
            process(100, None, "./solver|--title|two words", Exit::Code(0)),
            process(101, Some(0), "sh|-c|pack out.bin", Exit::Code(137)),
            Process {
                rank: Some(3),
                ..process(102, Some(1), "pack|out.bin", Exit::Signal(9))
            },
        ],
        left_out: None,
        accounting: vec![Accounting {
            kind: "io".into(),
            recorded: 8,
            ..Accounting::default()
        }],
        gaps: vec![],
    }
}

fn events() -> Vec<Event> {
    let event = |start_ms: u64, micros: u64, call, path, stack| Event {
        start_ns: start_ms * 1_000_000,
        duration_ns: Some(micros * 1000),
        tid: 100,
        call: CallId(call),
        path: PathId(path),
        stack: Some(StackId(stack)),
        ..Event::default()
    };
    let moving = |offset, bytes, requested, event| Event {
        offset: Some(offset),
        bytes: Some(bytes),
        requested: Some(requested),
        ..event
    };
    let in_pack = |event| Event {
        process: ProcessId(2),
        tid: 102,
        ..event
    };
    vec![
        Event {
            errno: 2,
            flags: Some(0),
            ..event(1, 15, 0, 2, 2)
        },
        Event {
            buffered_calls: 40,
            ..moving(0, 900, 4096, event(2, 300, 2, 1, 1))
        },
        moving(0, 1 << 20, 1 << 20, event(100, 250_000, 1, 0, 0)),
        moving(1 << 20, 1 << 20, 1 << 20, event(1500, 500_000, 1, 0, 0)),
        Event {
            other_path: Some(PathId(3)),
            ..event(2100, 80, 3, 0, 2)
        },
        in_pack(moving(0, 10, 10, event(200, 40_000, 1, 3, 3))),
        in_pack(Event {
            errno: 28,
            ..moving(10, 0, 10, event(300, 5, 1, 3, 3))
        }),
        in_pack(Event {
            duration_ns: None,
            ..event(2200, 0, 4, 3, 3)
        }),
    ]
}
