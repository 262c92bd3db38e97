//! Seeded changes to a log that has every module.

use std::collections::HashSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use wakeline_darshan::Log;

use crate::raw::{BZIP2, PLAIN, Raw, ZLIB, print, rows};

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    })
}

fn everything(compression: u8) -> Raw {
    Raw {
        compression,
        ..Raw::of_everything()
    }
}

#[test]
fn a_changed_compressed_module_gives_no_wrong_row_and_loses_none_silently() {
    for raw in [ZLIB, BZIP2].map(everything) {
        let (bytes, log) = (raw.bytes(), raw.open());
        let (whole, _) = print(&log);
        // A segment's last columns depend on another module, Lustre's.
        let own_part =
            |row: &str| row[..if row.starts_with(' ') { 88 } else { row.len() }].to_owned();
        let true_rows: HashSet<_> = rows(&whole).into_iter().map(own_part).collect();
        let start = log.header().names.end() as usize;
        let outcome = runner(100).run(&vec((any::<Index>(), 1u8..), 1..4), |changes| {
            let mut bytes = bytes.clone();
            for (at, bits) in changes {
                *at.get_mut(&mut bytes[start..]) ^= bits;
            }
            let (text, damage) = print(&Log::from_bytes(bytes).unwrap());
            prop_assert!(
                rows(&text)
                    .into_iter()
                    .all(|row| true_rows.contains(&own_part(row)))
            );
            prop_assert!(!damage.is_empty() || text == whole);
            Ok(())
        });
        outcome.unwrap();
    }
}

/// With no checksum in the way, these values reach every parser and every sum.
#[test]
fn any_word_of_an_uncompressed_log_may_be_anything() {
    let mut raw = everything(PLAIN);
    // These have one size whatever they hold, and would take most of the changes.
    raw.modules
        .retain(|(slot, ..)| ![4, 6, 13, 14].contains(slot));
    let bytes = raw.bytes();
    let extremes = [
        0,
        1,
        -1,
        i64::MIN,
        i64::MAX,
        1 << 16,
        1 << 36,
        f64::INFINITY.to_bits() as i64,
    ];
    let word = prop_oneof![
        proptest::sample::select(extremes.to_vec()),
        0..5000i64,
        any::<i64>()
    ];
    let outcome = runner(600).run(&vec((any::<Index>(), word), 1..30), |changes| {
        let mut bytes = bytes.clone();
        for (at, word) in changes {
            *at.get_mut(bytes.as_chunks_mut().0) = word.to_le_bytes();
        }
        match Log::from_bytes(bytes) {
            Err(error) => prop_assert!(error.to_string().contains("; "), "no next step: {error}"),
            Ok(log) => {
                for row in rows(&print(&log).0) {
                    prop_assert!(
                        row.starts_with(" X_") || row.split('\t').count() == 8,
                        "{row}"
                    );
                }
            }
        }
        Ok(())
    });
    outcome.unwrap();
}
