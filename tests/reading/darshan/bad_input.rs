//! Damaged logs and other files, through the commands and through the analyses.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};
use wakeline_findings::summarize;
use wakeline_summary::{Filter, TimeOrder};

use super::job::{self, Traced};
use super::{STORED, json, reasons, run};

const COMMANDS: [&str; 5] = [
    "report",
    "events",
    "info",
    "darshan counters",
    "darshan dxt",
];

#[test]
fn what_cannot_be_read_is_named_by_every_command() {
    // One stored deflate block in a gzip file.
    let old = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\0\x10\0\xef\xff2.05\0\0\0\0\x37\x35\x64\0\0\0\0\0";
    let cases: [(&[u8], &str); 5] = [
        (b"", "it is empty"),
        (old, "old format 2.05"),
        (b"\x7fELF\x02\x01\x01\0", "a program"),
        (&STORED[..100], "header is cut short"),
        (&STORED[..1340], "job region is cut short"),
    ];
    for (bytes, words) in cases {
        for command in COMMANDS {
            let ran = run(bytes, command);
            assert!(
                ran.code == 1 && ran.err.contains(words) && ran.out.is_empty(),
                "{ran:?}"
            );
        }
    }
    let ran = run(
        include_bytes!("../../fixtures/format-1.wake"),
        "darshan dxt",
    );
    assert!(
        ran.code == 1 && ran.err.contains("export --to darshan"),
        "{ran:?}"
    );
}

#[test]
fn a_damaged_region_is_a_warning_and_the_rest_is_read() {
    let mut corrupt = STORED.to_vec();
    *corrupt.last_mut().unwrap() ^= 1;
    for (log, words) in [
        (&STORED[..STORED.len() - 50], "is cut short"),
        (&corrupt, "is corrupt"),
    ] {
        for command in COMMANDS.iter().filter(|it| **it != "darshan counters") {
            let ran = run(log, command);
            assert!(
                ran.code == 0 && ran.err.contains(&format!("DXT_MPIIO region {words}")),
                "{ran:?}"
            );
            assert_eq!(run(log, &format!("{command} --strict")).code, 1);
        }
        let totals = &json(run(log, "report --json"))["totals"];
        assert!(
            totals["bytes_written"] == 4050 && totals["seconds"] == 2.875,
            "{totals}"
        );
        assert_eq!(json(run(log, "info --json"))["whole"], false);
    }
}

#[test]
fn an_unknown_module_is_named() {
    let mut log = STORED.to_vec();
    let slot = |number: usize| 48 + 16 * number;
    log.copy_within(slot(1)..slot(2), slot(33));
    assert_eq!(
        reasons(&json(run(&log, "report --json"))),
        ["unknown_section"]
    );
    for command in COMMANDS {
        let ran = run(&log, command);
        assert!(
            ran.code == 0 && (ran.out + &ran.err).contains("Module 33 "),
            "{command}"
        );
    }
}

#[test]
fn no_counter_and_no_changed_byte_breaks_the_analyses() {
    let mut runner = TestRunner::new(Config {
        cases: 300,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..Config::default()
    });
    let word = prop_oneof![
        select(vec![-1, i64::MIN, i64::MAX, 0x7fe << 52]),
        any::<i64>()
    ];
    let changes = (
        vec(any::<Index>(), 0..2),
        vec((any::<Index>(), word), 0..200),
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    let outcome = runner.run(&changes, |(bytes, counters)| {
        let mut records = job::records();
        for (nth, (at, word)) in counters.into_iter().enumerate() {
            let record = &mut records[nth % 4];
            *at.get_mut(&mut record.integers) = word;
            *at.get_mut(&mut record.floats) = f64::from_bits(word.cast_unsigned());
        }
        let mut log = job::finish(job::begin(b"/data/shared"), &records, Traced::All);
        bytes.iter().for_each(|at| *at.get_mut(&mut log) ^= 0x41);
        std::fs::write(&file, log).unwrap();
        let Ok(input) = wakeline_input::open(file.path()) else {
            prop_assert!(!bytes.is_empty());
            return Ok(());
        };
        let (source, filter) = (input.source(), Filter::default());
        let summary = summarize(source, &filter, &|_| {});
        let events = TimeOrder::new(source, &filter, &|_| {}).count() as u64;
        prop_assert!(events <= summary.totals.calls && events == summary.runs[0].events);
        prop_assert!(!bytes.is_empty() || events == 12);
        wakeline_report::write_report_json(&mut std::io::sink(), &summary).unwrap();
        Ok(())
    });
    outcome.unwrap();
}
