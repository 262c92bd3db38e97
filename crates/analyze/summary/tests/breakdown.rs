//! The second pass must account for exactly what the first one summed.

#[allow(dead_code)]
mod memory;

use memory::{Memory, summarize};
use proptest::prelude::*;
use wakeline_model::{
    Call, CallId, Event, FileCounters, Layer, LocationId, Op, ParentCall, Parents, PathId,
    ProcessId, Stack, StackId,
};
use wakeline_summary::{Breakdown, BreakdownBuilder, Cost, Filter, HeatMap, Kind, Summary};

const MPI_WRITE: CallId = CallId(5);

fn both_passes(blocks: Vec<Vec<Event>>, filter: &Filter) -> (Summary, Breakdown) {
    let mut source = Memory::new(4, blocks);
    source
        .catalog
        .calls
        .push(Call::new("MPI_File_write", Layer::MpiIo, Op::Write));
    source.catalog.run.duration_ns = Some(u64::from(HeatMap::COLUMNS) * 100 - 1);
    passes_over(&source, filter)
}

fn passes_over(source: &Memory, filter: &Filter) -> (Summary, Breakdown) {
    let summary = summarize(source, filter, &|_| {});
    let mut builder = BreakdownBuilder::new(&summary, filter);
    builder.add(0, source, &|_| {});
    let breakdown = builder.finish();
    (summary, breakdown)
}

fn block() -> impl Strategy<Value = Vec<Event>> {
    let numbers = (
        0..100_000_u64,
        proptest::option::weighted(0.9, 0..50_000_u64),
        0..1_u64 << 26,
    );
    let event = (numbers, 0..6_u32, 0..4_u32, 0..5_u32, any::<bool>());
    (0..3_u32, proptest::collection::vec(event, 1..40)).prop_map(|(process, events)| {
        let event = |((start_ns, duration_ns, bytes), call, path, stack, is_caused)| Event {
            start_ns,
            duration_ns,
            process: ProcessId(process),
            call: CallId(call),
            path: PathId(path),
            stack: Some(StackId(stack)),
            offset: Some(start_ns),
            bytes: Some(bytes),
            parents: Parents::default().with(
                Layer::MpiIo,
                (is_caused || CallId(call) == MPI_WRITE).then_some(ParentCall {
                    call: MPI_WRITE,
                    number: 1,
                }),
            ),
            ..Event::default()
        };
        events.into_iter().map(event).collect()
    })
}

fn assert_accounts_for(heat: &HeatMap, cost: Cost) {
    let sums = [0, 1, 2, 3].map(|at| heat.cells.iter().map(|cell| cell.amounts[at]).sum::<u64>());
    assert_eq!(
        sums,
        [
            cost.duration_ns,
            cost.bytes_read,
            cost.bytes_written,
            cost.mpiio_bytes
        ]
    );
}

fn sum(costs: impl Iterator<Item = Cost>) -> Cost {
    let mut sum = Cost::default();
    costs.for_each(|cost| sum.add(&cost));
    sum
}

/// The cells of the table of two kinds, each with its members in the order asked for.
fn cells(
    breakdown: &Breakdown,
    [first, second]: [Kind; 2],
) -> impl Iterator<Item = ([u32; 2], Cost)> {
    let side = usize::from(first > second);
    let tables = breakdown
        .tables
        .iter()
        .filter(move |it| it.kinds == [first.min(second), first.max(second)]);
    (tables.flat_map(|it| &it.cells))
        .map(move |&(members, cost)| ([members[side], members[1 - side]], cost))
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn every_view_adds_up_to_the_summary(
        blocks in proptest::collection::vec(block(), 0..5),
        since_ns in proptest::option::of(0..100_000_u64),
    ) {
        let (summary, breakdown) = both_passes(blocks, &Filter { since_ns, ..Filter::default() });
        let whole = Cost::from(&summary.totals);
        assert_accounts_for(&breakdown.heat, whole);
        assert_eq!(sum(breakdown.tree.leaves.iter().map(|leaf| leaf.cost)), whole);
        assert_eq!(sum(cells(&breakdown, [Kind::All, Kind::Time]).map(|it| it.1)), whole);
        for kind in [Kind::Site, Kind::File, Kind::Lane] {
            let members = breakdown.members[kind as usize].iter().zip(&breakdown.heat_of[kind as usize]);
            assert_eq!(sum(members.clone().map(|(it, _)| Cost::from(&it.totals))), whole);
            for ((member, heat), position) in members.zip(0..) {
                let by = |other| sum(cells(&breakdown, [kind, other]).filter(|it| it.0[0] == position).map(|it| it.1));
                assert_accounts_for(heat, Cost::from(&member.totals));
                assert_eq!(by(Kind::Size).calls, member.totals.reads + member.totals.writes);
                assert_eq!(by(Kind::Call).calls, member.totals.calls);
                for other in [Kind::Site, Kind::File, Kind::Lane, Kind::Time, Kind::Path] {
                    if other != kind && [kind, other] != [Kind::Site, Kind::Path] {
                        assert_eq!(by(other), Cost::from(&member.totals), "{kind:?} by {other:?}");
                    }
                }
            }
        }
        for (file, transfers) in breakdown.members[Kind::File as usize].iter().zip(&breakdown.transfers) {
            assert_eq!(transfers.sample.iter().map(|it| it.bytes).sum::<u64>(), file.totals.bytes());
        }
    }
}

#[test]
fn a_call_is_spread_over_the_columns_that_it_covers_and_is_cut_where_they_end() {
    let call = |start_ns, ns| Event {
        start_ns,
        duration_ns: Some(ns),
        bytes: Some(5 * ns),
        ..Event::default()
    };
    let filter = Filter {
        until_ns: Some(204_750),
        ..Filter::default()
    };
    let (_, breakdown) = both_passes(vec![vec![call(150, 200), call(204_680, 1 << 30)]], &filter);
    assert_eq!(breakdown.axes.column_ns, 100);
    let cells = breakdown
        .heat
        .cells
        .iter()
        .map(|it| (it.column, it.amounts[0], it.amounts[1]));
    let expected = [
        (1, 50, 250),
        (2, 100, 500),
        (3, 50, 250),
        (2046, 20, 100),
        (2047, 50, 250),
    ];
    assert_eq!(Vec::from_iter(cells), expected);
}

#[test]
fn counted_writes_last_as_long_as_their_syncs() {
    // One rank's record, the sum of four, and that of threads which write at once and never sync.
    let one = Some(ProcessId(0));
    for (process, syncs, columns, ns) in [(one, 1, 80, 100), (None, 4, 20, 400), (one, 0, 2, 4000)]
    {
        let mut file = FileCounters::new(PathId(0), process, Layer::Posix);
        (file.syncs, file.period_ns) = (Some(syncs), Some((0, 100_000)));
        (file.writes.all.calls, file.writes.all.duration_ns) = (4, 8000);
        file.writes.period_ns = Some((100, 300));
        let mut source = Memory::new(1, Vec::new());
        source.catalog.run.duration_ns = Some(u64::from(HeatMap::COLUMNS) * 100 - 1);
        (source.catalog.run.ranks, source.counters) = (Some(4), vec![file]);
        let (_, breakdown) = passes_over(&source, &Filter::default());
        let times = breakdown.heat.cells.iter().map(|it| it.amounts[0]);
        assert_eq!(Vec::from_iter(times), vec![ns; columns]);
    }
}

#[test]
fn tables_that_are_too_large_lose_whole_cells_whatever_the_order_of_blocks() {
    const FILES: u32 = 600;
    // Each file has the same call at each of 256 times, and a later file costs more.
    let block = |step: u64| {
        Vec::from_iter((0..FILES).map(|file| Event {
            path: PathId(file),
            duration_ns: Some(u64::from(file) + 1),
            ..memory::at(step << 20)
        }))
    };
    let [forwards, backwards] = [0, 255].map(|flip| {
        let source = Memory::new(FILES, (0..256).map(|step| block(step ^ flip)).collect());
        passes_over(&source, &Filter::default()).1
    });
    assert_eq!(forwards.tables, backwards.tables);
    let mut by_file = vec![Cost::default(); FILES as usize];
    cells(&forwards, [Kind::File, Kind::Time])
        .for_each(|([file, _], cost)| by_file[file as usize].add(&cost));
    let kept = by_file.partition_point(|cost| cost.calls > 0);
    assert!((100..FILES as usize).contains(&kept), "{kept}");
    for (cost, file) in by_file[..kept]
        .iter()
        .zip(&forwards.members[Kind::File as usize])
    {
        assert_eq!(*cost, Cost::from(&file.totals));
    }
}

#[test]
fn a_files_slowest_rank_need_not_be_the_slowest_of_the_job() {
    let call = |rank, file, ns| {
        vec![Event {
            process: ProcessId(rank),
            path: PathId(file),
            duration_ns: Some(ns),
            ..Event::default()
        }]
    };
    let blocks = vec![call(0, 0, 900), call(0, 1, 5), call(2, 1, 4), call(2, 1, 3)];
    let (_, breakdown) = both_passes(blocks, &Filter::default());
    let expected = [(breakdown.lanes[0], 900), (breakdown.lanes[2], 7)];
    assert_eq!(breakdown.slowest_lanes, expected.map(Some));
}

#[test]
fn a_sample_covers_the_whole_file_whatever_the_order_of_blocks() {
    let read = |number: u64| Event {
        offset: Some(number * 4096),
        bytes: Some(4096),
        ..memory::at(number * 1024)
    };
    let mut blocks: Vec<Vec<_>> = (0..10)
        .map(|block| (block * 8000..(block + 1) * 8000).map(read).collect())
        .collect();
    let (_, forwards) = both_passes(blocks.clone(), &Filter::default());
    blocks.reverse();
    let (_, backwards) = both_passes(blocks, &Filter::default());
    let transfers = &forwards.transfers[0];
    assert_eq!(transfers, &backwards.transfers[0]);
    assert_eq!((transfers.count, transfers.sample.len()), (80_000, 20_000));
    for stretch in 0..80 {
        let within = transfers
            .sample
            .iter()
            .filter(|it| it.offset / 4096 / 1000 == stretch);
        assert!((180..320).contains(&within.count()), "{stretch}");
    }
}

#[test]
fn the_costliest_of_very_many_paths_keeps_the_cost_of_all_its_stacks() {
    const STACKS: u32 = 40_000;
    // Each of the first stacks is a path of its own. The others differ only in an address on one
    // line, so together they are the costliest path, though each costs least.
    let event = |stack| Event {
        stack: Some(StackId(stack)),
        duration_ns: Some(if stack < STACKS { 10 } else { 1 }),
        ..memory::at(0)
    };
    let mut source = Memory::new(1, vec![(0..STACKS + 1000).map(event).collect()]);
    source.catalog.locations[3].frames[0].function = None;
    let stack = |number: u32| {
        let choice = |bit: u32| (number >> bit & 1) * if number < STACKS { 3 } else { 1 };
        let callers = (0..16).map(choice);
        Stack {
            locations: [2].into_iter().chain(callers).map(LocationId).collect(),
            cut: number >= STACKS,
        }
    };
    source.catalog.stacks = (0..STACKS + 1000).map(stack).collect();
    let tree = passes_over(&source, &Filter::default()).1.tree;
    let costliest = tree.leaves.iter().max_by_key(|it| it.cost.calls).unwrap();
    assert_eq!(costliest.cost.duration_ns, 1000);
    let nodes = std::iter::successors(Some(costliest.node), |&it| tree.nodes[it as usize].parent);
    let root = &tree.nodes[nodes.last().unwrap() as usize].frame;
    assert_eq!(root.function.as_deref(), Some(Stack::CUT));
    assert!((9000..=10_000).contains(&tree.nodes.len()));
}
