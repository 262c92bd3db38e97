//! The interpreters to test.

use std::path::{Path, PathBuf};

use wakeline_arch::MULTIARCH;
use wakeline_testing::conda_python;

use crate::support::{Job, Scratch, source};

const SYSTEM: &str = "/usr/bin/python3";

/// The environment that has NumPy and h5py.
const WITH_PACKAGES: &str = "3.12";

pub struct Python {
    pub program: PathBuf,
    pub prefix: PathBuf,
    pub minor: u8,
    pub is_free_threaded: bool,
}

impl Python {
    fn at(program: PathBuf) -> Self {
        let program = program.canonicalize().unwrap();
        let name = program.file_name().unwrap().to_str().unwrap();
        let minor = name.trim_start_matches("python3.").trim_end_matches('t');
        Self {
            is_free_threaded: program.with_file_name(format!("python3.{minor}t")).exists(),
            minor: minor.parse().unwrap(),
            prefix: program.ancestors().nth(2).unwrap().into(),
            program,
        }
    }

    /// One of the conda environments, by its folder's name.
    pub fn conda(name: &str) -> Option<Self> {
        conda_python(name).map(Self::at)
    }

    pub fn with_packages() -> Option<Self> {
        Self::conda(WITH_PACKAGES)
    }

    /// conda-forge's build of each recognised version.
    pub fn versions() -> Vec<Self> {
        let names = [
            "3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t", "3.15",
        ];
        names.into_iter().filter_map(Self::conda).collect()
    }

    /// Those that come with a shared libpython. From 3.15 it is a package of its own.
    pub fn with_libraries() -> Vec<Self> {
        Vec::from_iter(Self::versions().into_iter().filter(|it| it.minor < 15))
    }

    /// Every version, and the system's own. A failing test's output ends with the one that failed.
    pub fn all() -> impl Iterator<Item = Self> {
        let mut all = Self::versions();
        all.push(Self::at(SYSTEM.into()));
        (all.into_iter()).inspect(|python| eprintln!("testing {:?}", python.program))
    }

    /// As in `python3.14t`.
    pub fn name(&self) -> String {
        let suffix = if self.is_free_threaded { "t" } else { "" };
        format!("python3.{}{suffix}", self.minor)
    }

    pub fn headers(&self) -> String {
        format!("{}/include/{}", self.prefix.display(), self.name())
    }

    /// A conda environment's shared libpython, which its own program does not use.
    pub fn library(&self) -> PathBuf {
        (self.prefix).join(format!("lib/lib{}.so.1.0", self.name()))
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
    std::fs::create_dir_all(scratch.path("modules")).unwrap();
    let build = |python: &Python, tag: &str| {
        let headers = python.headers();
        let flags = [&["-shared", "-fPIC", "-I", &headers], flags].concat();
        scratch.compile_as(
            format!("modules/extension.{tag}.so"),
            "python/extension.c",
            &flags,
        );
    };
    build(&Python::all().next().unwrap(), "abi3");
    // These have no stable ABI, and prefer a file with their own tag.
    for python in Python::versions().iter().filter(|it| it.is_free_threaded) {
        build(python, &format!("cpython-3{}t-{MULTIARCH}", python.minor));
    }
}
