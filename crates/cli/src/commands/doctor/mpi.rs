//! Which MPI is on `PATH`, and whether its launcher's ranks are recognised.

use std::process::{Command, Stdio};

use wakeline_report::{Check, Health};

use super::{amiss, find_program, fine};

/// A word of `--version`, and whose it is.
const KNOWN: [(&str, &str); 6] = [
    ("Open MPI", "Open MPI"),
    ("OpenRTE", "Open MPI"),
    ("HYDRA", "MPICH or a relative"),
    ("Intel(R) MPI", "Intel MPI, which has MPICH's ABI"),
    ("slurm", "Slurm"),
    ("PALS", "PALS"),
];

pub(super) fn check() -> Check {
    let Some(launcher) = ["mpiexec", "mpirun", "srun"]
        .into_iter()
        .find_map(find_program)
    else {
        return amiss(
            "mpi",
            Health::Note,
            "No mpiexec, mpirun or srun is on PATH.",
            "Nothing, unless you trace MPI jobs: then load your MPI first.",
        );
    };
    let version = Command::new(&launcher)
        .arg("--version")
        .stdin(Stdio::null())
        .output();
    let version = version.map_or_else(
        |_| Vec::new(),
        |ended| [ended.stdout, ended.stderr].concat(),
    );
    let (version, launcher) = (String::from_utf8_lossy(&version), launcher.display());
    match KNOWN.into_iter().find(|(word, _)| version.contains(word)) {
        Some((_, maker)) => fine(
            "mpi",
            format!(
                "{launcher} is {maker}. Put `wakeline run --` after its options, before the program."
            ),
        ),
        None => amiss(
            "mpi",
            Health::Warning,
            format!(
                "{launcher} is not a launcher that Wakeline knows, so its ranks may write over each other's logs."
            ),
            "If it does not set PMI_RANK and PMI_SIZE, set them and WAKELINE_JOB in a wrapper script.",
        ),
    }
}
