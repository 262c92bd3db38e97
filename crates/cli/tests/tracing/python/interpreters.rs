//! The interpreters to test. A missing one is left out, except in CI.

use std::path::{Path, PathBuf};

use crate::support::{Job, Scratch, source};

const SYSTEM: &str = "/usr/bin/python3";

/// The environment that has NumPy and h5py.
const WITH_PACKAGES: &str = "3.12";

pub struct Python {
    pub program: PathBuf,
    pub prefix: PathBuf,
    pub minor: u8,
}

impl Python {
    fn at(program: PathBuf) -> Option<Self> {
        let Ok(program) = program.canonicalize() else {
            let message = format!("{program:?} is missing; `scripts/test` installs it");
            assert!(std::env::var_os("CI").is_none(), "{message}");
            eprintln!("{message}");
            return None;
        };
        let name = program.file_name().unwrap().to_str().unwrap();
        let minor = name.trim_start_matches("python3.").trim_end_matches('t');
        Some(Self {
            minor: minor.parse().unwrap(),
            prefix: program.ancestors().nth(2).unwrap().into(),
            program,
        })
    }

    /// One of the conda environments, by its folder's name.
    pub fn conda(name: &str) -> Option<Self> {
        let environments = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../target/python");
        Self::at(environments.join(name).join("bin/python3"))
    }

    pub fn with_packages() -> Option<Self> {
        Self::conda(WITH_PACKAGES)
    }

    /// conda-forge's build of each recognised version.
    pub fn versions() -> Vec<Self> {
        let names = ["3.10", "3.11", "3.12", "3.13", "3.14"];
        names.into_iter().filter_map(Self::conda).collect()
    }

    /// Those, and the system's own. A failing test's output ends with the one that failed.
    pub fn all() -> impl Iterator<Item = Self> {
        let mut all = Self::versions();
        all.extend(Self::at(SYSTEM.into()));
        assert!(!all.is_empty(), "there is no Python to test");
        (all.into_iter()).inspect(|python| eprintln!("testing {:?}", python.program))
    }

    pub fn headers(&self) -> String {
        format!("{}/include/python3.{}", self.prefix.display(), self.minor)
    }

    /// A conda environment's shared libpython, which its own program does not use.
    pub fn library(&self) -> PathBuf {
        (self.prefix).join(format!("lib/libpython3.{}.so.1.0", self.minor))
    }

    /// The interpreter with no arguments yet.
    pub fn command<'a>(&self, scratch: &'a Scratch) -> Job<'a> {
        // Compiled modules go to `target`, so neither the sources' folder nor the system's changes.
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("pycache");
        (scratch.job(&self.program))
            .env("PYTHONPYCACHEPREFIX", cache)
            .env("PYTHONPATH", scratch.path("modules"))
    }

    /// Runs a program in `programs/python`.
    pub fn job<'a>(&self, scratch: &'a Scratch, program: &str) -> Job<'a> {
        self.command(scratch).arg(source("python").join(program))
    }
}

/// Builds `extension.c` where every interpreter's jobs can import it.
pub fn build_extension(scratch: &Scratch, flags: &[&str]) {
    let headers = Python::all().next().unwrap().headers();
    std::fs::create_dir_all(scratch.path("modules")).unwrap();
    let flags = [&["-shared", "-fPIC", "-I", &headers], flags].concat();
    scratch.compile_as("modules/extension.abi3.so", "python/extension.c", &flags);
}
