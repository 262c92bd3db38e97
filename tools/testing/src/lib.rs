//! What the tests of every crate share: where the repository is, and the one way to skip a test.

#![forbid(unsafe_code)]

use std::fmt::Display;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// The path of a file or folder, given from the repository's root.
pub fn in_repository(path: impl AsRef<Path>) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2);
    root.expect("this crate is in tools/").join(path)
}

/// The executable that Cargo built for these tests, for crates other than its own.
pub fn wakeline() -> PathBuf {
    let test = std::env::current_exe().expect("a test has an executable");
    let path = test.with_file_name("../wakeline");
    assert!(path.exists(), "run `cargo build -p wakeline` first");
    path
}

/// Says that the calling test, or a part of it, cannot run for want of `need`.
///
/// # Panics
///
/// Under CI, unless `scripts/skip` lists `need` among what CI cannot have.
#[track_caller]
pub fn skip(need: &str, detail: impl Display) {
    let thread = std::thread::current();
    let mut script = Command::new(in_repository("scripts/skip"));
    script.args([need, thread.name().unwrap_or("a test"), &detail.to_string()]);
    let status = script.status().expect("scripts/skip runs");
    assert!(status.success(), "CI must have {need}: {detail}");
}

/// Whether the test `has` what it needs. If not, it is [skipped](skip).
#[must_use]
#[track_caller]
pub fn require(has: bool, need: &str, detail: impl Display) -> bool {
    if !has {
        skip(need, detail);
    }
    has
}

/// The interpreter that `scripts/test` takes from conda-forge under this name, such as `3.14t`.
/// Without it the test is [skipped](skip).
#[track_caller]
pub fn conda_python(name: &str) -> Option<PathBuf> {
    let python = in_repository(format!("target/python/{name}/bin/python3"));
    if python.exists() {
        return Some(python);
    }
    match Command::new("micromamba").arg("--version").output() {
        Ok(_) => skip("pythons", format!("run scripts/install-pythons {name}")),
        Err(_) => skip("micromamba", format!("it installs Python {name}")),
    }
    None
}

/// Whether the test runs as root. If not, it is [skipped](skip).
#[must_use]
#[track_caller]
pub fn require_root() -> bool {
    let is_root = Path::new("/proc/self")
        .metadata()
        .is_ok_and(|it| it.uid() == 0);
    require(is_root, "root", "run the tests as root")
}

/// The path that a variable names. Without it the test is [skipped](skip).
#[track_caller]
pub fn named_by(variable: &str, need: &str) -> Option<PathBuf> {
    let path = std::env::var_os(variable).filter(|it| !it.is_empty());
    require(path.is_some(), need, format!("{variable} is not set"))
        .then(|| path.map(PathBuf::from))?
}

/// A folder of other projects' public files. Without it the test is [skipped](skip).
#[track_caller]
pub fn test_data(name: &str) -> Option<PathBuf> {
    let data = std::env::var_os("WAKELINE_TEST_DATA").unwrap_or("../shared/data".into());
    let folder = in_repository(data).join(name);
    let advice = format!("there is no {}; set WAKELINE_TEST_DATA", folder.display());
    require(folder.is_dir(), "test-data", advice).then_some(folder)
}

/// Checks the log and the standard error of a program in `examples/task_runtime`.
pub fn check_task_runtime(log: &Path, errors: &str) {
    let errors_file = log.with_extension("errors");
    std::fs::write(&errors_file, errors).unwrap();
    let output = std::process::Command::new("python3")
        .arg(in_repository("tests/collectors/check_runtime.py"))
        .args([&wakeline(), log])
        .stdin(std::fs::File::open(errors_file).unwrap())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
}
