//! What happened to each file: how it was opened, renamed and removed.
//!
//! This takes no notice of the filter, so that a filter which keeps all of a finding's calls does
//! not change the finding.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering::Relaxed};

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{Event, Op, PathId};
use wakeline_summary::{FileFacts, into_inner, lock};

use crate::group::LARGE_BYTES;
use crate::load::{BLOCK_BYTES, Load};

/// With more renames than this, the versions of renamed files are not compared.
const MAX_RENAMES: usize = 1 << 18;

const O_ACCMODE: u32 = 3;
pub(super) const O_CREAT: u32 = 0o100;
pub(super) const O_TRUNC: u32 = 0o1000;
/// `O_SYNC` includes it.
const O_DSYNC: u32 = 0o10000;
const O_DIRECT: u32 = 0o40000;
const O_TMPFILE: u32 = 0o20000000;

const CREATED: u8 = 1;
const RENAMED: u8 = 2;
const LINKED: u8 = 32;
pub(super) const SYNCHRONOUS_WRITES: u8 = 4;
pub(super) const DIRECT_READS: u8 = 8;
pub(super) const DIRECT_WRITES: u8 = 16;

/// Collects from all the threads that read an input.
pub(super) struct HistoryBuilder {
    /// By path.
    marks: Vec<AtomicU8>,
    /// By path: twice the time of its last open or removal, and one more for a removal.
    last_use: Vec<AtomicU64>,
    renames: Mutex<Vec<Rename>>,
    filtered_out: Mutex<FxHashMap<(PathId, Op), FilteredOut>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rename {
    from: PathId,
    at_ns: u64,
    to: PathId,
}

/// The reads or writes of a file that the filter does not keep.
#[derive(Clone, Copy, Default)]
struct FilteredOut {
    bytes: u64,
    large_bytes: u64,
    large_ns: u64,
}

impl HistoryBuilder {
    pub(super) fn new(paths: usize) -> Self {
        Self {
            marks: Vec::from_iter((0..paths).map(|_| AtomicU8::new(0))),
            last_use: Vec::from_iter((0..paths).map(|_| AtomicU64::new(0))),
            renames: Mutex::default(),
            filtered_out: Mutex::default(),
        }
    }

    /// Takes an open, a rename, a link or a removal that succeeded.
    pub(super) fn add_naming(&self, event: &Event, op: Op) {
        let flags = event.flags.unwrap_or(0);
        let mark = |path: PathId, marks: u8| {
            if self.marks[path.index()].load(Relaxed) & marks != marks {
                self.marks[path.index()].fetch_or(marks, Relaxed);
            }
        };
        if op == Op::Link {
            return mark(event.path, LINKED);
        }
        if let Some(to) = event.other_path.filter(|_| op == Op::Rename) {
            let (from, at_ns) = (event.path, event.start_ns);
            [from, to].into_iter().for_each(|path| mark(path, RENAMED));
            let mut renames = lock(&self.renames);
            if renames.len() <= MAX_RENAMES {
                renames.push(Rename { from, at_ns, to });
            }
            return;
        }
        let (reads, writes) = (flags & O_ACCMODE != 1, flags & O_ACCMODE != 0);
        let has =
            |flag: u32, applies: bool, mark: u8| mark * u8::from(applies && flags & flag != 0);
        let marks = has(O_CREAT | O_TMPFILE, true, CREATED)
            | has(O_DSYNC, writes, SYNCHRONOUS_WRITES)
            | has(O_DIRECT, reads, DIRECT_READS)
            | has(O_DIRECT, writes, DIRECT_WRITES);
        mark(event.path, marks);
        let is_gone = op == Op::Unlink || flags & O_TMPFILE != 0;
        self.last_use[event.path.index()]
            .fetch_max(event.start_ns << 1 | u64::from(is_gone), Relaxed);
    }

    /// Takes reads and writes that the filter does not keep.
    pub(super) fn add_filtered_out<'e>(&self, transfers: impl Iterator<Item = (&'e Event, Op)>) {
        let mut own = FxHashMap::<_, FilteredOut>::default();
        for (event, op) in transfers {
            let bytes = event.bytes.unwrap_or(0);
            let is_aligned = event
                .offset
                .is_some_and(|it| it.is_multiple_of(BLOCK_BYTES));
            let is_large = u64::from(bytes >= LARGE_BYTES && is_aligned);
            own.entry((event.path, op)).or_default().add(FilteredOut {
                bytes,
                large_bytes: bytes * is_large,
                large_ns: event.duration_ns.unwrap_or(0) * is_large,
            });
        }
        let mut all = lock(&self.filtered_out);
        own.into_iter()
            .for_each(|(key, more)| all.entry(key).or_default().add(more));
    }

    pub(super) fn finish(self, kept: &dyn Fn(PathId) -> FileFacts) -> History<'_> {
        let mut renames = into_inner(self.renames);
        let has_all_renames = renames.len() <= MAX_RENAMES;
        renames.retain(|_| has_all_renames);
        let mut history = History {
            marks: self.marks,
            last_use: self.last_use,
            renames: Vec::new(),
            has_all_renames,
            filtered_out: into_inner(self.filtered_out),
            renamed_bytes: FxHashMap::default(),
            kept,
        };
        let pairs = FxHashSet::from_iter(renames.iter().map(|it| (it.from, it.to)));
        let written = pairs
            .into_iter()
            .map(|(from, to)| (to, history.facts(from).bytes_written));
        for (to, bytes) in Vec::from_iter(written) {
            let sum = history.renamed_bytes.entry(to).or_default();
            *sum = sum.saturating_add(bytes);
        }
        // From the last back, so that each leads straight to the end of its chain.
        renames.sort_unstable_by_key(|it| std::cmp::Reverse((it.at_ns, *it)));
        let mut last_names = FxHashMap::default();
        for rename in &mut renames {
            rename.to = last_names.get(&rename.to).copied().unwrap_or(rename.to);
            last_names.insert(rename.from, rename.to);
        }
        renames.sort_unstable();
        History { renames, ..history }
    }
}

impl FilteredOut {
    fn add(&mut self, more: Self) {
        self.bytes = self.bytes.saturating_add(more.bytes);
        self.large_bytes = self.large_bytes.saturating_add(more.large_bytes);
        self.large_ns = self.large_ns.saturating_add(more.large_ns);
    }
}

pub(super) struct History<'a> {
    marks: Vec<AtomicU8>,
    last_use: Vec<AtomicU64>,
    /// In order, each to the file's last name.
    renames: Vec<Rename>,
    has_all_renames: bool,
    filtered_out: FxHashMap<(PathId, Op), FilteredOut>,
    /// By path: what was written to the files that were renamed to it.
    renamed_bytes: FxHashMap<PathId, u64>,
    kept: &'a dyn Fn(PathId) -> FileFacts,
}

impl History<'_> {
    pub(super) fn has(&self, path: PathId, mark: u8) -> bool {
        self.marks[path.index()].load(Relaxed) & mark != 0
    }

    /// Whether the run made the file, and removed it again.
    pub(super) fn is_scratch(&self, path: PathId) -> bool {
        let is_removed = self.last_use[path.index()].load(Relaxed) & 1 == 1;
        is_removed && self.has(path, CREATED) && !self.has(path, RENAMED | LINKED)
    }

    /// The name that the file at `path` at that time ends up with, if that is known.
    pub(super) fn last_name(&self, path: PathId, at_ns: u64) -> Option<PathId> {
        let next = self
            .renames
            .partition_point(|it| (it.from, it.at_ns) < (path, at_ns));
        let next = self.renames.get(next).filter(|it| it.from == path);
        (self.has_all_renames || !self.has(path, RENAMED)).then(|| next.map_or(path, |it| it.to))
    }

    /// What the whole run did with the files of that name.
    pub(super) fn facts(&self, path: PathId) -> FileFacts {
        let kept = (self.kept)(path);
        let more = |op| self.filtered_out.get(&(path, op)).map_or(0, |it| it.bytes);
        let renamed = self.renamed_bytes.get(&path).copied().unwrap_or(0);
        FileFacts {
            bytes_read: kept.bytes_read.saturating_add(more(Op::Read)),
            bytes_written: (kept.bytes_written.saturating_add(more(Op::Write)))
                .saturating_add(renamed),
            ..kept
        }
    }

    /// The large, aligned requests that the filter does not keep.
    pub(super) fn large_filtered_out(&self) -> impl Iterator<Item = (PathId, Op, Load)> {
        let load = |it: &FilteredOut| Load {
            bytes: it.large_bytes as f64,
            ns: it.large_ns as f64,
            ..Load::default()
        };
        (self.filtered_out.iter()).map(move |(&(path, op), it)| (path, op, load(it)))
    }
}
