//! Starting part of the way into a trace.

use wakeline_memtrace::Kind;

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
            assert_eq!(
                rest(trace.streams()[0].read_after(skip as u64).unwrap()),
                expected,
                "{skip}"
            );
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
