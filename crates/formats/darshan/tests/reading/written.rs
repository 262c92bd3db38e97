//! What is written is read back, and no change to a trailer goes unnoticed.

use std::io::{self, Cursor, ErrorKind};

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use wakeline_darshan::trailer::{
    Binary, CallTally, Frame, Origin, SegmentStacks, Stack, Trailer, TrailerError,
};
use wakeline_darshan::{
    CounterRecord, Direction, DxtHead, Heatmap, Job, Log, Module, Mount, Record, Segment,
    Timestamp, Writer,
};

const RANKS: i64 = 5;
const IDS: [u64; 4] = [0, 7, 1 << 63, u64::MAX];

/// Everything in a log, in the order that it is stored.
#[derive(Clone, Debug, Default, PartialEq)]
struct Content {
    job: Job,
    names: Vec<(u64, Vec<u8>)>,
    counters: Vec<CounterRecord>,
    traces: Vec<(Module, DxtHead, Vec<Segment>)>,
    heatmaps: Vec<Heatmap>,
    partial: Vec<Module>,
    trailer: Option<Trailer>,
}

fn writer(job: &Job) -> Writer<Cursor<Vec<u8>>> {
    Writer::new(Cursor::new(Vec::new()), job, IDS.map(|id| (id, "/a"))).unwrap()
}

fn write(content: &Content) -> io::Result<Vec<u8>> {
    let mut log = Writer::new(Cursor::new(Vec::new()), &content.job, content.names.clone())?;
    content.partial.iter().for_each(|it| log.mark_partial(*it));
    content
        .counters
        .iter()
        .try_for_each(|it| log.counters(it))?;
    for (module, head, segments) in &content.traces {
        log.dxt_head(*module, head)?;
        segments.iter().try_for_each(|it| log.segment(it))?;
    }
    content.heatmaps.iter().try_for_each(|it| log.heatmap(it))?;
    Ok(log.finish(content.trailer.as_ref())?.into_inner())
}

/// The content of the regions alone.
fn read(log: &Log) -> Content {
    let names = log.names().iter().map(|(id, name)| (id, name.to_vec()));
    let partial = log.header().slots.iter().filter(|slot| slot.partial);
    let mut content = Content {
        job: log.job().clone(),
        names: names.collect(),
        partial: partial.map(|slot| slot.module.unwrap()).collect(),
        ..Content::default()
    };
    content.names.sort();
    for &module in Module::ALL {
        for record in log.records(module) {
            match record.unwrap() {
                Record::Counters(it) => content.counters.push(it),
                Record::Heatmap(it) => content.heatmaps.push(it),
                other => panic!("{other:?} was never written"),
            }
        }
        let (mut dxt, mut batch) = (log.dxt(module), Vec::new());
        while let Some(head) = dxt.next_head().unwrap() {
            let mut segments = Vec::new();
            while let Some(direction) = dxt.next_segments(&mut batch).unwrap() {
                let is_write = (segments.len() as u64) < head.writes;
                assert_eq!(direction == Direction::Write, is_write);
                segments.append(&mut batch);
            }
            content.traces.push((module, head, segments));
        }
    }
    content
}

fn plain_job() -> Job {
    Job {
        nprocs: RANKS,
        ..Job::default()
    }
}

/// Any bytes but `banned` and NUL.
fn text(lengths: std::ops::Range<usize>, banned: &'static [u8]) -> impl Strategy<Value = Vec<u8>> {
    let allowed = move |byte: u8| if banned.contains(&byte) { b'x' } else { byte };
    vec((1..=255_u8).prop_map(allowed), lengths)
}

prop_compose! {
    fn job()(
        numbers in any::<[i64; 6]>(),
        metadata in vec((text(1..20, b"\n="), text(0..60, b"\n")), 0..5),
        command in text(0..900, b"\n"),
        mounts in vec([text(1..40, b"\t\n\x0b\x0c\r "), text(1..40, b"\t\n\x0b\x0c\r ")], 1..6),
    ) -> Job {
        let [uid, jobid, start, end, start_ns, end_ns] = numbers;
        let mount = |[path, file_system]: [Vec<u8>; 2]| Mount { path, file_system };
        Job {
            uid, jobid, metadata, command,
            start: Timestamp { seconds: start, nanoseconds: start_ns },
            end: Timestamp { seconds: end, nanoseconds: end_ns },
            nprocs: RANKS,
            mounts: mounts.into_iter().map(mount).collect(),
        }
    }
}

prop_compose! {
    fn counters()(
        module in select(&[Module::Posix, Module::MpiIo, Module::Stdio][..]),
        (id, rank) in (select(&IDS[..]), -1..RANKS),
        (integers, floats) in (vec(any::<i64>(), 69), vec(any::<f64>(), 17)),
    ) -> CounterRecord {
        let mut record = CounterRecord::new(module, id, rank);
        record.integers = integers[..record.integers.len()].into();
        record.floats = floats[..record.floats.len()].into();
        record
    }
}

prop_compose! {
    /// Some are longer than the writer's and the reader's buffers.
    fn trace()(
        module in select(&[Module::DxtPosix, Module::DxtMpiIo][..]),
        (id, rank, host) in (select(&IDS[..]), 0..RANKS, text(0..64, b"")),
        seeds in vec(any::<(i64, i64, f64, f64)>(), 0..8),
        repeats in prop_oneof![30 => Just(1), 1 => 1..3000_i64],
        split in any::<Index>(),
    ) -> (Module, DxtHead, Vec<Segment>) {
        let segments = Vec::from_iter((0..repeats).flat_map(|n| seeds.iter().map(
            move |&(offset, length, start, end)| Segment { offset: offset ^ n, length, start, end, thread: None }
        )));
        let writes = split.index(segments.len() + 1) as u64;
        let reads = segments.len() as u64 - writes;
        (module, DxtHead { id, rank, host, writes, reads }, segments)
    }
}

fn heatmaps() -> impl Strategy<Value = Vec<Heatmap>> {
    (1..20_usize, 0.001..1e6).prop_flat_map(|(bins, bin_width)| {
        let bytes = || vec(any::<i64>(), bins);
        let parts = (select(&IDS[..]), 0..RANKS, bytes(), bytes());
        vec(
            parts.prop_map(move |(id, rank, written, read)| Heatmap {
                id,
                rank,
                bin_width,
                written,
                read,
            }),
            0..4,
        )
    })
}

fn runs(stacks: &[Option<u32>]) -> SegmentStacks {
    let mut runs = SegmentStacks::default();
    stacks.iter().for_each(|stack| runs.push(*stack));
    runs
}

fn frame() -> impl Strategy<Value = Frame> {
    let origin = select(&[Origin::User, Origin::Library, Origin::Libc][..]);
    let id = || option::of(0..3_u32);
    ([id(), id(), id()], any::<(Option<u32>, u64)>(), origin).prop_map(
        |([function, file, binary], (line, address), origin)| Frame {
            function,
            file,
            line,
            binary,
            address,
            origin,
        },
    )
}

prop_compose! {
    fn tally()(
        [call, layer, op] in [0..3_u32, 0..3_u32, 0..3_u32], stack in option::of(0..3_u32),
        (rank, beneath_mpiio, numbers) in any::<(u32, bool, [u64; 7])>(),
    ) -> CallTally {
        let [id, calls, failed, unfinished, buffered_calls, bytes, duration_ns] = numbers;
        CallTally { id, rank, call, layer, op, stack, beneath_mpiio, calls, failed, unfinished, buffered_calls, bytes, duration_ns }
    }
}

prop_compose! {
    fn trailer()(
        texts in vec(any::<String>(), 3..6),
        binaries in vec(any::<(Vec<u8>, Vec<u8>)>(), 3),
        frames in vec(frame(), 3..9),
        stacks in vec((vec(0..3_u32, 0..9), any::<bool>()), 3..6),
        gaps in vec(any::<(String, String)>(), 0..2),
        names in vec(any::<(u64, Vec<u8>)>(), 0..3),
        tallies in vec(tally(), 0..6),
        segments in vec(vec(option::of(0..3_u32), 0..40), 2),
    ) -> Trailer {
        Trailer {
            texts, frames, names, gaps,
            tallies: tallies.into_iter().collect(),
            binaries: binaries.into_iter().map(|(path, build_id)| Binary { path, build_id }).collect(),
            stacks: stacks.into_iter().map(|(frames, cut)| Stack { frames, cut }).collect(),
            posix: runs(&segments[0]),
            mpiio: runs(&segments[1]),
        }
    }
}

prop_compose! {
    fn content()(
        job in job(), names in vec(text(1..300, b""), 4),
        mut counters in vec(counters(), 0..6), mut traces in vec(trace(), 0..5), heatmaps in heatmaps(),
        partial in proptest::sample::subsequence(&[Module::Posix, Module::Stdio, Module::DxtMpiIo][..], 0..3),
        trailer in option::of(trailer()),
    ) -> Content {
        counters.sort_by_key(|record| record.module);
        traces.sort_by_key(|(module, ..)| *module);
        Content { job, names: IDS.into_iter().zip(names).collect(), counters, traces, heatmaps, partial, trailer }
    }
}

/// A log that holds nothing but `trailer`, and where that begins.
fn log_with(trailer: &Trailer) -> (Vec<u8>, usize) {
    let finish = |trailer| writer(&plain_job()).finish(trailer).unwrap().into_inner();
    (finish(Some(trailer)), finish(None).len())
}

fn trailer_of(bytes: &[u8]) -> Result<Option<Trailer>, TrailerError> {
    Log::from_bytes(bytes.into()).unwrap().trailer()
}

/// A trailer's bytes by the documented layout, with true checksums.
fn envelope(version: u32, raw: &[u8], raw_bytes: u32) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    io::Write::write_all(&mut encoder, raw).unwrap();
    let stored = encoder.finish().unwrap();
    let fields = [
        version,
        stored.len() as u32,
        raw_bytes,
        crc32fast::hash(&stored),
    ];
    let head = [b"WAKESTAK", fields.map(u32::to_le_bytes).as_flattened()].concat();
    let bare = writer(&plain_job()).finish(None).unwrap().into_inner();
    [
        &bare[..],
        &head,
        &crc32fast::hash(&head).to_le_bytes(),
        &stored,
    ]
    .concat()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(341),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_content_is_read_back(content in content()) {
        let log = Log::from_bytes(write(&content).unwrap()).unwrap();
        let found = Content { trailer: log.trailer().unwrap(), ..read(&log) };
        prop_assert!(found == content);
    }

    #[test]
    fn any_job_text_fits_its_region(
        command in vec(any::<u8>(), 0..5000),
        words in vec((vec(any::<u8>(), 0..90), vec(any::<u8>(), 0..9)), 0..90),
    ) {
        let mount = |(path, file_system)| Mount { path, file_system };
        let mounts = words.iter().cloned().map(mount).collect();
        let job = Job { command, mounts, metadata: words, ..plain_job() };
        let log = Log::from_bytes(writer(&job).finish(None).unwrap().into_inner()).unwrap();
        let found = log.job();
        let mounts = found.mounts.iter().map(|it| it.path.len() + it.file_system.len() + 2);
        prop_assert!(1080 + found.command.len() + mounts.sum::<usize>() < 4096);
        prop_assert!(found.mounts.iter().all(|it| job.mounts.contains(it) || it.path == b"/"));
        prop_assert!(!found.mounts.is_empty());
        let is_whole = found.command.len() == job.command.len();
        prop_assert!(is_whole || found.command.len() > 1000 && found.command.ends_with(b"<TRUNCATED>"));
    }

    #[test]
    fn a_changed_or_cut_trailer_is_reported(trailer in trailer(), at in any::<Index>(), in_head in any::<bool>(), flip in 1..=255_u8) {
        let (mut bytes, start) = log_with(&trailer);
        let at = start + at.index(if in_head { 28 } else { bytes.len() - start });
        prop_assert!(matches!(trailer_of(&bytes[..at.max(start + 1)]), Err(TrailerError::Damaged(_))));
        bytes[at] ^= flip;
        prop_assert!(matches!(trailer_of(&bytes), Err(TrailerError::Damaged(_))));
    }

    #[test]
    fn whatever_passes_the_checksums_can_be_followed(trailer in trailer(), at in any::<Index>(), byte in 0..9_u8) {
        let mut raw = postcard::to_stdvec(&trailer).unwrap();
        let tail = raw.len().min(400);
        let at = raw.len() - 1 - at.index(tail);
        raw[at] = byte;
        if let Ok(found) = trailer_of(&envelope(1, &raw, raw.len() as u32)) {
            let found = found.unwrap();
            let used = found.posix.starting_at(0).take(999).chain(found.tallies.iter().map(|it| it.stack));
            for stack in used.flatten() {
                let frames = found.stacks.iter().nth(stack as usize).unwrap().frames.into_iter();
                let mut files = frames.filter_map(|id| found.frames[id as usize].file);
                prop_assert!(files.all(|id| (id as usize) < found.texts.len()));
            }
        }
    }

    #[test]
    fn runs_give_each_segment_its_stack(stacks in vec(option::of(0..2_u32), 0..60), first in 0..70_usize) {
        let found = Vec::from_iter(runs(&stacks).starting_at(first as u64));
        prop_assert_eq!(&found[..], stacks.get(first..).unwrap_or_default());
    }
}

#[test]
fn the_trailer_of_version_1_reads_as_it_always_has() {
    let raw = [
        &b"\x02\x04main\x03a.c"[..],
        b"\x01\x02/a\x01\xee",
        b"\x01\x01\x00\x01\x01\x01\xac\x02\x01\x00\x10\x02",
        b"\x01\x01\x00\x01",
        b"\x01\x07\x02/b",
        b"\x01\x07\x04\x00\x01\x00\x01\x00\x01\x09\x08\x07\x06\x05\x04",
        b"\x02\x02\x01\x01\x00",
        b"\x00",
        b"\x01\x02go\x03No.",
        b"a later release's field",
    ]
    .concat();
    let expected = Trailer {
        texts: vec!["main".into(), "a.c".into()],
        binaries: vec![Binary {
            path: b"/a".into(),
            build_id: vec![0xee],
        }],
        frames: vec![Frame {
            function: Some(0),
            file: Some(1),
            line: Some(300),
            binary: Some(0),
            address: 16,
            origin: Origin::Libc,
        }],
        stacks: [Stack {
            frames: vec![0],
            cut: true,
        }]
        .into_iter()
        .collect(),
        names: vec![(7, b"/b".into())],
        tallies: [CallTally {
            id: 7,
            rank: 4,
            call: 0,
            layer: 1,
            op: 0,
            stack: Some(0),
            beneath_mpiio: true,
            calls: 9,
            failed: 8,
            unfinished: 7,
            buffered_calls: 6,
            bytes: 5,
            duration_ns: 4,
        }]
        .into_iter()
        .collect(),
        posix: runs(&[Some(0), Some(0), None]),
        mpiio: runs(&[]),
        gaps: vec![("go".into(), "No.".into())],
    };
    let found = trailer_of(&envelope(1, &raw, raw.len() as u32));
    assert_eq!(found.unwrap(), Some(expected));
}

#[test]
fn foreign_newer_and_outsized_trailers_are_told_apart() {
    let bare = writer(&plain_job()).finish(None).unwrap().into_inner();
    for foreign in [
        &[][..],
        &[0; 5],
        &[0; 100],
        b"WAKE and then another tool's own bytes",
    ] {
        assert_eq!(trailer_of(&[&bare, foreign].concat()).unwrap(), None);
    }
    assert!(matches!(
        trailer_of(&envelope(2, &[], 0)),
        Err(TrailerError::Newer(2))
    ));
    let zeros = vec![0; 4 << 20];
    let error = trailer_of(&envelope(1, &zeros, zeros.len() as u32)).unwrap_err();
    assert!(error.to_string().contains("16 times"), "{error}");

    // The writer keeps within that limit by compressing less.
    let repetitive = Trailer {
        texts: vec!["a".repeat(2 << 20)],
        ..Trailer::default()
    };
    assert!(trailer_of(&log_with(&repetitive).0).unwrap() == Some(repetitive));
}

#[test]
fn what_darshan_would_misread_is_refused() {
    let record = CounterRecord::new;
    let head = DxtHead {
        writes: 1,
        ..DxtHead::default()
    };
    let map = |bins| Heatmap {
        bin_width: 0.1,
        written: vec![0; bins],
        read: vec![0; bins],
        ..Heatmap::default()
    };
    let dangling = Trailer {
        posix: runs(&[Some(0)]),
        ..Trailer::default()
    };
    let sound = Content {
        job: plain_job(),
        names: vec![(0, b"/a".into())],
        ..Content::default()
    };
    let changes: [&dyn Fn(&mut Content); 11] = [
        &|it| it.job.nprocs = 0,
        &|it| it.names[0].1.push(0),
        &|it| it.counters = vec![record(Module::Posix, 1, 0)],
        &|it| it.counters = vec![record(Module::Posix, 0, RANKS)],
        &|it| it.counters = vec![record(Module::Dfs, 0, 0)],
        &|it| it.counters = vec![record(Module::Stdio, 0, 0), record(Module::Posix, 0, 0)],
        &|it| {
            it.counters = vec![CounterRecord {
                floats: vec![],
                ..record(Module::Posix, 0, 0)
            }]
        },
        &|it| it.traces = vec![(Module::DxtPosix, head.clone(), vec![])],
        &|it| it.traces = vec![(Module::DxtPosix, head.clone(), vec![Segment::default(); 2])],
        &|it| it.heatmaps = vec![map(2), map(3)],
        &|it| it.trailer = Some(dangling.clone()),
    ];
    write(&sound).unwrap();
    for (number, change) in changes.into_iter().enumerate() {
        let mut content = sound.clone();
        change(&mut content);
        let refusal = write(&content).err().map(|error| error.kind());
        assert_eq!(refusal, Some(ErrorKind::InvalidInput), "change {number}");
    }
}
