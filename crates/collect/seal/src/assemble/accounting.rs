//! Holding what was sealed against what the recorders counted as they wrote.

use std::collections::BTreeMap;

use wakeline_model::{Accounting, Gap};
use wakeline_spool_format::{DropCause, RecordKind};

use super::status::{SealedCounts, counted};
use crate::spool::Counts;

/// A cause's name in the accounting, and its explanation.
fn describe(cause: DropCause) -> (&'static str, &'static str) {
    match cause {
        DropCause::SpoolLimit => (
            "spool_limit",
            "the spool was full, and the sealer was stopped, had no room for the log, or found every slot held by a living thread; raise --spool-limit",
        ),
        DropCause::DiskFull => (
            "disk_full",
            "the spool's file system had no room; free some, or choose another with --spool",
        ),
        DropCause::NoMemory => (
            "no_memory",
            "the program could not map more memory; check `ulimit -v` and vm.max_map_count",
        ),
        DropCause::Nesting => (
            "nesting",
            "too many calls were in progress at once on one thread",
        ),
        DropCause::Invalid => ("invalid", "the program described something impossible"),
        DropCause::Budget => ("budget", "a limit on their size or number was reached"),
        DropCause::Teardown => ("teardown", "their thread was already ending"),
        DropCause::Unbalanced => ("unbalanced", "the program ended what it had not begun"),
    }
}

/// A kind's name in the accounting, a noun for one such record, and what follows the noun.
fn describe_kind(kind: RecordKind) -> (&'static str, &'static str, &'static str) {
    match kind {
        RecordKind::Io => ("io", "I/O call", ""),
        RecordKind::ProcessEvent => (
            "note",
            "note",
            " on processes, background requests and calls that are left out",
        ),
        RecordKind::Span => ("span", "span", ""),
        RecordKind::SpanDetail => ("span_detail", "attribute", " or ends of spans"),
        RecordKind::Counters => ("counters", "reading", " of counters"),
        RecordKind::Task => ("task", "task record", ""),
        RecordKind::Tensor => ("tensor", "tensor", ""),
        RecordKind::TensorData => ("tensor_data", "piece", " of tensors"),
        RecordKind::Scope => ("scope", "visit", " to scopes"),
    }
}

/// The accounting, with a gap for each cause of drops and each count that does not agree.
///
/// `written` is the recorders' count before the last segments were read, and after. `is_live` says
/// that some of them may have been at work meanwhile.
pub fn reconcile(
    counts: &SealedCounts,
    written: [Counts; 2],
    is_live: bool,
    gaps: &mut Vec<Gap>,
) -> Vec<Accounting> {
    let mut accounts = Vec::new();
    for kind in RecordKind::ALL {
        let (name, noun, about) = describe_kind(kind);
        let some = |count| format!("{}{about}", counted(count, noun));
        let mut dropped = BTreeMap::new();
        for cause in DropCause::ALL {
            let count = counts.drops[kind as usize][cause as usize];
            if count > 0 {
                let (cause, why) = describe(cause);
                dropped.insert(cause.to_owned(), count);
                let detail = format!("{} could not be recorded: {why}", some(count));
                gaps.push(Gap::new("dropped", detail));
            }
        }

        // A segment's last record may not have been counted yet, if its writer was killed just
        // then, and a writer that is at work may withdraw one that was.
        let (recorded, [before, after]) =
            (counts.recorded(kind), written.map(|it| it[kind as usize]));
        let written = if recorded + u64::from(is_live) * counts.segments < before {
            let detail = format!(
                "{} that the program recorded did not reach the log",
                some(before - recorded)
            );
            gaps.push(Gap::new("lost", detail));
            before
        } else if recorded > after.saturating_add(2 * counts.segments) {
            let detail = format!(
                "the log has {} more than the program recorded",
                some(recorded - after)
            );
            gaps.push(Gap::new("damaged", detail));
            after
        } else {
            recorded
        };
        let attempted = dropped
            .values()
            .fold(written, |sum, it| sum.saturating_add(*it));
        // A run that used no SDK lists none of its kinds.
        if matches!(kind, RecordKind::Io | RecordKind::ProcessEvent) || attempted > 0 {
            accounts.push(Accounting {
                kind: name.to_owned(),
                counted: Some(attempted),
                recorded,
                dropped,
            });
        }
    }
    accounts
}
