//! The task graph against a brute-force one, made byte by byte and pair by pair.

use std::collections::BTreeSet;

use proptest::prelude::*;
use wakeline_instrumentation::{Dependence, TaskGraph, TaskGraphs};
use wakeline_model::{Access, Record, RecordKind, Task, TaskRun};
use wakeline_summary::Filter;

use crate::records::Records;

#[derive(Clone, Debug, Default)]
struct Plan {
    accesses: Vec<Access>,
    after: Vec<u64>,
    /// Start and duration.
    run: Option<(u64, u64)>,
}

/// Numbers the tasks from 0, and stores them backwards.
fn analyse(plans: &[Plan]) -> TaskGraphs {
    let mut input = Records::new();
    let name = input.name("task");
    let mut records = Vec::new();
    for (number, plan) in plans.iter().enumerate().rev() {
        records.push(Record::Task(Task {
            number: number as u64,
            name,
            accesses: plan.accesses.clone(),
            after: plan.after.clone(),
            ..Task::default()
        }));
        records.extend(plan.run.map(|(start_ns, duration_ns)| {
            Record::TaskRun(TaskRun {
                number: number as u64,
                start_ns,
                duration_ns: Some(duration_ns),
                ..TaskRun::default()
            })
        }));
    }
    input.add(RecordKind::Task, 0, records);
    TaskGraphs::of(&input, &Filter::default())
}

fn bytes(plan: &Plan, is_wanted: fn(&Access) -> bool) -> BTreeSet<u64> {
    let mut bytes = BTreeSet::new();
    for access in plan.accesses.iter().filter(|it| is_wanted(it)) {
        for run in 0..access.count {
            bytes
                .extend((0..access.length).map(|byte| access.address + run * access.stride + byte));
        }
    }
    bytes
}

/// `ordered[to][from]`: whether a chain of the pairs leads from one to the other.
fn closure(tasks: usize, pairs: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<bool>> {
    let mut ordered = vec![vec![false; tasks]; tasks];
    for (from, to) in pairs {
        let (earlier, later) = ordered.split_at_mut(to);
        later[0][from] = true;
        later[0]
            .iter_mut()
            .zip(&earlier[from])
            .for_each(|(it, more)| *it |= more);
    }
    ordered
}

fn pairs(graph: &TaskGraph) -> impl Iterator<Item = (usize, usize)> {
    graph
        .edges
        .iter()
        .map(|edge| (edge.from as usize, edge.to as usize))
}

fn check_edges(plans: &[Plan], graph: &TaskGraph) {
    let reads: Vec<_> = plans
        .iter()
        .map(|plan| bytes(plan, |it| it.reads))
        .collect();
    let writes: Vec<_> = plans
        .iter()
        .map(|plan| bytes(plan, |it| it.writes))
        .collect();
    let (mut expected, mut conflicts) = (Vec::new(), Vec::new());
    for (from, to) in (0..plans.len()).flat_map(|to| (0..to).map(move |from| (from, to))) {
        let survives = |byte: &u64, since| (since..to).all(|it: usize| !writes[it].contains(byte));
        let meet = |a: &BTreeSet<u64>, b, since| a.intersection(b).any(|it| survives(it, since));
        let dependence = Dependence {
            read_after_write: meet(&writes[from], &reads[to], from + 1),
            write_after_read: meet(&reads[from], &writes[to], from),
            write_after_write: meet(&writes[from], &writes[to], from + 1),
            explicit: plans[to].after.contains(&(from as u64)),
        };
        if dependence != Dependence::default() {
            expected.push((from as u32, to as u32, dependence));
        }
        let touched = [(&writes, &reads), (&reads, &writes), (&writes, &writes)];
        if dependence.explicit || touched.iter().any(|(a, b)| !a[from].is_disjoint(&b[to])) {
            conflicts.push((from, to));
        }
    }
    let found = graph
        .edges
        .iter()
        .map(|edge| (edge.from, edge.to, edge.dependence));
    assert_eq!(Vec::from_iter(found), expected);
    assert_eq!(
        closure(plans.len(), pairs(graph)),
        closure(plans.len(), conflicts.into_iter())
    );
}

fn check_reduction(graph: &TaskGraph) {
    let ordered = closure(graph.tasks.len(), pairs(graph));
    for ((from, to), edge) in pairs(graph).zip(&graph.edges) {
        let has_detour = (from + 1..to).any(|via| ordered[via][from] && ordered[to][via]);
        assert_eq!(edge.redundant, has_detour, "{edge:?}");
    }
}

fn check_times(plans: &[Plan], graph: &TaskGraph) {
    let ordered = closure(plans.len(), pairs(graph));
    let time = |task: usize| plans[task].run.map_or(0, |run| run.1);
    let is_chain = |tasks: &Vec<usize>| tasks.windows(2).all(|it| ordered[it[1]][it[0]]);
    let subset = |bits: u32| Vec::from_iter((0..plans.len()).filter(|task| bits >> task & 1 == 1));
    let chains = (0..1 << plans.len()).map(subset).filter(is_chain);
    let longest: u64 = chains
        .map(|chain| chain.into_iter().map(time).sum())
        .max()
        .unwrap();
    let path: Vec<_> = graph.critical_path.iter().map(|&it| it as usize).collect();
    assert!(is_chain(&path));
    assert_eq!(path.into_iter().map(time).sum::<u64>(), longest);
    assert_eq!(graph.critical_path_ns.unwrap_or(0), longest);
    assert_eq!(
        graph.work_ns.unwrap_or(0),
        (0..plans.len()).map(time).sum::<u64>()
    );

    let is_early = |from: usize, to: usize| {
        let runs = plans[from].run.zip(plans[to].run);
        ordered[to][from] && runs.is_some_and(|(first, second)| second.0 < first.0 + first.1)
    };
    let found: Vec<_> = graph
        .violations
        .iter()
        .map(|it| (it.from as usize, it.to as usize))
        .collect();
    assert!(found.iter().all(|&(from, to)| is_early(from, to)));
    assert!(pairs(graph).all(|pair| found.contains(&pair) == is_early(pair.0, pair.1)));
    let any_is_early = (0..plans.len()).any(|to| (0..to).any(|from| is_early(from, to)));
    assert_eq!(!found.is_empty(), any_is_early);
}

fn access(mode: u8, address: u64, length: u64, stride: u64, count: u64) -> Access {
    Access {
        reads: mode & 1 != 0,
        writes: mode & 2 != 0,
        address,
        length,
        stride,
        count,
    }
}

fn plan() -> impl Strategy<Value = Plan> {
    let access = (1..4u8, 0..40u64, 0..5u64, 0..10u64, 0..5u64)
        .prop_map(|it| access(it.0, it.1, it.2, it.3, it.4));
    let accesses = prop::collection::vec(access, 0..4);
    let after = prop::collection::vec(0..12u64, 0..2);
    let run = prop::option::weighted(0.7, (0..60u64, 0..8u64));
    (accesses, after, run).prop_map(|(accesses, after, run)| Plan {
        accesses,
        after,
        run,
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1000))]

    #[test]
    fn small_graphs_equal_the_brute_force_ones(plans in prop::collection::vec(plan(), 1..10)) {
        let graph = &analyse(&plans).graphs[0];
        check_edges(&plans, graph);
        check_reduction(graph);
        check_times(&plans, graph);
    }
}

#[test]
fn the_reduction_holds_for_edges_that_cross_its_batches() {
    let waits = |task: u64| Plan {
        after: vec![
            task * 7919 % (task / 2 + 1),
            task.saturating_sub(task * task % 11 + 1),
            task / 3,
        ],
        ..Plan::default()
    };
    let graph = &analyse(&Vec::from_iter((0..1300).map(waits))).graphs[0];
    assert!((100..graph.edges.len() - 100).contains(&graph.reduced_edges().count()));
    check_reduction(graph);
}

fn touching(accesses: &[Access]) -> TaskGraphs {
    let plan = |access: &Access| Plan {
        accesses: vec![*access],
        ..Plan::default()
    };
    analyse(&Vec::from_iter(accesses.iter().map(plan)))
}

#[test]
fn a_vast_range_is_exact_alone_and_widened_with_a_gap_among_others() {
    let (even, odd) = (access(2, 0, 1, 2, 1 << 50), access(2, 1, 1, 2, 1 << 50));
    let alone = touching(&[even, even]);
    assert_eq!(
        (alone.graphs[0].edges.len(), alone.completeness.gaps.len()),
        (1, 0)
    );
    let interleaved = touching(&[even, odd]);
    assert_eq!(interleaved.completeness.gaps[0].gap.reason, "approximate");
}

#[test]
fn ranges_past_the_address_space_do_not_overflow() {
    let most = u64::MAX;
    let tasks = touching(&[access(2, most, most, most, most), access(1, most, 1, 0, 1)]);
    assert_eq!(Vec::from_iter(pairs(&tasks.graphs[0])), [(0, 1)]);
}
