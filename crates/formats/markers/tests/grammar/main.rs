//! The grammar, both ways.

mod reading;
mod writing;

use std::io::Read;

use wakeline_markers::{Numbers, Tally};

/// A marker that owns its texts.
#[derive(Clone, Debug, Default, PartialEq)]
struct Owned {
    numbers: Numbers,
    name: String,
    clock: Option<String>,
    rank: Option<u32>,
    round: Option<u64>,
    attributes: Vec<(String, String)>,
}

fn read_all(input: impl Read) -> (Vec<Owned>, Tally) {
    let mut markers = Vec::new();
    let tally = wakeline_markers::read(input, |marker| {
        let attributes = marker.attributes();
        markers.push(Owned {
            numbers: marker.numbers,
            name: marker.name.decoded().into(),
            clock: marker.clock.map(|clock| clock.decoded().into()),
            rank: marker.rank,
            round: marker.round,
            attributes: (attributes.map(|(k, v)| (k.decoded().into(), v.decoded().into())))
                .collect(),
        });
    });
    assert_eq!(tally.markers, markers.len() as u64);
    (markers, tally)
}
