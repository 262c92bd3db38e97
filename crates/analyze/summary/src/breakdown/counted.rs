//! What an input of counters adds to the views.

use rustc_hash::FxHashSet;
use wakeline_model::{Activity, FileCounters, ProcessId};

use super::heat::HeatEntry;
use super::sums::ThreadSums;
use crate::fold::reach_the_kernel;

/// Adds the sizes of the kept counters, each with its listed file's position.
pub(super) fn add_sizes(
    sums: &mut ThreadSums,
    all: &[FileCounters],
    kept: &[(&FileCounters, u16)],
) {
    let reached_kernel: FxHashSet<_> = reach_the_kernel(all).collect();
    for &(counted, file) in kept {
        if counted.layer.is_library() && reached_kernel.contains(&counted.path) {
            continue;
        }
        for (is_write, transfers) in [(false, &counted.reads), (true, &counted.writes)] {
            for (bucket, &count) in transfers.sizes.iter().flatten().enumerate() {
                let facets = sums.files.get_mut(usize::from(file)).into_iter();
                for facet in facets.chain([&mut sums.all]) {
                    facet.sizes.add(is_write, bucket, count);
                }
            }
        }
    }
}

/// Adds bytes over time, for an input with no events. They belong to no file.
pub(super) fn add_activity(
    sums: &mut ThreadSums,
    activity: &[Activity],
    lane_of: impl Fn(ProcessId) -> Option<u32>,
) {
    let only_mpiio = activity.iter().all(|it| it.layer.is_library());
    for series in activity
        .iter()
        .filter(|it| only_mpiio || !it.layer.is_library())
    {
        let Some(lane) = lane_of(series.process) else {
            continue;
        };
        for amounts in [&series.bytes_read, &series.bytes_written] {
            for (interval, &bytes) in (0..).zip(amounts).filter(|&(_, &bytes)| bytes > 0) {
                sums.all.grid.add(&HeatEntry {
                    lane,
                    start_ns: series.interval_ns.saturating_mul(interval),
                    length_ns: series.interval_ns,
                    duration_ns: 0,
                    bytes,
                });
            }
        }
    }
}
