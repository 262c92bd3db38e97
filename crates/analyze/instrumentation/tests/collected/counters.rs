use wakeline_instrumentation::CounterTable;
use wakeline_model::{CounterReading, ProcessId, Record, RecordKind};
use wakeline_summary::Filter;

use crate::records::Records;

/// In `solve`, process 0 has a full reading and one without cycles, and process 1 a scaled one.
fn input() -> Records {
    let mut input = Records::new();
    let [solve, cycles, instructions, branches, misses] = [
        "solve",
        "cycles",
        "instructions",
        "branches",
        "branch-misses",
    ]
    .map(|it| input.name(it));
    let reading = |process, start_ns, counts: &[_], scaled: &[_], unscheduled: &[_]| {
        Record::Counters(CounterReading {
            process: ProcessId(process),
            name: solve,
            start_ns,
            duration_ns: 10,
            counts: counts.to_vec(),
            scaled: scaled.to_vec(),
            unscheduled: unscheduled.to_vec(),
            ..CounterReading::default()
        })
    };
    let all = [
        (cycles, 100),
        (instructions, 300),
        (branches, 40),
        (misses, 10),
    ];
    let first = vec![
        reading(0, 0, &all, &[], &[]),
        reading(0, 50, &[(instructions, 9000)], &[], &[cycles]),
    ];
    input.add(RecordKind::Counters, 0, first);
    let second = reading(1, 5, &[(cycles, 300), (instructions, 300)], &[cycles], &[]);
    input.add(RecordKind::Counters, 1, vec![second]);
    input
}

#[test]
fn a_ratio_uses_only_the_readings_that_have_both_its_events() {
    let table = CounterTable::of(&input(), &Filter::default());
    let [row] = &table.rows[..] else {
        panic!("{table:?}")
    };
    assert_eq!((row.readings, row.total_ns), (3, 30));
    assert_eq!(row.counts["instructions"].count, 9600);
    assert_eq!(row.ratios[..3], [Some(1.5), None, Some(0.25)]);
    assert_eq!(Vec::from_iter(row.scaled_events()), ["cycles"]);
    assert_eq!(
        Vec::from_iter(row.partial_events()),
        ["branch-misses", "branches", "cycles"]
    );
    assert!(table.notices[0].absent && table.notices[0].events == ["cycles"]);
}

#[test]
fn filters_choose_readings_and_leave_the_accounting_whole() {
    let filter = Filter {
        pids: vec![100],
        until_ns: Some(50),
        ..Filter::default()
    };
    let table = CounterTable::by_thread(&input(), &filter);
    assert_eq!(table.rows.len(), 1);
    assert_eq!(table.rows[0].ratios[0], Some(3.0));
    assert!(table.completeness.balances[0].holds() && table.completeness.gaps.is_empty());
}

#[test]
fn records_that_were_counted_and_are_not_there_unbalance_the_account() {
    let mut miscounted = input();
    miscounted.catalog.accounting[0].recorded += 1;
    let mut damaged = input();
    damaged.damaged = Some(1);
    for (input, found) in [(miscounted, 3), (damaged, 2)] {
        let completeness = CounterTable::of(&input, &Filter::default()).completeness;
        assert_eq!(completeness.balances[0].found, found);
        assert!(!completeness.balances[0].holds());
        assert_eq!(completeness.gaps[0].gap.reason, "damaged");
    }
}
