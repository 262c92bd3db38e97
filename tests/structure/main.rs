//! The shape of the source: what may depend on what, among crates and among files.

mod circles;
mod dependencies;
mod imports;
mod workspace;
