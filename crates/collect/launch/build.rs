//! Builds the preloaded library, so that it can be embedded: `cargo install` copies only
//! executables, and a build dependency cannot have a profile of its own.

use std::env;
use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const LIBRARY: &str = "libwakeline_preload.so";

/// What the library is made from, relative to the workspace.
const SOURCES: [&str; 3] = ["Cargo.lock", "Cargo.toml", "crates/record"];

/// Settings of the outer build, such as lints, coverage or sanitizers, that must not end up inside
/// traced programs.
const OUTER_SETTINGS: [&str; 4] = [
    "CARGO_BUILD_RUSTFLAGS",
    "CARGO_BUILD_RUSTC_WORKSPACE_WRAPPER",
    "RUSTC_WORKSPACE_WRAPPER",
    "RUSTFLAGS",
];

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<(), Box<dyn Error>> {
    let target = env::var("TARGET")?;
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    if cfg!(clippy) {
        // Clippy links nothing, and checks the library's crates by itself.
        println!("cargo::rerun-if-changed=build.rs");
        return Ok(fs::write(out.join(LIBRARY), [])?);
    }

    let workspace =
        Path::new(&env::var_os("CARGO_MANIFEST_DIR").ok_or("not run by Cargo")?).join("../../..");
    for source in SOURCES {
        println!("cargo::rerun-if-changed=../../../{source}");
    }

    // The outer build holds the lock on its own folders.
    let target_folder = out.join("target");
    let mut cargo = Command::new(env::var_os("CARGO").ok_or("CARGO is not set")?);
    cargo
        .current_dir(workspace)
        .args(["build", "--locked", "-p", "wakeline-preload"])
        .args(["--profile", "preload", "--target", &target])
        .arg("--target-dir")
        .arg(&target_folder)
        .env("CARGO_BUILD_BUILD_DIR", &target_folder)
        // Set and empty, it also overrides flags from Cargo's configuration files.
        .env("CARGO_ENCODED_RUSTFLAGS", "");
    for name in OUTER_SETTINGS {
        cargo.env_remove(name);
    }
    if !cargo.status()?.success() {
        return Err("the preloaded library did not build; see the errors above".into());
    }
    let built = target_folder.join(target).join("preload").join(LIBRARY);
    fs::copy(built, out.join(LIBRARY))?;
    Ok(())
}
