//! How much each rank moved on its own, and how fast.

use std::collections::BTreeMap;

use wakeline_model::PathId;

use crate::group::Imbalance;
use crate::load::Load;

/// One rank's reads and writes, without collective ones: their time includes waiting for others.
#[derive(Clone, Copy)]
pub(super) struct RankThroughput<K> {
    calls: u64,
    bytes: u64,
    duration_ns: u64,
    /// The sum of the logarithms of the calls' times. A few stalls barely move it.
    log_ns: u64,
    /// The longest time that one place took in one stretch, with the place and a file of it.
    pub(super) costliest: Option<(u64, K, PathId)>,
}

impl<K> Default for RankThroughput<K> {
    fn default() -> Self {
        Self {
            calls: 0,
            bytes: 0,
            duration_ns: 0,
            log_ns: 0,
            costliest: None,
        }
    }
}

impl<K: Copy + Ord> RankThroughput<K> {
    #[inline]
    pub(super) fn add_calls(&mut self, calls: u64, bytes: u64, duration_ns: u64) {
        let each_ns = if calls > 1 {
            duration_ns / calls
        } else {
            duration_ns
        };
        let log_ns = u64::from(each_ns.max(1).ilog2());
        self.add_sums(calls, bytes, duration_ns, log_ns.saturating_mul(calls));
    }

    #[inline]
    fn add_sums(&mut self, calls: u64, bytes: u64, duration_ns: u64, log_ns: u64) {
        self.calls = self.calls.saturating_add(calls);
        self.bytes = self.bytes.saturating_add(bytes);
        self.duration_ns = self.duration_ns.saturating_add(duration_ns);
        self.log_ns = self.log_ns.saturating_add(log_ns);
    }

    pub(super) fn add_place(&mut self, duration_ns: u64, place: K, path: PathId) {
        self.costliest = self.costliest.max(Some((duration_ns, place, path)));
    }

    /// Adds `other`, whose place becomes one of this kind.
    pub(super) fn merge<J: Copy>(&mut self, other: &RankThroughput<J>, place: impl Fn(J) -> K) {
        self.add_sums(other.calls, other.bytes, other.duration_ns, other.log_ns);
        if let Some((duration_ns, key, path)) = other.costliest {
            self.add_place(duration_ns, place(key), path);
        }
    }

    fn load(&self) -> Load {
        Load {
            calls: self.calls as f64,
            bytes: self.bytes as f64,
            ns: self.duration_ns as f64,
            ..Load::default()
        }
    }

    /// The geometric mean of the calls' times.
    fn usual_call_ns(&self) -> f64 {
        (self.log_ns as f64 / self.calls.max(1) as f64).exp2()
    }
}

/// The slowest of `throughputs` against the rest, and its costliest place. Idle ranks have entries too.
pub(super) fn slowest<K: Copy + Ord>(
    throughputs: &BTreeMap<u32, RankThroughput<K>>,
) -> Option<(K, Imbalance)> {
    let (&rank, throughput) = throughputs
        .iter()
        .max_by_key(|(_, throughput)| throughput.duration_ns)?;
    let (_, place, path) = throughput.costliest?;
    let others = || throughputs.iter().filter(|it| *it.0 != rank).map(|it| it.1);
    let mut usual_ns: Vec<_> = others().map(RankThroughput::usual_call_ns).collect();
    usual_ns.sort_by(f64::total_cmp);
    let median_ns = usual_ns.get(usual_ns.len() / 2)?;
    let imbalance = Imbalance {
        rank,
        ranks: throughputs.len() as u64,
        path,
        slowest: throughput.load(),
        other: (others().map(RankThroughput::load).sum::<Load>())
            .times(1.0 / usual_ns.len() as f64),
        slowdown: throughput.usual_call_ns() / median_ns,
        target: None,
    };
    Some((place, imbalance))
}
