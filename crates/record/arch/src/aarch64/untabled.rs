//! Code that has no unwind table. Only static and Go programs need it read, and they are not entered.

use crate::FrameLayout;

/// The frame of the function that goes on at `offset` of `code`, if its epilogue tells.
pub fn frame_by_epilogue(_code: &[u8], _offset: usize) -> Option<FrameLayout> {
    None
}

/// The frame of a Go function, if that is known.
pub fn go_frame(_bytes: Option<u32>) -> Option<FrameLayout> {
    None
}
