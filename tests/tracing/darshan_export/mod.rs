//! `wakeline export --to darshan`, on real programs and with Darshan's own tools.

mod agreement;
mod command;
mod python_tools;
mod round_trip;
mod streams;

use std::path::{Path, PathBuf};

use crate::mpi::launch::Cluster;
use crate::support::{Log, Scratch, Trace};

const RANKS: u32 = 3;

fn export(log: &Log, flags: &[&str]) -> Log {
    let path = log.path.with_extension(format!("{}.darshan", flags.len()));
    let output = ["export", "--to", "darshan", "-o", path.to_str().unwrap()];
    log.read(&[&output, flags].concat());
    Log::at(&path)
}

fn serial_program(scratch: &Scratch) -> PathBuf {
    // Darshan does not see the fortified functions, nor all that the compiler swaps in.
    scratch.compile("darshan/serial.c", &["-fno-builtin", "-U_FORTIFY_SOURCE"])
}

fn trace_serial(scratch: &Scratch) -> Trace {
    scratch.job(serial_program(scratch)).trace()
}

fn trace_parallel(cluster: &Cluster, program: &Path) -> Log {
    let job = cluster.mpiexec(RANKS).args(cluster.tracer(&[]));
    job.arg(program).succeed();
    cluster.log()
}
