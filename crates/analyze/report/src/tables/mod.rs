//! The lists of a summary that can be had one at a time.

mod columns;
mod csv;

pub use columns::{Field, Row};
pub use csv::write_table_csv;
