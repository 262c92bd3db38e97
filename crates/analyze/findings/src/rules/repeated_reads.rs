//! A process reads bytes that it has read before.

use wakeline_model::Op;
use wakeline_summary::Amount;

use super::{Diagnosis, Rule, shares};
use crate::caller::Problem;
use crate::group::{CallGroup, Class};
use crate::library_time::Work;

pub(super) const RULE: Rule = Rule {
    name: "repeated_reads",
    title: "The same bytes read again",
    judge,
};

/// A little overlap, as of a header or a halo, is ordinary.
const MIN_REPEATED: f64 = 0.25;
/// A file that is opened this often is opened in the loop that reads it.
const MIN_REOPENS: f64 = 8.0;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    if group.call.op != Op::Read || group.is_collective {
        return None;
    }
    let (again, rest) = (group.load(&[Class::Reread]), group.load(Class::TRANSFERS));
    let load = again + rest;
    let repeated_bytes = again.bytes + rest.bytes * group.repeats.of_bytes;
    // Bytes that were written in between are new, whoever wrote them.
    let files = &group.files;
    let unchanged_bytes = files.bytes_read.max(load.bytes) - files.bytes_written;
    let believed = (unchanged_bytes / repeated_bytes.max(1.0)).clamp(0.0, 1.0);
    let (repeated_bytes, of_rest) = (repeated_bytes * believed, group.repeats.of_time * believed);

    let mut claims = shares(Class::TRANSFERS, of_rest);
    claims.push((Class::Reread, believed));
    let (bytes, repeated) = (load.figures().bytes, Amount::Bytes(repeated_bytes as u64));
    let needless = repeated_bytes / load.bytes.max(1.0);
    let reopens = files.opens >= MIN_REOPENS * files.count.value().max(1) as f64;
    let unpacks = group.around.ns(Work::Compression) > load.waited_ns;
    let (problem, more) = match (unpacks, reopens) {
        (true, true) => (
            Problem::RepeatedUnpacking,
            " It keeps reopening the file, and decompresses them again.",
        ),
        (true, false) => (
            Problem::RewoundUnpacking,
            " Each time it decompresses them again.",
        ),
        (false, true) => (Problem::RereadsAfterOpens, " It keeps reopening the file."),
        (false, false) => (Problem::Rereads, ""),
    };
    let reason =
        format!("Of the {bytes} read here, the same process had already read {repeated}.{more}");
    (load.are_substantial() && repeated_bytes >= load.bytes * MIN_REPEATED).then(|| Diagnosis {
        claims,
        saving_ns: again.ns * believed + rest.ns * of_rest,
        work: shares(Work::ALL, needless),
        also_spares: Some((&[Op::Open, Op::Stat, Op::Lock, Op::Read], needless)),
        evidence: vec![("repeated_bytes", repeated)],
        is_sampled: group.repeats.is_sampled,
        ..Diagnosis::new(problem, load, reason)
    })
}
