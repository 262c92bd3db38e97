//! What the library's exports need of the processor. Each has a folder, with the same files and
//! items. The rest is in `wakeline_arch`.

mod arena;
#[macro_use]
mod exports;
mod fault;
#[macro_use]
mod hidden;
#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
#[macro_use]
mod processor;
mod signals;

pub use arena::stub_arena;
pub use exports::{Reply, ThreadStart};
pub use fault::Fault;
pub use processor::signals::{FIRST_KERNEL_TO_SAMPLE, Interrupted, kernel_thread_pointer};
#[cfg(standalone)]
pub use processor::standalone::*;
pub use processor::{entry_points::*, hidden::TARGETS, sites::*};
pub use signals::{Action, signal_frame_bytes};
