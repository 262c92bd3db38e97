//! What the library's exports need of the processor. Each has a folder, with the same files and
//! items. The rest is in `wakeline_arch`.

#[cfg(target_arch = "x86_64")]
#[macro_use]
mod x86_64;
#[cfg(target_arch = "x86_64")]
pub use x86_64::{entry_points::*, hidden::TARGETS, signals::*, sites::*, standalone::*};
