//! What each descriptor names, whether it is recorded, and where its position is.

mod attributes;
mod audit;
mod descriptor;
mod filter;
mod left_out;
mod path;
mod position;
mod seeks;
mod stream_tally;
mod table;
mod unshared;

pub use attributes::Attributes;
pub use audit::{audit, audit_closed};
pub use descriptor::Descriptor;
pub use filter::{Kind, is_recorded, is_within};
pub use left_out::{LeftOut, logged_name};
pub use path::{Path, PathText, kernel_name};
pub use position::{After, At, Before, note_sharing, note_unseen_moves, sharing_epoch};
pub use stream_tally::{Direction, has_one_thread, watch_threads};
pub use table::{
    audit_range, duplicate, end_vfork, entry, existing, forget, forget_range, known, recorded,
    reset_buffered_calls, set_append, with_unreported_calls,
};
pub use unshared::{before_clone, before_unshare, is_unshared};
