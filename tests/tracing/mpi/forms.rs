//! Every recorded MPI function, and every way of waiting.

use std::collections::BTreeSet;

use wakeline_spool_format::Call;

use super::launch::{BOTH, Cluster, Mpi};
use crate::support::{Event, source};

/// Gives the names that the log holds.
fn check(mpi: Mpi, arguments: &[&str]) -> BTreeSet<String> {
    let cluster = Cluster::new(mpi);
    let program = cluster.compile("forms.c", &["-Wno-stringop-overflow"]);
    let trace = cluster
        .mpiexec(1)
        .arg(program)
        .args(arguments)
        .trace_unchanged();
    trace.assert_complete();
    let mut events = trace.events_with(&[]);
    events.retain(|event| event.layer == "mpiio");

    let expected = Vec::from_iter(trace.outcome.stdout.lines());
    let wrong =
        (events.iter().map(describe).zip(&expected)).filter(|(it, expected)| it != *expected);
    assert_eq!(Vec::from_iter(wrong.take(20)), []);
    assert_eq!(events.len(), expected.len());
    events.into_iter().map(|event| event.call).collect()
}

/// An event as `forms.c` prints it.
fn describe(event: &Event) -> String {
    let is_transfer = ["read", "write"].contains(&event.op.as_str());
    let number = |value: Option<u64>| value.filter(|_| is_transfer).map_or(-1, |it| it as i64);
    format!(
        "{} {} {} {} {} {}",
        event.place().map_or(0, |place| place.number),
        event.call,
        event.op,
        number(event.offset),
        number(event.bytes),
        event.errno.unwrap_or(-1)
    )
}

#[test]
fn mpich_gives_an_event_for_every_recorded_name() {
    let recorded = check(Mpi::Mpich, &["past-the-end"]);
    let program = std::fs::read_to_string(source("mpi/forms.c")).unwrap();
    let names = Call::ALL
        .iter()
        .filter(|call| call.layer() == wakeline_model::Layer::MpiIo);
    let mut missing = Vec::from_iter(names.map(|call| call.name()));
    // A waiting function is no event: it ends the reads that the program hands to it.
    missing.retain(|name| {
        !recorded.contains(*name) && !program.contains(&format!("WAIT_WITH({name}("))
    });
    assert_eq!(missing, [""; 0]);
}

/// Open MPI 4.1 has no large counts, and never finishes a non-blocking read past a file's end.
#[test]
fn open_mpi_gives_an_event_for_every_form_that_it_has() {
    assert!(check(Mpi::OpenMpi, &[]).len() >= 38);
}

#[test]
#[ignore = "slow: needs current MPIs"]
fn current_mpis_and_the_standard_abi_give_the_same_events() {
    let own = check(Mpi::Mpich5, &["past-the-end"]);
    assert_eq!(check(Mpi::StandardAbi, &["past-the-end"]), own);
    assert!(check(Mpi::OpenMpi5, &[]).len() >= 38);
}

#[test]
fn any_number_of_files_and_requests_may_be_open_at_once() {
    let cluster = Cluster::new(Mpi::Mpich);
    let program = cluster.compile("many_open.c", &["-Wno-stringop-overflow"]);
    let trace = cluster.mpiexec(1).arg(program).trace();
    trace.assert_complete();
    let mut writes = trace.events_with(&[]);
    writes.retain(|event| event.layer == "mpiio" && event.op == "write");
    let finished = writes.iter().filter(|event| event.bytes == Some(1));
    let places = BTreeSet::from_iter(finished.map(|event| (&event.path, event.offset)));
    assert_eq!((writes.len(), places.len()), (800 * 25, 800 * 25));
}

#[test]
fn threads_keep_their_own_offsets_and_causes() {
    for mpi in BOTH {
        let cluster = Cluster::new(mpi);
        let program = cluster.compile("threads.c", &["-pthread"]);
        let trace = cluster.mpiexec(1).arg(program).trace();
        for name in ["t0", "t1", "t2", "t3"] {
            let writes = trace.events_on(&cluster.scratch.logged(name), "write");
            let of_layer = |layer: &str| {
                let writes = writes.iter().filter(|event| event.layer == layer);
                Vec::from_iter(writes.map(|it| (it.offset.unwrap(), it.mpi_call_number.unwrap())))
            };
            assert!(of_layer("mpiio").iter().map(|write| write.0).eq(0..200));
            assert!(of_layer("mpiio") == of_layer("posix"));
        }
    }
}

#[test]
fn work_done_while_waiting_for_several_requests_is_caused_by_the_wait() {
    let cluster = Cluster::new(Mpi::Mpich);
    let program = cluster.compile("wait_all.c", &["-Wno-stringop-overflow"]);
    let trace = cluster.mpiexec(2).arg(program).trace();
    let path = cluster.scratch.logged("first");
    let mut writes = trace.events_on(&path, "write");
    writes.retain(|event| event.layer == "posix");
    let found = writes.iter().map(|it| (it.mpi_call.as_deref(), it.bytes));
    assert_eq!(Vec::from_iter(found), [(Some("MPI_Waitall"), Some(16))]);
    assert_eq!(trace.report().file(&path).bytes_written, 16);
}
