//! The long lists, as flat arrays of small numbers.

use wakeline_model::Origin;
use wakeline_summary::{
    CallTree, Facet, HeatMap, Lane, LaneKind, Pair, Site, Totals, TransferSample,
};

use super::texts::Texts;
use crate::escape;

/// How finely a file's transfers are placed in time, between its first and its last.
const TICKS: u64 = 1 << 20;
/// Past this many runs of consecutive ranks or pids, rows are numbered instead.
const MAX_LANE_RUNS: usize = 4096;

/// Three significant digits, times 20, plus the power of ten.
fn rounded(number: u64) -> u64 {
    let power = number.checked_ilog10().unwrap_or(0).saturating_sub(2);
    let unit = 10_u128.pow(power);
    ((u128::from(number) + unit / 2) / unit) as u64 * 20 + u64::from(power)
}

fn position(listed: Option<impl Into<i64>>) -> i64 {
    listed.map_or(-1, Into::into)
}

fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(super) type Cost = (u64, Option<u64>, u64, u64);

pub(super) fn cost(totals: &Totals) -> Cost {
    (
        totals.calls,
        totals.measured_ns(),
        totals.bytes_read,
        totals.bytes_written,
    )
}

pub(super) type PackedFacet = (u32, u32, Vec<u64>, Vec<u64>);

pub(super) fn facet(facet: &Facet, buckets: usize) -> PackedFacet {
    let heat = &facet.heat;
    let columns = u64::from(HeatMap::COLUMNS >> heat.column_shift);
    let mut previous = 0;
    let cells = heat.cells.iter().flat_map(|cell| {
        let position = u64::from(cell.row) * columns + u64::from(cell.column);
        let step = position - std::mem::replace(&mut previous, position);
        [step, rounded(cell.duration_ns), rounded(cell.bytes)]
    });
    let counts = (0..).zip(
        [facet.sizes.reads, facet.sizes.writes]
            .into_iter()
            .flat_map(|it| it.into_iter().take(buckets)),
    );
    let sizes = counts
        .filter(|&(_, count)| count > 0)
        .flat_map(<[u64; 2]>::from);
    (
        heat.lane_shift,
        heat.column_shift,
        cells.collect(),
        sizes.collect(),
    )
}

pub(super) type PackedTransfers = (u64, u64, u64, Vec<i64>);

pub(super) fn transfers(transfers: &TransferSample) -> PackedTransfers {
    let sample = &transfers.sample;
    let [first_ns, last_ns] =
        [sample.first(), sample.last()].map(|end| end.map_or(0, |it| it.start_ns));
    let tick_ns = (last_ns - first_ns) / TICKS + 1;
    let mut previous = 0;
    let points = sample.iter().flat_map(|transfer| {
        let tick = (transfer.start_ns - first_ns) / tick_ns;
        [
            signed(tick - std::mem::replace(&mut previous, tick)),
            signed(transfer.offset),
            signed(rounded(transfer.bytes)),
            transfer.is_write.into(),
            transfer.lane.into(),
            position(transfer.site),
        ]
    });
    (transfers.count, first_ns, tick_ns, points.collect())
}

pub(super) fn pairs(pairs: &[Pair]) -> Vec<u64> {
    let numbers = |&Pair {
                       site, file, cost, ..
                   }: &Pair| {
        [
            site.into(),
            file.into(),
            cost.calls,
            cost.duration_ns,
            cost.bytes_read,
            cost.bytes_written,
        ]
    };
    pairs.iter().flat_map(numbers).collect()
}

/// `solver.c:12`, or `libsolver.so+0x1a2b`.
pub(super) fn short_place(site: &Site) -> String {
    let last_part = |path: &[u8]| {
        escape::name(path.rsplit(|&byte| byte == b'/').next().unwrap_or(path)).into_owned()
    };
    match (site.source_line(), &site.module) {
        (Some((file, line)), _) => format!("{}:{line}", last_part(file.as_bytes())),
        (None, Some(module)) => format!("{}+{:#x}", last_part(module), site.address),
        (None, None) => format!("{:#x}", site.address),
    }
}

pub(super) fn nodes(tree: &CallTree, texts: &mut Texts) -> Vec<i64> {
    let mut is_call = vec![false; tree.nodes.len()];
    tree.leaves
        .iter()
        .for_each(|leaf| is_call[leaf.node as usize] = true);
    let mut numbers = Vec::new();
    for (node, is_call) in tree.nodes.iter().zip(is_call) {
        let frame = &*node.frame;
        let has_place = frame.line.is_some() || frame.module.is_some();
        let name = match frame.function.as_deref().map(escape::prose) {
            Some(function) if has_place => format!("{function} ({})", short_place(frame)),
            Some(function) => function.into_owned(),
            None => short_place(frame),
        };
        let kind = match frame.origin {
            _ if is_call => 3,
            _ if node.site.is_some() => 2,
            Origin::User => 0,
            Origin::Installed | Origin::Library | Origin::Libc => 1,
        };
        let file = texts.name(frame.file.as_deref().unwrap_or_default().as_bytes());
        numbers.extend([
            position(node.parent),
            texts.add(name).0.into(),
            file.0.into(),
            kind,
            position(node.site),
        ]);
    }
    numbers
}

pub(super) fn leaves(tree: &CallTree) -> Vec<i64> {
    let leaves = tree.leaves.iter().map(|leaf| {
        [
            leaf.node.into(),
            position(leaf.file),
            signed(leaf.cost.duration_ns),
            signed(leaf.cost.bytes()),
        ]
    });
    leaves.flatten().collect()
}

/// The input, counted from 1 if there are several; a noun; the first number; and how many follow.
pub(super) type LaneRun = (usize, &'static str, u32, u32);

pub(super) fn lanes(lanes: &[Lane], inputs: usize) -> Vec<LaneRun> {
    let mut runs = Vec::<LaneRun>::new();
    for lane in lanes {
        let input = if inputs > 1 { lane.input + 1 } else { 0 };
        let (noun, number) = match lane.kind {
            LaneKind::Rank(rank) => ("rank", rank),
            LaneKind::Process { pid, .. } => ("pid", pid),
        };
        match runs.last_mut() {
            Some(run)
                if (run.0, run.1, run.2.checked_add(run.3)) == (input, noun, Some(number)) =>
            {
                run.3 += 1
            }
            _ => runs.push((input, noun, number, 1)),
        }
    }
    if runs.len() > MAX_LANE_RUNS {
        return vec![(0, "row", 1, lanes.len() as u32)];
    }
    runs
}

#[cfg(test)]
mod tests {
    #[test]
    fn rounding_keeps_three_digits() {
        let numbers = [0, 999, 1234, 1235, 999_999, u64::MAX];
        let parts = numbers
            .map(super::rounded)
            .map(|code| (code / 20, code % 20));
        assert_eq!(
            parts,
            [(0, 0), (999, 0), (123, 1), (124, 1), (1000, 3), (184, 17)]
        );
    }
}
