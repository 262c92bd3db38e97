//! Parallel jobs: ranks, hosts, clocks, and MPI-IO above POSIX.

use serde_json::{Value, json};
use wakeline_model::{
    Call, CallId, ClockAlignment, Event, Exit, Layer, Op, ParentCall, Parents, PathId, Process,
    ProcessId, StackId,
};

use crate::report::run_summary_of;
use crate::sample::Sample;

const MIB: u64 = 1 << 20;
const PWRITE: CallId = CallId(1);
const WRITE_ALL: CallId = CallId(5);

/// Each rank but the last writes 1 MiB to a shared file through rank 0, and 100 bytes to a file of
/// its own. Rank 2 is slow, and the last is killed before its first call.
pub fn job(ranks: u32) -> Sample {
    let mut sample = Sample::new();
    let catalog = &mut sample.catalog;
    catalog.run.ranks = Some(ranks);
    catalog.run.clock = Some(ClockAlignment {
        measured: true,
        offset_ns: 0,
        uncertainty_ns: Some(12_000),
    });
    catalog
        .calls
        .push(Call::new("MPI_File_write_at_all", Layer::MpiIo, Op::Write));
    let own_files = (0..ranks).map(|rank| format!("/data/log.{rank}").into_bytes());
    catalog.paths = [b"/data/shared".to_vec()]
        .into_iter()
        .chain(own_files)
        .collect();
    let process = |rank| Process {
        pid: 100 + rank,
        rank: Some(rank),
        host: format!("node{}", 1 + rank / 2),
        command: vec![b"./solver".to_vec()],
        exit: if rank + 1 < ranks {
            Exit::Code(0)
        } else {
            Exit::Signal(9)
        },
        ..Process::default()
    };
    catalog.processes = (0..ranks).map(process).collect();

    sample.events.clear();
    for rank in 0..ranks - 1 {
        let collective = Event {
            start_ns: 1_000_000 + u64::from(rank),
            duration_ns: Some(if rank == 2 { 399_000_000 } else { 99_000_000 }),
            process: ProcessId(rank),
            tid: 100 + rank,
            call: WRITE_ALL,
            stack: Some(StackId(0)),
            offset: Some(u64::from(rank) * MIB),
            bytes: Some(MIB),
            parents: Parents::default().with(
                Layer::MpiIo,
                Some(ParentCall {
                    call: WRITE_ALL,
                    number: 1,
                }),
            ),
            ..Event::default()
        };
        sample.events.push(collective);
        if rank == 0 {
            sample.events.push(Event {
                start_ns: 2_000_000,
                duration_ns: Some(80_000_000),
                call: PWRITE,
                bytes: Some(u64::from(ranks - 1) * MIB),
                ..collective
            });
        }
        sample.events.push(Event {
            start_ns: 500_000_000 + u64::from(rank),
            duration_ns: Some(1_000_000),
            call: PWRITE,
            path: PathId(1 + rank),
            stack: Some(StackId(2)),
            offset: Some(0),
            bytes: Some(100),
            parents: Default::default(),
            ..collective
        });
    }
    sample.catalog.accounting[0].recorded = sample.events.len() as u64;
    sample
}

/// These keys of each row.
fn columns(rows: &Value, keys: &str) -> Value {
    let row = |row: &Value| Value::from_iter(keys.split(' ').map(|key| row[key].clone()));
    rows.as_array().unwrap().iter().map(row).collect()
}

#[test]
fn report() {
    insta::assert_snapshot!(job(4).text("report job.wake"));
}

#[test]
fn report_of_ten_thousand_ranks() {
    insta::assert_snapshot!(job(10_000).text("report --top 3 job.wake"));
}

#[test]
fn events() {
    insta::assert_snapshot!(job(3).text("events job.wake"));
}

#[test]
fn run_summary() {
    insta::assert_snapshot!(run_summary_of(&job(4)));
}

#[test]
fn json_has_every_rank_and_both_kinds_of_file() {
    let report = job(4).json("report --json job.wake");
    let keys = "rank host calls seconds bytes_written mpiio_bytes_written ratio_to_median";
    let ranks = json!([
        [0, "node1", 3, 0.1, 3 * MIB + 100, MIB, 1.0],
        [1, "node1", 2, 0.1, 100, MIB, 1.0],
        [2, "node2", 2, 0.4, 100, MIB, 4.0],
        [3, "node2", 0, 0.0, 0, 0, 0.0],
    ]);
    assert_eq!(columns(&report["ranks"], keys), ranks);
    let slowest = columns(&report["slowest_ranks"], "rank seconds ratio_to_median");
    assert_eq!(slowest, json!([[2, 0.4, 4.0]]));
    assert_eq!(
        columns(&report["rank_spread"], "ranks idle_ranks seconds"),
        json!([[4, 1, {"min": 0.0, "median": 0.1, "max": 0.4}]])
    );
    assert_eq!(
        columns(&report["files"], "ranks shared"),
        json!([[3, true], [1, false], [1, false], [1, false]])
    );
    let kinds = json!([report["shared_files"], report["per_rank_files"]]);
    assert_eq!(
        columns(&kinds, "files bytes"),
        json!([[1, 3 * MIB], [3, 300]])
    );
    assert_eq!(
        columns(
            &report["operations"],
            "layer bytes seconds mpiio_caused_seconds"
        ),
        json!([
            ["mpiio", 3 * MIB, 0.597, 0.0],
            ["posix", 3 * MIB + 300, 0.083, 0.08]
        ])
    );
    assert_eq!(report["sites"][0]["call"], "MPI_File_write_at_all");
}

#[test]
fn events_name_their_mpi_call() {
    let sample = job(2);
    let lines = sample.text("events --format jsonl job.wake");
    let events = Value::from_iter(lines.lines().map(|it| it.parse::<Value>().unwrap()));
    let name = "MPI_File_write_at_all";
    assert_eq!(
        columns(&events, "layer host mpi_call mpi_call_number"),
        json!([
            ["mpiio", "node1", name, 1],
            ["posix", "node1", name, 1],
            ["posix", "node1", null, null]
        ])
    );
    let caused = format!(",node1,{name},1,,,,,,,,,");
    let ends = [
        ",host,mpi_call,mpi_call_number,span,span_id,parent_id,depth,round,clock,attributes,object,arguments",
        &caused,
        &caused,
        ",node1,,,,,,,,,,,",
    ];
    for stacks in ["", " --stacks"] {
        let csv = sample.text(&format!("events --format csv job.wake{stacks}"));
        let rows = csv.lines().zip(ends);
        assert_eq!(
            rows.filter(|(row, end)| row.ends_with(end)).count(),
            4,
            "{csv}"
        );
    }
}

#[test]
fn info_states_ranks_hosts_and_clocks() {
    let mut sample = job(4);
    let says = |sample: &Sample, line: &str| {
        let text = sample.text("info job.wake");
        let words = Vec::from_iter(text.split_whitespace()).join(" ");
        assert!(words.contains(line), "{text}");
    };
    says(
        &sample,
        "Job 4 ranks on 2 hosts; clocks measured against rank 0's, to within 12.0 µs",
    );
    sample.catalog.run.ranks = Some(6);
    sample.catalog.run.clock = Some(ClockAlignment::default());
    says(&sample, "Job 4 of 6 ranks recorded on 2 hosts;");
    says(
        &sample,
        "by the hosts' wall clocks, with unknown uncertainty",
    );
    let run = json!([sample.json("info --json job.wake")["run"]]);
    assert_eq!(
        columns(&run, "ranks ranks_recorded hosts clock"),
        json!([[6, 4, 2, {"alignment": "wall_clock", "uncertainty_ns": null}]])
    );
    says(&job(2), "Job 2 ranks on 1 host, with one clock");
}

#[test]
fn a_serial_run_shows_nothing_of_ranks() {
    let mut sample = Sample::new();
    sample.catalog.processes[2].rank = None;
    let text = sample.text("report job.wake").to_lowercase();
    assert!(
        ["rank", "mpi-io", "job"]
            .iter()
            .all(|word| !text.contains(word)),
        "{text}"
    );
    let report = json!([sample.json("report --json job.wake")]);
    assert_eq!(
        columns(&report, "ranks slowest_ranks shared_files without_rank"),
        json!([[[], [], null, null]])
    );
}
