//! Which frame a call is charged to, where the code is installed, interpreted or in no file.

mod installed;
mod interpreters;
mod java;
mod notebook;
mod packages;
mod resolve;

use std::fs;
use std::path::PathBuf;

use wakeline_testing::in_repository;

use crate::support::{Frame, Job, Log, Scratch, WAKELINE};

/// The site of the one write to a working file.
#[track_caller]
fn site(log: &Log, scratch: &Scratch, file: &str, flags: &[&str]) -> Frame {
    let mut events = log.events_with(&[&["--path", &scratch.logged(file)], flags].concat());
    events.retain(|event| event.op == "write");
    assert_eq!(events.len(), 1, "{events:#?}");
    events.remove(0).site.unwrap()
}

/// Builds `engine.c` into a conda environment as a packager does: stripped, with the debug files
/// put aside in `debug`.
fn install_engine(scratch: &Scratch) -> Job<'_> {
    for folder in ["env/bin", "env/lib", "env/conda-meta", "debug"] {
        fs::create_dir_all(scratch.path(folder)).unwrap();
    }
    let flags = ["-O0", "-shared", "-fPIC", "-DLIBRARY"];
    let library = scratch.compile_as("env/lib/libengine.so", "sites/engine.c", &flags);
    let flags = ["-O0", library.to_str().unwrap()];
    let program = scratch.compile_as("env/bin/engine", "sites/engine.c", &flags);
    for binary in [&library, &program] {
        let debug = scratch.path("debug").join(binary.file_name().unwrap());
        let debug = debug.with_added_extension("debug");
        let keep = scratch.job("objcopy").arg("--only-keep-debug");
        keep.args([binary, &debug]).succeed();
        let strip = scratch
            .job("objcopy")
            .args(["--strip-all", "--add-gnu-debuglink"]);
        strip.args([&debug, binary]).succeed();
    }
    scratch.job(program)
}

/// The command, with no server of the machine's own.
fn wakeline(scratch: &Scratch) -> Job<'_> {
    scratch.job(WAKELINE).env("DEBUGINFOD_URLS", "")
}

/// A program of the environment that has Jupyter and pytest.
fn python_tool(name: &str) -> PathBuf {
    in_repository("target/python/jupyter/bin").join(name)
}
