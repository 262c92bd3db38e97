//! What is written is read back.

use std::io::{self, ErrorKind, Write};

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use wakeline_model::*;
use wakeline_wake::{BLOCK_EVENTS, Writer};

use crate::support::{Reading, job, raw, read, sample, seeded};

fn round_trip(catalog: &Catalog, events: &[Event]) -> Reading {
    let mut writer = Writer::create(Vec::new()).unwrap();
    writer.write_catalog(catalog).unwrap();
    writer.write_events(events).unwrap();
    let reading = read(&writer.finish().unwrap()).unwrap();
    assert!(reading.reader.is_whole());
    assert!(reading.catalog == *catalog && reading.events == events);
    reading
}

fn number() -> impl Strategy<Value = u64> {
    prop_oneof![0..3_u64, 0..70_000_u64, any::<u64>(), u64::MAX - 2..]
}

fn detail() -> impl Strategy<Value = Detail> {
    let stream = any::<([u32; 5], [u64; 3])>().prop_map(|(calls, bytes)| {
        let [reads, writes, flushes, seeks, filenos] = calls;
        let [bytes_read, bytes_written, read_end] = bytes;
        Detail::Stream(StreamUse {
            reads,
            writes,
            flushes,
            seeks,
            filenos,
            bytes_read,
            bytes_written,
            read_end,
        })
    });
    prop_oneof![
        stream,
        any::<u32>().prop_map(|mode| Detail::Create { mode }),
        any::<(u32, u32, bool)>().prop_map(|(ranks, mode, has_hints)| Detail::MpiOpen {
            ranks,
            mode,
            has_hints
        }),
        any::<bool>().prop_map(|has_hints| Detail::MpiView {
            has_hints,
            shape: None
        }),
    ]
}

prop_compose! {
    fn event()(
        (start_ns, duration_ns) in (number(), option::of(number())),
        (call, path, other_path, stack) in (0..3_u32, 0..3_u32, option::of(0..3_u32), option::of(0..2_u32)),
        (offset, bytes, requested) in (option::of(number()), option::of(number()), option::of(number())),
        (tid, errno, flags, buffered_calls) in (number(), number(), any::<Option<u32>>(), number()),
        detail in option::weighted(0.2, detail()),
        mpi_call in option::of((0..3_u32, number())),
    ) -> Event {
        Event {
            start_ns,
            duration_ns: duration_ns.map(|it| it.min(u64::MAX - start_ns)),
            process: ProcessId(1),
            tid: tid as u32,
            call: CallId(call),
            path: PathId(path),
            other_path: other_path.map(PathId),
            stack: stack.map(StackId),
            offset, bytes, requested,
            errno: errno as u32,
            flags, buffered_calls, detail,
            parents: Parents::default().with(Layer::MpiIo, mpi_call.map(|(call, number)| ParentCall { call: CallId(call), number: number as u32 })),
            span: None,
            object: None,
            arguments: None,
        }
    }
}

proptest! {
    #![proptest_config(seeded(200))]

    /// Repeats make columns that are constant for a while and then vary.
    #[test]
    fn any_events(runs in vec((event(), prop_oneof![9 => Just(1), 1 => 1..400_usize]), 0..40)) {
        let events: Vec<_> = runs.into_iter().flat_map(|(event, count)| vec![event; count]).collect();
        round_trip(&sample::catalog(), &events);
    }

    #[test]
    fn any_names_and_numbers(
        names in vec(vec(any::<u8>(), 0..200), 0..20),
        text in any::<String>(),
        (address, line) in (number(), any::<Option<u32>>()),
    ) {
        let mut catalog = sample::catalog();
        catalog.paths = names.clone().into();
        catalog.run.command.clone_from(&names);
        catalog.processes[2].command = names;
        catalog.processes[2].rank = line;
        catalog.locations[2].address = address;
        let language = if line.is_some() { wakeline_model::Language::Python } else { wakeline_model::Language::Native };
        catalog.locations[2].frames = vec![Frame { function: Some(text.as_str().into()), line, language, ..Frame::default() }];
        catalog.gaps.push(Gap::new("mmap", text));
        round_trip(&catalog, &[]);
    }
}

#[test]
fn increments_replacements_and_late_symbols_add_up() {
    let log = sample::log();
    let reading = read(&log).unwrap();
    assert_eq!(reading.catalog, sample::catalog());
    assert_eq!(reading.events, sample::events());
    assert!(reading.reader.is_whole() && reading.reader.verify().is_empty());
    let totals = reading.reader.sections();
    assert_eq!(totals.len(), 13);
    assert_eq!(
        totals.iter().find(|it| it.kind == "events").unwrap().count,
        3
    );
    assert_eq!(
        totals.iter().map(|it| it.stored_bytes).sum::<u64>(),
        log.len() as u64 - 16
    );
}

#[test]
fn the_stored_log_of_format_1_reads_as_it_always_has() {
    let reading = read(include_bytes!("../fixtures/format-1.wake")).unwrap();
    assert_eq!(reading.reader.format_version(), 1);
    assert_eq!(reading.catalog, sample::catalog());
    assert_eq!(reading.events, sample::events());
}

#[test]
fn big_tables_and_many_events_are_split() {
    let mut catalog = sample::catalog();
    let count = 20_000;
    catalog.paths = (0..count)
        .map(|n| format!("/data/{n}").into_bytes())
        .collect();
    // These compress better than the format allows a payload to.
    catalog.paths.push(vec![b'x'; 3 << 20]);
    catalog
        .locations
        .resize(count, catalog.locations[0].clone());
    catalog.stacks.resize(count, catalog.stacks[0].clone());
    catalog
        .processes
        .resize(count, catalog.processes[1].clone());
    let events: Vec<_> = (0..2 * BLOCK_EVENTS as u32 + 1)
        .map(|n| Event {
            path: PathId(n),
            offset: Some(u64::from(n) << 20),
            ..Event::default()
        })
        .collect();
    let totals = round_trip(&catalog, &events).reader.sections();
    for kind in [
        "paths",
        "locations",
        "symbols",
        "stacks",
        "processes",
        "events",
    ] {
        assert_eq!(
            totals.iter().find(|it| it.kind == kind).unwrap().count,
            3,
            "{kind}"
        );
    }
}

#[test]
fn a_jittering_loop_over_several_files_and_threads_stays_small() {
    let mut rng = proptest::test_runner::TestRunner::new(seeded(1)).new_rng();
    let mut ends_ns = [0; 2];
    let events: Vec<_> = (0..60_000_u32)
        .map(|n| {
            let end_ns = &mut ends_ns[n as usize % 2];
            let start_ns = *end_ns + 40 + rng.next_u64() % 20;
            *end_ns = start_ns + 400 + rng.next_u64() % 600;
            Event {
                start_ns,
                duration_ns: Some(*end_ns - start_ns),
                tid: 4000 + n % 2,
                path: PathId(n % 3),
                offset: Some((n / 6).into()),
                bytes: Some(1),
                requested: Some(1),
                ..Event::default()
            }
        })
        .collect();
    let totals = round_trip(&sample::catalog(), &events).reader.sections();
    let bytes: u64 = totals.iter().map(|it| it.stored_bytes).sum();
    assert!(bytes as f64 <= 2.5 * events.len() as f64, "{bytes} bytes");
}

#[test]
fn only_blocks_with_mpi_calls_have_their_columns() {
    let stored = |log: &[u8]| {
        let blocks = raw::split(log)
            .into_iter()
            .filter(|it| it.kind == raw::EVENTS);
        blocks.map(|it| it.raw_bytes).collect::<Vec<_>>()
    };
    let plain = stored(include_bytes!("../fixtures/format-1.wake"));
    let with_mpi = stored(&job::Node::new(0, 2).log());
    assert_eq!([with_mpi[0], with_mpi[2]], [plain[0], plain[2]]);
    assert!(with_mpi[1] > plain[1]);
}

#[test]
fn empty_slices_write_nothing() {
    let mut writer = Writer::create(Vec::new()).unwrap();
    writer.add_calls(&[]).unwrap();
    writer.add_paths(&[""; 0]).unwrap();
    writer.add_symbols(&[]).unwrap();
    writer.put_processes(&[]).unwrap();
    writer.write_events(&[]).unwrap();
    let log = writer.finish().unwrap();
    assert_eq!(log, raw::seal(&[]));
    assert_eq!(read(&log).unwrap().catalog, Catalog::default());
}

#[test]
fn ids_that_point_nowhere_are_refused_and_write_nothing() {
    let mut writer = Writer::create(Vec::new()).unwrap();
    writer.write_catalog(&sample::catalog()).unwrap();
    let before = writer.bytes_written();
    let good = Event::default();
    let mut mixed = vec![good; BLOCK_EVENTS];
    mixed.push(Event {
        process: ProcessId(1),
        ..good
    });
    let orphan = Process {
        parent: Some(ProcessId(5)),
        ..Process::default()
    };
    for result in [
        writer.write_events(&mixed),
        writer.write_events(&mixed[1..]),
        writer.write_events(&[Event {
            process: ProcessId(4),
            ..good
        }]),
        writer.write_events(&[Event {
            call: CallId(3),
            ..good
        }]),
        writer.write_events(&[Event {
            other_path: Some(PathId(3)),
            ..good
        }]),
        writer.write_events(&[Event {
            stack: Some(StackId(2)),
            ..good
        }]),
        writer.add_symbols(&[(LocationId(3), Vec::new())]),
        writer.add_stacks(&[Stack {
            locations: vec![LocationId(3)],
            cut: false,
        }]),
        writer.add_locations(&[Location {
            module: Some(ModuleId(2)),
            ..Location::default()
        }]),
        writer.put_processes(&[(ProcessId(5), Process::default())]),
        writer.put_processes(&[(ProcessId(4), orphan)]),
        writer.write_catalog(&sample::catalog()),
    ] {
        assert_eq!(result.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
    assert_eq!(writer.bytes_written(), before);
}

#[test]
fn a_failed_write_is_never_followed_by_a_seal() {
    struct FailsOnce(u32);
    impl Write for FailsOnce {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += 1;
            if self.0 == 2 {
                Err(ErrorKind::StorageFull.into())
            } else {
                Ok(bytes.len())
            }
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut writer = Writer::create(FailsOnce(0)).unwrap();
    assert_eq!(
        writer.add_paths(&["/a"]).unwrap_err().kind(),
        ErrorKind::StorageFull
    );
    assert!(writer.finish().is_err());
}
