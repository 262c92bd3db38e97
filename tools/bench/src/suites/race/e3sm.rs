//! E3SM-IO, the climate model's I/O kernel, on its own decomposition of the F case.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};

use super::job::{Job, Kind, Workload, empty_folder, lacks_programs};
use super::recordings;
use crate::harness::Harness;
use crate::peers::MPI_SETTINGS;

/// Names its source folder, built in place with Open MPI, PnetCDF and HDF5.
const FOLDER_VARIABLE: &str = "WAKELINE_E3SM_DIR";

const RANKS: &str = "2";

/// The MPI-IO that E3SM-IO's own hints are for, and the one that Open MPI takes by itself. With two ranks
/// the second aggregates nothing, and makes a system call for every 30 bytes.
const ROMIO: &str = "^ompio";
const OMPIO: &str = "ompio";

const fn workload(
    name: &'static str,
    records: u64,
    prepare: fn(&Harness, u64) -> Result<Job>,
) -> Workload {
    Workload {
        name,
        kind: Kind::Program,
        sizes: (records, 2),
        lacks: || match std::env::var_os(FOLDER_VARIABLE) {
            Some(_) => lacks_programs(&["mpiexec.openmpi", "strace"]),
            None => Some(format!("set {FOLDER_VARIABLE}")),
        },
        prepare,
    }
}

/// Each has the records that take it a few seconds.
pub static ALL: [Workload; 3] = [
    workload("E3SM-IO, PnetCDF", 200, |harness, records| {
        job(harness, records, ROMIO, ("nc", "-a pnetcdf"))
    }),
    workload("E3SM-IO, HDF5", 50, |harness, records| {
        job(harness, records, ROMIO, ("h5", "-a hdf5"))
    }),
    // Only the file that has records, so that slower tools can be given fewer calls.
    workload("E3SM-IO, OMPIO", 50, |harness, records| {
        job(harness, records, OMPIO, ("nc", "-a pnetcdf -f 1"))
    }),
];

fn job(harness: &Harness, records: u64, mpiio: &str, (ending, flags): (&str, &str)) -> Result<Job> {
    let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE).context("E3SM-IO is absent")?);
    let mut job = Job::new(harness, records, "records")?;
    let choice = format!("OMPI_MCA_io={mpiio}");
    let launcher = [
        &["env", &choice],
        &MPI_SETTINGS[..],
        &["mpiexec.openmpi", "-n", RANKS],
    ];
    job.launcher = launcher.concat().into_iter().map(OsString::from).collect();
    let output = job.output().join(format!("history.{ending}"));
    job.args([folder.join("src/e3sm_io")])
        .args(format!("{flags} -r {records} -k -o").split(' '))
        .args([
            output,
            folder.join(format!("datasets/map_f_case_16p.{ending}")),
        ]);
    job.checked = job.output();

    // How the libraries cut the data up is theirs to decide, so it is counted.
    let traces = job.input();
    let mut counting = Command::new("env");
    counting
        .args(&job.launcher)
        .args(["strace", "-ff", "-y", "-s0", "-o"]);
    harness.measure(counting.arg(traces.join("trace")).args(&job.command))?;
    job.expected = recordings::strace(&recordings::files_in(&traces)?, &job.checked)?;
    empty_folder(&traces)?;
    job.dxt_events = 2 * job.expected.calls().next_power_of_two();
    Ok(job)
}
