//! Cut and corrupt files.

use wakeline_sim_trace::{Format, Trace};

use crate::champsim::records;
use crate::fixture::*;

/// The instructions and loads, if the bytes read as a whole trace. Every error names the file.
fn whole(scratch: &Scratch, bytes: &[u8]) -> Option<(u64, u64)> {
    let error = match scratch.open(bytes).map(|trace| census(&trace)) {
        Ok(mut census) => match census.damage.pop() {
            None => return Some((census.total.instructions, census.total.loads)),
            Some(error) => error,
        },
        Err(error) => error,
    };
    let message = error.to_string();
    assert!(
        message.contains("sample") && message.contains("; "),
        "{message}"
    );
    None
}

#[test]
fn a_cut_file_never_passes_for_a_shorter_trace() {
    let scratch = Scratch::new();
    for (name, bytes) in containers(&looping(4)) {
        assert_eq!(whole(&scratch, &bytes), Some((20, 8)));
        for length in (0..bytes.len()).step_by(3) {
            // A container may lose its trailer alone.
            assert!(
                matches!(whole(&scratch, &bytes[..length]), None | Some((20, 8))),
                "{name} at {length}"
            );
        }
    }
}

#[test]
fn a_cut_file_gives_what_it_has() {
    let (scratch, plain) = (Scratch::new(), looping(20_000));
    // bzip2 and lz4 may hold such a file in one block.
    for (name, bytes) in containers(&plain)
        .into_iter()
        .filter(|it| !matches!(it.0, "bzip2" | "lz4"))
    {
        let census = census(&scratch.open(&bytes[..bytes.len() * 3 / 4]).unwrap());
        assert!(
            (40_000..100_000).contains(&census.total.instructions),
            "{name}: {census:?}"
        );
        assert!(census.damage[0].is_damage(), "{name}");
    }
}

#[test]
fn changed_bytes_never_panic_and_never_pass_a_checksum() {
    let scratch = Scratch::new();
    for plain in [looping(4), records(Format::ChampSim, 16)] {
        let expected = whole(&scratch, &plain);
        for (name, bytes) in containers(&plain) {
            for position in (0..bytes.len()).step_by(if name == "plain" { 1 } else { 5 }) {
                let mut changed = bytes.clone();
                changed[position] ^= [0x01, 0x20, 0xff][position % 3];
                let found = whole(&scratch, &changed);
                let is_checked = !matches!(name, "plain" | "lz4" | "zstd");
                assert!(
                    !is_checked || found.is_none() || found == expected,
                    "{name} at {position}"
                );
            }
        }
    }
}

#[test]
fn impossible_entries_end_the_intact_part() {
    let scratch = Scratch::new();
    for (entries, cause) in [
        (vec![(50, 0, 0)], "unknown type 50"),
        (vec![(10, 0, 0x10)], "has 0 bytes"),
        (vec![(10, 2, 0x10)], "0x10 has no bytes"),
        (vec![(47, 1, 0x90), (10, 2, 0x10)], "wrong length"),
        (vec![(47, 9, 0)], "too long"),
        (vec![(47, 8, 0); 9], "too long"),
        (vec![(17, 9, 0)], "bundle"),
        (vec![(0, 8, 0); 5000], "thousands of accesses"),
    ] {
        let census = census(
            &scratch
                .open(&thread(
                    7,
                    WITH_CODE,
                    &[loop_body(0, true), entries].concat(),
                ))
                .unwrap(),
        );
        assert_eq!(census.total.instructions, 5, "{cause}");
        assert!(
            census.damage[0].to_string().contains(cause),
            "{:?}",
            census.damage
        );
    }
}

#[test]
fn a_folder_names_its_unreadable_files_and_keeps_the_rest() {
    let scratch = Scratch::new();
    scratch.write("drmemtrace.app.7.trace", &looping(1));
    let empty = scratch.write("drmemtrace.app.8.trace.zip", b"");
    let cut = scratch.write("drmemtrace.app.9.trace", &looping(1)[..30]);
    let trace = Trace::open(scratch.path()).unwrap();
    assert_eq!(totals(&trace), [1, 5, 2, 2, 3]);
    assert_eq!(
        trace
            .unreadable()
            .iter()
            .map(|it| it.path())
            .collect::<Vec<_>>(),
        [empty, cut]
    );
}
