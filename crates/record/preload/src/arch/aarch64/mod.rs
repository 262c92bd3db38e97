//! AArch64.

#[macro_use]
pub mod entry_points;
#[macro_use]
pub mod hidden;
mod operands;
pub mod signals;
#[macro_use]
pub mod sites;

/// Hands `$then!` the glibc versions of a family of functions, the current one first, and then the
/// rest. `versions.map` lists them for the linker.
macro_rules! with_glibc_versions {
    (glob $then:ident $($rest:tt)*) => { $then!(["GLIBC_2.27" "GLIBC_2.17"] $($rest)*); };
    (lio_listio $then:ident $($rest:tt)*) => { $then!(["GLIBC_2.34" "GLIBC_2.17"] $($rest)*); };
    ($family:ident $then:ident $($rest:tt)*) => { $then!(["GLIBC_2.17"] $($rest)*); };
}
