//! Collective calls pass all their bytes through too few ranks.

use super::by_file::{self, Fault, bytes, count, some, time};
use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::group::{CallGroup, LARGE_BYTES};
use crate::traffic::Traffic;

pub(super) const RULE: Rule = Rule {
    name: "too_few_aggregators",
    title: "Too few aggregators",
    judge,
};

/// Where a log names no hosts, so many ranks still need one.
const MOST_RANKS_A_HOST: f64 = 256.0;
/// No aggregator is proposed for less.
const BYTES_AN_AGGREGATOR: f64 = (4 << 20) as f64;
/// An aggregator that is slower spends its time waiting for each request, as another could beside it.
const WAITING_BYTES_A_NS: f64 = 0.2;
/// With fewer ranks to an aggregator there is little to spread.
const MIN_RANKS_AN_AGGREGATOR: f64 = 4.0;

fn judge(group: &CallGroup) -> Option<Diagnosis> {
    let fault = |file: &Traffic| fault(group, file).filter(|_| group.is_collective);
    by_file::judge(group, Problem::FewAggregators, fault)
}

fn fault(group: &CallGroup, file: &Traffic) -> Option<Fault> {
    let kernel = file
        .kernel
        .filter(|it| it.load.mean_bytes() >= LARGE_BYTES as f64)?;
    let aggregators = kernel.movers;
    // One a host is MPI-IO's own choice, and as a rule a good one. It is in doubt only where the
    // program chose, or where each rank's bytes are in one piece and need no gathering.
    // Aggregators that are all busy all the time have reached what the storage can give.
    let mean_ns = kernel.load.ns / aggregators;
    let is_in_doubt = (file.cb_nodes.is_some() || !file.has_view)
        && kernel.load.bytes / aggregators < kernel.busiest_ns * WAITING_BYTES_A_NS
        && mean_ns * 2.0 < file.elapsed_ns
        && file.ranks >= aggregators * MIN_RANKS_AN_AGGREGATOR;
    let hosts = file.hosts.max((file.ranks / MOST_RANKS_A_HOST).floor());
    let (wanted, why) = match file.stripes {
        Some(stripes) => (stripes.count, "so that each of the file's stripes has one"),
        None if hosts >= aggregators * 2.0 => (hosts, "so that more hosts take part"),
        None if is_in_doubt => (
            aggregators * 2.0,
            "for fewer rounds, each of which waits for the slowest",
        ),
        None => return None,
    };
    let wanted = (wanted
        .min(file.ranks)
        .min(file.asked.bytes / BYTES_AN_AGGREGATOR))
    .floor();
    if wanted < aggregators * 2.0 {
        return None;
    }
    let hint = file
        .cb_nodes
        .map(|it| format!(", with the hint cb_nodes={it}"));
    let (busiest, elapsed) = (time(kernel.busiest_ns), time(file.elapsed_ns));
    let reason = format!(
        "{} ranks {} {} collectively through {}{}. The busiest is in system calls for {busiest} \
         of the {elapsed} that the calls take, and the mean one for {}. Use {} or more, {why}.",
        count(file.ranks),
        group.call.op.name(),
        bytes(file.asked.bytes),
        some(aggregators, "aggregator"),
        hint.unwrap_or_default(),
        time(mean_ns),
        count(wanted),
    );
    Some(Fault {
        saved_share: file.moving_share()? * (1.0 - aggregators / wanted),
        reason,
        evidence: vec![
            ("aggregators", count(aggregators)),
            ("fitting_aggregators", count(wanted)),
            ("ranks", count(file.ranks)),
            ("busiest_ns", busiest),
        ],
    })
}
