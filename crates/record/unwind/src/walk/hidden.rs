//! A walk that gives the registers of one frame, and is not remembered.

use wakeline_arch::{REGISTER_COUNT, Registers};

use super::WALKERS;
use super::frame::Frame;
use super::rule::{Rule, find_rule};
use super::walker::{Walker, leave_by_table};
use crate::MAX_FRAMES;

/// The registers of the first frame from `start` on that is not hidden. Where a signal has saved them,
/// `all` has every register by its number. `is_hidden` is given each frame's instruction, and may
/// replace it with one that has the same frame.
///
/// # Safety
///
/// The frame at `start` is live.
pub unsafe fn leave_hidden_frames(
    start: &Registers,
    all: Option<&[u64; REGISTER_COUNT]>,
    is_hidden: &dyn Fn(&mut u64) -> bool,
) -> Option<Registers> {
    let lease = WALKERS.take(1)?;
    // SAFETY: the block is leased, and zero bytes are a valid walker.
    let Walker { rows, inputs, .. } = unsafe { lease.block().as_mut() };
    let mut frame = Frame::innermost(start, inputs);
    all.inspect(|all| frame.learn(all));
    for _ in 0..MAX_FRAMES {
        if !is_hidden(&mut frame.position.pc) {
            return frame.registers();
        }
        match find_rule(frame.position, rows)? {
            Rule::Plain(rule) => frame.leave_plain(&rule)?,
            Rule::Elaborate => leave_by_table(&mut frame, rows)?,
            _ => break,
        }
    }
    None
}
