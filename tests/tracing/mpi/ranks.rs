//! Exact counts at 1, 2 and 8 ranks, in both forms of launch and both ways.

use std::collections::BTreeMap;
use std::path::Path;

use super::launch::{Cluster, Mpi, WAYS, summaries, transfers_at};
use crate::support::{Event, Log, line};

#[test]
fn mpich_with_a_run_for_each_rank() {
    run_for_each_rank(Mpi::Mpich);
}

#[test]
fn open_mpi_with_a_run_for_each_rank() {
    run_for_each_rank(Mpi::OpenMpi);
}

#[test]
fn mpich_with_one_run_around_the_launcher() {
    run_around_the_launcher(Mpi::Mpich);
}

#[test]
fn open_mpi_with_one_run_around_the_launcher() {
    run_around_the_launcher(Mpi::OpenMpi);
}

#[test]
fn open_mpi_with_its_romio_component() {
    let cluster = Cluster::new(Mpi::OpenMpi);
    let program = cluster.compile("blocks.c", &[]);
    let job = cluster.mpiexec(2).env("OMPI_MCA_io", "^ompio");
    job.args(cluster.tracer(&[])).arg(program).succeed();
    check(&cluster, &cluster.log(), 2);
    let events = cluster.log().events();
    let mut modules = events
        .iter()
        .flat_map(Event::frames)
        .flat_map(|it| &it.module);
    assert!(modules.any(|module| module.contains("romio")));
}

fn in_every_size_and_way(mpi: Mpi, test: impl Fn(&Cluster, &Path, u32, &[&str])) {
    let cluster = Cluster::new(mpi);
    let program = cluster.compile("blocks.c", &[]);
    for size in [1, 2, 8] {
        for way in WAYS {
            println!("{size} ranks {way:?}");
            cluster.reset();
            test(&cluster, &program, size, way);
            check(&cluster, &cluster.log(), size);
            cluster.assert_tidy();
        }
    }
}

fn run_for_each_rank(mpi: Mpi) {
    in_every_size_and_way(mpi, |cluster, program, size, way| {
        let job = cluster.mpiexec(size).args(cluster.tracer(way));
        let outcome = job.arg(program).untraced();
        assert_eq!(summaries(&outcome.stderr), 1, "{outcome:#?}");
        assert!(!outcome.stderr.contains("warning"), "{outcome:#?}");
        assert_eq!(outcome.success(), "");
    });
}

fn run_around_the_launcher(mpi: Mpi) {
    in_every_size_and_way(mpi, |cluster, program, size, way| {
        let trace = cluster.mpiexec(size).arg(program).run_flags(way).trace();
        assert_eq!([&trace.outcome.stdout, &trace.outcome.stderr], ["", ""]);
        std::fs::rename(&trace.path, cluster.log().path).unwrap();
    });
}

fn check(cluster: &Cluster, log: &Log, size: u32) {
    log.assert_complete();
    let mut events = log.events_with(&[]);
    check_causes(&events);
    events.retain(|event| event.path.starts_with(&cluster.scratch.logged("")));
    check_transfers(&events, size);
    check_plain_writes(cluster, &events, size);
    check_report(cluster, log, size);
}

fn check_transfers(events: &[Event], size: u32) {
    for (marker, rows, bytes) in [
        ("at", &[0, 1][..], 64),
        ("read", &[0], 20),
        ("strided", &[2, 3], 64),
        ("collective", &[4], 64),
    ] {
        let of_rank =
            |rank| (rows.iter()).map(move |row| (rank, u64::from(row * size + rank) * 64, bytes));
        let expected = Vec::from_iter((0..size).flat_map(of_rank));
        assert_eq!(
            transfers_at(events, "blocks.c", marker),
            expected,
            "{marker}"
        );
    }
    let calls = Vec::from_iter(events.iter().filter(|event| event.layer == "mpiio"));
    assert_eq!(calls.len() as u32, 9 * size);
    for marker in ["open", "view", "close"] {
        let place = Some(line("mpi/blocks.c", marker));
        let found = calls
            .iter()
            .filter(|it| it.op == marker && it.place() == place);
        assert_eq!(found.count() as u32, size, "{marker}");
    }
}

/// A call has a cause exactly if it began within an MPI-IO call of its thread.
fn check_causes(events: &[Event]) {
    let (calls, others): (Vec<_>, Vec<_>) = events.iter().partition(|it| it.layer == "mpiio");
    for event in others {
        let around = calls.iter().find(|call| {
            let span = call.start_ns..call.start_ns + call.duration_ns.unwrap();
            call.tid == event.tid && span.contains(&event.start_ns)
        });
        let cause = around.map(|call| (&call.call, call.mpi_call_number.unwrap()));
        assert_eq!(
            event.mpi_call.as_ref().zip(event.mpi_call_number),
            cause,
            "{event:?}"
        );
        if let Some(call) = around {
            assert_eq!(event.place(), call.place(), "{event:?}");
        }
    }
}

/// Before `MPI_Init`, after `MPI_Finalize` and in children, I/O belongs to its rank.
fn check_plain_writes(cluster: &Cluster, events: &[Event], size: u32) {
    for (name, bytes) in [("early", 3), ("child", 5), ("shell", 6), ("late", 7)] {
        let path = cluster.scratch.logged(name);
        let mut by_rank = BTreeMap::new();
        for event in events
            .iter()
            .filter(|it| it.path == path && it.op == "write")
        {
            *by_rank.entry(event.rank).or_insert(0) += event.bytes.unwrap();
            if name != "shell" {
                assert_eq!(event.place(), Some(line("mpi/blocks.c", name)));
            }
        }
        let expected = (0..size).map(|rank| (Some(rank), bytes));
        assert_eq!(by_rank, BTreeMap::from_iter(expected), "{name}");
    }
}

fn check_report(cluster: &Cluster, log: &Log, size: u32) {
    let work = cluster.scratch.logged("");
    let report = log.read(&["report", "--json", "--path", &work]);
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    let run = &report["runs"][0];
    assert_eq!(
        [&run["ranks"], &run["ranks_recorded"], &run["hosts"]],
        [size, size, 1]
    );
    let file = |name: &str| {
        let mut files = report["files"].as_array().unwrap().iter();
        files
            .find(|file| file["path"] == work.clone() + name)
            .unwrap()
    };
    let shared = file("shared");
    assert_eq!(shared["bytes_written"], 320 * size);
    assert_eq!(shared["mpiio_bytes_written"], 320 * size);
    assert_eq!(shared["mpiio_writes"], 5 * size);
    assert_eq!(shared["ranks"], size);
    assert_eq!(shared["shared"], size > 1);
    assert_eq!(report["ranks"].as_array().unwrap().len() as u32, size);
    for rank in 0..size {
        let own = file(&format!("own-{rank}"));
        assert_eq!([&own["bytes_written"], &own["ranks"]], [100 + rank, 1]);
        let row = &report["ranks"][rank as usize];
        assert_eq!([&row["rank"], &row["mpiio_bytes_written"]], [rank, 320]);
        assert!(row["seconds"].as_f64().unwrap() > 0.0);
    }
    assert_eq!(
        report["slowest_ranks"].as_array().unwrap().len() as u32,
        size / 2
    );
}
