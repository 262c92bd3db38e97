//! Summaries are held against plain sums over the same events.

mod memory;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use memory::{LINES, Memory, OPS, at, summarize};
use wakeline_model::{Accounting, CallId, Event, Gap, Op, PathId, Process, ProcessId, StackId};
use wakeline_summary::{Filter, PathPattern, Summarizer, Summary, Totals};

const FILES: u32 = 5000;

/// Enough events to use every thread, on enough files to overflow their caches.
fn varied() -> Memory {
    let mut state = 1u64;
    let mut below = |limit: u32| {
        state = state
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (state >> 33) as u32 % limit
    };
    let mut event = |block: u32, start: u32| Event {
        start_ns: (block * 3000 + start).into(),
        duration_ns: Some(below(1000).into()).filter(|&ns| ns > 0),
        process: ProcessId(block % 3),
        call: CallId(below(5)),
        path: PathId(below(FILES)),
        stack: Some(StackId(below(6))).filter(|id| id.0 < 5),
        bytes: Some(below(100).into()),
        errno: below(10) / 9,
        buffered_calls: below(3).into(),
        ..Event::default()
    };
    let block = |block| (0..3000).map(|start| event(block, start)).collect();
    Memory::new(FILES, (0..50).map(block).collect())
}

fn sum<'a>(events: impl IntoIterator<Item = &'a Event>) -> Totals {
    let mut sum = Totals::default();
    for event in events {
        sum.calls += 1;
        sum.buffered_calls += event.buffered_calls;
        match event.duration_ns {
            Some(ns) => {
                sum.duration_ns += ns;
                sum.failed += u64::from(event.errno);
            }
            None => sum.unfinished += 1,
        }
        let (calls, bytes) = match OPS[event.call.index()] {
            Op::Read => (&mut sum.reads, &mut sum.bytes_read),
            Op::Write => (&mut sum.writes, &mut sum.bytes_written),
            _ => continue,
        };
        *calls += 1;
        *bytes += event.bytes.unwrap();
    }
    sum
}

fn summary_of(source: &Memory) -> Summary {
    summarize(source, &Filter::default(), &|_| ())
}

#[test]
fn every_table_equals_a_plain_sum() {
    let source = varied();
    let (summary, all) = (summary_of(&source), source.events.concat());
    let sum_if = |wanted: &dyn Fn(&Event) -> bool| sum(all.iter().filter(|it| wanted(it)));
    assert_eq!(summary.totals, sum(&all));
    assert_eq!(summary.without_site, sum_if(&|it| it.stack.is_none()));
    assert_eq!(summary.unfinished.len() as u64, summary.totals.unfinished);
    assert!(summary.unfinished.is_sorted_by_key(|call| call.start_ns));

    let mut by_file = BTreeMap::<&[u8], Vec<&Event>>::new();
    for event in &all {
        let path = &source.catalog.paths[event.path.index()];
        by_file.entry(path).or_default().push(event);
    }
    assert_eq!(summary.files.len(), by_file.len());
    for row in summary.files.iter() {
        assert_eq!(row.totals, sum(by_file[row.path].iter().copied()));
    }
    assert!(
        summary
            .files
            .iter()
            .rev()
            .is_sorted_by_key(|it| it.totals.duration_ns)
    );

    assert_eq!((summary.operations.len(), summary.processes.len()), (5, 3));
    for row in &summary.operations {
        assert_eq!(row.totals, sum_if(&|it| OPS[it.call.index()] == row.op));
    }
    for row in &summary.processes {
        assert_eq!(
            row.totals,
            sum_if(&|it| it.process.0 + 100 == row.process.pid)
        );
    }

    // Two addresses on one line are one site; two without a line are two.
    assert_eq!(summary.sites.len(), 4);
    for row in &summary.sites {
        let is_here = |id: StackId| match row.site.line {
            None => u64::from(id.0) == row.site.address,
            line => LINES[id.index()] == line,
        };
        let here = || all.iter().filter(|event| event.stack.is_some_and(is_here));
        assert_eq!(row.totals, sum(here()));
        let files: BTreeSet<_> = here().map(|event| event.path).collect();
        assert_eq!(row.files, Some(files.len() as u64));
    }
}

#[test]
fn a_sites_main_call_and_file_are_its_costliest() {
    let event = |call, path, ns| Event {
        call: CallId(call),
        path: PathId(path),
        stack: Some(StackId(0)),
        duration_ns: Some(ns),
        ..at(0)
    };
    let events = vec![event(0, 0, 1), event(0, 2, 1), event(1, 1, 9)];
    let row = &summary_of(&Memory::new(3, vec![events])).sites[0];
    assert_eq!((row.main_call.op, row.main_call_count), (Op::Write, 1));
    assert_eq!(row.main_path.as_deref(), Some(&b"/d/1"[..]));
}

#[test]
fn filters_combine_and_skip_blocks_unread() {
    let source = varied();
    let filter = Filter {
        paths: vec![PathPattern::new(b"*7").unwrap()],
        pids: vec![100, 101],
        ranks: vec![1, 2],
        since_ns: Some(4000),
        until_ns: Some(21_000),
        ..Filter::default()
    };
    let progress = AtomicU64::new(0);
    let summary = summarize(&source, &filter, &|n| _ = progress.fetch_add(n, Relaxed));
    let mut expected = source.events.concat();
    expected.retain(|it| it.process.0 == 1 && it.path.0 % 10 == 7);
    expected.retain(|it| (4000..21_000).contains(&it.start_ns));
    assert_eq!(summary.totals, sum(&expected));
    assert_eq!(summary.processes.len(), 1);
    assert_eq!(
        BTreeSet::from_iter(source.reads.into_inner().unwrap()),
        [1, 4].into()
    );
    assert_eq!(progress.into_inner(), 150_000);
}

#[test]
fn a_path_filter_follows_a_rename_but_not_a_copy() {
    let to_other = |call| Event {
        call: CallId(call),
        other_path: Some(PathId(1)),
        ..at(0)
    };
    let source = Memory::new(2, vec![vec![to_other(0), to_other(4)]]);
    let filter = Filter {
        paths: vec![PathPattern::new(b"/d/1").unwrap()],
        ..Filter::default()
    };
    let operations = summarize(&source, &filter, &|_| ()).operations;
    assert!(operations.iter().map(|row| row.op).eq([Op::Rename]));
}

#[test]
fn inputs_merge_by_name_and_not_by_id() {
    let event = Event {
        stack: Some(StackId(0)),
        ..at(0)
    };
    let (mut first, mut second) = (Memory::new(2, vec![vec![event]]), Memory::new(2, vec![]));
    second.catalog.paths = second.catalog.paths.iter().rev().map(Vec::from).collect();
    second.blocks = first.blocks.clone();
    second.events = vec![vec![Event {
        path: PathId(1),
        stack: Some(StackId(1)),
        ..event
    }]];
    let filter = Filter::default();
    let mut summarizer = Summarizer::new(&filter);
    for source in [&mut first, &mut second] {
        source.catalog.accounting = vec![Accounting {
            kind: "io".into(),
            counted: None,
            recorded: 1,
            dropped: [("full".into(), 2)].into(),
        }];
        summarizer.add(b"log", source, &|_| ());
    }
    let summary = summarizer.finish();
    assert_eq!(
        (summary.files.len(), summary.files.row(0).totals.calls),
        (1, 2)
    );
    assert_eq!((summary.sites.len(), summary.sites[0].files), (1, Some(1)));
    assert_eq!(summary.accounting[0].attempted(), 6);
    let gaps = summary.gaps.iter().map(|row| (&*row.gap.reason, row.input));
    assert!(gaps.eq([("dropped", 0), ("dropped", 1)]));
}

#[test]
fn sums_saturate() {
    let huge = Event {
        duration_ns: Some(u64::MAX),
        bytes: Some(u64::MAX),
        ..at(0)
    };
    let write = Event {
        call: CallId(1),
        ..huge
    };
    let totals = summary_of(&Memory::new(1, vec![vec![huge, huge, write]])).totals;
    assert_eq!(
        [totals.duration_ns, totals.bytes_read, totals.bytes()],
        [u64::MAX; 3]
    );
}

#[test]
fn alike_gaps_are_merged() {
    let mut source = varied();
    source.damaged = (3..40).collect();
    source.catalog.gaps = ["a1", "a2", "a1"].map(|it| Gap::new("static", it)).into();
    let summary = summary_of(&source);
    assert_eq!(summary.totals.calls, 13 * 3000);
    let gaps: Vec<_> = summary
        .gaps
        .iter()
        .map(|it| (&*it.gap.detail, it.count))
        .collect();
    let blocks = "Block 3 is damaged. (111000 events in all such blocks)";
    assert_eq!(gaps, [(blocks, 37), ("a1", 2), ("a2", 1)]);
}

#[test]
fn only_the_earliest_unfinished_calls_are_listed_but_all_are_counted() {
    let count = Summary::MAX_UNFINISHED as u64 + 5;
    let hung = |start_ns| Event {
        duration_ns: None,
        ..at(start_ns)
    };
    let summary = summary_of(&Memory::new(1, vec![(0..count).rev().map(hung).collect()]));
    assert_eq!(
        (summary.totals.unfinished, summary.totals.measured_ns()),
        (count, None)
    );
    assert!(
        summary
            .unfinished
            .iter()
            .map(|it| it.start_ns)
            .eq(0..count - 5)
    );
}

#[test]
fn descendants_follow_their_parent_however_deep() {
    let mut source = Memory::new(
        1,
        vec![vec![Event {
            process: ProcessId(2),
            ..at(0)
        }]],
    );
    // Even and odd processes form two chains.
    let process = |id: u32| Process {
        pid: id,
        parent: id.checked_sub(2).map(ProcessId),
        ..Process::default()
    };
    source.catalog.processes = (0..200_000).map(process).collect();
    let rows = summary_of(&source).processes;
    let seen = [0, 1, 99_999, 100_000].map(|row| &rows[row]);
    let seen = seen.map(|row| (row.process.pid, row.depth, row.tree_duration_ns));
    assert_eq!(
        seen,
        [(0, 0, 1), (2, 1, 1), (199_998, 99_999, 0), (1, 0, 0)]
    );
}
