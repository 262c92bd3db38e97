use wakeline_instrumentation::ScopeTable;
use wakeline_model::{GaugePeak, Record, RecordKind, ScopeVisit};
use wakeline_summary::Filter;

use crate::records::Records;

fn visit(
    input: &mut Records,
    path: &str,
    start_ns: u64,
    duration_ns: u64,
    peak: u64,
) -> ScopeVisit {
    ScopeVisit {
        path: path.split('/').map(|name| input.name(name)).collect(),
        start_ns,
        duration_ns: Some(duration_ns),
        gauges: vec![GaugePeak {
            name: input.name("arena"),
            peak,
            capacity: Some(100),
        }],
        ..ScopeVisit::default()
    }
}

#[test]
fn visits_are_summed_by_path_and_keep_the_first_highest_peak() {
    let mut input = Records::new();
    let visits = [
        ("a/b", 30, 5, 150),
        ("a/b", 10, 7, 150),
        ("a/b", 20, 1, 100),
        ("a", 0, 50, 150),
        ("b", 60, 2, 1),
    ];
    let visits = visits.map(|(path, start, ns, peak)| visit(&mut input, path, start, ns, peak));
    input.add(RecordKind::Scope, 0, visits.map(Record::Scope).into());

    let rows = ScopeTable::of(&input, &Filter::default()).rows;
    let shown = rows
        .iter()
        .map(|it| (it.path.join("/"), it.entries, it.self_ns.unwrap()));
    let expected =
        [("a", 1, 37), ("a/b", 3, 13), ("b", 1, 2)].map(|it| (it.0.to_owned(), it.1, it.2));
    assert_eq!(Vec::from_iter(shown), expected);
    let gauge = &rows[1].gauges[0];
    assert_eq!(
        (gauge.peak, gauge.start_ns, gauge.over_capacity),
        (150, 10, 2)
    );
    assert_eq!((gauge.utilization(), rows[1].max_ns), (Some(1.5), Some(7)));
}

#[test]
fn an_entry_without_an_exit_is_unfinished_and_lost_ancestors_have_rows() {
    let mut input = Records::new();
    let inner = visit(&mut input, "a/b/c", 0, 5, 1);
    let entry = Record::ScopeEntry(inner.clone());
    input.add(
        RecordKind::Scope,
        0,
        vec![entry.clone(), Record::Scope(inner), entry],
    );

    let rows = ScopeTable::of(&input, &Filter::default()).rows;
    let shown = rows
        .iter()
        .map(|it| (it.entries, it.unfinished, it.total_ns, it.self_ns));
    assert_eq!(
        Vec::from_iter(shown),
        [
            (0, 0, None, None),
            (0, 0, None, None),
            (2, 1, Some(5), None)
        ]
    );
}
