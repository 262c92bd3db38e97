//! Builds and runs a file of callers.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use wakeline_testing::in_repository;

/// With ROMIO, since on one node Open MPI's own MPI-IO makes a write for each piece of a collective.
const MPI: &str = "mpiexec.openmpi --allow-run-as-root --oversubscribe --mca io ^ompio -n 2";
/// Debian's file for pkg-config leaves out the folder of `netcdf_par.h`.
const FORMATS: &str = "-I$(pkg-config --variable=prefix netcdf-mpi)/include \
                       $(pkg-config --cflags --libs netcdf-mpi hdf5-openmpi pnetcdf)";
const CC: &str = "-O2 -g -rdynamic \"$SOURCE\" -o \"$BUILT\"/program";

pub struct Program {
    source: PathBuf,
    built: TempDir,
    /// For the shell.
    command: String,
}

impl Program {
    pub fn build(source: &Path) -> Self {
        let name = source.file_name().unwrap().to_str().unwrap();
        let text = fs::read_to_string(source).unwrap();
        let has_ranks = text.contains("<mpi.h>") || text.contains("ranks.h");
        let compiled = |build: String| (build, "\"$BUILT\"/program".to_owned());
        let script = |interpreter: &str| (String::new(), format!("{interpreter} \"$SOURCE\""));
        let (build, command) = match name.rsplit_once('.').unwrap() {
            (_, "c") if has_ranks => (
                format!("mpicc.openmpi {CC} {FORMATS}"),
                format!("{MPI} \"$BUILT\"/program"),
            ),
            ("header_growth", _) => compiled(format!("cc {CC} -lnetcdf")),
            (_, "c") => compiled(format!("cc {CC}")),
            (_, "cpp") => compiled(format!("c++ {CC}")),
            (_, "f90") => compiled(format!("gfortran {CC}")),
            (_, "rs") => {
                compiled("rustc --edition=2021 -O \"$SOURCE\" -o \"$BUILT\"/program".into())
            }
            (_, "go") => compiled("go build -o \"$BUILT\"/program \"$SOURCE\"".into()),
            (class, "java") => (
                "javac -d \"$BUILT\" \"$SOURCE\"".into(),
                format!("java -cp \"$BUILT\" {class}"),
            ),
            ("ranks", "py") => script(&format!("{MPI} /usr/bin/python3 -B")),
            (_, "py") => script("\"$SLOW\"/arrays/bin/python -B"),
            (_, "jl") => script("\"$SLOW\"/julia/bin/julia"),
            (_, "js") => script("node"),
            (_, "R") => script("Rscript"),
            (_, "pl") => script("perl"),
            (_, "rb") => script("ruby"),
            (_, "php") => script("php"),
            _ => panic!("say here how to run {name}"),
        };
        let program = Self {
            source: source.to_owned(),
            built: TempDir::new().unwrap(),
            command,
        };
        program.shell(&build);
        program
    }

    pub fn run(&self, arguments: &str) -> Value {
        serde_json::from_slice(&self.shell(&format!("{} {arguments}", self.command))).unwrap()
    }

    /// Runs in an empty folder, on a disk: in memory a sync or a cold read costs nothing.
    fn shell(&self, script: &str) -> Vec<u8> {
        let work = TempDir::new_in("/var/tmp").unwrap();
        let mut shell = Command::new("sh");
        shell.args(["-c", script]);
        shell
            .env("SOURCE", &self.source)
            .env("BUILT", self.built.path());
        shell.env("SLOW", in_repository("target/slow"));
        let output = shell
            .env("TMPDIR", work.path())
            .current_dir(&work)
            .output()
            .unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{script}: {errors}");
        output.stdout
    }
}
