//! Reading the calling thread's Java frames out of an unmodified HotSpot, from Java 8 to 25.
//!
//! No function of the virtual machine is called, since any may lock, allocate or wait for the
//! collector. A thread that leaves Java code notes its last frame in an **anchor**, and HotSpot
//! describes its structures for debuggers. Frames keep their code and classes alive. Another thread
//! may only replace a return address, to have that frame interpreted when it is reached.

mod blobs;
mod cache;
mod frames;
mod layout;
mod methods;
mod numbers;
mod tables;

pub use cache::HotSpot;
pub use layout::notice_module;
