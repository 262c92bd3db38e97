//! What each finding says that a change would save, against what its example's twin does save.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;
use tempfile::TempDir;

use super::finalize::TIMEOUT;
use crate::figure::{Figures, Target};
use crate::harness::{Finished, Harness, NO_COMPILER};
use crate::peers::MPI_SETTINGS;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples/findings");

#[derive(Clone, Copy, PartialEq)]
enum Needs {
    /// The fault costs little or nothing on a file system in memory.
    Disk,
    Mpi,
    /// HDF5 or netCDF.
    Formats,
}

/// Each with the scale at which its fault takes a tenth of a second or more.
const RULES: [(&str, &[Needs], u64); 19] = [
    ("small_transfers", &[], 2),
    ("random_access", &[], 2),
    ("repeated_reads", &[], 2),
    ("repeated_opens", &[], 2),
    ("lookup_storm", &[], 2),
    ("tiny_files", &[], 4),
    ("frequent_syncs", &[Needs::Disk], 2),
    ("misaligned", &[Needs::Disk], 4),
    ("overlapping_writes", &[Needs::Mpi], 4),
    ("straggler", &[Needs::Mpi], 2),
    ("independent_mpiio", &[Needs::Mpi, Needs::Disk], 2),
    ("fine_view", &[Needs::Mpi], 2),
    ("late_rank", &[Needs::Mpi], 2),
    ("chunk_cache", &[Needs::Formats], 2),
    ("chunk_shape", &[Needs::Formats], 2),
    ("small_chunks", &[Needs::Formats], 2),
    ("strided_selection", &[Needs::Formats], 8),
    ("small_selections", &[Needs::Formats], 2),
    ("header_growth", &[Needs::Formats], 2),
];
/// Debian's names. The libraries come before the source, so the linker is told to keep them.
const FORMATS: &[&str] = &[
    "-I/usr/include/hdf5/serial",
    "-Wl,--no-as-needed",
    "-lhdf5_serial",
    "-lnetcdf",
];

#[derive(Deserialize)]
struct Timed {
    seconds: f64,
}

#[derive(Deserialize)]
struct Report {
    findings: Vec<Finding>,
}

#[derive(Deserialize)]
struct Finding {
    rule: String,
    site: serde_json::Value,
    seconds: f64,
}

pub fn run(harness: &Harness, figures: &mut Figures) -> Result<()> {
    let mut close_enough = 0;
    for (rule, needs, scale) in RULES {
        let Some(program) = compile(harness, rule, needs)? else {
            println!("  {rule} is left out: install Open MPI, with its mpicc");
            continue;
        };
        let example = Example {
            harness,
            program,
            needs,
            scale: harness.size(scale, scale / 2),
        };
        let mut ratios = Vec::new();
        for _ in 0..harness.size(3, 1) {
            let estimate = example.estimate(rule)?;
            let saved = example.seconds("fault")? - example.seconds("twin")?;
            ratios.push(estimate / saved);
            for (figure, value) in [
                ("estimate, ms", estimate * 1e3),
                ("saved by the twin, ms", saved * 1e3),
                ("estimate over saving", estimate / saved),
            ] {
                figures.show(format!("{rule}: {figure}"), value);
            }
        }
        ratios.sort_by(f64::total_cmp);
        close_enough += u32::from((0.5..=2.0).contains(&ratios[ratios.len() / 2]));
    }
    let figure = "rules whose median is within a factor of two";
    figures.sample(figure, Target::AtLeast(16.0), close_enough.into());
    Ok(())
}

/// `None` if it needs an MPI compiler and there is none.
fn compile(harness: &Harness, rule: &str, needs: &[Needs]) -> Result<Option<PathBuf>> {
    if needs.contains(&Needs::Mpi) {
        return harness.compile_with("mpicc.openmpi", &[], EXAMPLES, rule);
    }
    let flags = if needs.contains(&Needs::Formats) {
        FORMATS
    } else {
        &[]
    };
    let program = harness.compile_with("cc", flags, EXAMPLES, rule)?;
    program.context(NO_COMPILER).map(Some)
}

struct Example<'a> {
    harness: &'a Harness,
    program: PathBuf,
    needs: &'a [Needs],
    scale: u64,
}

impl Example<'_> {
    /// Of a traced run of the fault. A rule that stays silent estimates 0.
    fn estimate(&self, rule: &str) -> Result<f64> {
        self.run("fault", Harness::measure_traced)?;
        let report: Report = self.harness.json_of("report")?;
        // Making the input is not timed, and may have the fault too.
        let is_timed = |it: &Finding| it.site["function"] == "main";
        let mut found = report.findings.iter().filter(|it| it.rule == rule);
        let finding = found.clone().find(|it| is_timed(it)).or(found.next());
        Ok(finding.map_or(0.0, |finding| finding.seconds))
    }

    /// The elapsed time of an untraced run's work, by its own clock.
    fn seconds(&self, variant: &str) -> Result<f64> {
        Ok(self
            .run(variant, Harness::measure)?
            .json::<Timed>()?
            .seconds)
    }

    fn run(
        &self,
        variant: &str,
        measure: fn(&Harness, &Command) -> Result<Finished>,
    ) -> Result<Finished> {
        let folder = match self.needs.contains(&Needs::Disk) {
            true => TempDir::new_in(self.program.parent().unwrap_or(Path::new(".")))?,
            false => self.harness.data_folder()?,
        };
        let mut in_folder = OsString::from("--chdir=");
        in_folder.push(folder.path());
        let mut command = Command::new("env");
        command.arg(in_folder).args(MPI_SETTINGS).args(TIMEOUT);
        if self.needs.contains(&Needs::Mpi) {
            command.args(["mpiexec.openmpi", "-n", "2"]);
        }
        command.arg(&self.program).arg(variant);
        measure(self.harness, command.arg(self.scale.to_string()))
    }
}
