//! How to leave a frame that `.eh_frame` does not describe: by Go's table, or in a static program, whose
//! libc may have no table at all, by its function's epilogue.

use wakeline_arch::{FrameLayout, frame_by_epilogue, go_frame};

use super::Position;
use crate::modules::{LoadedModule, go_table, has_adopted_modules};

/// These call a function on the thread's own stack, and their frame pointers lead back.
const RETURNING_SWITCHES: [&[u8]; 2] = [b"runtime.asmcgocall", b"runtime.systemstack"];
/// These enter the scheduler, which works for no goroutine.
const FINAL_SWITCHES: [&[u8]; 2] = [b"runtime.mcall", b"runtime.morestack"];

pub(super) enum Found {
    Frame(FrameLayout),
    Outermost,
    Unknown,
}

#[inline(never)]
pub(super) fn find(module: &LoadedModule, position: Position) -> Option<Found> {
    by_go_table(position).or_else(|| {
        (has_adopted_modules() && position.after_call).then_some(())?;
        let code = module
            .code()
            .find(|code| code.as_ptr_range().contains(&(position.pc as *const u8)))?;
        Some(Found::Frame(frame_by_epilogue(
            code,
            position.pc as usize - code.as_ptr().addr(),
        )?))
    })
}

/// `None` unless `position` is in Go's code.
fn by_go_table(position: Position) -> Option<Found> {
    let function = go_table()?.function_at(position.address())?;
    let (bytes, name) = (function.frame_bytes(position.address())?, function.name()?);
    Some(
        if function.is_outermost() || FINAL_SWITCHES.contains(&name) {
            Found::Outermost
        } else if !function.changes_stack() {
            Found::Frame(go_frame(Some(bytes))?)
        } else if position.after_call && bytes > 0 && RETURNING_SWITCHES.contains(&name) {
            Found::Frame(go_frame(None)?)
        } else {
            Found::Unknown
        },
    )
}
