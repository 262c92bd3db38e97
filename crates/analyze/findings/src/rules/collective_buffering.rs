//! Collective calls whose pieces are not joined, or are joined across holes.

use super::by_file::{self, Fault, bytes, count, some, time};
use super::{Diagnosis, Rule};
use crate::caller::Problem;
use crate::group::CallGroup;
use crate::traffic::{Kernel, Traffic};

pub(super) const UNUSED: Rule = Rule {
    name: "no_aggregation",
    title: "Collective calls that are not aggregated",
    judge: |group| {
        let fault = |file: &Traffic| unjoined(group, file).filter(|_| group.is_collective);
        by_file::judge(group, Problem::NoAggregation, fault)
    },
};

pub(super) const HOLES: Rule = Rule {
    name: "read_modify_write",
    title: "Collective writes with holes",
    judge: holes,
};

/// On a parallel file system, a request's fixed cost is taken to equal that of moving this much.
const BYTES_WORTH_A_REQUEST: f64 = (1 << 20) as f64;
/// Smaller blocks are those of local file systems, where ranks do not contend for them.
const MIN_BLOCK_BYTES: f64 = (256 << 10) as f64;
const MIN_RANKS_A_BLOCK: f64 = 4.0;
const MIN_RANKS: f64 = 8.0;
const MIN_WASTE: f64 = 1.0 / 3.0;

/// Whether every rank makes system calls of its own, several to a block.
fn is_unjoined(file: &Traffic, kernel: &Kernel) -> bool {
    kernel.movers * 2.0 > file.ranks
        && file.ranks >= MIN_RANKS
        && kernel.load.are_many()
        && file.block_bytes >= MIN_BLOCK_BYTES
        && kernel.load.mean_bytes()
            <= (file.block_bytes / MIN_RANKS_A_BLOCK).min(BYTES_WORTH_A_REQUEST)
}

/// The share of the calls' time that their system calls take.
fn kernel_share(file: &Traffic, kernel: &Kernel) -> f64 {
    (kernel.busiest_ns / file.elapsed_ns.max(1.0)).min(1.0)
}

fn unjoined(group: &CallGroup, file: &Traffic) -> Option<Fault> {
    let kernel = file.kernel.filter(|it| is_unjoined(file, it))?;
    let (figures, op) = (kernel.load.figures(), group.call.op.name());
    let fills = match kernel.fills.are_many() {
        true => format!(
            " They also read {} first, to fill holes.",
            bytes(kernel.fills.bytes)
        ),
        false => String::new(),
    };
    let reason = format!(
        "MPI-IO lets {} ranks {op} their own pieces of a file with blocks of {}: {} small {op}s of \
         {}, which share blocks and take {} each.{fills}",
        count(kernel.movers),
        bytes(file.block_bytes),
        figures.calls,
        figures.mean_bytes,
        figures.mean_ns,
    );
    let needed = kernel.load.mean_bytes() / (kernel.load.mean_bytes() + BYTES_WORTH_A_REQUEST);
    let needed_share = needed * kernel.load.ns / (kernel.load.ns + kernel.fills.ns).max(1.0);
    Some(Fault {
        saved_share: kernel_share(file, &kernel) * (1.0 - needed_share),
        reason,
        evidence: vec![
            ("kernel_calls", figures.calls),
            ("kernel_bytes", figures.bytes),
            ("block_bytes", bytes(file.block_bytes)),
        ],
    })
}

fn holes(group: &CallGroup) -> Option<Diagnosis> {
    by_file::judge(group, Problem::CollectiveHoles, |file| {
        let kernel = file
            .kernel
            .filter(|it| it.fills.are_many() && !is_unjoined(file, it))
            // Reads that were not written back are the program's own, made past MPI-IO.
            .filter(|it| it.load.bytes > file.asked.bytes)?;
        let needed_ns = kernel.load.ns * (file.asked.bytes / kernel.load.bytes.max(1.0)).min(1.0);
        let waste = 1.0 - needed_ns / (kernel.load.ns + kernel.fills.ns).max(1.0);
        let (asked, written) = (bytes(file.asked.bytes), bytes(kernel.load.bytes));
        let reason = format!(
            "Each collective call covers its stretch of the file only in part, so MPI-IO reads the \
             holes and writes them back. For {asked}, {} wrote {written}, after {} reads of {} each.",
            some(kernel.movers, "aggregator"),
            count(kernel.fills.calls),
            time(kernel.fills.ns / kernel.fills.calls),
        );
        (waste >= MIN_WASTE).then(|| Fault {
            saved_share: kernel_share(file, &kernel) * waste,
            reason,
            evidence: vec![
                ("kernel_bytes", written),
                ("kernel_reads", count(kernel.fills.calls)),
                ("aggregators", count(kernel.movers)),
            ],
        })
    })
}
