use std::collections::BTreeSet;
use std::thread;

use serde_json::{Value, json};
use wakeline_sdk::CollectorError;
use wakeline_sdk::tasks::{self, Builder, Range};
use wakeline_sdk::tensors::{ElementType, View};

use crate::support::{Program, column, list, stderr, succeeded};

fn edges(graph: &Value) -> Value {
    let edge = |it: &Value| json!([it["from"], it["to"], it["kinds"]]);
    list(&graph["edges"]).iter().map(edge).collect()
}

#[test]
fn edges_follow_from_ranges_and_tasks_that_did_not_wait_are_named() {
    let log = Program::new(|_| {
        let column = |index: u64| Range::strided(1000 + 8 * index, 8, 32, 4);
        let left = Builder::new("left").writes(column(0)).submit().unwrap();
        let right = Builder::new("right").writes(column(1)).submit().unwrap();
        let row = Builder::new("row")
            .reads(Range::bytes(1032, 32))
            .submit()
            .unwrap();
        let upwards = Range::strided(1096, 8, -32, 4);
        let again = Builder::new("again").updates(upwards).submit().unwrap();
        Builder::new("never run").after(again).submit().unwrap();
        drop(left.run());
        thread::spawn(move || drop(right.run())).join().unwrap();
        let racing = [row.begin(), again.begin()];
        racing.into_iter().try_for_each(tasks::end).unwrap();

        let impossible = [
            Range::bytes(u64::MAX, 2),
            Range::strided(8, 1, -8, 3),
            Range::strided(0, 1, 9, u64::MAX),
        ];
        for range in impossible {
            assert_eq!(
                Builder::new("bad").reads(range).submit(),
                Err(CollectorError::ImpossibleRange)
            );
        }
    })
    .trace("");
    let json = log.json("tasks");
    let graph = &json["graphs"][0];
    let expected = json!([
        [1, 3, ["raw"]],
        [2, 3, ["raw"]],
        [1, 4, ["raw", "waw"]],
        [3, 4, ["war"]],
        [4, 5, ["explicit"]]
    ]);
    assert_eq!(edges(graph), expected);
    let reduced = &log.json("tasks --reduce")["graphs"][0];
    assert_eq!(column(&reduced["edges"], "from"), json!([1, 2, 3, 4]));

    let time = |number: usize| graph["tasks"][number - 1]["duration_ns"].as_u64().unwrap();
    assert_eq!(
        graph["critical_path_ns"],
        time(1).max(time(2)) + time(3) + time(4)
    );
    assert_eq!(graph["work_ns"], (1..=4).map(time).sum::<u64>());
    assert_eq!(
        (&graph["unmeasured"], column(&graph["overlaps"], "to")),
        (&json!(1), json!([4]))
    );
    assert_eq!(json["accounting"][0]["dropped_by_cause"]["invalid"], 3);
    let output = log.inspect("tasks");
    assert!(stderr(&output).contains("warning: dependent tasks overlapped"));
    assert!(succeeded(output).contains("again #4 overlapped row #3"));
}

/// The first address, shape and strides of views of `u16`.
const VIEWS: [(usize, [u64; 3], [i64; 3]); 4] = [
    (4096, [2, 3, 4], [24, 8, 2]),
    (4096, [4, 3, 2], [2, 10, 64]),
    (4400, [3, 2, 5], [-100, 0, -6]),
    (4096, [200, 150, 2], [4000, 16, 4]),
];

#[test]
fn an_array_declares_exactly_the_bytes_of_its_elements() {
    let log = Program::new(|_| {
        for (address, shape, strides) in &VIEWS {
            let first = std::ptr::without_provenance(*address);
            // SAFETY: it is never dumped.
            let view = unsafe { View::from_raw(first, ElementType::U16, shape, Some(strides)) };
            Builder::new("view").reads_tensor(&view).submit().unwrap();
        }
    })
    .trace("");
    let json = log.json("tasks");
    let tasks = list(&json["graphs"][0]["tasks"]);
    assert_eq!(tasks.len(), VIEWS.len());
    for (task, (address, shape, strides)) in tasks.iter().zip(VIEWS) {
        let mut expected = vec![address as i64, address as i64 + 1];
        for (length, stride) in shape.into_iter().zip(strides) {
            let steps =
                |byte: &i64| Vec::from_iter((0..length as i64).map(|it| byte + it * stride));
            expected = expected.iter().flat_map(steps).collect();
        }
        let mut declared = BTreeSet::new();
        for access in list(&task["accesses"]) {
            let [address, length, stride, count] =
                ["address", "length", "stride", "count"].map(|key| access[key].as_i64().unwrap());
            declared.extend(
                (0..count).flat_map(|run| (0..length).map(move |it| address + run * stride + it)),
            );
        }
        assert_eq!(declared, BTreeSet::from_iter(expected));
    }
}

const AWKWARD: &str = "a\"]; x -> y [\\N &lt; <b>\\";

#[test]
fn graphviz_reads_the_graph_and_shows_names_as_text() {
    let program = Program::new(|_| {
        for _ in 0..2 {
            Builder::new(AWKWARD)
                .updates(Range::bytes(0, 1))
                .submit()
                .unwrap();
        }
    });
    let mut dot = std::process::Command::new("dot");
    let file = program.folder.path().join("tasks.dot");
    std::fs::write(&file, program.trace("").text("tasks --dot")).unwrap();
    let drawn = succeeded(dot.arg("-Tjson").arg(file).output().unwrap());
    let drawn: Value = serde_json::from_str(&drawn).unwrap();
    assert_eq!(
        (list(&drawn["objects"]).len(), list(&drawn["edges"]).len()),
        (3, 1)
    );
    let lines = column(&drawn["objects"][1]["_ldraw_"], "text");
    assert!(
        list(&lines).contains(&json!(format!("{AWKWARD} #1"))),
        "{lines}"
    );
}
