//! ChampSim's records.

use wakeline_sim_trace::{AccessKind, Format, Kind};

use crate::fixture::*;

/// Destinations, sources, and what they make of a record.
const CASES: [([u8; 2], [u8; 4], Kind); 8] = [
    ([3, 0], [4, 5, 0, 0], Kind::Plain),
    ([26, 0], [26, 0, 0, 0], Kind::Jump),
    ([26, 0], [3, 0, 0, 0], Kind::IndirectJump),
    ([26, 0], [26, 25, 0, 0], Kind::Conditional),
    ([26, 0], [26, 9, 0, 0], Kind::Conditional),
    ([26, 6], [26, 6, 0, 0], Kind::Call),
    ([6, 26], [26, 6, 3, 0], Kind::IndirectCall),
    ([26, 6], [6, 0, 0, 0], Kind::Return),
];

pub fn records(format: Format, count: usize) -> Vec<u8> {
    let (size, sources_at, stores_at, loads_at) = match format {
        Format::ChampSim => (64, 12, 16, 32),
        _ => (96, 14, 24, 56),
    };
    let record = |number: usize| {
        let (destinations, sources, kind) = CASES[number % CASES.len()];
        let mut record = vec![0; size];
        let mut put = |at: usize, bytes: &[u8]| record[at..][..bytes.len()].copy_from_slice(bytes);
        put(0, &(0x40_0000 + 32 * number as u64).to_le_bytes());
        put(
            8,
            &[(kind != Kind::Plain).into(), (sources[1] == 25).into()],
        );
        put(10, &destinations);
        put(sources_at, &sources);
        if kind == Kind::Plain {
            put(stores_at + 8, &0x5000_u64.to_le_bytes());
            put(loads_at + 24, &0x6000_u64.to_le_bytes());
        }
        record
    };
    (0..count).flat_map(record).collect()
}

#[test]
fn both_layouts_are_recognised_in_every_container() {
    let scratch = Scratch::new();
    for format in [Format::ChampSim, Format::ChampSimCloudSuite] {
        for (name, bytes) in containers(&records(format, 4000)) {
            let trace = scratch.open(&bytes).unwrap();
            assert_eq!(
                (trace.header().format, totals(&trace)),
                (format, [1, 4000, 0, 500, 500]),
                "{name}"
            );
        }
    }
}

#[test]
fn registers_give_the_kind_and_the_next_record_the_target() {
    let scratch = Scratch::new();
    let bytes = records(Format::ChampSim, 8);
    let found = scratch.instructions(&bytes);
    assert_eq!(
        found.iter().map(|it| it.kind).collect::<Vec<_>>(),
        CASES.map(|case| case.2)
    );
    assert_eq!(
        found
            .iter()
            .map(|it| u8::from(it.taken))
            .collect::<Vec<_>>(),
        [0, 1, 1, 1, 0, 1, 1, 1]
    );
    assert_eq!(
        (found[1].successor, found[7].successor),
        (Some(0x40_0040), None)
    );
    let accesses: Vec<_> = found[0]
        .accesses
        .iter()
        .map(|it| (it.kind, it.address))
        .collect();
    assert_eq!(
        accesses,
        [(AccessKind::Load, 0x6000), (AccessKind::Store, 0x5000)]
    );

    let cut = census(&scratch.open(&bytes[..bytes.len() - 9]).unwrap());
    assert_eq!((cut.total.instructions, cut.damage.len()), (7, 1));
}
