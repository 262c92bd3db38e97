//! What each descriptor names, whether it is recorded, and where its position is.

mod descriptor;
mod filter;
pub mod last_lookup;
mod path;
mod position;
mod seeks;
mod stream_tally;
mod table;

pub use descriptor::Descriptor;
pub use filter::{Kind, is_recorded};
pub use path::{Path, PathText, kernel_name};
pub use position::{At, note_sharing, note_unseen_moves, sharing_epoch};
pub use stream_tally::{Direction, watch_threads};
pub use table::{
    duplicate, end_vfork, entry, existing, forget, forget_range, known, recorded,
    reset_buffered_calls, set_append, with_stranded_calls,
};
