//! Each rule names the marked line of its example, and is silent on the example's twin.

use wakeline_testing::in_repository;

use super::{Finding, at_some_scale, findings};
use crate::mpi::launch::{BOTH, Cluster, Mpi};
use crate::support::{Log, Scratch, line, source};

fn example(rule: &str) -> String {
    in_repository(format!("examples/findings/{rule}.c"))
        .display()
        .to_string()
}

#[track_caller]
fn check(rule: &str, file: &str, trace: impl Fn(&str, &str) -> Log) -> Finding {
    let marked = line(&example(rule), "fault");
    // Making the input may have the fault too.
    let is_marked =
        |it: &Finding| it.rule == rule && it.place().is_some_and(|it| it.number == marked.number);
    let (finding, log, scale) = at_some_scale(|scale| trace("fault", scale), is_marked);
    let place = finding.place().unwrap();
    assert_eq!(
        place.file.canonicalize().unwrap(),
        marked.file.canonicalize().unwrap()
    );
    assert!(
        finding.path.as_ref().unwrap().contains(file),
        "{finding:#?}"
    );
    let mut functions = finding.stack.iter().map(|frame| frame.function.as_deref());
    assert!(functions.any(|name| name == Some("main")), "{finding:#?}");
    let text = log.read(&["report"]);
    assert!(
        text.contains(&format!("{rule}.c:{} in ", marked.number)),
        "{text}"
    );

    let twin = trace("twin", scale);
    let left = findings(&twin);
    // Where the finding says that the twin's collective call is no cure, that has its own.
    match finding.reason.contains("Among two ranks") {
        true => assert!(left.iter().all(|it| it.rule == "fine_view"), "{left:#?}"),
        false => {
            assert!(left.is_empty(), "{left:#?}");
            let text = twin.read(&["report"]);
            assert!(text.starts_with("Verdict "), "{text}");
        }
    }
    finding
}

#[track_caller]
fn check_serial(rule: &str, file: &str) -> Finding {
    check_linked(rule, file, &[])
}

#[track_caller]
fn check_dataset(rule: &str) -> Finding {
    let finding = check_linked(
        rule,
        "field.h5",
        &["-I/usr/include/hdf5/serial", "-lhdf5_serial"],
    );
    assert_eq!(finding.object.as_deref(), Some("/v"));
    finding
}

#[track_caller]
fn check_linked(rule: &str, file: &str, flags: &[&str]) -> Finding {
    let scratch = Scratch::new();
    let program = scratch.compile_as(rule, &example(rule), flags);
    check(rule, file, |variant, scale| {
        scratch.empty_work();
        scratch.job(&program).args([variant, scale]).trace().log
    })
}

#[track_caller]
fn check_parallel(mpi: Mpi, rule: &str, file: &str) -> Finding {
    let cluster = Cluster::new(mpi);
    let program = cluster.scratch.path(rule);
    let compiler = cluster.scratch.job(cluster.tool("mpicc"));
    (compiler
        .args(["-O2", "-g", &example(rule), "-o"])
        .arg(&program))
    .succeed();
    check(rule, file, |variant, scale| {
        cluster.reset();
        let job = cluster.mpiexec(2).args(cluster.tracer(&["-q"]));
        job.arg(&program).args([variant, scale]).succeed();
        cluster.log()
    })
}

#[test]
fn small_transfers() {
    let finding = check_serial("small_transfers", "values.bin");
    assert_eq!(finding.evidence["mean_bytes"], 8);
    assert!(finding.advice.contains("setvbuf"));
}

/// An export's sums come from its trailer, and its findings from its segments.
#[test]
fn findings_on_transfers_survive_an_export_to_darshan() {
    for rule in ["small_transfers", "random_access", "repeated_reads"] {
        let scratch = Scratch::new();
        let program = scratch.compile_as(rule, &example(rule), &[]);
        let exported = scratch.path("exported.darshan");
        let export = |scale: &str| {
            scratch.empty_work();
            let trace = scratch.job(&program).args(["fault", scale]).trace();
            let _ = std::fs::remove_file(&exported);
            trace.read(&[
                "export",
                "--to",
                "darshan",
                "-o",
                exported.to_str().unwrap(),
            ]);
            Log::at(&exported)
        };
        let (finding, ..) = at_some_scale(export, |it| it.rule == rule);
        let marked = line(&example(rule), "fault");
        assert_eq!(finding.place().unwrap().number, marked.number);
    }
}

#[test]
fn rewrites() {
    let evidence = check_serial("rewrites", "table.bin").evidence;
    assert_eq!(
        (evidence["bytes"] - evidence["rewritten_bytes"] + 8) >> 20,
        1
    );
}

#[test]
fn repeated_listings() {
    assert!(check_serial("repeated_listings", "frames").evidence["listings"] >= 2000);
}

#[test]
fn synchronous_io() {
    assert!(
        check_serial("synchronous_io", "journal.bin")
            .reason
            .contains("O_DSYNC")
    );
}

#[test]
fn lock_waits() {
    assert_eq!(
        check_serial("lock_waits", "results.lock").evidence["calls"],
        1
    );
}

#[test]
fn scratch_files() {
    assert!(
        check_serial("scratch_files", "spill-")
            .advice
            .contains("in memory")
    );
}

#[test]
fn text_conversion() {
    assert!(
        check_serial("text_conversion", "field.dat")
            .advice
            .contains("fwrite")
    );
}

#[test]
fn page_faults() {
    assert!(
        check_serial("page_faults", "tokens.bin")
            .advice
            .contains("MAP_POPULATE")
    );
}

#[test]
fn unused_reads() {
    let evidence = check_serial("unused_reads", "records.bin").evidence;
    assert!(evidence["used_bytes"] * 1000 < evidence["bytes"]);
}

#[test]
fn storage_stall() {
    assert!(
        check_serial("storage_stall", "input.bin")
            .advice
            .contains("not this code")
    );
}

#[test]
fn random_access() {
    assert_eq!(
        check_serial("random_access", "table.bin").evidence["mean_bytes"],
        64
    );
}

#[test]
fn repeated_reads() {
    let evidence = check_serial("repeated_reads", "mesh.bin").evidence;
    let needed = evidence["bytes"] - evidence["repeated_bytes"];
    assert!(needed.abs_diff(8 << 20) < 10, "{evidence:?}");
}

#[test]
fn repeated_opens() {
    check_serial("repeated_opens", "steps.log");
}

#[test]
fn lookup_storm() {
    let evidence = check_serial("lookup_storm", "overrides.conf").evidence;
    assert_eq!(evidence["failed"], evidence["calls"]);
}

#[test]
fn tiny_files() {
    assert_eq!(
        check_serial("tiny_files", "sample-").evidence["mean_bytes"],
        200
    );
}

#[test]
fn frequent_syncs() {
    let finding = check_serial("frequent_syncs", "journal.bin");
    assert_eq!(finding.evidence["bytes_between"], 128);
}

#[test]
fn misaligned() {
    assert_eq!(
        check_serial("misaligned", "tiles-").evidence["mean_bytes"],
        64 << 10
    );
}

#[test]
fn overlapping_writes() {
    let evidence = check_parallel(Mpi::Mpich, "overlapping_writes", "state-").evidence;
    assert!(
        evidence["overlapping_bytes"] * 2 >= evidence["bytes"],
        "{evidence:?}"
    );
}

#[test]
fn straggler() {
    let evidence = check_parallel(Mpi::Mpich, "straggler", "part-").evidence;
    assert_eq!((evidence["rank"], evidence["ranks"]), (0, 2));
}

#[test]
fn independent_mpiio() {
    for mpi in BOTH {
        let finding = check_parallel(mpi, "independent_mpiio", "grid.bin");
        assert!(finding.advice.contains("MPI_File_write_all"));
        assert_eq!(finding.reason.contains("ompio"), mpi != Mpi::Mpich);
    }
}

#[test]
fn fine_view() {
    for mpi in BOTH {
        let finding = check_parallel(mpi, "fine_view", "field.bin");
        assert_eq!(finding.evidence["piece_bytes"], 8);
    }
}

#[test]
fn late_rank() {
    for mpi in BOTH {
        let evidence = check_parallel(mpi, "late_rank", "steps.bin").evidence;
        assert_eq!((evidence["rank"], evidence["ranks"]), (1, 2));
    }
}

#[test]
fn chunk_cache() {
    let evidence = check_dataset("chunk_cache").evidence;
    assert_eq!(
        (evidence["cache_bytes"], evidence["needed_cache_bytes"]),
        (1 << 20, 4 << 20)
    );
}

#[test]
fn chunk_shape() {
    assert!(check_dataset("chunk_shape").reason.contains("256×128"));
}

#[test]
fn small_chunks() {
    assert_eq!(check_dataset("small_chunks").evidence["chunk_bytes"], 16);
}

#[test]
fn strided_selection() {
    assert_eq!(check_dataset("strided_selection").evidence["pieces"], 2048);
}

#[test]
fn small_selections() {
    assert_eq!(check_dataset("small_selections").evidence["mean_bytes"], 16);
}

#[test]
fn header_growth() {
    let evidence = check_linked("header_growth", "field.nc", &["-lnetcdf"]).evidence;
    assert_eq!((evidence["moved_bytes"] / evidence["calls"]) >> 20, 8);
}

/// HDF5's ranks meet before they reach MPI-IO. Waiting for a rank's I/O is a cost of that I/O.
#[test]
fn a_rank_is_late_for_hdf5() {
    let (cluster, name) = (Cluster::new(Mpi::OpenMpi), "findings/late_hdf5.c");
    let program = cluster.scratch.path("late");
    let compiler = cluster.scratch.job(cluster.tool("mpicc")).arg(source(name));
    let flags = ["-g", "-I/usr/include/hdf5/openmpi", "-lhdf5_openmpi", "-o"];
    compiler.args(flags).arg(&program).succeed();
    for (way, rule) in [("working", "late_rank"), ("writing", "small_transfers")] {
        let trace = |scale: &str| {
            cluster.reset();
            let job = cluster.mpiexec(2).args(cluster.tracer(&["-q"]));
            job.arg(&program).args([way, scale]).succeed();
            cluster.log()
        };
        let (finding, ..) = at_some_scale(trace, |it| it.rule == rule);
        assert_eq!(finding.place(), Some(line(name, way)));
    }
}

#[test]
fn read_modify_write() {
    let evidence = check_parallel(Mpi::Mpich, "read_modify_write", "records.bin").evidence;
    assert!(
        evidence["kernel_bytes"] > 7 * evidence["bytes"],
        "{evidence:?}"
    );
}
