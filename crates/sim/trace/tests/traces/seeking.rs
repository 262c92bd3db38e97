//! Starting part of the way into a trace.

use wakeline_sim_trace::{Instruction, Kind};

use crate::fixture::*;

/// Four chunks of ten fetched instructions.
fn chunks() -> Vec<Vec<u8>> {
    let chunk = |number: u64| {
        let start = match number {
            0 => [opening(7, WITH_CODE, 7), vec![(28, 20, 10)]].concat(),
            _ => vec![(28, 22, 99), (28, 2, 1 << 53), (28, 3, 0)],
        };
        let end = if number == 3 {
            ENDING.to_vec()
        } else {
            vec![(28, 21, number)]
        };
        pack(
            &[
                start,
                loop_body(2 * number, true),
                loop_body(2 * number + 1, false),
                end,
            ]
            .concat(),
        )
    };
    (0..4).map(chunk).collect()
}

#[test]
fn a_seek_to_any_point_gives_the_rest_of_a_linear_read() {
    let (scratch, chunks) = (Scratch::new(), chunks());
    let members: Vec<_> = chunks.iter().map(Vec::as_slice).collect();
    let whole = scratch.instructions(&chunks.concat());
    let fetched: Vec<_> = (0..whole.len())
        .filter(|&it| whole[it].kind != Kind::Repeat)
        .collect();
    assert_eq!(fetched.len(), 40);
    let options = Default::default();
    for bytes in [
        zipped(&members, options),
        zipped_as_stream(&members, options),
        chunks.concat(),
    ] {
        let trace = scratch.open(&bytes).unwrap();
        for skip in 0..60 {
            let expected = &whole[fetched.get(skip).copied().unwrap_or(whole.len())..];
            let mut found = rest(trace.streams()[0].read_after(skip as u64).unwrap());
            // Bytes that are old to the linear read may be new after a seek.
            for (found, expected) in found.iter_mut().zip(expected) {
                found.new_code &= expected.new_code;
            }
            assert_eq!(found, expected, "{skip}");
        }
    }
}

#[test]
fn a_seek_does_not_unpack_the_chunks_that_it_passes() {
    let (scratch, mut chunks) = (Scratch::new(), chunks());
    chunks[1].fill(0xff);
    let members: Vec<_> = chunks.iter().map(Vec::as_slice).collect();
    let trace = scratch.open(&zipped(&members, Default::default())).unwrap();
    assert!(trace.streams()[0].read_after(15).err().unwrap().is_damage());
    let mut reader = trace.streams()[0].read_after(25).unwrap();
    assert!(reader.advance().unwrap());
    assert_eq!(reader.instruction().accesses[0].address, 0x10_0000 + 5 * 72);
    assert_eq!(reader.code().unwrap(), [0x48, 0x8b, 0x03]);
}

#[test]
fn skimming_in_any_steps_gives_the_addresses_of_a_linear_read() {
    let scratch = Scratch::new();
    // Longer than the reader's buffer.
    let bytes = looping(2000);
    let touches_of = |instruction: &Instruction| {
        let fetch = (
            instruction.kind != Kind::Repeat,
            instruction.pc,
            instruction.length.into(),
        );
        let data = instruction
            .accesses
            .iter()
            .map(|it| (false, it.address, it.size));
        Vec::from_iter([fetch].into_iter().chain(data))
    };
    let whole = scratch.instructions(&bytes);
    let expected = Vec::from_iter(whole.iter().flat_map(touches_of));
    for most in [1, 2, 3, 1000] {
        let mut reader = scratch.open(&bytes).unwrap().streams()[0].read().unwrap();
        let (mut all, mut some, mut position, mut skimmed) = (Vec::new(), Vec::new(), 0, 0);
        loop {
            let count = reader.skim(most, &mut some, |it| (it.is_fetch, it.address, it.size));
            assert!(count <= most);
            all.append(&mut some);
            (position, skimmed) = (position + count as usize, skimmed + count);
            if !reader.advance().unwrap() {
                break;
            }
            assert_eq!(*reader.instruction(), whole[position]);
            all.extend(touches_of(&whole[position]));
            position += 1;
        }
        assert!(all == expected && skimmed > 1000, "{most}: {skimmed}");
    }
}
