//! Which native stacks can have Python frames.

use core::iter::successors;
use core::ptr::NonNull;
use core::sync::atomic::{AtomicU64, Ordering::Relaxed};

use wakeline_unwind::cache::{Arena, Full};
use wakeline_unwind::{MAX_FRAMES, Walk, find_module, first_module_where};

use crate::cpython::interpreter::ModuleKind;

/// Where the interpreter starts that was recognised last, or 0. It serves stacks that are cut
/// before they reach one.
pub(super) static LAST_INTERPRETER: AtomicU64 = AtomicU64::new(0);

/// Notes an interpreter that is loaded already. Takes the loader's lock.
pub fn init() {
    let found = first_module_where(&|it| matches!(ModuleKind::of(it), ModuleKind::Recognised(_)));
    if let Some(interpreter) = found {
        LAST_INTERPRETER.store(interpreter.start, Relaxed);
    }
}

/// A module that a stack has passed through.
pub struct KnownModule {
    start: u64,
    end: u64,
    pub(super) kind: ModuleKind,
    next: Option<NonNull<KnownModule>>,
}

impl KnownModule {
    pub(super) fn holds(&self, address: u64) -> bool {
        (self.start..self.end).contains(&address)
    }

    /// Whether the native frame at `index` is this interpreter's loop with that record.
    pub(super) fn runs_loop(&self, walk: &Walk, index: usize, record: u64) -> bool {
        let address = walk.frames[index];
        (self.holds(address) && walk.frame_holds(index, record))
            || matches!(&self.kind, ModuleKind::Recognised(it) if it.is_unrecorded_loop(address))
    }
}

/// Why a native stack can have Python frames.
#[derive(Clone, Copy)]
pub enum Presence {
    /// It runs through an interpreter that cannot be read.
    Unrecognised,
    /// This interpreter made the call.
    Calling(NonNull<KnownModule>),
    /// This interpreter is on the stack, and a signal may have interrupted it anywhere.
    Interrupted(NonNull<KnownModule>),
    /// The stack was cut before it reached any interpreter.
    OutOfSight,
}

/// The modules that a cache's stacks have passed through. The list lives in the arena.
pub(super) struct KnownModules(Option<NonNull<KnownModule>>);

impl KnownModules {
    pub(super) const EMPTY: Self = Self(None);

    pub(super) fn classify(
        &mut self,
        arena: &mut Arena,
        walk: &Walk,
    ) -> Result<Option<Presence>, Full> {
        let is_too_deep = walk.frames.len() == MAX_FRAMES;
        let may_be_in_handler = walk.crossed_signal || walk.cut && !is_too_deep;
        let mut previous: Option<&KnownModule> = None;
        for &address in walk.frames {
            if previous.is_some_and(|module| module.holds(address)) {
                continue;
            }
            let Some(found) = self.module_at(arena, address)? else {
                continue;
            };
            // SAFETY: the entry is in the arena, and never changes.
            let module = previous.insert(unsafe { found.as_ref() });
            match module.kind {
                ModuleKind::NotPython => {}
                ModuleKind::Unrecognised => return Ok(Some(Presence::Unrecognised)),
                ModuleKind::Recognised(_) if may_be_in_handler => {
                    return Ok(Some(Presence::Interrupted(found)));
                }
                ModuleKind::Recognised(_) => return Ok(Some(Presence::Calling(found))),
            }
        }
        Ok(walk.cut.then_some(Presence::OutOfSight))
    }

    /// The module that holds `address`, which must not be unloaded meanwhile.
    pub(super) fn module_at(
        &mut self,
        arena: &mut Arena,
        address: u64,
    ) -> Result<Option<NonNull<KnownModule>>, Full> {
        // SAFETY: the list holds only the entries that are written below.
        let entry = |at: &NonNull<KnownModule>| unsafe { at.as_ref() };
        let mut known = successors(self.0, |at| entry(at).next);
        if let Some(found) = known.find(|at| entry(at).holds(address)) {
            return Ok(Some(found));
        }
        let Some(module) = find_module(address) else {
            return Ok(None);
        };
        let kind = ModuleKind::of(&module);
        if let ModuleKind::Recognised(_) = kind {
            LAST_INTERPRETER.store(module.start, Relaxed);
        }
        let known = KnownModule {
            start: module.start,
            end: module.end,
            kind,
            next: self.0,
        };
        self.0 = Some(arena.store(known).ok_or(Full)?);
        Ok(self.0)
    }
}
