//! The collectors' data in other tools' formats.

mod counters_csv;
mod npy;
mod tasks_dot;

pub use counters_csv::write_counters_csv;
pub use npy::{NpyWriter, npy_file_name};
pub use tasks_dot::write_tasks_dot;
