//! Names, spans and the span of an event.

use proptest::prelude::*;
use wakeline_model::{
    Attribute, Catalog, Event, NameId, ProcessId, Record, Source, Span, SpanId, Value,
};
use wakeline_wake::{BLOCK_RECORDS, Writer};

use crate::support::{Reading, file_of, raw, read, sample, seeded};

const NAMES: u16 = 15;
const SPANS: u16 = 16;

fn catalog() -> Catalog {
    let names = ["step", "load", "gpu0", "größe", "ratio"];
    Catalog {
        names: names.map(String::from).into(),
        ..sample::catalog()
    }
}

fn events() -> Vec<Event> {
    let mut events = sample::events();
    for (event, name) in events
        .iter_mut()
        .zip([None, Some(1), Some(0)].iter().cycle())
    {
        event.span = name.map(NameId);
    }
    events
}

fn spans() -> Vec<Span> {
    let step = Span {
        id: SpanId(1 << 18),
        tid: 41,
        start_ns: 1000,
        round: Some(7),
        ..Span::default()
    };
    let attribute = |key, value| Attribute {
        key: NameId(key),
        value,
    };
    let load = Span {
        id: SpanId(step.id.0 + 1),
        parent: Some(step.id),
        name: NameId(1),
        start_ns: 1500,
        duration_ns: Some(250),
        depth: 1,
        attributes: vec![
            attribute(3, Value::Integer(-4096)),
            attribute(4, Value::Float(0.25)),
            attribute(1, Value::Bool(true)),
            attribute(0, Value::Text("a\n\"b".into())),
        ],
        ..step.clone()
    };
    let on_device = Span {
        id: SpanId(3 << 18),
        start_ns: u64::MAX - 5,
        duration_ns: Some(5),
        clock: Some(NameId(2)),
        ..step.clone()
    };
    vec![step, load, on_device]
}

fn log_of(catalog: &Catalog, events: &[Event], spans: &[Span]) -> Vec<u8> {
    let mut writer = Writer::create(Vec::new()).unwrap();
    writer.write_catalog(catalog).unwrap();
    for events in events.chunk_by(|a, b| a.process == b.process) {
        writer.write_events(events).unwrap();
    }
    writer.write_spans(spans).unwrap();
    writer.checkpoint(&[]).unwrap();
    writer.finish().unwrap()
}

/// The spans that can be read. Panics if one, or an event's, breaks a promise of the model.
fn spans_in(reading: &Reading) -> Vec<Span> {
    let is_known = |name: NameId| name.index() < reading.catalog.names.len();
    assert!(reading.events.iter().filter_map(|it| it.span).all(is_known));
    let (mut spans, mut records) = (Vec::new(), Vec::new());
    for (index, block) in reading.reader.record_blocks().iter().enumerate() {
        let is_read = reading.reader.read_records(index, &mut records).is_ok();
        assert_eq!(records.len() as u64, block.records * u64::from(is_read));
        for record in records.drain(..) {
            let Record::Span(span) = record else { continue };
            let keys = span.attributes.iter().map(|it| it.key);
            assert!(keys.chain([span.name]).chain(span.clock).all(is_known));
            assert!(span.process.index() < reading.catalog.processes.len());
            let promised = block.first_start_ns..=block.last_start_ns;
            assert!(span.clock.is_some() || promised.contains(&span.start_ns));
            assert!(
                span.start_ns
                    .checked_add(span.duration_ns.unwrap_or(0))
                    .is_some()
            );
            spans.push(span);
        }
    }
    spans
}

#[test]
fn the_stored_log_with_spans_reads_as_it_always_has() {
    let stored = include_bytes!("../fixtures/format-1-spans.wake");
    for log in [stored.to_vec(), log_of(&catalog(), &events(), &spans())] {
        let reading = read(&log).unwrap();
        assert_eq!(spans_in(&reading), spans());
        assert_eq!((reading.catalog, reading.events), (catalog(), events()));
    }
}

#[test]
fn many_spans_and_long_attributes_are_split() {
    let many = (1..=2 * BLOCK_RECORDS as u64).map(|id| Span {
        id: SpanId(id),
        start_ns: id * id % 9973,
        ..spans()[id as usize % 2].clone()
    });
    let mut many = Vec::from_iter(many);
    many[0].attributes[3].value = Value::Text("x".repeat(2 << 20));
    let reading = read(&log_of(&catalog(), &[], &many)).unwrap();
    let sizes = Vec::from_iter(reading.reader.record_blocks().iter().map(|it| it.records));
    assert_eq!(sizes, [1, 8192, 8191]);
    assert!(spans_in(&reading) == many);
}

#[test]
fn joined_parts_share_names_and_a_clock() {
    let mut later = catalog();
    later.names.reverse();
    later.run.start_unix_ns += 500;
    let folder = tempfile::tempdir().unwrap();
    let parts = [("a", catalog()), ("b", later)].map(|(name, catalog)| {
        let path = folder.path().join(name);
        std::fs::write(&path, log_of(&catalog, &events(), &spans())).unwrap();
        path
    });
    let reading = read(&wakeline_wake::join(&parts, Vec::new()).unwrap()).unwrap();
    assert_eq!(reading.catalog.names, catalog().names);

    let mirrored = |name: NameId| NameId(4 - name.0);
    let moved = spans().into_iter().map(|mut span| {
        span.process = ProcessId(catalog().processes.len() as u32);
        span.start_ns += span.clock.map_or(500, |_| 0);
        (span.name, span.clock) = (mirrored(span.name), span.clock.map(mirrored));
        (span.attributes.iter_mut()).for_each(|it| it.key = mirrored(it.key));
        span
    });
    assert_eq!(
        spans_in(&reading),
        Vec::from_iter(spans().into_iter().chain(moved))
    );
    let own = events().into_iter().map(|event| event.span);
    let expected = own.clone().chain(own.map(|span| span.map(mirrored)));
    assert!(reading.events.iter().map(|event| event.span).eq(expected));
}

#[test]
fn a_resumed_log_continues_its_names() {
    let partial = file_of(&log_of(&catalog(), &[], &spans()));
    let mut writer = wakeline_wake::resume(&partial, Vec::new()).unwrap().writer;
    let late = [Span {
        name: NameId(5),
        ..spans()[0].clone()
    }];
    assert!(writer.write_spans(&late).is_err());
    writer.add_names(&["late"]).unwrap();
    writer.write_spans(&late).unwrap();
    let reading = read(&writer.finish().unwrap()).unwrap();
    assert_eq!(spans_in(&reading), [spans(), late.into()].concat());
    assert_eq!(reading.catalog.names[5], "late");
}

#[test]
fn damage_costs_only_the_section_that_it_touches() {
    let whole = log_of(&catalog(), &events(), &spans());
    let damaged = |kind| {
        let (mut log, sections) = (whole.clone(), raw::split(&whole));
        log[sections
            .iter()
            .find(|it| it.kind == kind)
            .unwrap()
            .place
            .end
            - 1] ^= 1;
        read(&log).unwrap()
    };
    let nameless = damaged(NAMES);
    assert_eq!(
        (spans_in(&nameless), &*nameless.catalog.names[1]),
        (spans(), "(lost name 1)")
    );
    let spanless = damaged(SPANS);
    assert_eq!(
        (spans_in(&spanless), spanless.reader.verify().len()),
        (vec![], 1)
    );
    assert_eq!(spanless.events, events());
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn any_content_behind_valid_checksums_keeps_the_models_promises(
        kind in prop::sample::select(vec![NAMES, SPANS, raw::EVENTS]),
        in_summary: bool,
        edits in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4),
    ) {
        let whole = log_of(&catalog(), &events(), &spans());
        let mut log = whole[..16].to_vec();
        let edit = |bytes: &mut Vec<u8>| edits.iter().for_each(|(at, byte)| *at.get_mut(bytes) = *byte);
        for mut section in raw::split(&whole).into_iter().filter(|it| it.kind != raw::FOOTER) {
            match (section.kind == kind, in_summary) {
                (true, true) => edit(&mut section.summary),
                (true, false) => section.edit(edit),
                _ => {}
            }
            log.extend(section.bytes());
        }
        spans_in(&read(&log).unwrap());
    }
}
