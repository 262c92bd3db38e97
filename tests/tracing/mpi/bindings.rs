//! The roads by which a program reaches MPI.

use super::launch::{BOTH, Cluster, Mpi, transfers, transfers_at};
use crate::support::{Event, Scratch, source};

/// What each of these programs writes from two ranks.
const WRITES: [(u32, u64, u64); 2] = [(0, 0, 40), (1, 40, 40)];

/// The events of a job that has ended, each of whose bytes must count once.
fn events_of(cluster: &Cluster) -> Vec<Event> {
    let report = cluster.log().report();
    assert_eq!(
        report.file(&cluster.scratch.logged("shared")).bytes_written,
        80
    );
    cluster.log().events_with(&[])
}

#[test]
fn fortran_with_either_module() {
    for mpi in BOTH {
        let cluster = Cluster::new(mpi);
        for name in ["use_mpi.f90", "use_mpi_f08.f90"] {
            cluster.reset();
            let program = cluster.compile(name, &[]);
            let job = cluster.mpiexec(2).args(cluster.tracer(&["--mpi-reduce"]));
            job.arg(program).succeed();
            let events = events_of(&cluster);
            assert_eq!(transfers_at(&events, name, "write"), WRITES, "{name}");
            assert_eq!(
                transfers_at(&events, name, "read"),
                [(0, 0, 20), (1, 40, 20)]
            );
            // Only a job whose `MPI_Init` and `MPI_Finalize` were seen has measured its clocks.
            assert!(
                cluster
                    .log()
                    .read(&["info", "--json"])
                    .contains("\"measured\""),
                "{name}"
            );
        }
    }
}

/// Debian builds mpi4py and its HDF5 for Open MPI.
#[test]
fn mpi4py() {
    let cluster = Cluster::new(Mpi::OpenMpi);
    let job = cluster.mpiexec(2).args(cluster.tracer(&[]));
    job.arg("/usr/bin/python3")
        .arg(source("mpi/write.py"))
        .succeed();
    let events = events_of(&cluster);
    assert_eq!(
        transfers(events.iter().filter(|it| it.op == "write")),
        WRITES
    );
}

#[test]
fn parallel_hdf5() {
    let cluster = Cluster::new(Mpi::OpenMpi);
    let program = cluster.compile("hdf5.c", &["-I/usr/include/hdf5/openmpi", "-lhdf5_openmpi"]);
    let job = cluster.mpiexec(2).args(cluster.tracer(&[]));
    let start: u64 = job.arg(program).succeed().parse().unwrap();
    let mut events = cluster.log().events_with(&[]);
    events.retain(|event| event.op == "write");
    assert_eq!(
        transfers_at(&events, "hdf5.c", "write"),
        [(0, start, 4000), (1, start + 4000, 4000)]
    );
}

#[test]
fn a_plugin_opened_with_rtld_local() {
    for mpi in BOTH {
        let cluster = Cluster::new(mpi);
        let plugin = cluster.compile("plugin.c", &["-shared", "-fPIC"]);
        let host = cluster.scratch.compile("mpi/host.c", &[]);
        let job = cluster.mpiexec(2).args(cluster.tracer(&[]));
        job.args([host, plugin]).succeed();
        assert_eq!(
            transfers_at(&events_of(&cluster), "plugin.c", "write"),
            WRITES
        );
    }
}

#[test]
fn a_second_tool_before_or_after_sees_every_call_too() {
    for mpi in BOTH {
        let cluster = Cluster::new(mpi);
        let program = cluster.compile("plugin.c", &[]);
        let tool = cluster.compile("tool.c", &["-shared", "-fPIC"]);
        for order in ["$TOOL:$LD_PRELOAD", "$LD_PRELOAD:$TOOL"] {
            cluster.reset();
            let job = cluster
                .mpiexec(2)
                .env("TOOL", &tool)
                .args(cluster.tracer(&[]));
            let job = job.args(["sh", "-c", &format!("LD_PRELOAD={order} exec \"$0\"")]);
            let printed = job.arg(&program).succeed();
            assert_eq!(
                printed,
                "tool saw 1 init and 1 write\n".repeat(2),
                "{order}"
            );
            let events = events_of(&cluster);
            assert_eq!(
                transfers(events.iter().filter(|it| it.op == "write")),
                WRITES,
                "{order}"
            );
        }
    }
}

#[test]
fn an_unknown_mpi_is_left_alone_and_named_as_a_gap() {
    let scratch = Scratch::new();
    let library = scratch.compile_as("libstub.so", "mpi/stub.c", &["-shared", "-fPIC"]);
    let program = scratch.compile("mpi/stub.c", &["-DPROGRAM", library.to_str().unwrap()]);
    let trace = scratch.job(program).trace_unchanged();
    assert_eq!(trace.outcome.stdout, "41 42");
    let gaps = trace.report().gaps;
    assert!(
        gaps.iter().any(|gap| gap.detail.contains("MPI")),
        "{gaps:?}"
    );
}
