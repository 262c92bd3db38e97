//! Which native stacks can have Python frames.

use core::iter::successors;
use core::ptr::NonNull;

use super::arena::Arena;
use crate::MAX_FRAMES;
use crate::module::find_module;
use crate::python::{Probe, loan};
use crate::walk::Walk;

/// A module that has been probed.
pub(super) struct Probed {
    start: u64,
    end: u64,
    pub(super) probe: Probe,
    next: Option<NonNull<Probed>>,
}

impl Probed {
    pub(super) fn holds(&self, address: u64) -> bool {
        (self.start..self.end).contains(&address)
    }

    /// Whether the native frame at `index` is this interpreter's loop with that record.
    pub(super) fn runs_loop(&self, walk: &Walk, index: usize, record: u64) -> bool {
        let address = walk.frames[index];
        (self.holds(address) && walk.frame_holds(index, record))
            || matches!(&self.probe, Probe::Recognised(it) if it.is_unrecorded_loop(address))
    }
}

/// What a native stack says about Python frames.
#[derive(Clone, Copy)]
pub(super) enum Python {
    /// There are none.
    Absent,
    /// It runs through an interpreter that cannot be read.
    Unrecognised,
    /// This interpreter made the call.
    Calling(NonNull<Probed>),
    /// This interpreter is on the stack, and a signal may have interrupted it anywhere.
    Interrupted(NonNull<Probed>),
    /// The stack was cut before it reached any interpreter.
    OutOfSight,
}

/// The arena has no room.
pub(super) struct Full;

/// The modules that a cache's stacks have passed through. The list lives in the arena.
pub(super) struct Interpreters(Option<NonNull<Probed>>);

impl Interpreters {
    pub(super) const EMPTY: Self = Self(None);

    pub(super) fn classify(&mut self, arena: &mut Arena, walk: &Walk) -> Result<Python, Full> {
        let is_too_deep = walk.frames.len() == MAX_FRAMES;
        let may_be_in_handler = walk.crossed_signal || walk.cut && !is_too_deep;
        let mut previous: Option<&Probed> = None;
        for &address in walk.frames {
            if previous.is_some_and(|module| module.holds(address)) {
                continue;
            }
            let Some(found) = self.module_at(arena, address)? else {
                continue;
            };
            // SAFETY: the entry is in the arena, and never changes.
            let module = previous.insert(unsafe { found.as_ref() });
            match module.probe {
                Probe::NotPython => {}
                Probe::Unrecognised => return Ok(Python::Unrecognised),
                Probe::Recognised(_) if may_be_in_handler => return Ok(Python::Interrupted(found)),
                Probe::Recognised(_) => return Ok(Python::Calling(found)),
            }
        }
        Ok(match walk.cut {
            true => Python::OutOfSight,
            false => Python::Absent,
        })
    }

    /// The module that holds `address`, which must not be unloaded meanwhile.
    pub(super) fn module_at(
        &mut self,
        arena: &mut Arena,
        address: u64,
    ) -> Result<Option<NonNull<Probed>>, Full> {
        // SAFETY: the list holds only the entries that are written below.
        let entry = |at: &NonNull<Probed>| unsafe { at.as_ref() };
        let mut known = successors(self.0, |at| entry(at).next);
        if let Some(found) = known.find(|at| entry(at).holds(address)) {
            return Ok(Some(found));
        }
        let Some(module) = find_module(address) else {
            return Ok(None);
        };
        let probe = Probe::of(&module);
        if let Probe::Recognised(_) = probe {
            loan::offer(module.start);
        }
        let probed = Probed {
            start: module.start,
            end: module.end,
            probe,
            next: self.0,
        };
        self.0 = Some(arena.store(probed).ok_or(Full)?);
        Ok(self.0)
    }
}
