//! Runs the `test_*.py` beside this file against the module that Cargo built.

use std::fs;
use std::path::Path;
use std::process::Command;

const CRATE: &str = env!("CARGO_MANIFEST_DIR");

/// Runs `python ARGUMENTS…` of an environment in `target/python`, where it can import `wakeline`.
fn run(environment: &str, arguments: &[&str]) {
    let python = format!("{CRATE}/../../../target/python/{environment}/bin/python3");
    if !Path::new(&python).exists() {
        let advice = format!("{python} is missing; `scripts/test --install-only` installs it");
        assert!(std::env::var_os("CI").is_none(), "{advice}");
        return eprintln!("skipped: {advice}");
    }
    let this_test = std::env::current_exe().unwrap();
    let program = this_test.with_file_name("../wakeline");
    assert!(program.exists(), "build it first: cargo build -p wakeline");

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
    let module = this_test.with_file_name("libwakeline_python.so");
    std::os::unix::fs::symlink(module, package.join("_native.abi3.so")).unwrap();

    let output = Command::new("timeout")
        .args(["300", &python, "-B"])
        .args(arguments)
        .current_dir(folder.path())
        .env(
            "PYTHONPATH",
            format!("{}:{CRATE}/tests/python", folder.path().display()),
        )
        .env("WAKELINE_PROGRAM", program)
        .env_remove("WAKELINE_LOG")
        .output()
        .unwrap();
    let [out, errors] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{environment}: {out}{errors}");
}

#[test]
fn spans_under_the_oldest_and_the_newest_python() {
    for version in ["3.11", "3.14"] {
        run(version, &["-m", "unittest", "test_spans", "test_decorator"]);
    }
}

#[test]
fn whole_programs() {
    run("3.12", &["-m", "unittest", "test_programs"]);
}

#[test]
fn collectors() {
    run("data", &["-m", "unittest", "test_collectors"]);
}

#[test]
fn tables_in_pyarrow_pandas_and_polars() {
    run("data", &["-m", "unittest", "test_tables"]);
}

#[test]
fn the_stubs_describe_the_module() {
    run("lint", &["-m", "mypy.stubtest", "wakeline._native"]);
}
