//! Lookups that repeat or fail.
//!
//! One lookup of each of many files that exist is no finding: nothing shows it to be needless.

use wakeline_model::Op;
use wakeline_summary::Amount;

use super::Verdict;
use crate::activity::{Activity, Class};
use crate::caller::{Language, Library};

const MIN_LOOKUPS_A_FILE: f64 = 2.0;
/// Any program probes a few names, and on a slow file system those add up.
const STORM: f64 = 100.0;

pub(super) fn judge(activity: &Activity) -> Option<Verdict> {
    let (missing, found) = (
        activity.load(&[Class::Missing]),
        activity.load(&[Class::Plain]),
    );
    let are_repeated = found.calls > 0.0 && found.calls >= activity.subjects * MIN_LOOKUPS_A_FILE;
    let needless = match activity.call.op {
        Op::Stat if are_repeated => 1.0 - activity.subjects / found.calls,
        Op::Stat | Op::Open => 0.0,
        _ => return None,
    };
    let repeated = found.times(needless);
    let mostly_fail = missing.ns > repeated.ns;
    (missing.calls + repeated.calls >= STORM).then(|| Verdict {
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
        advice: advice(activity, mostly_fail),
        ..Verdict::default()
    })
}

pub(super) fn advice_for_installed(activity: &Activity) -> Option<&'static str> {
    let is_import = activity.caller.library == Some(Library::PythonImport);
    is_import
        .then_some("Shorten sys.path and PYTHONPATH, and move imports that can fail out of loops.")
}

fn advice(activity: &Activity, mostly_fail: bool) -> &'static str {
    match (
        activity.caller.library,
        activity.caller.language,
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
