//! The calls and bytes that programs pass to stdio.

use super::export;
use crate::support::Scratch;

#[test]
fn every_byte_that_passes_through_a_stream_is_counted_once() {
    let scratch = Scratch::new();
    let program = scratch.compile("darshan/streams.c", &["-fno-builtin"]);
    let text = export(&scratch.job(program).trace_unchanged(), &[]).read(&["darshan", "counters"]);
    let total = |file: &str, counter: &str| -> u64 {
        let rows = text.lines().map(|line| Vec::from_iter(line.split('\t')));
        let key = [format!("STDIO_{counter}"), scratch.logged(file)];
        let rows = rows.filter(|row| row.len() > 5 && [row[3], row[5]] == key);
        rows.map(|row| row[4].parse::<u64>().unwrap()).sum()
    };
    let counters = [
        "WRITES",
        "BYTES_WRITTEN",
        "READS",
        "BYTES_READ",
        "MAX_BYTE_READ",
    ];
    for (file, expected) in [
        ("threads", [400_000, 1_200_000, 1, 7, 6]),
        ("lines", [2, 11, 3, 11, 10]),
        ("large", [4, (9 << 20) + 1, 1, 2, 1]),
    ] {
        assert_eq!(
            counters.map(|counter| total(file, counter)),
            expected,
            "{file}"
        );
    }
    // No interposer sees an inline macro, so only its bytes are known.
    let bytes = ["BYTES_WRITTEN", "BYTES_READ"].map(|counter| total("inline", counter));
    assert_eq!(bytes, [10_000; 2]);
}
