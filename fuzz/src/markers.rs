//! Span markers in text. The input is the file itself.

use std::fs;
use std::path::Path;

use crate::reading::{fixtures, read_all};

pub fn seeds(_: &Path) -> Vec<Vec<u8>> {
    let logs = fixtures("crates/formats/markers/tests/fixtures", "log").into_iter();
    let mut seeds: Vec<_> = logs.map(|path| fs::read(path).unwrap()).collect();
    let line = "[STRACE] v=1 pid=7 tid=7 inv=1 hid=0 depth=0 name=a%20b ts=5 dur=20 rank=1 k=v";
    let utf16 = format!("\u{feff}{line}\r\n");
    seeds.push(utf16.encode_utf16().flat_map(u16::to_le_bytes).collect());
    seeds.push(format!("{{\"log\":\"\\u001b[1m{line}\\n\"}}\n").into_bytes());
    seeds
}

pub fn parse(input: &[u8], folder: &Path) -> usize {
    let mut visited = 0;
    let tally = wakeline_markers::read(input, |marker| {
        visited += 1;
        marker.name.decoded();
        (marker.attributes()).for_each(|(key, value)| _ = (key.decoded(), value.decoded()));
    });
    assert_eq!(tally.markers, visited);
    let path = folder.join("log");
    fs::write(&path, input).unwrap();
    read_all(&path)
}
