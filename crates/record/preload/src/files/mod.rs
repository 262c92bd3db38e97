//! What each descriptor names, whether it is recorded, and where its position is.

mod attributes;
mod audit;
mod descriptor;
mod filter;
mod mapped;
mod names;
mod path;
mod position;
mod seeks;
mod sharing;
mod sockets;
mod stream_tally;
mod stretch;
mod stripes;
mod table;
mod unshared;
pub mod watches;

pub use attributes::{Attributes, Kind};
pub use audit::{audit, audit_all, audit_closed, audit_range, settle_stretches};
pub use descriptor::Descriptor;
pub use filter::{is_recorded, logged_name};
pub use mapped::{mapped_at, note_mapped, note_unmapped};
pub use names::{is_within, kernel_name};
pub use path::{LeasedText, Path};
pub use position::{After, At, Before};
pub use sharing::{note_sharing, note_unseen_moves, sharing_epoch};
pub use sockets::socket_at;
pub use stream_tally::{Direction, has_one_thread, watch_threads};
pub use stripes::{note_stripes, striped_device};
pub use table::{
    duplicate, end_vfork, entry, existing, forget, forget_range, known, recorded,
    reset_buffered_calls, set_append, with_unreported_calls,
};
pub use unshared::{before_clone, before_unshare, is_unshared};
