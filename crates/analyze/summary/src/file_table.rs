//! The totals of each file, in few bytes, since a run can use millions.

use std::cmp::Reverse;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use wakeline_model::Paths;

use crate::sums::{Role, Sums};
use crate::totals::{Sampled, Totals};

/// Files are dealt into this many shards, which threads add to side by side.
pub(crate) const SHARDS: usize = 16;

/// The calls on one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileRow<'a> {
    /// The absolute path.
    pub path: &'a [u8],
    /// Their sums.
    pub totals: Totals,
    /// How many ranks made them, in the input with the most; `None` without a parallel job.
    pub ranks: Option<u32>,
    /// Where its file system is mounted, if its input says.
    pub mount: Option<&'a [u8]>,
}

impl FileRow<'_> {
    /// Whether several ranks of one job used it; `None` without a parallel job.
    pub fn is_shared(&self) -> Option<bool> {
        self.ranks.map(|ranks| ranks > 1)
    }
}

/// Sums over finished, direct calls, in half a cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
struct Narrow([u32; 8]);

impl Narrow {
    /// `None` if a sum would not fit.
    #[inline(always)]
    fn plus(self, sums: &Sums) -> Option<Self> {
        let more = [
            sums.calls,
            sums.failed,
            sums.reads,
            sums.writes,
            sums.bytes_read,
            sums.bytes_written,
            sums.buffered_calls,
            sums.duration_ns,
        ];
        let (mut sum, mut excess) = (self, sums.unfinished);
        for (sum, more) in sum.0.iter_mut().zip(more) {
            excess |= (more | more.wrapping_add(u64::from(*sum))) >> u32::BITS;
            *sum = sum.wrapping_add(more as u32);
        }
        (excess == 0).then_some(sum)
    }

    #[inline]
    fn totals(self) -> Totals {
        let [
            calls,
            failed,
            reads,
            writes,
            bytes_read,
            bytes_written,
            buffered_calls,
            duration_ns,
        ] = self.0.map(u64::from);
        Totals {
            calls,
            failed,
            reads,
            writes,
            bytes_read,
            bytes_written,
            buffered_calls,
            duration_ns,
            ..Totals::default()
        }
    }
}

/// The sums of the files whose numbers leave one remainder when divided by [`SHARDS`].
#[derive(Clone, Debug, Default)]
pub(crate) struct ShardSums {
    /// By the quotient of that division.
    narrow: Vec<Narrow>,
    /// By file: whatever does not fit there.
    wide: FxHashMap<u32, Totals>,
}

impl ShardSums {
    pub(crate) fn grow(&mut self, files: usize) {
        (self.narrow).resize(files.div_ceil(SHARDS), Narrow::default());
    }

    /// Any value from the file's sums. Reading it ahead brings them into the cache.
    #[inline(always)]
    pub(crate) fn touch(&self, file: u32) -> u32 {
        self.narrow[file as usize / SHARDS].0[0]
    }

    #[inline(always)]
    pub(crate) fn add(&mut self, file: u32, role: Role, sums: &Sums) {
        let narrow = &mut self.narrow[file as usize / SHARDS];
        match narrow.plus(sums).filter(|_| role == Role::Direct) {
            Some(sum) => *narrow = sum,
            None => self.add_wide(file, role, *sums),
        }
    }

    /// Also empties the narrow sums, so that the next calls fit there.
    #[inline(never)]
    fn add_wide(&mut self, file: u32, role: Role, sums: Sums) {
        let wide = self.wide.entry(file).or_default();
        wide.add(&std::mem::take(&mut self.narrow[file as usize / SHARDS]).totals());
        wide.add(&Totals::counted_once(role, &sums));
    }

    #[inline(always)]
    pub(crate) fn totals(&self, file: u32) -> Totals {
        let mut totals = self.narrow[file as usize / SHARDS].totals();
        if let Some(wide) = self.wide.get(&file) {
            totals.add(wide);
        }
        totals
    }
}

/// Where each file's file system is mounted.
#[derive(Clone, Debug, Default)]
pub(crate) struct FileMounts {
    pub(crate) paths: Vec<Vec<u8>>,
    /// By file: a position in `paths`, or a larger number if it has none. It can be shorter.
    pub(crate) of_file: Vec<u32>,
}

impl FileMounts {
    #[inline]
    fn of(&self, file: u32) -> Option<&[u8]> {
        Some(self.paths.get(*self.of_file.get(file as usize)? as usize)?)
    }
}

/// The files that have calls or sampled time, costliest first. A row is made when it is asked for.
#[derive(Clone, Debug, Default)]
pub struct FileTable {
    /// A file's number is its position here.
    pub(crate) paths: Paths,
    pub(crate) shards: Vec<ShardSums>,
    /// `None` if no input has samples.
    pub(crate) sampled: Option<FxHashMap<u32, Sampled>>,
    /// It can be shorter than `paths`, and is `None` without a parallel job.
    pub(crate) ranks: Option<Vec<u32>>,
    pub(crate) mounts: FileMounts,
    pub(crate) len: usize,
    /// The number of each row's file. It is sorted when a row is first needed, which after `run` is seldom.
    pub(crate) order: OnceLock<Vec<u32>>,
}

impl FileTable {
    /// The files that have a row, by number.
    pub(crate) fn unsorted(&self) -> impl Iterator<Item = (u32, FileRow<'_>)> {
        let all = (0..self.paths.len() as u32).map(|file| (file, self.of_file(file)));
        all.filter(|(_, row)| {
            row.totals.calls > 0 || row.totals.sampled.is_some_and(|it| it.ns() > 0)
        })
    }

    pub(crate) fn order(&self) -> &[u32] {
        self.order.get_or_init(|| self.sorted())
    }

    fn sorted(&self) -> Vec<u32> {
        let mut order = Vec::from_iter(self.unsorted().map(|(file, row)| {
            // Equal times are common, so the calls are at hand too, as far as they fit.
            let calls = u32::try_from(row.totals.calls).unwrap_or(u32::MAX);
            (Reverse(row.totals.whole_ns()), Reverse(calls), file)
        }));
        order.sort_unstable_by_key(|&(ns, _, _)| ns);
        for alike in order.chunk_by_mut(|a, b| a.0 == b.0) {
            alike.sort_unstable_by_key(|&(_, Reverse(calls), file)| {
                let calls = match calls {
                    u32::MAX => self.of_file(file).totals.calls,
                    calls => calls.into(),
                };
                (Reverse(calls), &self.paths[file as usize])
            });
        }
        order.iter().map(|&(.., file)| file).collect()
    }

    #[inline(always)]
    pub(crate) fn of_file(&self, file: u32) -> FileRow<'_> {
        let mut totals = self.shards[file as usize % SHARDS].totals(file);
        totals.sampled =
            (self.sampled.as_ref()).map(|it| it.get(&file).copied().unwrap_or_default());
        FileRow {
            path: &self.paths[file as usize],
            totals,
            ranks: (self.ranks.as_ref()).map(|it| it.get(file as usize).copied().unwrap_or(0)),
            mount: self.mounts.of(file),
        }
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there is none.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The row at a position below [`Self::len`].
    #[inline]
    pub fn row(&self, position: usize) -> FileRow<'_> {
        self.of_file(self.order()[position])
    }

    /// Every row.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = FileRow<'_>> + DoubleEndedIterator + Clone {
        (0..self.len()).map(|position| self.row(position))
    }
}

impl PartialEq for FileTable {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for FileTable {}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn any_sums() -> impl Strategy<Value = (Role, Sums)> {
        let number = || (any::<u64>(), 0..64u32).prop_map(|(bits, shift)| bits >> shift >> 1);
        let role = proptest::sample::select(&Role::ALL[..]);
        (
            role,
            [(); 9].map(|()| prop_oneof![8 => 0..1u64 << 31, 1 => number()]),
            any::<bool>(),
        )
            .prop_map(|(role, it, is_plain)| {
                let sums = Sums {
                    calls: it[0],
                    failed: it[1],
                    unfinished: if is_plain { 0 } else { it[2] },
                    reads: it[3],
                    writes: it[4],
                    bytes_read: it[5],
                    bytes_written: it[6],
                    buffered_calls: it[7],
                    duration_ns: it[8],
                };
                (if is_plain { Role::Direct } else { role }, sums)
            })
    }

    proptest! {
        #[test]
        fn sums_of_any_size_and_role_stay_exact(all in proptest::collection::vec(any_sums(), 0..12)) {
            let (mut shard, mut expected) = (ShardSums::default(), Totals::default());
            shard.grow(1);
            for (role, sums) in all {
                shard.add(0, role, &sums);
                expected.add(&Totals::counted_once(role, &sums));
                prop_assert_eq!(shard.totals(0), expected);
            }
        }
    }
}
