//! Summaries of parallel jobs are held against plain sums over the same events.

mod memory;

use std::collections::BTreeSet;

use memory::{LINES, Memory, at, summarize};
use proptest::prelude::*;
use wakeline_model::{
    Call, CallId, Event, Layer, Op, ParentCall, Parents, PathId, Process, ProcessId, StackId,
};
use wakeline_summary::{Filter, PathPattern, Spread, Summarizer, Summary, Totals};

const WRITE: CallId = CallId(1);
const MPI_WRITE: CallId = CallId(6);
/// By process: a launcher, a rank with a child, two more ranks, and one that makes no call.
const RANKS: [Option<u32>; 6] = [None, Some(0), Some(0), Some(1), Some(2), Some(3)];

/// Calls 5 to 7 are MPI-IO's read, write and open.
fn job(files: u32, ranks: &[Option<u32>], blocks: Vec<Vec<Event>>) -> Memory {
    let mut source = Memory::new(files, blocks);
    let call = |op: Op| Call::new(format!("MPI_File_{}", op.name()), Layer::MpiIo, op);
    let process = |(id, &rank): (u32, &Option<u32>)| Process {
        pid: 100 + id,
        rank,
        host: format!("node{}", rank.unwrap_or(0) / 2),
        ..Process::default()
    };
    let catalog = &mut source.catalog;
    catalog
        .calls
        .extend([Op::Read, Op::Write, Op::Open].map(call));
    catalog.processes = (0..).zip(ranks).map(process).collect();
    source
}

/// A transfer that is, or was caused by, an MPI-IO write.
fn write(process: u32, call: CallId, path: u32, bytes: u64, ns: u64) -> Event {
    Event {
        process: ProcessId(process),
        call,
        path: PathId(path),
        stack: Some(StackId(0)),
        bytes: Some(bytes),
        duration_ns: Some(ns),
        parents: Parents::default().with(
            Layer::MpiIo,
            Some(ParentCall {
                call: MPI_WRITE,
                number: 1,
            }),
        ),
        ..at(0)
    }
}

fn summary_of(source: &Memory, filter: &Filter) -> Summary {
    summarize(source, filter, &|_| ())
}

/// The rules of counting, one event at a time.
struct Plain<'a> {
    source: &'a Memory,
    kernel_files: BTreeSet<PathId>,
    kept: Vec<Event>,
}

impl<'a> Plain<'a> {
    fn new(source: &'a Memory, filter: &Filter) -> Self {
        let (catalog, mut kept) = (&source.catalog, source.events.concat());
        let kernel = kept.iter().filter(|event| event.call.0 < 2);
        let kernel_files = kernel.map(|event| event.path).collect();
        kept.retain(|event| {
            let process = &catalog.processes[event.process.index()];
            let path = &catalog.paths[event.path.index()];
            filter.ranks.iter().all(|&rank| process.rank == Some(rank))
                && filter.pids.iter().all(|&pid| process.pid == pid)
                && filter.paths.iter().all(|pattern| pattern.matches(path))
                && event.start_ns >= filter.since_ns.unwrap_or(0)
        });
        Self {
            source,
            kernel_files,
            kept,
        }
    }

    fn call(&self, event: &Event) -> &Call {
        &self.source.catalog.calls[event.call.index()]
    }

    fn rank(&self, event: &Event) -> Option<u32> {
        self.source.catalog.processes[event.process.index()].rank
    }

    fn ranks_of(&self, path: PathId) -> usize {
        let here = self.kept.iter().filter(|event| event.path == path);
        BTreeSet::from_iter(here.filter_map(|event| self.rank(event))).len()
    }

    fn sum(&self, one_layer: bool, wanted: impl Fn(&Event) -> bool) -> Totals {
        let mut sum = Totals::default();
        for event in self.kept.iter().filter(|event| wanted(event)) {
            let (call, ns) = (self.call(event), event.duration_ns.unwrap_or(0));
            let (reads, writes) = (
                u64::from(call.op == Op::Read),
                u64::from(call.op == Op::Write),
            );
            let is_mpiio = call.layer == Layer::MpiIo;
            let is_caused = !is_mpiio && event.parents.get(Layer::MpiIo).is_some();
            sum.calls += 1;
            sum.unfinished += u64::from(event.duration_ns.is_none());
            if one_layer || !is_caused {
                sum.duration_ns += ns;
            }
            if is_caused {
                sum.caused_ns += ns;
            }
            if one_layer || !is_mpiio || !self.kernel_files.contains(&event.path) {
                sum.reads += reads;
                sum.writes += writes;
                sum.bytes_read += reads * event.bytes.unwrap();
                sum.bytes_written += writes * event.bytes.unwrap();
            }
            if is_mpiio {
                sum.mpiio.calls += 1;
                sum.mpiio.unfinished += u64::from(event.duration_ns.is_none());
                sum.mpiio.duration_ns += ns;
                sum.mpiio.reads += reads;
                sum.mpiio.writes += writes;
                sum.mpiio.bytes_read += reads * event.bytes.unwrap();
                sum.mpiio.bytes_written += writes * event.bytes.unwrap();
            }
        }
        sum
    }
}

fn assert_plain_sums(source: &Memory, filter: &Filter) {
    let (summary, plain) = (summary_of(source, filter), Plain::new(source, filter));
    let sum = |wanted: &dyn Fn(&Event) -> bool| plain.sum(false, wanted);
    assert_eq!(summary.totals, sum(&|_| true));
    assert_eq!(summary.unfinished.len() as u64, summary.totals.unfinished);
    assert_eq!(summary.without_site, sum(&|it| it.stack.is_none()));
    assert_eq!(summary.without_rank, sum(&|it| plain.rank(it).is_none()));

    let paths = &source.catalog.paths;
    let ranks_of = (0..paths.len() as u32).map(|id| plain.ranks_of(PathId(id)));
    let ranks_of: Vec<_> = ranks_of.collect();
    for row in summary.files.iter() {
        let path = paths.iter().position(|it| it == row.path).unwrap();
        assert_eq!(row.totals, sum(&|it| it.path.index() == path));
        assert_eq!(row.ranks, Some(ranks_of[path] as u32));
    }
    let sharing = summary.sharing.unwrap();
    for (group, ranks) in [(sharing.per_rank, 1..2), (sharing.shared, 2..9)] {
        let files = ranks_of.iter().filter(|&count| ranks.contains(count));
        assert_eq!(group.files, files.count() as u64);
        assert_eq!(
            group.totals,
            sum(&|it| ranks.contains(&ranks_of[it.path.index()]))
        );
    }
    for row in &summary.sites {
        let is_here = |id: StackId| LINES[id.index()] == row.site.line;
        assert_eq!(row.totals, sum(&|it| it.stack.is_some_and(is_here)));
    }
    for row in &summary.processes {
        assert_eq!(row.totals, sum(&|it| it.process.0 + 100 == row.process.pid));
    }
    for row in &summary.ranks {
        assert_eq!(row.totals, sum(&|it| plain.rank(it) == Some(row.rank)));
    }
    for row in &summary.operations {
        let is_alike = |call: &Call| (call.layer, call.op) == (row.layer, row.op);
        assert_eq!(row.totals, plain.sum(true, |it| is_alike(plain.call(it))));
    }
    for row in &summary.calls {
        assert_eq!(
            row.totals,
            plain.sum(true, |it| *plain.call(it) == row.call)
        );
    }

    // No row is missing.
    let calls = [
        summary.files.iter().map(|it| it.totals.calls).sum(),
        summary.processes.iter().map(|it| it.totals.calls).sum(),
        summary.operations.iter().map(|it| it.totals.calls).sum(),
        summary.sites.iter().map(|it| it.totals.calls).sum::<u64>() + summary.without_site.calls,
        summary.ranks.iter().map(|it| it.totals.calls).sum::<u64>() + summary.without_rank.calls,
    ];
    assert_eq!(calls, [summary.totals.calls; 5]);
    if filter.ranks.is_empty() && filter.pids.is_empty() {
        assert!(summary.ranks.iter().map(|row| row.rank).eq(0..4));
    }
}

prop_compose! {
    fn any_event()(
        (call, path, stack) in (0..8u32, 0..6u32, prop::option::of(0..3u32)),
        (start_ns, bytes, is_caused) in (0..10u64, 0..1000u64, any::<bool>()),
        duration_ns in prop::option::weighted(0.9, 0..1000u64),
    ) -> Event {
        let event = write(0, CallId(call), path, bytes, 0);
        Event {
            start_ns,
            duration_ns,
            stack: stack.map(StackId),
            parents: Parents::default().with(Layer::MpiIo, event.parents.get(Layer::MpiIo).filter(|_| is_caused || call >= 5)),
            ..event
        }
    }
}

prop_compose! {
    fn any_block()(process in 0..5u32, events in prop::collection::vec(any_event(), 1..8)) -> Vec<Event> {
        let process = ProcessId(process);
        events.into_iter().map(|event| Event { process, ..event }).collect()
    }
}

prop_compose! {
    fn any_filter()(
        rank in prop::option::weighted(0.3, 0..4u32),
        pid in prop::option::weighted(0.2, 100..105u32),
        path in prop::option::weighted(0.3, Just(b"/d/[0-2]")),
        since_ns in prop::option::weighted(0.3, 0..10u64),
    ) -> Filter {
        Filter {
            paths: Vec::from_iter(path.map(|it| PathPattern::new(it).unwrap())),
            pids: Vec::from_iter(pid),
            ranks: Vec::from_iter(rank),
            since_ns,
            ..Filter::default()
        }
    }
}

proptest! {
    #[test]
    fn every_table_equals_a_plain_sum_whatever_the_mix_and_the_filter(
        blocks in prop::collection::vec(any_block(), 0..12),
        filter in any_filter(),
    ) {
        assert_plain_sums(&job(6, &RANKS, blocks), &filter);
    }
}

#[test]
fn threads_agree_with_plain_sums() {
    // Files from 30 see only MPI-IO, and file 0 sees the kernel in the last block alone.
    let event = |block: u32, n: u32| {
        let path = (n * 7 + block) % 40;
        let is_kernel = n.is_multiple_of(3) && path < 30 && (path > 0 || block == 59);
        let call = if is_kernel { WRITE } else { MPI_WRITE };
        write(block % 5, call, path, n.into(), (n % 11).into())
    };
    let block = |block| (0..2000).map(|n| event(block, n)).collect();
    let source = job(40, &RANKS, (0..60).map(block).collect());
    for ranks in [vec![], vec![1]] {
        assert_plain_sums(
            &source,
            &Filter {
                ranks,
                ..Filter::default()
            },
        );
    }
}

/// Two ranks write 10 bytes each. The first takes a lock in file 1, and writes all 20.
fn collective() -> Memory {
    let aggregator = vec![
        write(0, MPI_WRITE, 0, 10, 100),
        write(0, WRITE, 0, 20, 60),
        write(0, CallId(2), 1, 0, 30),
    ];
    let blocks = vec![aggregator, vec![write(1, MPI_WRITE, 0, 10, 50)]];
    job(2, &[Some(0), Some(1)], blocks)
}

#[test]
fn bytes_handed_to_an_aggregator_count_there_alone() {
    let source = collective();
    let of_ranks = |ranks| {
        let totals = summary_of(
            &source,
            &Filter {
                ranks,
                ..Filter::default()
            },
        )
        .totals;
        (totals.bytes(), totals.mpiio.bytes(), totals.duration_ns)
    };
    assert_eq!(of_ranks(vec![]), (20, 20, 150));
    assert_eq!(source.reads.lock().unwrap().len(), 2, "each block once");
    assert_eq!(of_ranks(vec![0]), (20, 10, 100));
    assert_eq!(of_ranks(vec![1]), (0, 10, 50));
}

#[test]
fn a_site_shows_its_mpi_call_and_file_even_if_that_call_hangs() {
    let mut source = collective();
    for (duration_ns, measured_ns) in [(Some(100), Some(200)), (None, None)] {
        source.events[0][0].duration_ns = duration_ns;
        source.events[1][0].duration_ns = duration_ns;
        let row = &summary_of(&source, &Filter::default()).sites[0];
        assert_eq!(
            (&*row.main_call.name, row.main_call_count),
            ("MPI_File_write", 2)
        );
        assert_eq!(row.main_path.as_deref(), Some(&b"/d/0"[..]));
        assert_eq!(row.totals.measured_ns(), measured_ns);
    }
}

#[test]
fn each_input_has_its_own_ranks_and_fallbacks() {
    let filter = Filter::default();
    let mut summarizer = Summarizer::new(&filter);
    for (rank, call) in [(0, WRITE), (1, MPI_WRITE)] {
        let source = job(1, &[Some(rank)], vec![vec![write(0, call, 0, 10, 1)]]);
        summarizer.add(b"log", &source, &|_| ());
    }
    let summary = summarizer.finish();
    let file = summary.files.row(0);
    assert_eq!((file.totals.bytes(), file.is_shared()), (20, Some(false)));
    let ranks = summary.ranks.iter().map(|row| (row.input, row.rank));
    assert!(ranks.eq([(0, 0), (1, 1)]));
}

#[test]
fn slow_ranks_are_measured_against_the_median() {
    let of_times = |times: [u64; 4]| {
        let block = |(rank, ns)| vec![write(rank, MPI_WRITE, 0, 1, ns)];
        let source = job(
            1,
            &[0, 1, 2, 3].map(Some),
            (0..).zip(times).map(block).collect(),
        );
        let summary = summary_of(&source, &Filter::default());
        let slowest = summary.slowest_ranks().into_iter();
        let slowest: Vec<_> = slowest.map(|it| (it.rank, it.ratio_to_median())).collect();
        let Spread { min, median, max } = summary.rank_spreads[0].duration_ns.unwrap();
        ([min, median, max], slowest)
    };
    assert_eq!(
        of_times([30, 5, 80, 10]),
        ([5, 20, 80], vec![(2, Some(4.0)), (0, Some(1.5))])
    );
    assert_eq!(of_times([0, 7, 0, 0]), ([0, 0, 7], vec![(1, None)]));
}

#[test]
fn ten_thousand_ranks_are_counted_on_each_shared_file() {
    let block = |rank| {
        let paths = (0..100).chain([100 + rank]);
        paths.map(|path| write(rank, WRITE, path, 1, 1)).collect()
    };
    let ranks: Vec<_> = (0..10_000).map(Some).collect();
    let source = job(10_100, &ranks, (0..10_000).map(block).collect());
    let summary = summary_of(&source, &Filter::default());
    let files = Vec::from_iter(summary.files.iter());
    let (shared, own) = files.split_at(100);
    assert!(shared.iter().all(|row| row.ranks == Some(10_000)));
    assert!(own.iter().map(|row| row.ranks).eq([Some(1); 10_000]));
    let job = summary.runs[0].job.unwrap();
    assert_eq!((job.ranks_recorded, job.hosts), (10_000, 5000));
}

#[test]
fn a_serial_run_has_no_ranks() {
    let summary = summary_of(&job(1, &[None], vec![vec![at(0)]]), &Filter::default());
    assert_eq!((summary.runs[0].job, summary.sharing), (None, None));
    assert_eq!((summary.ranks.len(), summary.files.row(0).ranks), (0, None));
}
