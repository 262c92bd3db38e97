//! Logs that are cut, corrupt, too large, or no logs.

use std::io::Write;

use wakeline_darshan::{Error, Fault, Log, Module, Region, limits};

use crate::raw::{BZIP2, Field, PLAIN, Raw, ZLIB};
use crate::raw::{counting, floats, integers, padded, print, record, rows, trace};

fn message(bytes: &[u8]) -> String {
    Log::from_bytes(bytes.to_vec()).unwrap_err().to_string()
}

fn only_fault(raw: &Raw) -> Fault {
    let (text, mut damage) = print(&raw.open());
    assert_eq!(rows(&text), [""; 0]);
    damage.dedup();
    assert_eq!(damage.len(), 1, "{damage:?}");
    damage.remove(0).fault
}

#[test]
fn what_is_no_readable_log_is_named() {
    assert!(message(b"").contains("is empty"));
    assert!(message(b"# darshan log version: 3.41\n").contains("not a Darshan log"));
    let (mut gzip, mut bzip2) = (Vec::new(), Vec::new());
    flate2::write::GzEncoder::new(&mut gzip, Default::default())
        .write_all(b"2.05\0\0\0\0")
        .unwrap();
    bzip2::write::BzEncoder::new(&mut bzip2, Default::default())
        .write_all(b"1.23\0\0\0\0")
        .unwrap();
    assert!(message(&gzip).contains("old format 2.05"));
    assert!(message(&bzip2).contains("old format 1.23"));
    let mut later = Raw::of_everything().bytes();
    later[0] = b'4';
    assert!(message(&later).contains("version \"4.41\""));
}

#[test]
fn a_cut_anywhere_gives_a_beginning_of_the_rows_and_says_so() {
    for compression in [ZLIB, BZIP2, PLAIN] {
        let mut raw = Raw::of(9, 2, vec![counting(14, 15); 2]);
        (raw.version, raw.compression) = ("3.21", compression);
        raw.modules[0].0 = 8;
        raw.modules.push((9, 1, vec![trace(4, false); 2]));
        let (bytes, (whole, _)) = (raw.bytes(), print(&raw.open()));
        let mut most = 0;
        for size in 5..bytes.len() {
            match Log::from_bytes(bytes[..size].to_vec()) {
                Err(Error::Damaged(damage)) => {
                    let region = if size < 360 {
                        Region::Header
                    } else {
                        Region::Job
                    };
                    assert_eq!((damage.region, damage.fault), (region, Fault::Cut));
                }
                log => {
                    let (text, damage) = print(&log.unwrap());
                    assert!(!damage.is_empty() && damage.iter().all(|it| it.fault == Fault::Cut));
                    assert!(rows(&whole).starts_with(&rows(&text)), "{size}");
                    assert!(rows(&text).len() >= most, "{size}");
                    most = rows(&text).len();
                }
            }
        }
        assert!(most > 2 * 29 + 4, "{most}");
    }
}

#[test]
fn a_stream_that_fails_its_checksum_gives_nothing_and_spoils_no_other() {
    let mut raw = Raw::of(10, 1, vec![trace(5, false), trace(20_000, false)]);
    raw.modules.insert(0, (9, 2, vec![counting(14, 15)]));
    let mut bytes = raw.bytes();
    *bytes.last_mut().unwrap() ^= 1;
    let (text, damage) = print(&Log::from_bytes(bytes).unwrap());
    assert_eq!(rows(&text).len(), 29 + 5);
    assert_eq!(damage[0].region, Region::Module(Module::DxtPosix));
    assert!(
        damage[0]
            .to_string()
            .contains("DXT_POSIX region is corrupt")
    );
}

#[test]
fn counts_past_their_limits_are_refused() {
    for count in [-2, limits::SEGMENTS.cast_signed() + 1, i64::MAX] {
        let cases = [
            (
                10,
                1,
                record(&[integers([0]), padded("", 64), integers([1, count])]),
            ),
            (15, 1, record(&[floats([1]), integers([count, 0, 0])])),
            (8, 1, record(&[integers([1, 1, 1, 1, count])])),
            (8, 2, record(&[integers([1, count])])),
            (12, 1, record(&[integers([i64::MAX; 5]), floats(1..=4)])),
        ];
        for (slot, version, fields) in cases {
            let fault = only_fault(&Raw::of(slot, version, vec![fields]));
            assert!(matches!(fault, Fault::Count { .. }), "{slot}: {fault}");
        }
        let raw = Raw {
            nprocs: count,
            ..Raw::of_everything()
        };
        assert!(message(&raw.bytes()).contains(&format!("job region claims {count} ranks")));
    }
}

#[test]
fn a_region_that_expands_too_far_is_refused() {
    let zeros = Field::Bytes(vec![0; limits::RATIO_FREE_BYTES as usize + (1 << 20)]);
    assert_eq!(only_fault(&Raw::of(1, 4, vec![vec![zeros]])), Fault::Ratio);
}

#[test]
fn records_of_an_unknown_version_are_refused() {
    for found in [0, 5] {
        let fault = only_fault(&Raw::of(1, found, vec![counting(69, 17)]));
        assert_eq!(fault, Fault::Version { found, newest: 4 });
    }
}
