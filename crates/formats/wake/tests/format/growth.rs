//! Logs that later releases may write.

use wakeline_model::Op;
use wakeline_wake::{Error, is_log, resume};

use crate::support::raw::{self, Section, numbers};
use crate::support::{file_of, read, sample};

#[test]
fn a_newer_format_says_so() {
    let mut log = sample::log();
    log.splice(..16, raw::file_header(2));
    assert!(is_log(&log));
    let error = read(&log).err().unwrap().to_string();
    assert!(error.contains("format 2") && error.contains("newer") && error.contains("upgrade"));
    let resumed = resume(&file_of(&log), Vec::new());
    assert!(matches!(resumed, Err(Error::NewerFormat { version: 2 })));
}

#[test]
fn unknown_kinds_versions_and_codecs_are_skipped_and_reported() {
    let changes: [fn(&mut Section); 3] =
        [|it| it.kind = 900, |it| it.version = 2, |it| it.codec = 9];
    let original = raw::body(&sample::log());
    for change in changes {
        for at in 0..original.len() {
            let mut sections = original.clone();
            change(&mut sections[at]);
            let reading = read(&raw::seal(&sections)).unwrap();
            assert!(reading.has_gap("unknown_section", "upgrade"));
            assert!(reading.reader.is_whole() && !reading.is_damaged());
            let expected = if original[at].kind == raw::EVENTS {
                60
            } else {
                90
            };
            assert_eq!(reading.events.len(), expected);
        }
    }
}

#[test]
fn unknown_sections_are_listed_verified_and_kept_by_resume() {
    let mut sections = raw::body(&sample::log());
    sections.insert(0, Section::new(900, &[], b"later".to_vec()));
    let mut log = raw::seal(&sections);
    let copy = resume(&file_of(&log), Vec::new())
        .unwrap()
        .writer
        .finish()
        .unwrap();
    assert_eq!(
        read(&copy).unwrap().reader.sections().last().unwrap().kind,
        "kind_900"
    );
    log[16 + 30] ^= 1;
    assert_eq!(read(&log).unwrap().reader.verify().len(), 1);
}

#[test]
fn added_columns_and_trailing_fields_are_passed_over() {
    let mut sections = raw::body(&sample::log());
    for section in &mut sections {
        // The zeros are for what these sections leave off: how many names, objects and arguments they use.
        section.summary.extend([0, 0, 0, 77]);
        // The same for the run's waits, job and rules, each account's count and the calls left out.
        let absent = match section.kind {
            raw::RUN => 3,
            // And for each frame's text.
            raw::SYMBOLS => (sample::catalog().locations.iter())
                .map(|it| it.frames.len())
                .sum(),
            raw::STATUS => sample::catalog().accounting.len() + 1,
            _ => 0,
        };
        section.edit(|payload| payload.extend(vec![0; absent]));
        section.edit(|payload| payload.extend(numbers(&[500, 3, 1, 2, 3])));
    }
    let mut reading = read(&raw::seal(&sections)).unwrap();
    assert_eq!(reading.catalog.left_out.take(), Some(Vec::new()));
    assert_eq!(reading.catalog, sample::catalog());
    assert_eq!(reading.events, sample::events());
}

#[test]
fn unknown_ops_and_layers_read_as_other() {
    let calls = b"\x01f\x05posix\x04warp\x01g\x04warp\x05write".to_vec();
    let reading = read(&raw::seal(&[Section::new(raw::CALLS, &[0, 2], calls)])).unwrap();
    let ops: Vec<_> = reading.catalog.calls.iter().map(|call| call.op).collect();
    assert_eq!(ops, [Op::Other; 2]);
    assert!(reading.has_gap("unknown_section", "layer \"warp\""));
}
