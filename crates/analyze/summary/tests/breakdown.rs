//! The second pass must account for exactly what the first one summed.

#[allow(dead_code)]
mod memory;

use memory::{Memory, summarize};
use proptest::prelude::*;
use wakeline_model::{
    Call, CallId, Event, Layer, LocationId, Op, ParentCall, Parents, PathId, ProcessId, Stack,
    StackId,
};
use wakeline_summary::{
    Breakdown, BreakdownBuilder, Cost, Facet, Filter, HeatMap, Summary, Totals,
};

const MPI_WRITE: CallId = CallId(5);

fn both_passes(blocks: Vec<Vec<Event>>, filter: &Filter) -> (Summary, Breakdown) {
    let mut source = Memory::new(4, blocks);
    source
        .catalog
        .calls
        .push(Call::new("MPI_File_write", Layer::MpiIo, Op::Write));
    let summary = summarize(&source, filter, &|_| {});
    let mut builder = BreakdownBuilder::new(&summary, filter);
    builder.add(0, &source, &|_| {});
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

fn assert_accounts_for(facet: &Facet, totals: &Totals) {
    let cells = facet.heat.cells.iter();
    let sums = cells.fold((0, 0), |sum, cell| {
        (sum.0 + cell.duration_ns, sum.1 + cell.bytes)
    });
    assert_eq!(sums, (totals.duration_ns, totals.bytes()));
    let calls = [facet.sizes.reads, facet.sizes.writes].map(|counts| counts.iter().sum::<u64>());
    assert_eq!(calls, [totals.reads, totals.writes]);
}

fn assert_adds_up(costs: impl Iterator<Item = Cost>, totals: &Totals) {
    let sums = costs.fold([0; 3], |sum, it| {
        [
            sum[0] + it.calls,
            sum[1] + it.duration_ns,
            sum[2] + it.bytes(),
        ]
    });
    assert_eq!(sums, [totals.calls, totals.duration_ns, totals.bytes()]);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn every_view_adds_up_to_the_summary(
        blocks in proptest::collection::vec(block(), 0..5),
        since_ns in proptest::option::of(0..100_000_u64),
    ) {
        let (summary, breakdown) = both_passes(blocks, &Filter { since_ns, ..Filter::default() });
        assert_accounts_for(&breakdown.all, &summary.totals);
        assert_adds_up(breakdown.tree.leaves.iter().map(|leaf| leaf.cost), &summary.totals);
        assert_eq!((breakdown.sites.len(), breakdown.files.len()), (summary.sites.len(), summary.files.len()));
        for ((row, facet), site) in breakdown.sites.iter().zip(0..) {
            let pairs = breakdown.pairs.iter().filter(|pair| pair.site == site);
            assert_accounts_for(facet, &summary.sites[*row].totals);
            assert_adds_up(pairs.map(|pair| pair.cost), &summary.sites[*row].totals);
        }
        for ((row, facet), file) in breakdown.files.iter().zip(0..) {
            let totals = &summary.files.row(*row).totals;
            let leaves = breakdown.tree.leaves.iter().filter(|leaf| leaf.file == Some(file));
            assert_accounts_for(facet, totals);
            assert_adds_up(leaves.map(|leaf| leaf.cost), totals);
            let sample = &breakdown.transfers[usize::from(file)].sample;
            assert_eq!(sample.iter().map(|it| it.bytes).sum::<u64>(), totals.bytes());
        }
    }
}

#[test]
fn a_call_is_spread_over_the_columns_that_it_covers() {
    let call = Event {
        start_ns: 150,
        duration_ns: Some(200),
        bytes: Some(1000),
        process: ProcessId(1),
        ..Event::default()
    };
    let last = memory::at(u64::from(HeatMap::COLUMNS) * 100 - 1);
    let (_, breakdown) = both_passes(vec![vec![call], vec![last]], &Filter::default());
    assert_eq!(breakdown.column_ns, 100);
    let cells = breakdown.all.heat.cells.iter().filter(|cell| cell.row == 1);
    let cells: Vec<_> = cells
        .map(|cell| (cell.column, cell.duration_ns, cell.bytes))
        .collect();
    assert_eq!(cells, [(1, 50, 250), (2, 100, 500), (3, 50, 250)]);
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
    let filter = Filter::default();
    let summary = summarize(&source, &filter, &|_| {});
    let mut builder = BreakdownBuilder::new(&summary, &filter);
    builder.add(0, &source, &|_| {});
    let tree = builder.finish().tree;
    let costliest = tree.leaves.iter().max_by_key(|it| it.cost.calls).unwrap();
    assert_eq!(costliest.cost.duration_ns, 1000);
    let nodes = std::iter::successors(Some(costliest.node), |&it| tree.nodes[it as usize].parent);
    let root = &tree.nodes[nodes.last().unwrap() as usize].frame;
    assert_eq!(root.function.as_deref(), Some(Stack::CUT));
    assert!((9000..=10_000).contains(&tree.nodes.len()));
}
