//! Link options of the preloaded library.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The folder of the toolchain's own LLD, which those from rustup have. GNU ld refuses a version
/// script beside the one that rustc writes.
fn lld_folder() -> Option<PathBuf> {
    let rustc = Command::new(std::env::var_os("RUSTC")?)
        .args(["--print", "target-libdir"])
        .output()
        .ok()?;
    let libraries = String::from_utf8(rustc.stdout).ok()?;
    let folder = Path::new(libraries.trim()).join("../bin/gcc-ld");
    folder.join("ld.lld").exists().then_some(folder)
}

fn main() {
    let processor = std::env::var("CARGO_CFG_TARGET_ARCH").unwrap_or_default();
    let versions = format!("src/arch/{processor}/versions.map");
    println!("cargo::rerun-if-changed={versions}");
    println!("cargo::rustc-check-cfg=cfg(standalone, symbol_versions)");
    // Lazy binding would run the dynamic loader inside signal handlers and `malloc`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,now,-z,nodelete,-Bsymbolic");
    // Where packed relocations are the linker's default, they would demand glibc 2.36.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nopack-relative-relocs");
    // `link::offers` works on this kind of table.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--hash-style=gnu");
    if Path::new(&format!("src/arch/{processor}/standalone.rs")).exists() {
        println!("cargo::rustc-cfg=standalone");
        // Where `wakeline_loader` sends a static program.
        println!("cargo::rustc-cdylib-link-arg=-Wl,--entry=wakeline_entry");
    }
    println!("cargo::rustc-link-lib=c");
    if let Some(folder) = lld_folder() {
        println!("cargo::rustc-cdylib-link-arg=-B{}", folder.display());
        println!("cargo::rustc-cdylib-link-arg=-fuse-ld=lld");
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join(versions);
        println!("cargo::rustc-cfg=symbol_versions");
        println!("cargo::rustc-cdylib-link-arg=-Xlinker");
        println!(
            "cargo::rustc-cdylib-link-arg=--version-script={}",
            script.display()
        );
    }
}
