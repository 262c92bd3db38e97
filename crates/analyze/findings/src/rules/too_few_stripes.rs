//! A large file that many ranks share lies on few of Lustre's targets.

use super::by_file::{self, Fault, bytes, count, some, time};
use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::group::{CallGroup, LARGE_BYTES};
use crate::traffic::Traffic;

pub(super) const RULE: Rule = Rule {
    name: "too_few_stripes",
    title: "Too few stripes",
    judge,
};

/// A target that holds less of a file is soon done with it.
const CROWDED_BYTES: f64 = (128 << 20) as f64;
/// No stripe is proposed for less.
const BYTES_A_STRIPE: f64 = (32 << 20) as f64;
/// Any Lustre is taken to have the first, and more than the second seldom helps.
const TARGETS: (f64, f64) = (8.0, 64.0);
/// What comes faster than this from one target comes from a cache.
const FASTEST_BYTES_A_NS: f64 = 5.0;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    by_file::judge(group, Problem::FewStripes, |file| fault(group, file))
}

fn fault(group: &CallGroup, file: &Traffic) -> Option<Fault> {
    let stripes = file.stripes?;
    // MPI-IO takes more aggregators for more stripes. Other ranks move their own bytes.
    let at_once = match file.kernel {
        Some(kernel) if !group.is_collective => kernel.movers,
        _ => file.ranks,
    };
    let targets = stripes.known_targets.clamp(TARGETS.0, TARGETS.1);
    let wanted = (at_once.min(targets).min(file.extent / BYTES_A_STRIPE))
        .log2()
        .floor()
        .exp2();
    let moved = file.kernel.map_or(file.asked, |it| it.load);
    let is_bound_by_targets = file.extent >= stripes.count * CROWDED_BYTES
        && moved.mean_bytes() >= LARGE_BYTES as f64
        && moved.bytes <= file.elapsed_ns * stripes.count * FASTEST_BYTES_A_NS;
    if !is_bound_by_targets || wanted < stripes.count * 2.0 {
        return None;
    }
    let rate = bytes(file.asked.bytes * 1e9 / file.elapsed_ns);
    let mut evidence = vec![
        ("stripes", count(stripes.count)),
        ("fitting_stripes", count(wanted)),
        ("ranks", count(file.ranks)),
        ("bytes_per_second", rate),
    ];
    let mut reason = format!(
        "{} ranks {} {} of a file that Lustre stripes over only {}, at {rate}/s.",
        count(file.ranks),
        group.call.op.name(),
        bytes(file.asked.bytes),
        some(stripes.count, "storage target"),
    );
    if let Some(kernel) = file
        .kernel
        .filter(|it| it.movers * 2.0 <= file.ranks && group.is_collective)
    {
        reason += &format!(
            " So MPI-IO passes it all through {}, for which the others wait: {} of system calls.",
            some(kernel.movers, "aggregator"),
            time(kernel.busiest_ns),
        );
        evidence.push(("aggregators", count(kernel.movers)));
    }
    reason += &format!(
        " A stripe count of {} or more would suit it.",
        count(wanted)
    );
    Some(Fault {
        saved_share: file.moving_share()? * (1.0 - stripes.count / wanted),
        reason,
        evidence,
    })
}
