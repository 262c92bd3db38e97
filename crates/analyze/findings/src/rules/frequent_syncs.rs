//! Syncs or flushes with little to write.

use wakeline_model::{Layer, Op};
use wakeline_summary::Amount;

use super::{Diagnosis, shares};
use crate::group::{CallGroup, Class};
use crate::caller::{Language, Library};

/// A sync's fixed cost is taken to equal that of storing this much, which must be stored anyway.
const BYTES_WORTH_A_SYNC: f64 = (1 << 20) as f64;

pub(super) fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let flushes = group.caller.flushes || group.call.name.starts_with("fflush");
    match group.call.op {
        Op::Sync => judge_syncs(group),
        Op::Write if flushes && !group.is_mpiio() => judge_flushes(group),
        _ => None,
    }
}

fn judge_syncs(group: &CallGroup) -> Option<Diagnosis> {
    let load = group.load(&[Class::Plain]);
    let bytes_a_sync = group.files.bytes_written / load.calls;
    let fixed_share = BYTES_WORTH_A_SYNC / (BYTES_WORTH_A_SYNC + bytes_a_sync);
    // It only starts the writing, so that the program need not wait later.
    let is_a_hint = group.call.name == "sync_file_range";
    (load.are_many() && fixed_share > 0.5 && !is_a_hint).then(|| Diagnosis {
        claims: shares(&[Class::Plain], 1.0),
        load,
        saving_ns: load.ns * fixed_share * (1.0 - 1.0 / load.calls),
        reason: "{calls} syncs, one for every {bytes_between} written, take {mean_ns} each.",
        evidence: vec![("bytes_between", Amount::Bytes(bytes_a_sync as u64))],
        advice: sync_advice(group, load.calls),
        ..Diagnosis::default()
    })
}

fn judge_flushes(group: &CallGroup) -> Option<Diagnosis> {
    let classes = [Class::Small, Class::SmallUnplaced];
    let load = Some(group.load(&classes)).filter(|it| it.are_many())?;
    Some(Diagnosis {
        claims: shares(&classes, 1.0),
        load,
        saving_ns: group.overhead_ns(load),
        reason: "{calls} flushes write only {mean_bytes} on average, and take {mean_ns} each.",
        advice: flush_advice(group),
        ..Diagnosis::default()
    })
}

const ONE_TRANSACTION: &str = "Put many statements in one transaction (BEGIN, COMMIT), or use \
                               PRAGMA journal_mode=WAL with synchronous=NORMAL.";

fn sync_advice(group: &CallGroup, syncs: f64) -> &'static str {
    match (group.caller.library, group.caller.language) {
        (Some(Library::Sqlite), _) => ONE_TRANSACTION,
        _ if group.is_mpiio() => {
            "Call MPI_File_sync once a checkpoint, or only where other ranks must see the data."
        }
        _ if group.distinct * 2.0 > syncs => {
            "If a crash may lose the whole batch, write all the files and then call syncfs once."
        }
        (_, Language::Python) => {
            "Call os.fsync once a batch or at the end, if a crash may lose the latest records."
        }
        (_, Language::Rust) => {
            "Call sync_all or sync_data once a batch or at the end, if a crash may lose the latest \
             records."
        }
        _ => "Sync once a batch or at the end, if a crash may lose the latest records.",
    }
}

fn flush_advice(group: &CallGroup) -> &'static str {
    match (group.caller.library, group.caller.language) {
        (Some(Library::PythonLogging), _) => {
            "logging flushes every record: log less, or, if a crash may lose the latest records, \
             use a subclass of the handler whose flush does nothing."
        }
        (_, Language::Python) => "Drop flush() and flush=True from the loop; closing flushes.",
        (_, Language::Rust) => "Call flush() once, after the loop.",
        (_, Language::Fortran) => "Move FLUSH out of the loop; CLOSE flushes.",
        (_, Language::Cpp) if group.caller.flushes => {
            "Write '\\n' in place of std::endl, and drop std::flush from the loop."
        }
        _ if group.call.layer == Layer::Stdio => "Move fflush out of the loop; fclose flushes.",
        _ => "Flush once, after the loop.",
    }
}

pub(super) fn advice_for_installed(group: &CallGroup) -> &'static str {
    match group.caller.library {
        Some(Library::Sqlite) => ONE_TRANSACTION,
        _ => "Look for an option that makes this program sync or flush once a batch.",
    }
}
