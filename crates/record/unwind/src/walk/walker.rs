//! The walk by DWARF's tables.

use wakeline_arch::Registers;

use super::frame::Frame;
use super::row::Rows;
use super::rule::{Rule, find_full_rule, find_rule};
use super::{Inputs, RuleStore, Walk};
use crate::MAX_FRAMES;
use crate::modules::find_module;

/// A walk's working memory, which threads take in turn. All-zero bytes are a valid
/// value, and most walks touch only a few of its pages.
#[repr(C)]
pub(crate) struct Walker {
    pub(super) rows: Rows,
    frames: [u64; MAX_FRAMES],
    stack_pointers: [u64; MAX_FRAMES],
    pub(super) inputs: Inputs,
}

impl Walker {
    /// # Safety
    /// The frame that took `registers` must be live.
    pub(crate) unsafe fn walk(
        &mut self,
        registers: &Registers,
        rules: &mut impl RuleStore,
    ) -> Walk<'_> {
        let rows = &mut self.rows;
        let mut frame = Frame::innermost(registers, &mut self.inputs);
        let mut depth = 0;
        let mut crossed_signal = false;
        let cut = loop {
            let position = frame.position;
            let address = position.address();
            let found;
            let rule = if let Some(rule) = rules.get(position) {
                rule
            } else if let Some(rule) = find_rule(position, rows) {
                rules.put(position, rule);
                found = rule;
                &found
            } else {
                // Generated code cannot be told from a stray word, so it is not made a frame.
                frame.inputs.note_foreign(address);
                break true;
            };
            frame.inputs.confirm();
            if let Rule::CoroutineStart = rule {
                break false;
            }
            let Some(place) = self.frames.get_mut(depth) else {
                break true;
            };
            *place = address;
            self.stack_pointers[depth] = frame.sp;
            depth += 1;

            let left = match rule {
                Rule::Plain(rule) => frame.leave_plain(rule),
                Rule::Elaborate => {
                    let left = leave_by_table(&mut frame, rows);
                    crossed_signal |= !frame.position.after_call;
                    left
                }
                Rule::Outermost => {
                    // A handler may be on an alternate stack, which the program can free.
                    if !crossed_signal {
                        frame.inputs.note_whole_stack(registers.sp, frame.sp);
                    }
                    break false;
                }
                Rule::CoroutineStart | Rule::Unknown => None,
            };
            if left.is_none() {
                break true;
            }
        };
        Walk {
            frames: self.frames.get(..depth).unwrap_or_default(),
            cut,
            crossed_signal,
            inputs: &self.inputs,
            stack_pointers: self.stack_pointers.get(..depth).unwrap_or_default(),
        }
    }
}

#[inline(never)]
pub(super) fn leave_by_table(frame: &mut Frame, rows: &mut Rows) -> Option<()> {
    let module = find_module(frame.position.address())?;
    frame.leave_elaborate(&find_full_rule(&module, frame.position, rows)?)
}
