//! The process trees that each have a leading thread, and reading one's threads.

use std::ops::Range;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};
use wakeline_model::{
    Doing, Exit, Gap, ProcessId, Record, RecordKind, Source, StackId, TimeSlice, interval,
};

use super::libraries::{LibraryWork, Work, fortran_statement, serves_files, work_of};
use super::table::{FILE_CALLS, Life};
use super::thread::Thread;

pub(super) struct Trees<'a> {
    pub source: &'a dyn Source,
    /// For each leader: itself, and then its descendants, each after its parent.
    pub trees: Vec<Vec<ProcessId>>,
    /// By process: its blocks of slices.
    pub blocks: Vec<Vec<usize>>,
    /// Likewise, its blocks of spans.
    pub span_blocks: Vec<Vec<usize>>,
    /// By process without a rank: from the start of the first rank beneath it to the end of the last.
    launching: FxHashMap<ProcessId, Range<u64>>,
    /// By stack.
    work: Vec<OnceLock<Work>>,
    pub duration_ns: u64,
}

/// What was found in the slices, besides the threads' time.
#[derive(Default)]
pub(super) struct Evidence {
    pub has_readings: bool,
    pub has_samples: bool,
    /// Whether some process could not be sampled.
    pub lacks_samples: bool,
    pub has_endless_wait: bool,
    pub gaps: Vec<Gap>,
}

impl<'a> Trees<'a> {
    /// `None` if the input has no time slices.
    pub fn of(source: &'a dyn Source) -> Option<Self> {
        let (catalog, mut last_ns) = (source.catalog(), None);
        let mut blocks = vec![Vec::new(); catalog.processes.len()];
        let mut span_blocks = blocks.clone();
        for (index, block) in source.record_blocks().iter().enumerate() {
            if block.kind == RecordKind::Span {
                span_blocks[block.process.index()].push(index);
            }
            if block.kind == RecordKind::Time {
                blocks[block.process.index()].push(index);
                last_ns = last_ns.max(Some(block.last_start_ns));
            }
        }
        let seen_ns = interval(last_ns?).end;
        let duration_ns = catalog.run.duration_ns.unwrap_or(seen_ns);

        let (mut children, mut trees) = (vec![Vec::new(); blocks.len()], Vec::new());
        for (id, process) in (0..).map(ProcessId).zip(&catalog.processes) {
            match process.parent {
                Some(parent) => children[parent.index()].push(id),
                None => trees.push(vec![id]),
            }
        }
        for tree in &mut trees {
            let mut next = 0;
            while let Some(id) = tree.get(next) {
                tree.extend(&children[id.index()]);
                next += 1;
            }
        }
        // Each rank leads, or else the first process. Others have only lost their parent.
        let has_rank = |tree: &[ProcessId]| {
            tree.iter()
                .any(|id| catalog.processes[id.index()].rank.is_some())
        };
        trees.sort_by_cached_key(|tree| {
            (!has_rank(tree), catalog.processes[tree[0].index()].start_ns)
        });
        let strays = trees.split_off(trees.partition_point(|tree| has_rank(tree)).max(1));
        trees[0].extend(strays.into_iter().flatten());
        let mut launching = FxHashMap::<ProcessId, Range<u64>>::default();
        for id in trees.iter().flatten().rev() {
            let process = &catalog.processes[id.index()];
            let own = process
                .rank
                .map(|_| process.start_ns..process.end_ns.unwrap_or(duration_ns));
            let parent = (process.parent).filter(|id| catalog.processes[id.index()].rank.is_none());
            if let Some((parent, own)) = parent.zip(own.or_else(|| launching.get(id).cloned())) {
                let all = launching.entry(parent).or_insert(own.clone());
                *all = all.start.min(own.start)..all.end.max(own.end);
            }
        }
        let work = vec![OnceLock::new(); catalog.stacks.len()];
        Some(Self {
            source,
            trees,
            blocks,
            launching,
            span_blocks,
            work,
            duration_ns,
        })
    }

    /// The threads of a process, its main one first.
    pub fn threads(&self, id: ProcessId, is_leader: bool, evidence: &mut Evidence) -> Vec<Thread> {
        let catalog = self.source.catalog();
        let (process, mut records, mut slices) =
            (&catalog.processes[id.index()], Vec::new(), Vec::new());
        for &block in &self.blocks[id.index()] {
            evidence
                .gaps
                .extend(self.source.read_records(block, &mut records).err());
            let known = slices.len();
            slices.extend(records.drain(..).filter_map(|record| match record {
                Record::Time(slice) if slice.start_ns < self.duration_ns => Some(slice),
                _ => None,
            }));
            if slices[known..].iter().any(|slice| slice.round.is_some()) {
                let merged = without_rounds(slices.split_off(known));
                slices.extend(merged);
            }
        }
        for slice in &slices {
            match slice.doing {
                Doing::OnCore => evidence.has_readings = true,
                Doing::Running | Doing::Faulting => evidence.has_samples |= slice.stack.is_some(),
                Doing::Unsampled => evidence.lacks_samples = true,
                Doing::Waiting if slice.ns.is_none() => {
                    evidence.has_endless_wait |= slice.tid == process.pid
                }
                _ => {}
            }
        }
        slices.retain(|slice| slice.doing != Doing::Unsampled);
        slices.sort_by_key(|slice| (slice.tid != process.pid, slice.tid));

        let life = Life {
            during: self.life(id, &slices),
            leads_until_ns: is_leader.then_some(self.duration_ns),
        };
        let calls = slices.iter().filter(|it| FILE_CALLS.contains(&it.doing));
        let calls = FxHashSet::from_iter(calls.filter_map(|it| it.stack));
        let statement = |stack| fortran_statement(catalog, stack);
        let io_statements = FxHashSet::from_iter(calls.into_iter().filter_map(statement));
        let is_in_io_statement = |stack| {
            !io_statements.is_empty()
                && statement(stack).is_some_and(|it| io_statements.contains(&it))
        };
        let work_of = |stack: StackId| match *self.work[stack.index()]
            .get_or_init(|| work_of(catalog, stack))
        {
            Work::Other if is_in_io_statement(stack) => Work::Library(LibraryWork::Buffering),
            work => work,
        };
        let is_for_files = serves_files(catalog, &slices, work_of);
        let work_of = |stack| match work_of(stack) {
            Work::Library(_) if !is_for_files => Work::Other,
            work => work,
        };
        // The other end of one of MPI's sockets is a part of the job, and so is that of a launcher's.
        let launches = |it: &TimeSlice| {
            (self.launching.get(&id)).is_some_and(|ranks| {
                ranks.start < it.start_ns + it.length_ns && it.start_ns < ranks.end
            })
        };
        for slice in &mut slices {
            if matches!(slice.doing, Doing::WaitingLocally | Doing::WaitingRemotely)
                && (launches(slice) || slice.stack.map(work_of) == Some(Work::Mpi))
            {
                slice.doing = Doing::Waiting;
            }
        }
        let (main, others) = slices.split_at(slices.partition_point(|it| it.tid == process.pid));
        let others = others
            .chunk_by(|a, b| a.tid == b.tid)
            .map(|it| (it[0].tid, it));
        (std::iter::once((process.pid, main)).chain(others))
            .map(|(tid, slices)| {
                Thread::new((id, tid, tid == process.pid), slices, &life, &work_of)
            })
            .collect()
    }

    /// One that vanished is taken to have lived until its last slice.
    fn life(&self, id: ProcessId, slices: &[TimeSlice]) -> Range<u64> {
        let process = &self.source.catalog().processes[id.index()];
        let is_open = |it: &TimeSlice| it.ns.is_none() && process.parent.is_none();
        let end_ns = process.end_ns.unwrap_or_else(|| {
            match process.exit == Exit::Running || slices.iter().any(is_open) {
                true => self.duration_ns,
                false => (slices.iter().map(|it| it.start_ns + it.length_ns).max()).unwrap_or(0),
            }
        });
        let end_ns = end_ns.min(self.duration_ns);
        process.start_ns.min(end_ns)..end_ns
    }
}

/// Adds up the slices that differ only in their rounds, of which a run can have millions.
fn without_rounds(mut slices: Vec<TimeSlice>) -> Vec<TimeSlice> {
    let key = |it: &TimeSlice| {
        (
            it.tid,
            it.doing,
            it.start_ns,
            it.span,
            it.stack,
            it.path,
            it.ns.is_some(),
        )
    };
    slices.sort_by_key(key);
    slices.dedup_by(|next, kept| {
        let is_same = key(next) == key(kept);
        if is_same {
            kept.ns = kept.ns.zip(next.ns).map(|(a, b)| a.saturating_add(b));
            kept.bytes = kept.bytes.saturating_add(next.bytes);
        }
        is_same
    });
    slices
}
