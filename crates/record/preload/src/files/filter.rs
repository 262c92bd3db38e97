//! Which files are recorded.

use wakeline_recorder::{FileName, LeftOut, settings, sys};

use super::{Kind, is_within};
use crate::mpi::message_files::is_message_file;

fn is_of_the_kernel_or_a_terminal(path: &[u8]) -> bool {
    // Written out, each is a comparison of a word or two. A loop would call `memcmp`.
    is_within(path, b"/proc")
        || is_within(path, b"/sys")
        || is_within(path, b"/dev/pts")
        || is_within(path, b"/dev/ptmx")
        || is_within(path, b"/dev/tty")
        || is_within(path, b"/dev/console")
}

/// Whether calls on this file go in the log. `kind` is unknown for a call that takes a path.
#[inline(never)]
pub fn is_recorded(path: &[u8], kind: Option<Kind>) -> bool {
    let has_patterns =
        settings().is_some_and(|it| !(it.include.is_empty() && it.exclude.is_empty()));
    let chosen = has_patterns
        .then(|| sys::without_signals(|| settings()?.selects(path)))
        .flatten();
    chosen.unwrap_or_else(|| {
        kind != Some(Kind::Channel)
            && !path.starts_with(b"/anon_inode:")
            && !is_of_the_kernel_or_a_terminal(path)
            && !is_message_file(path, kind.is_none())
    })
}

/// The name under which a call on `path` is recorded.
#[inline(always)]
pub fn logged_name(path: &[u8]) -> FileName<'_> {
    match is_recorded(path, None) {
        true => FileName::Path(path),
        false => FileName::LeftOut(LeftOut::Other),
    }
}
