//! Failed calls, by error, operation, site and file.

use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use wakeline_model::{Catalog, Event, Op, PathId};

use super::lines::Sites;
use crate::Site;

/// The calls of one site that failed alike.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ErrorRow {
    /// The input it belongs to.
    pub input: usize,
    /// The error.
    pub errno: u32,
    /// What they tried to do.
    pub op: Op,
    /// The file; `None` for all those beyond the site's first [`Self::MAX_PATHS`].
    pub path: Option<Arc<[u8]>>,
    /// Where they were made.
    pub site: Option<Arc<Site>>,
    /// How many there are.
    pub calls: u64,
    /// When the first began, counted from the start of its run.
    pub first_ns: u64,
}

impl ErrorRow {
    /// A search along a path fails on any number of files, so only this many are named.
    pub const MAX_PATHS: usize = 100;

    /// Whether the storage refused data or failed to give it back. Other errors, such as a file's
    /// absence, are answers that programs ask for.
    pub fn is_storage_failure(&self) -> bool {
        use libc::{
            ECONNABORTED, EDQUOT, EFBIG, EHOSTDOWN, EIO, ENODEV, ENOMEDIUM, ENOSPC, ENOTCONN,
            ENXIO, EREMOTEIO, EROFS, ESHUTDOWN, ESTALE, ETIMEDOUT, EUCLEAN,
        };
        let is_store = matches!(self.op, Op::Write | Op::Sync | Op::Close | Op::Rename);
        match self.errno.cast_signed() {
            // A quota of files shows when one is created.
            ENOSPC | EDQUOT => is_store || matches!(self.op, Op::Open | Op::Mkdir),
            EFBIG => is_store,
            // A file system turns read-only under an open file when its device fails.
            EROFS => self.op == Op::Write,
            EIO | ENXIO | ENODEV | ENOMEDIUM | EUCLEAN | EREMOTEIO | ESTALE | ETIMEDOUT
            | ENOTCONN | ECONNABORTED | ESHUTDOWN | EHOSTDOWN => is_store || self.op == Op::Read,
            _ => false,
        }
    }
}

#[derive(Clone, Copy)]
struct Count {
    calls: u64,
    first_ns: u64,
}

impl Count {
    const NONE: Self = Self {
        calls: 0,
        first_ns: u64::MAX,
    };

    fn add(&mut self, more: Self) {
        self.calls += more.calls;
        self.first_ns = self.first_ns.min(more.first_ns);
    }
}

/// The paths with the lowest ids are kept. One that has been left out never comes back, so the
/// counts are exact.
struct Paths {
    named: BTreeMap<PathId, Count>,
    others: Count,
}

impl Paths {
    fn add(&mut self, path: PathId, count: Count) {
        let is_full = self.named.len() == ErrorRow::MAX_PATHS;
        if is_full
            && self
                .named
                .last_key_value()
                .is_some_and(|(last, _)| *last < path)
        {
            return self.others.add(count);
        }
        self.named.entry(path).or_insert(Count::NONE).add(count);
        if self.named.len() > ErrorRow::MAX_PATHS
            && let Some((_, last)) = self.named.pop_last()
        {
            self.others.add(last);
        }
    }
}

/// By error, operation and the row of the site.
#[derive(Default)]
pub(crate) struct Errors(FxHashMap<(u32, Op, u32), Paths>);

impl Errors {
    fn paths(&mut self, key: (u32, Op, u32)) -> &mut Paths {
        self.0.entry(key).or_insert(Paths {
            named: BTreeMap::new(),
            others: Count::NONE,
        })
    }

    #[inline(never)]
    pub(super) fn add(&mut self, event: &Event, op: Op, site: u32) {
        let count = Count {
            calls: 1,
            first_ns: event.start_ns,
        };
        self.paths((event.errno, op, site)).add(event.path, count);
    }

    pub(super) fn merge(&mut self, other: Self) {
        for (key, more) in other.0 {
            let paths = self.paths(key);
            paths.others.add(more.others);
            more.named
                .into_iter()
                .for_each(|(path, count)| paths.add(path, count));
        }
    }

    pub(crate) fn rows(self, input: usize, catalog: &Catalog, sites: Sites<'_>) -> Vec<ErrorRow> {
        let mut rows = Vec::new();
        for ((errno, op, site), paths) in self.0 {
            let named = paths
                .named
                .into_iter()
                .map(|(path, count)| (Some(path), count));
            let counts = named
                .chain([(None, paths.others)])
                .filter(|(_, it)| it.calls > 0);
            rows.extend(counts.map(|(path, Count { calls, first_ns })| ErrorRow {
                input,
                errno,
                op,
                path: path.map(|id| catalog.paths[id.index()][..].into()),
                site: sites.site(site).cloned(),
                calls,
                first_ns,
            }));
        }
        rows.sort_by_cached_key(|it| {
            (
                it.first_ns,
                it.errno,
                it.op,
                it.path.clone(),
                it.site.clone(),
            )
        });
        rows
    }
}
