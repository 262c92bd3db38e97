//! Records decode to what was encoded, and no bytes upset the decoder.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use wakeline_spool_format::{
    Begin, Call, CodeAddress, Decoder, Detail, Encoder, End, Exit, Full, Launch, Layer,
    MAX_CALL_BYTES, NameRef, Op, Outcome, ProcessEvent, Record, Scalar, SimpleTransfer, SpanRecord,
    StreamUse,
};

fn encode(capacity: usize, write: impl FnOnce(&mut Encoder)) -> Vec<u8> {
    let mut buffer = vec![0; capacity];
    // SAFETY: the buffer outlives the encoder, and is not touched meanwhile.
    let mut encoder = unsafe { Encoder::new(buffer.as_mut_ptr(), capacity) };
    write(&mut encoder);
    assert!(encoder.written() <= capacity);
    buffer.truncate(encoder.written());
    buffer
}

fn detail() -> impl Strategy<Value = Detail> {
    any::<(u8, [u32; 5], [u64; 3], bool)>().prop_map(|(kind, small, large, has_hints)| {
        let ([reads, writes, flushes, seeks, filenos], [ranks, mode, ..]) = (small, small);
        let [bytes_read, bytes_written, read_end] = large;
        match kind % 4 {
            0 => Detail::Create { mode },
            1 => Detail::MpiView {
                has_hints,
                shape: None,
            },
            2 => Detail::MpiOpen {
                ranks,
                mode,
                has_hints,
            },
            _ => Detail::Stream(StreamUse {
                reads,
                writes,
                flushes,
                seeks,
                filenos,
                bytes_read,
                bytes_written,
                read_end,
            }),
        }
    })
}

prop_compose! {
    fn call()(
        call in proptest::sample::select(Call::ALL), op in proptest::sample::select(Op::ALL),
        begin in any::<(u64, u32, [Option<u32>; 3], [Option<u64>; 2], u64)>(),
        detail in proptest::option::of(detail()),
        end in any::<(u64, u32, [Option<u64>; 3], bool)>(),
    ) -> (Begin, End) {
        let (ticks, file, [other_file, stack, flags], [offset, requested], buffered_calls) = begin;
        let begin = Begin {
            call, op, ticks, file, other_file, stack, offset, requested, flags, buffered_calls, detail,
        };
        let (ticks, errno, [bytes, offset, other_offset], uncertain) = end;
        let outcome = Outcome { errno, bytes, offset, other_offset, uncertain };
        (begin, End::Returned { ticks, outcome })
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn calls_round_trip(calls in proptest::collection::vec(call(), 1..20)) {
        let bytes = encode(calls.len() * MAX_CALL_BYTES, |encoder| {
            for (begin, end) in &calls {
                encoder.begin(begin).unwrap();
                encoder.end(end).unwrap();
            }
        });
        let mut decoder = Decoder::new(&bytes);
        for (begin, end) in calls {
            assert!(matches!(decoder.record(), Ok(Some(Record::Begin(found))) if found == begin));
            assert!(matches!(decoder.record(), Ok(Some(Record::End(found))) if found == end));
        }
        assert!(matches!(decoder.record(), Ok(None)));
    }

    #[test]
    fn a_transfer_that_fits_the_fixed_layout_round_trips(
        (general, _) in call(), offset: u64, requested: u32, duration: i32,
        file in 0..1u32 << 21, stack in proptest::option::of(0..1u32 << 21), ticks in 0..1u64 << 33,
    ) {
        let Begin { call, op, .. } = general;
        let ended = ticks.wrapping_add_signed(duration.into());
        let bytes = encode(MAX_CALL_BYTES, |encoder| {
            if encoder.begin_transfer(SimpleTransfer { call, op, offset, requested }, file, stack, ticks) {
                encoder.end_in_full(ended).unwrap();
            }
        });
        let fits = file.max(stack.unwrap_or(0)) < 1 << 19 && ticks < 1 << 32;
        assert!(!(fits && bytes.is_empty()));
        let mut decoder = Decoder::new(&bytes);
        if let Some(Record::Begin(begin)) = decoder.record().unwrap() {
            let (offset, requested) = (Some(offset), Some(requested.into()));
            assert_eq!(begin, Begin {
                call, op, ticks, file, stack, offset, requested,
                other_file: None, flags: None, buffered_calls: 0, detail: None,
            });
            let outcome = Outcome { offset, bytes: requested, ..Outcome::default() };
            assert_eq!(decoder.end(), Ok(Some(End::Returned { ticks: ended, outcome })));
        }
        assert!(matches!(decoder.record(), Ok(None)));
    }

    #[test]
    fn exits_round_trip((begin, end) in call(), ticket: Option<u64>, arguments: Vec<u8>) {
        let End::Returned { ticks, outcome } = end else { unreachable!() };
        let exit = Exit { outcome, requested: begin.requested, detail: begin.detail, ticket, file: begin.stack, arguments: &arguments };
        let times = [begin.ticks, ticks];
        let bytes = encode(2 * MAX_CALL_BYTES, |encoder| encoder.exit(Layer::MpiIo, times, &exit).unwrap());
        let Ok(Some(Record::Exit(layer, found_times, found))) = Decoder::new(&bytes).record() else {
            panic!("not an exit");
        };
        assert_eq!((layer, found_times, found), (Layer::MpiIo, times, exit));
    }

    #[test]
    fn stacks_round_trip(places: Vec<(Option<u32>, u64)>, was_cut: bool) {
        let places = places.into_iter().map(|(module, address)| CodeAddress { module, address });
        let bytes = encode(4096, |encoder| encoder.stack(places.clone(), was_cut).unwrap());
        let Ok(Some(Record::Stack { frames, cut })) = Decoder::new(&bytes).record() else {
            panic!("not a stack");
        };
        assert!(frames.eq(places));
        assert_eq!(cut, was_cut);
    }

    #[test]
    fn a_span_is_read_at_once_just_where_its_records_make_a_leaf(
        steps in prop::collection::vec((0..3, 0..3_u32, 0..2_u32, prop_oneof![0..100_u64, 0..20_000_u64, any::<u64>()]), 0..200)
    ) {
        const ID: u64 = 0;
        let bytes = encode(1 << 14, |encoder| {
            for &(kind, name, other, number) in &steps {
                let (name, value) = (NameRef::Known(name), Scalar::Integer(number as i64));
                match kind {
                    0 => encoder.enter(name, number),
                    1 => encoder.attribute(other.into(), 0, name, value),
                    _ => encoder.leave(other, number),
                }
                .unwrap();
            }
        });
        let mut decoder = Decoder::new(&bytes);
        for at in 0..steps.len() {
            let is_own = |it: &&(_, _, _, _)| matches!(it, (1, ..2, 0, _));
            let own = Vec::from_iter(steps[at + 1..].iter().take_while(is_own));
            let (mut fast, mut found) = (decoder.clone(), Vec::new());
            let leaf = fast.next_leaf_span(ID, &[0, 1], |key, value| found.push((key, value)));
            let mut slow = decoder.clone();
            match (steps[at], steps.get(at + 1 + own.len())) {
                ((0, name @ ..2, _, start), Some(&(2, _, 0, end))) => {
                    assert_eq!(leaf, Some((name, [start, end])));
                    let values = own.iter().map(|it| (it.1, Scalar::Integer(it.3 as i64)));
                    assert_eq!(found, Vec::from_iter(values));
                    (0..own.len() + 2).for_each(|_| _ = slow.next_span_record());
                }
                _ => assert_eq!(leaf, None),
            }
            let next: Result<Option<SpanRecord>, _> = slow.next_span_record();
            assert_eq!(format!("{:?}", fast.next_span_record()), format!("{next:?}"));
            decoder.next_span_record().unwrap();
        }
    }

    #[test]
    fn decoding_any_bytes_ends(bytes: Vec<u8>) {
        let mut decoder = Decoder::new(&bytes);
        let records = std::iter::from_fn(|| decoder.record().ok().flatten());
        assert!(records.take(bytes.len() + 1).count() <= bytes.len());
    }
}

#[test]
fn a_process_event_fits_whole_or_is_refused() {
    let event = ProcessEvent::Launched(Launch {
        pid: 77,
        program: b"make",
        search_path: b"/bin:/usr/bin",
        arguments: b"make\0-j2\0",
    });
    let mut fitted = 0;
    for capacity in 0..80 {
        let mut result = Err(Full);
        let bytes = encode(capacity, |encoder| {
            result = encoder.process_event(9, &event)
        });
        if result.is_ok() {
            let record = Decoder::new(&bytes).record();
            assert!(matches!(record, Ok(Some(Record::ProcessEvent(9, found))) if found == event));
            fitted += 1;
        }
    }
    assert!((1..80).contains(&fitted));
}

#[test]
fn operations_are_listed_in_number_order() {
    assert!(Op::ALL.iter().enumerate().all(|(n, op)| *op as usize == n));
}
