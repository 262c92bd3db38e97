//! Which MPI is on `PATH`, and whether its launcher's ranks are recognised.

use std::process::{Command, Stdio};

use wakeline_launch::LAUNCHERS;
use wakeline_report::{Check, Health};

use super::{amiss, find_program, fine};

pub(super) fn check() -> Check {
    let mut names = LAUNCHERS.iter().flat_map(|it| it.programs);
    let found = |name: &&'static str| Some((*name, find_program(name.split(' ').next()?)?));
    let Some((name, launcher)) = names.find_map(found) else {
        return amiss(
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
        Some(maker) => fine(
            "mpi",
            format!(
                "{launcher} is {maker}. Put `wakeline run --` after its options, before the program."
            ),
        ),
        None => amiss(
            "mpi",
            Health::Warning,
            format!(
                "{launcher} is not a launcher that Wakeline knows, so each of its ranks may write a log of its own."
            ),
            "If it does not set PMI_RANK and PMI_SIZE, set them in a wrapper script.",
        ),
    }
}
