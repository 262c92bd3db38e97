//! Totals by mount and by program.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use wakeline_model::{Catalog, Mount, PathId};

use crate::file_table::FileMounts;
use crate::fold::Rows;
use crate::scan::{Latencies, NO_MOUNT};
use crate::totals::Totals;

/// The calls on the files of one mounted file system.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MountRow {
    /// Where it is mounted.
    pub path: Vec<u8>,
    /// Its type.
    pub file_system: String,
    /// Their sums.
    pub totals: Totals,
    /// The median time of those that reached the kernel; `None` unless the inputs list them all.
    pub median_ns: Option<u64>,
    /// The time that 99% of them stayed within.
    pub p99_ns: Option<u64>,
}

/// The calls of all processes that ended as one program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProgramRow {
    /// Its name, without its folder; empty if it is not known.
    pub name: Vec<u8>,
    /// How many such processes are listed.
    pub processes: u64,
    /// Their sums.
    pub totals: Totals,
}

/// The mounts of all inputs so far.
#[derive(Default)]
pub(crate) struct Mounts {
    rows: Vec<MountRow>,
    /// By the row of a file: that of its mount in the last input that names one.
    of_file: Vec<u32>,
    pub(crate) latencies: Latencies,
}

impl Mounts {
    /// Takes in an input whose paths have these rows, and gives each path's mount, if it records any.
    pub(crate) fn add(&mut self, catalog: &Catalog, files: &Rows) -> Vec<u32> {
        if catalog.mounts.is_empty() {
            return Vec::new();
        }
        let row = |Mount { path, file_system }: &Mount| {
            let is_same = |it: &MountRow| (&it.path, &it.file_system) == (path, file_system);
            self.rows.iter().position(is_same).unwrap_or_else(|| {
                self.rows.push(MountRow {
                    path: path.clone(),
                    file_system: file_system.clone(),
                    totals: Totals::default(),
                    median_ns: None,
                    p99_ns: None,
                });
                self.rows.len() - 1
            }) as u32
        };
        let rows = Vec::from_iter(catalog.mounts.iter().map(row));
        let mounts = catalog.mounts_by_path();
        let mounts = Vec::from_iter(
            mounts
                .iter()
                .map(|id| id.map_or(NO_MOUNT, |id| rows[id.index()])),
        );
        for (path, &mount) in (0..).zip(&mounts).filter(|(_, it)| **it != NO_MOUNT) {
            let file = files.file(PathId(path)) as usize;
            self.of_file
                .resize(self.of_file.len().max(file + 1), NO_MOUNT);
            self.of_file[file] = mount;
        }
        mounts
    }

    pub(crate) fn add_file(&mut self, file: u32, totals: &Totals) {
        if let Some(&mount) = self.of_file.get(file as usize)
            && mount != NO_MOUNT
        {
            self.rows[mount as usize].totals.add(totals);
        }
    }

    /// Gives up what [`Self::add_file`] needs.
    pub(crate) fn take_files(&mut self) -> FileMounts {
        FileMounts {
            paths: self.rows.iter().map(|row| row.path.clone()).collect(),
            of_file: std::mem::take(&mut self.of_file),
        }
    }

    /// Those in use, costliest first; `None` if no input records mounts.
    pub(crate) fn finish(mut self, lists_all_calls: bool) -> Option<Vec<MountRow>> {
        self.rows.first()?;
        for (mount, row) in self.rows.iter_mut().enumerate().filter(|_| lists_all_calls) {
            [row.median_ns, row.p99_ns] = [0.5, 0.99].map(|it| self.latencies.quantile(mount, it));
        }
        self.rows.retain(|row| row.totals.cost() > (0, 0));
        self.rows.sort_by_key(|row| Reverse(row.totals.cost()));
        Some(self.rows)
    }
}

/// The programs of all inputs so far.
#[derive(Default)]
pub(crate) struct Programs(BTreeMap<Vec<u8>, (u64, Totals)>);

impl Programs {
    pub(crate) fn add(&mut self, command: &[Vec<u8>], processes: u64, totals: &Totals) {
        let name = command
            .first()
            .and_then(|it| it.rsplit(|&byte| byte == b'/').next());
        let (count, sum) = self.0.entry(name.unwrap_or_default().to_vec()).or_default();
        *count += processes;
        sum.add(totals);
    }

    /// Costliest first.
    pub(crate) fn finish(self) -> Vec<ProgramRow> {
        let row = |(name, (processes, totals))| ProgramRow {
            name,
            processes,
            totals,
        };
        let mut rows = Vec::from_iter(self.0.into_iter().map(row));
        rows.sort_by_key(|row| Reverse(row.totals.cost()));
        rows
    }
}
