//! What depends on the processor. Each has a module with the same items.

#[cfg(target_arch = "x86_64")]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::*;

#[cfg(not(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu")))]
compile_error!(
    "Wakeline supports only x86-64 Linux with glibc; build for x86_64-unknown-linux-gnu"
);
