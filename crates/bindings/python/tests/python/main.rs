//! Runs the `test_*.py` beside this file against the module that Cargo built.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use wakeline_testing::{conda_python, in_repository, skip, wakeline};

const CRATE: &str = env!("CARGO_MANIFEST_DIR");
const SPANS: &[&str] = &[
    "test_spans",
    "test_decorator",
    "test_flows",
    "test_random_flows",
];

/// The interpreter of a list in `scripts/python-tools`.
fn with_tools(list: &str) -> PathBuf {
    in_repository(format!("target/python/{list}/bin/python3"))
}

/// A test that unittest skips gives its reason as `NEED: DETAIL`.
fn unittest(python: &Path, modules: &[&str]) {
    let printed = run(
        python,
        &[&["-m", "unittest", "--verbose"], modules].concat(),
    );
    assert!(!printed.contains("Ran 0 tests"), "{printed}");
    for (test, reason) in printed
        .lines()
        .filter_map(|it| it.split_once(" ... skipped "))
    {
        let need = reason.trim_matches(['\'', '"']).split(':').next().unwrap();
        skip(need, format!("{test}: {reason}"));
    }
}

/// Runs `python ARGUMENTS…` where it can import `wakeline`, and gives its standard error.
fn run(python: &Path, arguments: &[&str]) -> String {
    let this_test = std::env::current_exe().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let package = folder.path().join("wakeline");
    fs::create_dir(&package).unwrap();
    for source in fs::read_dir(format!("{CRATE}/python/wakeline"))
        .unwrap()
        .flatten()
    {
        if source.path().is_file() {
            fs::copy(source.path(), package.join(source.file_name())).unwrap();
        }
    }
    let module = match python.ends_with("3.14t/bin/python3") {
        true => in_repository("target/free-threaded/debug/libwakeline_python.so"),
        false => this_test.with_file_name("libwakeline_python.so"),
    };
    std::os::unix::fs::symlink(module, package.join("_native.so")).unwrap();

    let output = Command::new("timeout")
        .arg("300")
        .arg(python)
        .arg("-B")
        .args(arguments)
        .current_dir(folder.path())
        .env(
            "PYTHONPATH",
            format!("{}:{CRATE}/tests/python", folder.path().display()),
        )
        .env("WAKELINE_PROGRAM", wakeline())
        .env("WAKELINE_FIXTURES", in_repository("tests/fixtures"))
        .env("WAKELINE_SPOOL", folder.path().join("spools"))
        .env_remove("WAKELINE_LOG")
        .output()
        .unwrap();
    let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{python:?}: {out}{errors}");
    errors.into_owned()
}

#[test]
fn spans_under_the_oldest_and_the_newest_python() {
    for python in ["3.11", "3.12", "3.15"]
        .into_iter()
        .filter_map(conda_python)
    {
        unittest(&python, SPANS);
    }
}

#[test]
#[ignore = "slow: it needs a build of its own"]
fn free_threaded_python_stays_without_its_gil() {
    if let Some(python) = conda_python("3.14t") {
        run(
            &python,
            &[
                "-c",
                "import sys, wakeline; assert not sys._is_gil_enabled()",
            ],
        );
        unittest(&python, &[SPANS, &["test_programs"]].concat());
    }
}

#[test]
fn whole_programs() {
    if let Some(python) = conda_python("3.12") {
        unittest(&python, &["test_programs"]);
    }
}

#[test]
fn collectors() {
    unittest(&with_tools("data"), &["test_collectors"]);
}

#[test]
fn tables_in_pyarrow_pandas_and_polars() {
    unittest(&with_tools("data"), &["test_tables"]);
}

#[test]
fn the_stubs_describe_the_module() {
    run(
        &with_tools("lint"),
        &["-m", "mypy.stubtest", "wakeline._native"],
    );
}
