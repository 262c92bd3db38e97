//! What is written reads back, within the size that a pipe keeps whole.

use std::fmt::Display;

use proptest::prelude::*;
use wakeline_markers::{Line, MAX_MARKER_BYTES, NewMarker, Numbers};

use crate::{Owned, read_all};

const LARGEST: Numbers = Numbers {
    pid: u32::MAX,
    tid: u64::MAX,
    inv: u64::MAX,
    depth: u32::MAX,
    start_ns: u64::MAX,
    duration_ns: u64::MAX,
};

fn written(prefix: &str, marker: &Owned) -> String {
    let attributes: Vec<_> = (marker.attributes.iter())
        .map(|(key, value)| (key.as_str(), value as &dyn Display))
        .collect();
    let mut line = Line::new();
    line.push(prefix.as_bytes());
    line.finish_with_marker(&NewMarker {
        numbers: marker.numbers,
        hid: 0,
        name: &marker.name,
        clock: marker.clock.as_deref(),
        rank: marker.rank,
        in_round_zero: marker.round == Some(0),
        attributes: &attributes,
    });
    String::from_utf8(line.bytes().unwrap().to_vec()).unwrap()
}

#[test]
fn the_fields_are_in_order_and_encoded() {
    let marker = Owned {
        name: "größe [a=1%]\n\u{2028}".into(),
        rank: Some(12),
        round: Some(0),
        attributes: vec![("clk".into(), "a b".into()), ("dur".into(), "9".into())],
        ..Owned::default()
    };
    let text = written("> ", &marker);
    let expected = "> [STRACE] v=1 pid=0 tid=0 inv=0 hid=0 depth=0 \
        name=größe%20%5Ba%3D1%25%5D%0A%E2%80%A8 ts=0 dur=0 rank=12 round=0 %63lk=a%20b dur=9\n";
    assert_eq!(text, expected);
    assert_eq!(read_all(text.as_bytes()).0, [marker]);
}

#[test]
fn an_attribute_is_whole_or_left_out_at_every_size() {
    let mut longest = 0;
    for size in 0..MAX_MARKER_BYTES + 10 {
        let big = ("big".to_owned(), "x".repeat(size));
        let marker = Owned {
            attributes: vec![big.clone()],
            ..Owned::default()
        };
        let text = written("", &marker);
        longest = longest.max(text.len());
        let is_whole = text.ends_with(&format!(" dur=0 big={}\n", big.1));
        assert!(is_whole || size > 4000 && text.ends_with(" dur=0 truncated=1\n"));
    }
    assert!((4080..=MAX_MARKER_BYTES).contains(&longest));
}

#[test]
fn overlong_texts_are_cut_and_the_times_keep_their_meaning() {
    for unit in ["x", " ", "😀"] {
        let marker = Owned {
            numbers: LARGEST,
            name: unit.repeat(5000),
            clock: Some(unit.repeat(5000)),
            rank: Some(u32::MAX),
            round: Some(0),
            attributes: vec![("a".into(), String::new()); 2000],
        };
        let text = written(&"p".repeat(5000), &marker);
        assert!(text.len() <= MAX_MARKER_BYTES && text.ends_with(" truncated=1\n"));
        let read = read_all(text.as_bytes()).0.remove(0);
        assert_eq!((read.numbers, read.rank), (LARGEST, marker.rank));
        assert!(read.name.len() > 800 && marker.name.starts_with(&read.name));
        assert!(read.clock.unwrap().starts_with(unit));
    }
}

proptest! {
    #[test]
    fn any_marker_reads_back(
        (pid, tid, inv, depth, start_ns, duration_ns) in any::<(u32, u64, u64, u32, u64, u64)>(),
        name in "(?s).{0,40}",
        clock in prop::option::of("(?s).{0,10}"),
        rank in any::<u32>(),
        attributes in prop::collection::vec(("(?s).{1,10}", "(?s).{0,20}"), 0..8),
    ) {
        let numbers = Numbers { pid, tid, inv, depth, start_ns, duration_ns };
        let round = (inv > 0).then_some(inv);
        let marker = Owned { numbers, name, clock, rank: Some(rank), round, attributes };
        let text = written("", &marker);
        prop_assert!(!text.trim_end_matches('\n').contains(char::is_control));
        prop_assert_eq!(read_all(text.as_bytes()).0, [marker]);
    }
}
