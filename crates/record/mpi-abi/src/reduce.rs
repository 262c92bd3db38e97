//! The collectives of `--mpi-reduce`. Every rank must make the same calls in the same order.

use core::ffi::c_int;

use crate::abi::Handle;
use crate::library::{Mpi, pmpi};

/// Beyond this many distinct addresses in a job, the rest are resolved on each node that has them.
const CAPACITY: usize = 16_384;

/// The distinct addresses of some ranks, each with the lowest of those ranks that has it.
///
/// Merging keeps the smallest keys, so it is associative and commutative even when it overflows.
/// All-zero bytes are an empty set.
#[repr(C)]
pub struct Owners {
    host: u64,
    hosts_differ: u32,
    count: u32,
    /// Ascending.
    keys: [u64; CAPACITY],
    ranks: [u32; CAPACITY],
}

impl Owners {
    /// An empty set.
    pub const EMPTY: Self = Self {
        host: 0,
        hosts_differ: 0,
        count: 0,
        keys: [0; CAPACITY],
        ranks: [0; CAPACITY],
    };

    /// Makes this the set of one rank, whose `keys` are distinct.
    pub fn fill(&mut self, rank: u32, host: u64, keys: impl Iterator<Item = u64>) {
        let count = self
            .keys
            .iter_mut()
            .zip(keys)
            .map(|(slot, key)| *slot = key)
            .count();
        self.keys[..count].sort_unstable();
        self.ranks[..count].fill(rank);
        (self.host, self.hosts_differ, self.count) = (host, 0, count as u32);
    }

    /// The addresses.
    pub fn keys(&self) -> &[u64] {
        &self.keys[..(self.count as usize).min(CAPACITY)]
    }

    /// The rank that resolves an address for the whole job.
    pub fn owner(&self, key: u64) -> Option<u32> {
        self.keys()
            .binary_search(&key)
            .ok()
            .map(|index| self.ranks[index])
    }

    /// Whether the ranks are on more than one host.
    pub fn spans_hosts(&self) -> bool {
        self.hosts_differ != 0
    }

    fn merge(&mut self, other: &Self) {
        self.hosts_differ |= other.hosts_differ | u32::from(self.host != other.host);
        let (mut mine, mut theirs) = (self.keys().len(), other.keys().len());
        let new = other
            .keys()
            .iter()
            .filter(|key| self.owner(**key).is_none());
        let total = mine + new.count();
        // From the back, so that no entry is overwritten before it is moved.
        for index in (0..total).rev() {
            let last = |set: &Self, length: usize| {
                length
                    .checked_sub(1)
                    .map(|at| (set.keys[at], set.ranks[at]))
            };
            let pair = [last(self, mine), last(other, theirs)];
            let key = pair
                .iter()
                .flatten()
                .map(|(key, _)| *key)
                .max()
                .unwrap_or(0);
            let [a, b] =
                pair.map(|entry| entry.filter(|entry| entry.0 == key).map(|entry| entry.1));
            (mine, theirs) = (
                mine - usize::from(a.is_some()),
                theirs - usize::from(b.is_some()),
            );
            if index < CAPACITY {
                self.keys[index] = key;
                self.ranks[index] = a.into_iter().chain(b).min().unwrap_or(0);
            }
        }
        self.count = total.min(CAPACITY) as u32;
    }
}

/// The reduction operator.
unsafe extern "C" fn merge(
    input: *const Owners,
    output: *mut Owners,
    count: *const c_int,
    _: usize,
) {
    // SAFETY: MPI passes two distinct, aligned buffers of `count` elements of our datatype.
    unsafe {
        for index in 0..*count as usize {
            (*output.add(index)).merge(&*input.add(index));
        }
    }
}

/// All ranks, on a communicator that the program's own messages cannot reach.
pub struct Team {
    mpi: Mpi,
    communicator: Handle,
}

impl Team {
    /// # Safety
    ///
    /// MPI is initialised, stays so while the team exists, and every rank does this.
    pub unsafe fn gather(mpi: Mpi) -> Option<Self> {
        let mut communicator: Handle = 0;
        // SAFETY: the caller's promise; any ABI's handle fits in the zeroed word.
        unsafe { pmpi!(mpi, PMPI_Comm_dup(mpi.world(), &raw mut communicator)) }?;
        Some(Self { mpi, communicator })
    }

    /// Merges every rank's set into `all`, in a number of steps that grows as the log of the ranks.
    pub fn reduce(&self, own: &Owners, all: &mut Owners) -> Option<()> {
        let Self { mpi, communicator } = *self;
        let (mut datatype, mut operator): (Handle, Handle) = (0, 0);
        let (own, all) = (&raw const *own, &raw mut *all);
        // SAFETY: the buffers hold one element of the datatype, and the handles are MPI's own.
        unsafe {
            pmpi!(
                mpi,
                PMPI_Type_contiguous(size_of::<Owners>(), mpi.byte(), &raw mut datatype)
            )?;
            pmpi!(mpi, PMPI_Type_commit(&raw mut datatype))?;
            pmpi!(
                mpi,
                PMPI_Op_create(merge as *const (), 1, &raw mut operator)
            )?;
            let reduced = pmpi!(
                mpi,
                PMPI_Allreduce(own, all, 1, datatype, operator, communicator)
            );
            pmpi!(mpi, PMPI_Op_free(&raw mut operator));
            pmpi!(mpi, PMPI_Type_free(&raw mut datatype));
            reduced
        }
    }

    /// Rank 0's `clock`, which it reads after every rank has entered this function and before any
    /// leaves it.
    pub fn read_root_clock(&self, clock: impl FnOnce() -> u64) -> Option<u64> {
        let Self { mpi, communicator } = *self;
        // SAFETY: the buffer holds the bytes that are broadcast.
        unsafe {
            pmpi!(mpi, PMPI_Barrier(communicator))?;
            let mut now = clock();
            pmpi!(
                mpi,
                PMPI_Bcast(&raw mut now, size_of::<u64>(), mpi.byte(), 0, communicator)
            )?;
            Some(now)
        }
    }

    /// Frees the communicator.
    pub fn disband(mut self) {
        // SAFETY: the handle is MPI's own, and is not used again.
        unsafe { pmpi!(self.mpi, PMPI_Comm_free(&raw mut self.communicator)) };
    }
}

#[cfg(test)]
mod tests {
    extern crate std;

    use std::boxed::Box;
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn merging_in_any_order_gives_each_address_its_lowest_rank() {
        for per_rank in [0, 3, 9000] {
            let keys = |rank: u32| {
                (0..per_rank)
                    .map(move |n| (n * u64::from(rank + 2)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
            };
            let mut expected = BTreeMap::new();
            for rank in (0..4).rev() {
                expected.extend(keys(rank).map(|key| (key, rank)));
            }
            for order in [[0, 1, 2, 3], [3, 1, 0, 2]] {
                let mut sets = order.into_iter().map(|rank| {
                    let mut set = Box::new(Owners::EMPTY);
                    set.fill(rank, u64::from(rank == 2), keys(rank));
                    set
                });
                let mut all = sets.next().unwrap();
                sets.for_each(|set| all.merge(&set));
                let found = all
                    .keys()
                    .iter()
                    .map(|key| (*key, all.owner(*key).unwrap()));
                assert!(found.eq(expected.clone().into_iter().take(CAPACITY)));
                assert!(all.spans_hosts());
            }
        }
    }
}
