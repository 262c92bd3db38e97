//! What `--mpi-reduce` tells a node about the rest of its job.

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use wakeline_model::{ClockAlignment, Module};
use wakeline_spool_format::address_key;

use crate::binaries::UnresolvedAddresses;

/// Which addresses this node resolves for the whole job, and which it leaves to another.
#[derive(Default)]
pub struct AddressOwners {
    owned: FxHashSet<u64>,
    ceded: FxHashSet<u64>,
}

impl AddressOwners {
    pub fn learn(&mut self, owned: bool, keys: &[u8]) {
        let set = if owned {
            &mut self.owned
        } else {
            &mut self.ceded
        };
        set.extend(keys.as_chunks().0.iter().copied().map(u64::from_le_bytes));
    }

    /// Leaves out what another node resolves. A module with nothing left is not even read.
    pub fn retain_own(&self, wanted: &mut Vec<UnresolvedAddresses>) {
        for UnresolvedAddresses { module, addresses } in wanted.iter_mut() {
            let Module { path, build_id, .. } = module;
            let module = wakeline_spool_format::Module {
                path,
                build_id,
                stamp: None,
            }
            .key();
            addresses.retain(|(_, address)| {
                let key = address_key(module, *address);
                self.owned.contains(&key) || !self.ceded.contains(&key)
            });
        }
        wanted.retain(|wanted| !wanted.addresses.is_empty());
    }
}

/// The earliest and the latest that this node's time 0 can be on rank 0's wall clock.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Origin(Option<(u64, u64)>);

impl Origin {
    /// Rank 0's clock showed `unix_ns` at some moment between two of this node's times.
    pub fn narrow(&mut self, unix_ns: u64, since_ns: u64, until_ns: u64) {
        let (earliest, latest) = self.0.unwrap_or((0, u64::MAX));
        self.0 = Some((
            earliest.max(unix_ns.saturating_sub(until_ns)),
            latest.min(unix_ns.saturating_sub(since_ns)),
        ));
    }

    /// Without a measurement, the wall clock is trusted as far as the kernel trusts it.
    pub fn alignment(self, start_unix_ns: u64, wall_error_ns: Option<u64>) -> ClockAlignment {
        match self.0 {
            Some((earliest, latest)) => ClockAlignment {
                measured: true,
                offset_ns: earliest.midpoint(latest).wrapping_sub(start_unix_ns) as i64,
                uncertainty_ns: Some(earliest.abs_diff(latest).div_ceil(2)),
            },
            None => ClockAlignment {
                measured: false,
                offset_ns: 0,
                uncertainty_ns: wall_error_ns,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_bounds_of_all_rounds_count() {
        let mut origin = Origin::default();
        origin.narrow(10_000, 100, 900);
        origin.narrow(11_000, 1_500, 5_000);
        let alignment = origin.alignment(10_000, Some(1));
        assert_eq!(
            (alignment.offset_ns, alignment.uncertainty_ns),
            (-700, Some(200))
        );
    }
}
