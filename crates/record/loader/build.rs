//! Says whether this processor has what loading needs.

fn main() {
    let processor = std::env::var("CARGO_CFG_TARGET_ARCH").unwrap_or_default();
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(standalone)");
    if std::path::Path::new(&format!("../arch/src/{processor}/loading.rs")).exists() {
        println!("cargo::rustc-cfg=standalone");
    }
}
