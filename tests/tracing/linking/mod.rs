//! The recording library in the loader's hands: what it offers, and what it needs.

mod glibcs;
mod lookups;

use std::path::PathBuf;

use wakeline_testing::in_repository;

use crate::support::Scratch;

/// What `scripts/test-slow` has installed under this name.
pub fn installed(name: &str) -> PathBuf {
    let folder = in_repository("target/slow");
    let found = folder.join(name).canonicalize();
    found.unwrap_or_else(|_| panic!("{name} is missing; `scripts/test-slow` installs it"))
}

/// The root of one of conda-forge's builds of glibc.
pub fn sysroot(name: &str) -> PathBuf {
    installed(name).join("x86_64-conda-linux-gnu/sysroot")
}

/// The path of the recording library.
pub fn library(scratch: &Scratch) -> String {
    let maps = scratch.job("cat").arg("/proc/self/maps").trace();
    let mut mapped = maps.outcome.stdout.split_whitespace();
    let library = mapped.find(|word| word.contains("/libwakeline-"));
    library.unwrap().to_owned()
}

/// Writes the name of every function that the library exports, and gives the word that has
/// `lookups.c` look for them.
fn find_every_export(scratch: &Scratch) -> String {
    let list = scratch
        .job("nm")
        .args(["-Dj", "--defined-only", &library(scratch)]);
    let list = list.succeed();
    let names = list.lines().filter_map(|name| name.split('@').next());
    let names = Vec::from_iter(names.filter(|name| !name.starts_with("wakeline_recorder_")));
    assert!(names.contains(&"PMPI_File_write_at_c"), "{names:?}");
    let path = scratch.path("names");
    std::fs::write(&path, names.join("\n")).unwrap();
    format!("find:{}", path.display())
}
