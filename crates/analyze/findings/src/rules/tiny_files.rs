//! Many files with little in each.

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class, TINY_FILE_BYTES};
use crate::library_time::Work;
use crate::load::{Figures, Load};

pub(super) const RULE: Rule = Rule {
    name: "tiny_files",
    title: "Many tiny files",
    judge,
};

/// Fewer files could all be kept open, which is a matter for the rule on repeated opens.
const MIN_FILES: f64 = 100.0;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let opens = group.load(&[Class::TinyOpen]);
    let transfers = group.load(&[Class::TinyTransfer]);
    let files = group.files.count.value() as f64;
    // The files of a site that mostly opens large ones say nothing about its tiny ones.
    let are_mostly_tiny = opens.calls > group.load(&[Class::Open, Class::Other]).calls;
    // Another thread or a child may have moved much more through the same descriptors.
    let moved = group.files.bytes_read + group.files.bytes_written;
    let are_mostly_tiny = are_mostly_tiny && moved <= opens.calls * 4.0 * TINY_FILE_BYTES as f64;

    let load = Load {
        ns: opens.ns + transfers.ns,
        ..opens
    };
    let Figures {
        calls,
        mean_bytes,
        mean_ns,
        ..
    } = load.figures();
    let reason = match opens.bytes > 0.0 {
        true => format!("{calls} opens are for only {mean_bytes} each, at {mean_ns} a file."),
        false => format!("{calls} opens make files that stay empty, at {mean_ns} a file."),
    };
    (files.min(opens.calls) >= MIN_FILES && are_mostly_tiny).then(|| Diagnosis {
        claims: shares(&[Class::TinyOpen, Class::TinyTransfer], 1.0),
        work: shares(Work::ALL, opens.calls / group.total.calls),
        saving_ns: opens.ns + group.overhead_ns(transfers),
        ..Diagnosis::new(Problem::TinyFiles, load, reason)
    })
}
