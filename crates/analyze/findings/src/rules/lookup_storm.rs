//! Lookups that repeat or fail.
//!
//! One lookup of each of many files that exist is no finding: nothing shows it to be needless.

use wakeline_model::Op;
use wakeline_summary::Amount;

use super::Diagnosis;
use crate::group::{CallGroup, Class};
use crate::caller::{Language, Library};

const MIN_LOOKUPS_A_FILE: f64 = 2.0;
/// Any program probes a few names, and on a slow file system those add up.
const STORM: f64 = 100.0;

pub(super) fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let (missing, found) = (
        group.load(&[Class::Missing]),
        group.load(&[Class::Plain]),
    );
    let are_repeated = found.calls > 0.0 && found.calls >= group.distinct * MIN_LOOKUPS_A_FILE;
    let needless = match group.call.op {
        Op::Stat if are_repeated => 1.0 - group.distinct / found.calls,
        Op::Stat | Op::Open => 0.0,
        _ => return None,
    };
    let repeated = found.times(needless);
    let mostly_fail = missing.ns > repeated.ns;
    (missing.calls + repeated.calls >= STORM).then(|| Diagnosis {
        claims: vec![(Class::Missing, 1.0), (Class::Plain, needless)],
        load: missing + found,
        saving_ns: missing.ns + repeated.ns,
        reason: match mostly_fail {
            true => "{failed} lookups find nothing, and take {mean_ns} each.",
            false => "{calls} lookups keep asking about the same files, and take {mean_ns} each.",
        },
        evidence: vec![
            ("failed", Amount::Count(missing.calls as u64)),
            ("repeated", Amount::Estimate(repeated.calls.round() as u64)),
        ],
        advice: advice(group, mostly_fail),
        ..Diagnosis::default()
    })
}

pub(super) fn advice_for_installed(group: &CallGroup) -> Option<&'static str> {
    let is_import = group.caller.library == Some(Library::PythonImport);
    is_import
        .then_some("Shorten sys.path and PYTHONPATH, and move imports that can fail out of loops.")
}

fn advice(group: &CallGroup, mostly_fail: bool) -> &'static str {
    match (
        group.caller.library,
        group.caller.language,
        mostly_fail,
    ) {
        (Some(Library::Sqlite), ..) => {
            "Put many statements in one transaction, or use PRAGMA locking_mode=EXCLUSIVE."
        }
        (_, Language::Python, true) => {
            "List each folder once with os.scandir and test names against a set, or remember \
             misses with functools.cache."
        }
        (_, Language::Python, false) => {
            "Call os.stat once and keep the result; each exists, isfile and getsize asks again."
        }
        (_, Language::Rust, false) => "Call metadata() once, and keep the Metadata.",
        (_, Language::Fortran, false) => "INQUIRE once, before the loop, and keep the answer.",
        (_, _, true) => {
            "List each folder once and look names up in memory, remember misses, or shorten the \
             search path."
        }
        (_, _, false) => {
            "Ask once and keep the answer. To wait for a change, use inotify or ask less often."
        }
    }
}
