//! Which MPI is on `PATH`, and whether its launcher's ranks are recognised.

use std::process::{Command, Stdio};

use wakeline_job::LAUNCHERS;
use wakeline_report::{Check, Health};

use super::{find_program, passed, problem};

/// The names by which programs load an MPI whose ABI is recorded.
const LIBRARIES: [(&str, &str); 5] = [
    ("libmpi.so.12", "MPICH's ABI"),
    ("libmpich.so.12", "MPICH's ABI"),
    ("libmpi_cray.so.12", "MPICH's ABI"),
    ("libmpi.so.40", "Open MPI's ABI"),
    ("libmpi_abi.so.1", "the standard ABI"),
];

pub(super) fn checks() -> impl Iterator<Item = Check> {
    [launcher()].into_iter().chain(libraries())
}

/// Looks where the loader would, and beside `mpiexec`.
fn libraries() -> Option<Check> {
    let mpiexec = find_program("mpiexec")?.canonicalize().ok()?;
    let prefix = mpiexec.ancestors().nth(2)?;
    let search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let multiarch = format!("lib/{}", wakeline_arch::MULTIARCH);
    let beside = ["lib", "lib64", &multiarch].map(|name| prefix.join(name));
    let folders: Vec<_> = std::env::split_paths(&search_path).chain(beside).collect();
    let find = |name| {
        folders
            .iter()
            .map(|it| it.join(name))
            .find(|it| it.exists())
    };
    let described = |(name, abi)| Some(format!("{} ({abi})", find(name)?.display()));
    let found: Vec<_> = LIBRARIES.into_iter().filter_map(described).collect();
    Some(match found.is_empty() {
        false => passed(
            "mpi-io",
            format!("MPI-IO is recorded in {}.", found.join(", ")),
        ),
        true => problem(
            "mpi-io",
            Health::Note,
            format!(
                "No library with MPICH's, Open MPI's or the standard ABI is in LD_LIBRARY_PATH or {}. With another ABI, only the POSIX calls beneath MPI-IO are recorded.",
                prefix.display()
            ),
            "Trace a small job, and look for an `mpi` gap in its report.",
        ),
    })
}

fn launcher() -> Check {
    let mut names = LAUNCHERS.iter().flat_map(|it| it.programs);
    let found = |name: &&'static str| Some((*name, find_program(name.split(' ').next()?)?));
    let Some((name, launcher)) = names.find_map(found) else {
        return problem(
            "mpi",
            Health::Note,
            "No mpiexec, mpirun, srun or other launcher is on PATH.",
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
    let known = LAUNCHERS.iter().find(|it| {
        let mut words = it.version_words.iter();
        words.any(|word| version.contains(word))
            || it.version_words.is_empty() && it.programs.contains(&name)
    });
    match known.map(|it| it.name) {
        Some(maker) => passed(
            "mpi",
            format!(
                "{launcher} is {maker}. Put `wakeline run --` after its options, before the program."
            ),
        ),
        None => problem(
            "mpi",
            Health::Warning,
            format!(
                "{launcher} is not a launcher that Wakeline knows, so each of its ranks may write a log of its own."
            ),
            "If it does not set PMI_RANK and PMI_SIZE, set them in a wrapper script.",
        ),
    }
}
