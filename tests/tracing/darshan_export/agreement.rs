//! One program traced by both tools, with both logs read by `darshan-parser`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use wakeline_testing::named_by;

use super::{RANKS, export, serial_program, trace_parallel};
use crate::mpi::launch::{Cluster, Mpi};
use crate::support::Scratch;

/// Parts of the names of the integer counters that need not agree.
const EXCUSED: [&str; 7] = [
    // These follow from times, which differ between runs.
    "_TIME_SIZE",
    "EST_RANK",
    // Wakeline does not record the addresses of buffers.
    "POSIX_MEM_",
    // Darshan does not see these calls.
    "POSIX_STATS",
    "POSIX_MMAPS",
    "_F_",
    // Wakeline does not see the calls that look a variable up.
    "PNETCDF_VAR_OPENS",
];

/// By file, counter and rank.
type Counters = BTreeMap<(String, String, i64), String>;

/// The folder that Darshan is installed in, built for Open MPI, with its HDF5 and PnetCDF modules.
fn installation() -> Option<PathBuf> {
    named_by("WAKELINE_DARSHAN_DIR", "darshan")
}

/// The words that make a program run under Darshan, and the log that it then writes.
fn under_darshan(darshan: &Path, scratch: &Scratch) -> (Vec<String>, PathBuf) {
    let log = scratch.path("own.darshan");
    let words = vec![
        format!("LD_PRELOAD={}", darshan.join("lib/libdarshan.so").display()),
        format!("DARSHAN_LOGFILE={}", log.display()),
        "DXT_ENABLE_IO_TRACE=1".into(),
    ];
    (words, log)
}

fn counters(darshan: &Path, scratch: &Scratch, log: &Path, files: &[&str]) -> Counters {
    let text = scratch
        .job(darshan.join("bin/darshan-parser"))
        .arg(log)
        .succeed();
    let row = |line: &str| {
        let [_, rank, id, counter, value, path, ..] = Vec::from_iter(line.split('\t'))[..] else {
            return None;
        };
        let file = files.iter().find(|file| scratch.logged(file) == path)?;
        let key = (
            format!("{file} {id}"),
            counter.to_owned(),
            rank.parse().ok()?,
        );
        let is_excused = EXCUSED.iter().any(|part| counter.contains(part));
        (!is_excused).then(|| (key, value.to_owned()))
    };
    text.lines().filter_map(row).collect()
}

/// The module, rank, direction, number, offset and length of each segment of one file.
fn segments(darshan: &Path, scratch: &Scratch, log: &Path, file: &str) -> Vec<String> {
    let text = scratch
        .job(darshan.join("bin/darshan-dxt-parser"))
        .arg(log)
        .succeed();
    let heading = format!("file_name: {}\n", scratch.logged(file));
    let traces = text
        .split("# DXT, file_id")
        .filter(|it| it.contains(&heading));
    let rows = traces
        .flat_map(str::lines)
        .filter(|line| line.trim_start().starts_with("X_"));
    let shown = |row: &str| {
        let mut fields = Vec::from_iter(row.split_whitespace().take(6));
        if fields[0] == "X_MPIIO" {
            // Under Open MPI, Darshan does not ask for offsets.
            fields.remove(4);
        }
        fields.join(" ")
    };
    let mut rows = Vec::from_iter(rows.map(shown));
    rows.sort();
    rows
}

/// Requires equal counters, in as many records as expected, and equal traces.
#[track_caller]
fn assert_agree(
    darshan: &Path,
    scratch: &Scratch,
    logs: [&Path; 2],
    files: &[&str],
    records: usize,
) {
    let [ours, theirs] = logs.map(|log| counters(darshan, scratch, log, files));
    let keys = ours
        .keys()
        .chain(theirs.keys().filter(|key| !ours.contains_key(key)));
    let rows = keys.map(|key| (key, ours.get(key), theirs.get(key)));
    let differences = rows.filter(|(_, ours, theirs)| ours != theirs);
    let differences = String::from_iter(differences.map(|row| format!("{row:?}\n")));
    assert!(
        differences.is_empty(),
        "(counter, Wakeline's, Darshan's)\n{differences}"
    );
    let found = theirs
        .keys()
        .filter(|(_, counter, _)| counter.ends_with("_BYTES_READ"));
    assert_eq!(found.count(), records);

    let [ours, theirs] = logs.map(|log| segments(darshan, scratch, log, files[0]));
    assert!(theirs.len() > 20);
    assert_eq!(ours, theirs);
    eprintln!("{records} records and {} segments agree", ours.len());
}

#[test]
fn a_serial_program_has_the_same_counters_under_both_tools() {
    let Some(darshan) = installation() else {
        return;
    };
    let scratch = Scratch::new();
    let program = serial_program(&scratch);
    let ours = export(&scratch.job(&program).trace(), &[]);
    scratch.empty_work();
    let (words, theirs) = under_darshan(&darshan, &scratch);
    let job = scratch
        .job("env")
        .args(words)
        .arg("DARSHAN_ENABLE_NONMPI=1");
    job.arg(program).succeed();

    let files = [
        "patterns", "draft", "final", "absent", "table", "adopted", "flushed", "pending",
    ];
    assert_agree(&darshan, &scratch, [&ours.path, &theirs], &files, 9);
}

fn assert_parallel_agree(name: &str, flags: &[&str], files: &[&str], records: usize) {
    let Some(darshan) = installation() else {
        return;
    };
    let cluster = Cluster::new(Mpi::OpenMpi);
    let program = cluster.compile(name, flags);
    let ours = export(&trace_parallel(&cluster, &program), &[]);
    cluster.scratch.empty_work();
    let (words, theirs) = under_darshan(&darshan, &cluster.scratch);
    cluster
        .mpiexec(RANKS)
        .arg("env")
        .args(words)
        .arg(program)
        .succeed();
    assert_agree(
        &darshan,
        &cluster.scratch,
        [&ours.path, &theirs],
        files,
        records,
    );
}

#[test]
fn a_parallel_program_has_the_same_counters_under_both_tools() {
    let files = ["together", "each", "all", "some"];
    assert_parallel_agree("counted.c", &["-U_FORTIFY_SOURCE"], &files, 8);
}

#[test]
fn so_does_one_that_uses_hdf5() {
    let flags = ["-I/usr/include/hdf5/openmpi", "-lhdf5_openmpi"];
    let files = [
        "all.h5",
        "all.h5:/grid",
        "all.h5:/plain",
        "one.h5",
        "one.h5:/line",
    ];
    assert_parallel_agree("counted_hdf5.c", &flags, &files, 6);
}

#[test]
fn so_does_one_that_uses_pnetcdf() {
    let files = ["all.nc", "all.nc:heat", "all.nc:mask"];
    assert_parallel_agree("counted_pnetcdf.c", &["-lpnetcdf"], &files, 5);
}
