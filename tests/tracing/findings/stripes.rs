//! Stripes and aggregators, with a real MPI over a stand-in for Lustre's client.

use super::findings;
use crate::mpi::launch::{Cluster, Mpi};
use crate::support::{Log, line, source};

#[test]
fn too_few_are_found_in_a_trace_and_in_its_export_to_darshan() {
    let (cluster, name) = (Cluster::new(Mpi::Mpich), "findings/gathered.c");
    let (scratch, program) = (&cluster.scratch, cluster.scratch.path("gathered"));
    let compiler = scratch.job(cluster.tool("mpicc")).arg(source(name));
    compiler.args(["-g", "-o"]).arg(&program).succeed();
    let storage = ["objects/lustre.c", "findings/slow_target.c"]
        .map(|it| scratch.compile(it, &["-shared", "-fPIC"]));
    let storage = std::env::join_paths(storage).unwrap();

    // The first file has one stripe, and the second three.
    for (file, mib, rule, key, count) in [
        ("plain", "64", "too_few_stripes", "stripes", 1),
        (
            "pooled",
            "32",
            "too_few_aggregators",
            "fitting_aggregators",
            2,
        ),
    ] {
        cluster.reset();
        // A rank's `run` would start the node's sealer without the stand-in.
        let job = cluster.mpiexec(2).arg(&program).args([file, mib]);
        let trace = job.env("LD_PRELOAD", &storage).trace();
        let exported = scratch.path(format!("{file}.darshan"));
        trace.read(&[
            "export",
            "--to",
            "darshan",
            "-o",
            exported.to_str().unwrap(),
        ]);
        for log in [Log::at(&trace.path), Log::at(&exported)] {
            let all = findings(&log);
            let finding = all.iter().find(|it| it.rule == rule);
            let finding = finding.unwrap_or_else(|| panic!("no {rule}: {}", log.read(&["report"])));
            assert_eq!(
                (finding.evidence["aggregators"], finding.evidence[key]),
                (1, count)
            );
            assert_eq!(finding.place(), Some(line(name, "write")));
        }
    }
}
