//! Reading a log. The header, the job and the names are held; modules are decoded as streams.

mod autoperf;
mod counter_records;
mod dxt;
mod fields;
mod header;
mod inflate;
mod job;
mod log;
mod lustre;
mod names;
mod recognise;
mod records;
mod storage;
mod stream;

pub use autoperf::{MpiRank, MpiSummary, Router, RouterSummary};
pub use dxt::Dxt;
pub use fields::ByteOrder;
pub use header::{Compression, Extent, Header, Slot, Version};
pub use log::Log;
pub use lustre::{Component, Striping};
pub use names::Names;
pub use recognise::{PREFIX_BYTES, is_log, old_version};
pub use records::{Record, Records};
