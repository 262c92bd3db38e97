//! Nesting, however the spans arrive, against a direct computation from their parents.

use std::collections::BTreeMap;

use proptest::prelude::*;
use wakeline_model::{
    Block, Catalog, Event, Gap, NameId, Process, ProcessId, Record, RecordBlock, RecordKind,
    Source, Span, SpanId,
};
use wakeline_summary::Filter;

use super::{SpanOptions, SpanSummarizer, SpanSummary, span_table};

const NAMES: [&str; 3] = ["a", "b", "c"];
const TREE: SpanOptions = SpanOptions {
    tree: true,
    rounds: false,
    skip: 0,
    expect_ranks: None,
};

struct Memory {
    catalog: Catalog,
    blocks: Vec<RecordBlock>,
    spans: Vec<Vec<Span>>,
    damaged: Option<usize>,
}

impl Memory {
    fn new(spans: &[Span], per_block: usize) -> Self {
        let block = |spans: &[Span]| RecordBlock {
            kind: RecordKind::Span,
            process: ProcessId(0),
            records: spans.len() as u64,
            first_start_ns: spans.iter().map(|it| it.start_ns).min().unwrap(),
            last_start_ns: spans.iter().map(|it| it.start_ns).max().unwrap(),
        };
        Self {
            catalog: Catalog {
                names: NAMES.map(str::to_owned).into(),
                processes: vec![Process::default()],
                ..Catalog::default()
            },
            blocks: spans.chunks(per_block).map(block).collect(),
            spans: spans.chunks(per_block).map(<[_]>::to_vec).collect(),
            damaged: None,
        }
    }
}

impl Source for Memory {
    fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    fn blocks(&self) -> &[Block] {
        &[]
    }

    fn read_block(&self, _: usize, _: &mut Vec<Event>) -> Result<(), Gap> {
        unreachable!("there are no blocks of events")
    }

    fn record_blocks(&self) -> &[RecordBlock] {
        &self.blocks
    }

    fn read_records(&self, index: usize, records: &mut Vec<Record>) -> Result<(), Gap> {
        records.clear();
        if self.damaged == Some(index) {
            return Err(Gap::new("damaged", "A block."));
        }
        records.extend(self.spans[index].iter().cloned().map(Record::Span));
        Ok(())
    }
}

fn from_blocks(spans: &[Span], per_block: usize, filter: &Filter) -> SpanSummary {
    let mut summarizer = SpanSummarizer::new(filter, TREE);
    summarizer.add(b"", &Memory::new(spans, per_block), &|_| {});
    summarizer.finish()
}

fn streamed(spans: &[Span]) -> SpanSummary {
    let (filter, empty) = (Filter::default(), Memory::new(&[], 1));
    let mut summarizer = SpanSummarizer::new(&filter, TREE);
    (spans.iter()).for_each(|span| summarizer.stream(&empty.catalog, span));
    summarizer.add(b"", &empty, &|_| {});
    summarizer.finish()
}

/// The count, total and self time of each path, such as `abb`.
type Paths = BTreeMap<String, [u64; 3]>;

fn paths(summary: &SpanSummary) -> Paths {
    let mut path = String::new();
    let nodes = summary.tree.iter().flatten().filter_map(|node| {
        path.truncate(node.depth);
        path += &summary.spans[node.row].name;
        Some((path.clone(), [node.count, node.total_ns?, node.self_ns?]))
    });
    nodes.collect()
}

fn expected(spans: &[Span], since_ns: u64) -> Paths {
    let mut paths = Paths::new();
    for span in spans.iter().filter(|span| span.start_ns >= since_ns) {
        let parent = |span: &&Span| spans.iter().find(|it| Some(it.id) == span.parent);
        let ancestry: Vec<_> = std::iter::successors(Some(span), parent).collect();
        let path = ancestry.iter().rev().map(|it| NAMES[it.name.index()]);
        let children = spans.iter().filter(|it| it.parent == Some(span.id));
        let covered: u64 = children.filter_map(|it| it.duration_ns).sum();
        let [count, total, own] = paths.entry(path.collect()).or_default();
        *count += 1;
        *total += span.duration_ns.unwrap();
        *own += span.duration_ns.unwrap() - covered;
    }
    paths
}

/// Each step is a thread, a name to begin or else an end, and a pause. Gives spans as they end.
fn run(steps: &[(usize, u32, u64)]) -> Vec<Span> {
    let (mut stacks, mut ended, mut now_ns) = ([const { Vec::<Span>::new() }; 2], Vec::new(), 0);
    let closing = (0..2 * steps.len()).map(|step| (step % 2, u32::MAX, 1));
    for (thread, name, pause_ns) in steps.iter().copied().chain(closing) {
        let stack = &mut stacks[thread];
        now_ns += pause_ns;
        if (name as usize) < NAMES.len() {
            let parent = stack.last().map(|parent| parent.id);
            let times = (now_ns, None);
            stack.push(span(now_ns, parent, stack.len(), name, thread, times));
        } else if let Some(mut span) = stack.pop() {
            span.duration_ns = Some(now_ns - span.start_ns);
            ended.push(span);
        }
    }
    ended
}

fn span(
    id: u64,
    parent: Option<SpanId>,
    depth: usize,
    name: u32,
    thread: usize,
    (start_ns, duration_ns): (u64, Option<u64>),
) -> Span {
    Span {
        id: SpanId(id),
        parent,
        tid: thread as u32,
        name: NameId(name),
        start_ns,
        duration_ns,
        depth: depth as u32,
        ..Span::default()
    }
}

fn without_parents(spans: &[Span]) -> Vec<Span> {
    let orphan = |span: &Span| Span {
        parent: None,
        ..span.clone()
    };
    spans.iter().map(orphan).collect()
}

fn spelt_out<const N: usize>(rows: [(&str, [u64; 3]); N]) -> Paths {
    rows.map(|(path, times)| (path.to_owned(), times)).into()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(100))]
    #[test]
    fn every_order_gives_the_true_tree(
        (by_end, shuffled) in prop::collection::vec((0..2usize, 0..6u32, 1..50u64), 0..120)
            .prop_flat_map(|steps| (Just(run(&steps)), Just(run(&steps)).prop_shuffle())),
        per_block in 1..20usize,
        since_ns in 0..1500u64,
    ) {
        let mut by_start = by_end.clone();
        by_start.sort_by_key(|span| span.start_ns);
        let (all, truth) = (Filter::default(), expected(&by_end, 0));
        let first = from_blocks(&shuffled, per_block, &all);
        prop_assert_eq!(paths(&first), truth.clone());
        for row in &first.spans {
            let of_name = truth.iter().filter(|(path, _)| path.ends_with(&row.name));
            prop_assert_eq!(row.times.self_ns, Some(of_name.map(|(_, times)| times[2]).sum()));
        }
        prop_assert_eq!(&from_blocks(&without_parents(&shuffled), per_block, &all), &first);
        prop_assert_eq!(&streamed(&without_parents(&by_end)), &first);
        prop_assert_eq!(&streamed(&without_parents(&by_start)), &first);

        let late = Filter { since_ns: Some(since_ns), ..all };
        let filtered = from_blocks(&shuffled, per_block, &late);
        prop_assert_eq!(paths(&filtered), expected(&by_end, since_ns));
    }
}

#[test]
fn a_lost_parents_children_go_to_no_other() {
    let child = |start_ns| span(0, None, 1, 1, 0, (start_ns, Some(1)));
    let mut spans: Vec<_> = (0..3).chain(100..200).map(child).collect();
    spans.push(span(0, None, 0, 0, 0, (100, Some(150))));
    let truth = [("a", [1, 150, 50]), ("ab", [100; 3]), ("b", [3; 3])];
    assert_eq!(paths(&streamed(&spans)), spelt_out(truth));
}

#[test]
fn very_many_children_threads_and_levels_are_all_counted() {
    let child = |n| span(0, None, 1, 1, 0, (n, Some(1)));
    let lone = |n| span(0, None, 0, 2, n, (0, Some(2)));
    let spans = (0..5000).map(child).chain((1..=40_000).map(lone));
    let spans: Vec<_> = spans
        .chain([span(0, None, 0, 0, 0, (0, Some(6000)))])
        .collect();
    let truth = [
        ("a", [1, 6000, 1000]),
        ("ab", [5000; 3]),
        ("c", [40_000, 80_000, 80_000]),
    ];
    assert_eq!(paths(&streamed(&spans)), spelt_out(truth));

    let nested = |n: u64| {
        span(
            n + 1,
            Some(SpanId(n)),
            n as usize,
            0,
            0,
            (n, Some(40_000 - 2 * n)),
        )
    };
    let summary = from_blocks(
        &Vec::from_iter((0..20_000).map(nested)),
        500,
        &Filter::default(),
    );
    assert_eq!(summary.spans[0].times.self_ns, Some(40_000));
    assert_eq!(summary.tree.unwrap().len(), 1000);
}

#[test]
fn other_threads_clocks_and_unfinished_spans_take_no_self_time() {
    let parent = Some(SpanId(1));
    let mut on_device = span(5, parent, 1, 1, 0, (20, Some(7)));
    on_device.clock = Some(NameId(2));
    let spans = [
        span(1, None, 0, 0, 0, (0, Some(100))),
        span(2, parent, 1, 1, 1, (10, Some(500))),
        span(3, parent, 1, 1, 0, (20, Some(30))),
        span(4, parent, 1, 2, 0, (60, None)),
        on_device,
    ];
    let summary = from_blocks(&spans, 1, &Filter::default());
    let truth = [("a", [1, 100, 70]), ("ab", [2, 530, 530]), ("b", [1, 7, 7])];
    assert_eq!(paths(&summary), spelt_out(truth));
    let [.., open, device] = &summary.spans[..] else {
        panic!("{summary:?}");
    };
    let times = open.times;
    assert_eq!(
        (times.count, times.unfinished, times.total_ns),
        (0, 1, None)
    );
    assert_eq!(device.clock.as_deref(), Some("c"));
}

#[test]
fn a_damaged_block_is_a_gap_and_repeated_ids_still_count() {
    let spans = vec![span(1, Some(SpanId(1)), 0, 0, 0, (0, Some(5))); 6];
    let mut source = Memory::new(&spans, 2);
    source.damaged = Some(1);
    let summary = span_table(&source, &Filter::default());
    assert_eq!(summary.spans[0].times.count, 4);
    assert_eq!(summary.gaps[0].gap.reason, "damaged");
}
