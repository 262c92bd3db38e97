//! The recorder counts what it writes, and the log is held against that count.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;

use wakeline_spool_format::{Decoder, Header, Record, SegmentHeader, Slot};

use super::{entries, gap_detail, gap_reasons, own_spool, recover, report_json};
use crate::support::Scratch;

/// Cuts a segment off before its last call.
fn remove_last_call(records: &Path) {
    let bytes = fs::read(records).unwrap();
    // SAFETY: the file is longer than a header, for which any bytes are valid.
    let header = unsafe { bytes.as_ptr().cast::<Header>().read_unaligned() };
    let geometry = header.geometry().unwrap();
    let last_call = |slot| {
        let start = geometry.extent(Slot(slot)).start as usize;
        let field = start + SegmentHeader::COMMITTED_AT;
        let length = u32::from_ne_bytes(*bytes[field..].first_chunk()?);
        let mut decoder = Decoder::new(&bytes[start + SegmentHeader::BYTES..][..length as usize]);
        let positions = std::iter::from_fn(|| {
            let position = length - decoder.rest().len() as u32;
            Some((position, decoder.record().unwrap()?))
        });
        let calls = positions.filter(|(_, record)| matches!(record, Record::Begin(_)));
        Some((field, calls.last()?.0))
    };
    let (field, shorter) = (0..geometry.slot_count() as u32)
        .find_map(last_call)
        .unwrap();
    let file = File::options().write(true).open(records).unwrap();
    file.write_all_at(&shorter.to_ne_bytes(), field as u64)
        .unwrap();
}

#[test]
fn a_record_that_goes_missing_is_found_out() {
    let scratch = Scratch::in_memory();
    let script = "exec > out; kill -KILL $PPID; echo 1 > a; echo 2 > b";
    let job = scratch.job("sh").args(["-c", script]);
    let job = job.run_flags(own_spool(&scratch));
    job.run_flags(["--spool-limit", "1M"]).trace_any_ending();
    let counts = |log| {
        let calls = report_json(log)["accounting"][0].take();
        ["attempted", "recorded", "dropped"].map(|key| calls[key].as_u64().unwrap())
    };
    // The shell's pipes close a moment before it is gone.
    let whole = super::eventually(|| {
        Some(recover(&scratch, "whole.wake")).filter(|log| gap_reasons(log) == ["recovered"])
    });
    let [made, ..] = counts(&whole);
    assert_eq!(counts(&whole), [made, made, 0]);

    remove_last_call(&entries(&scratch.path("spools"))[0].join("records"));
    let cut = recover(&scratch, "cut.wake");
    assert_eq!(counts(&cut), [made, made - 1, 0]);
    assert!(gap_detail(&cut, "lost").starts_with("1 I/O call "));
    let text = cut.read(&["info"]);
    assert!(text.contains(&format!("{made} attempted, but")), "{text}");
}
