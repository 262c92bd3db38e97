//! The names under which calls are recorded that are only to be counted.
//!
//! Such a name has no slash, which is how the sealer tells it from a path.

use wakeline_recorder::FileName;

use super::is_recorded;

/// What a file counts as if it is left out.
#[derive(Clone, Copy)]
pub enum LeftOut {
    Other,
    Pipe,
    Socket,
    Terminal,
}

impl LeftOut {
    /// The name for the value with this number.
    #[inline(always)]
    pub fn name(number: u8) -> FileName<'static> {
        const NAMES: [&[u8]; 4] = [b"other", b"pipe", b"socket", b"terminal"];
        FileName {
            path: NAMES[usize::from(number) % NAMES.len()],
            key: u64::MAX - u64::from(number),
        }
    }
}

/// The name under which a call on `path` is recorded.
#[inline(never)]
pub fn logged_name(path: &[u8]) -> &[u8] {
    match is_recorded(path, None) {
        true => path,
        false => LeftOut::name(LeftOut::Other as u8).path,
    }
}
