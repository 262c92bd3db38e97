//! A small log with every kind of section and every field. `fixtures/format-1.wake` holds the same
//! records, so they must not change.

use wakeline_model::*;
use wakeline_wake::Writer;

pub fn catalog() -> Catalog {
    let call = |name: &str, layer, op| Call::new(name, layer, op);
    let frame = |function: &str, line, origin| Frame {
        function: Some(function.into()),
        file: Some("/src/app.c".into()),
        line,
        origin,
        ..Frame::default()
    };
    let location = |module: Option<u32>, address, frames| Location {
        module: module.map(ModuleId),
        address,
        frames,
    };
    let stack = |ids: &[u32], cut| Stack {
        locations: ids.iter().copied().map(LocationId).collect(),
        cut,
    };
    let process = |pid, parent: Option<u32>, exit| Process {
        pid,
        parent: parent.map(ProcessId),
        rank: parent,
        host: "node1".to_owned(),
        command: vec![b"app".to_vec(), b"\xff arg".to_vec()],
        start_ns: pid.into(),
        end_ns: parent.map(|_| 9_000_000),
        exit,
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
            command: vec![b"app".to_vec(), Vec::new()],
            host: "node1".to_owned(),
            start_unix_ns: 1_700_000_000_000_000_000,
            duration_ns: Some(10_000_000),
            stacks: true,
            recorder: "wakeline 0.1.0".to_owned(),
            ..Run::default()
        },
        calls: vec![
            call("pwrite64", Layer::Posix, Op::Write),
            call("fopen", Layer::Stdio, Op::Open),
            call("rename", Layer::Posix, Op::Rename),
        ],
        paths: vec![
            b"/data/a".to_vec(),
            b"/data/\n\x1b\xff".to_vec(),
            b"/data/c".to_vec(),
        ]
        .into(),
        modules: vec![
            Module {
                path: b"/bin/app".to_vec(),
                build_id: vec![0xab; 20],
                stamp: None,
            },
            Module {
                path: b"/lib/libc.so.6".to_vec(),
                build_id: Vec::new(),
                stamp: Some(Stamp {
                    inode: 7,
                    size: 1 << 21,
                    changed_ns: 1 << 60,
                }),
            },
        ],
        locations: vec![
            location(
                Some(0),
                0x1234,
                vec![
                    frame("put", Some(3), Origin::Library),
                    frame("main", Some(40), Origin::User),
                ],
            ),
            location(
                Some(1),
                0x2_7249,
                vec![frame("start", None, Origin::Libc), Frame::default()],
            ),
            location(None, 0x7f00_0000_0000, Vec::new()),
        ],
        stacks: vec![stack(&[0, 1], false), stack(&[2], true)],
        processes: vec![
            process(100, None, Exit::Running),
            process(101, Some(0), Exit::Code(3)),
            process(102, Some(1), Exit::Signal(9)),
            process(103, Some(0), Exit::Unknown),
        ],
        left_out: None,
        accounting: vec![Accounting {
            kind: "io".to_owned(),
            counted: None,
            recorded: 90,
            dropped: [("spool_full".to_owned(), 5)].into(),
        }],
        gaps: vec![Gap::new("dropped", "5 records were dropped.")],
    }
}

/// Three blocks, for processes 0 to 2. Their threads collide in the predictor's slots.
pub fn blocks() -> Vec<Vec<Event>> {
    let event = |process: u32, n: u32| {
        let common = Event {
            start_ns: u64::from(1000 + n * 700 + n * n % 97),
            duration_ns: (n != 29).then_some(u64::from(400 + n * 37 % 300)),
            process: ProcessId(process),
            tid: [100, 101, 356][n as usize % 3],
            path: PathId(n % 2),
            stack: (n % 11 != 3).then_some(StackId(n % 2)),
            ..Event::default()
        };
        match n % 10 {
            0 => Event {
                call: CallId(1),
                flags: Some(0o1101),
                buffered_calls: n.into(),
                ..common
            },
            9 => Event {
                call: CallId(2),
                other_path: Some(PathId(2)),
                errno: 2,
                ..common
            },
            _ => Event {
                offset: Some(u64::from(n / 6) * 4096),
                bytes: Some(4096 - u64::from(n == 7)),
                requested: Some(4096),
                ..common
            },
        }
    };
    (0..3)
        .map(|process| (0..30).map(|n| event(process, n)).collect())
        .collect()
}

pub fn events() -> Vec<Event> {
    blocks().concat()
}

/// Written as a running job would: tables in increments, symbols late, and checkpoints `one` and
/// `two` after the first two blocks.
pub fn log() -> Vec<u8> {
    write().unwrap()
}

fn write() -> std::io::Result<Vec<u8>> {
    let (catalog, blocks) = (catalog(), blocks());
    let processes: Vec<_> = (0..).map(ProcessId).zip(catalog.processes).collect();
    let frames = catalog.locations.iter().map(|it| it.frames.clone());
    let symbols: Vec<_> = (0..2).map(LocationId).zip(frames).collect();
    let mut writer = Writer::create(Vec::new())?;
    writer.write_run(&Run::default())?;
    writer.add_calls(&catalog.calls)?;
    writer.add_paths(&catalog.paths.to_vec()[..1])?;
    writer.add_paths(&catalog.paths.to_vec()[1..])?;
    writer.add_modules(&catalog.modules)?;
    writer.add_locations(&catalog.locations)?;
    writer.add_stacks(&catalog.stacks)?;
    writer.put_processes(&[(ProcessId(0), Process::default())])?;
    writer.write_status(&[], &[], None)?;
    writer.write_events(&blocks[0])?;
    writer.checkpoint(b"one")?;
    writer.put_processes(&processes)?;
    writer.write_events(&blocks[1])?;
    writer.checkpoint(b"two")?;
    writer.write_events(&blocks[2])?;
    writer.add_symbols(&symbols)?;
    writer.write_run(&catalog.run)?;
    writer.write_status(&catalog.accounting, &catalog.gaps, None)?;
    writer.finish()
}
