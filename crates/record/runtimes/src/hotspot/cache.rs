//! Stacks that end in Java frames, and the lines that a thread has met.
//!
//! The native walk ends at generated code. From there Java's frames are walked at every call, and
//! each is looked up. Only what is new needs memory, and it is read without trusting any pointer.

use core::cell::Cell;
use core::ptr::NonNull;
use core::slice;

use wakeline_unwind::cache::{Arena, Full, Key, Stacks, Store, Table, mix};
use wakeline_unwind::{MAX_FRAMES, Registers, Runtime, Walk};

use super::frames::{Step, Thread};
use super::layout::Layout;
use super::methods::{Bytecode, Place};
use crate::lines::{Code, Language, Line, Text};
use crate::memory::{Memory, Probing, Trusted};
use crate::presence::{Java, Presence, Stack, java_in, python_in};

/// HotSpot's part of a thread's stack cache.
pub struct HotSpot(Option<NonNull<Known>>);

/// It is put in the arena on first use.
struct Known {
    layout: &'static Layout,
    /// The last thread object that was found to be one.
    thread: u64,
    lines: Lines,
    stacks: Stacks<Presence>,
    frames: NonNull<[u64; MAX_FRAMES]>,
}

struct Lines {
    /// By fingerprint, a [`Code`]; with a line too, a [`Line`].
    by_name: Table,
    /// The methods and bytecodes that were found to make sense.
    interpreted: Table,
    /// By return address and compilation, a count and that many frames.
    compiled: Table,
}

/// The line in the key of a [`Code`].
const WHOLE_METHOD: u64 = u64::MAX;

// SAFETY: zero bytes are `None`, and each stack returned is `native` or is in the store's arena.
unsafe impl Runtime for HotSpot {
    type Presence = Presence;
    const EMPTY: Self = Self(None);

    fn classify(&mut self, _: &mut Arena, walk: &Walk, _: bool) -> Result<Option<Presence>, Full> {
        let java = Some(match walk.crossed_signal {
            true => Java::Interrupted,
            false => Java::Calling,
        });
        let is_present = walk.cut && walk.frames.len() < MAX_FRAMES && Layout::get().is_some();
        Ok(is_present.then_some(Presence { java, python: None }))
    }

    #[inline(always)]
    unsafe fn recall(&mut self, native: NonNull<Stack>) -> Option<NonNull<Stack>> {
        // SAFETY: the caller's promise, and the pointers lead to separate entries in the arena.
        unsafe {
            match java_in(native.as_ref()) {
                None => Some(native),
                Some(Java::Calling) => self.0?.as_mut().recall(native),
                Some(Java::Interrupted) => None,
            }
        }
    }

    #[inline(never)]
    unsafe fn add_frames(
        &mut self,
        store: &mut Store<Presence>,
        native: NonNull<Stack>,
        registers: &Registers,
    ) -> Result<NonNull<Stack>, Full> {
        // SAFETY: the caller's promise.
        let presence = java_in(unsafe { native.as_ref() });
        let Some((presence, layout)) = presence.zip(Layout::get()) else {
            return Ok(native);
        };
        let Some(thread) = Thread::find_object(layout, registers.sp) else {
            return Ok(native);
        };
        let arena = &mut store.arena;
        self.0 = self.0.or_else(|| Known::new(arena, layout));
        // SAFETY: as in `recall`, and the thread has just been checked.
        unsafe {
            let known = self.0.ok_or(Full)?.as_mut();
            known.thread = thread;
            match presence {
                Java::Calling => known.stack(native, &mut Trusted, Some(arena)),
                Java::Interrupted => known.stack(native, &mut Probing::default(), Some(arena)),
            }
        }
    }
}

impl Known {
    #[cold]
    fn new(arena: &mut Arena, layout: &'static Layout) -> Option<NonNull<Self>> {
        let known = Self {
            layout,
            thread: u64::MAX,
            lines: Lines {
                by_name: Table::new(arena)?,
                interpreted: Table::new(arena)?,
                compiled: Table::new(arena)?,
            },
            stacks: Stacks::new(arena)?,
            frames: arena.allocate(8 * MAX_FRAMES)?.cast(),
        };
        arena.store(known)
    }

    /// # Safety
    /// As for [`Runtime::recall`], and no signal may have interrupted the thread.
    #[inline(never)]
    unsafe fn recall(&mut self, native: NonNull<Stack>) -> Option<NonNull<Stack>> {
        (Thread::object(self.layout) == self.thread).then_some(())?;
        // SAFETY: the caller's promise, and the thread was checked when it was noted.
        unsafe { self.stack(native, &mut Trusted, None) }.ok()
    }

    /// `native` with Java's frames after its own. Without an arena, whatever is new gives [`Full`].
    ///
    /// # Safety
    /// As for [`Thread::of`] and [`Thread::walk`], and `native` is in the arena.
    #[inline(never)]
    unsafe fn stack<M: Memory>(
        &mut self,
        native: NonNull<Stack>,
        memory: &mut M,
        mut arena: Option<&mut Arena>,
    ) -> Result<NonNull<Stack>, Full> {
        let layout = self.layout;
        // SAFETY: the caller's promise, and the pointers lead to separate entries in the arena.
        unsafe {
            let Some(thread) = Thread::of(layout, memory, self.thread) else {
                return Ok(native);
            };
            let (frames, inner) = (self.frames.as_mut(), native.as_ref().frames());
            frames[..inner.len()].copy_from_slice(inner);
            let (mut depth, mut is_full) = (inner.len(), false);
            let walked = thread.walk(memory, |memory, step| {
                let room = &mut frames[depth..];
                let added = (self.lines).add(layout, memory, arena.as_deref_mut(), &step, room);
                is_full = added.is_err();
                depth += added.ok()??;
                Some(())
            });
            if is_full || depth == inner.len() {
                return if is_full { Err(Full) } else { Ok(native) };
            }

            let (frames, cut) = (&frames[..depth], walked.is_none());
            let hash = frames[inner.len()..].iter().copied().fold(cut.into(), mix);
            let key = (native.as_ptr() as u64, hash);
            if let Some(stack) = self.stacks.find(key, frames, cut) {
                return Ok(stack);
            }
            let new = (self.stacks).intern_under(arena.ok_or(Full)?, key, frames, cut);
            let mut stack = new.ok_or(Full)?.0;
            let python = python_in(native.as_ref());
            stack.as_mut().runtime = Some(Presence { java: None, python });
            Ok(stack)
        }
    }
}

impl Lines {
    /// Writes the frames of `step` and counts them. `None` if it makes no sense or they do not fit.
    ///
    /// # Safety
    /// Unless the memory is untrusted, the step must be of a live frame.
    #[inline(always)]
    unsafe fn add(
        &mut self,
        layout: &Layout,
        memory: &mut impl Memory,
        arena: Option<&mut Arena>,
        step: &Step,
        room: &mut [u64],
    ) -> Result<Option<usize>, Full> {
        // SAFETY: the caller's promise, and each table's payloads are as its comment says.
        unsafe {
            let (key, line);
            let known = match *step {
                Step::Interpreted { method, bytecode } => {
                    key = (method, bytecode);
                    line = (self.interpreted.get::<()>(key))
                        .and_then(|_| Place::read(layout, memory, method, Bytecode::At(bytecode)))
                        .and_then(|place| self.by_name.get(line_key(&place)))
                        .map(Line::frame);
                    line.as_ref().map(slice::from_ref)
                }
                Step::Compiled { ref blob, pc } => {
                    let Some((method, compilation)) = blob.identity(memory) else {
                        return Ok(None);
                    };
                    key = (pc, mix(method, compilation.into()));
                    (self.compiled.get::<u64>(key)).map(|count| {
                        slice::from_raw_parts(count.add(1).as_ptr(), count.read() as usize)
                    })
                }
            };
            match known {
                Some(known) => Ok(room.get_mut(..known.len()).map(|room| {
                    room.iter_mut().zip(known).for_each(|(to, it)| *to = *it);
                    known.len()
                })),
                None => self.learn(layout, arena.ok_or(Full)?, step, key, room),
            }
        }
    }

    /// As [`Self::add`], for a step that is new.
    #[cold]
    #[inline(never)]
    fn learn(
        &mut self,
        layout: &Layout,
        arena: &mut Arena,
        step: &Step,
        key: Key,
        room: &mut [u64],
    ) -> Result<Option<usize>, Full> {
        let (memory, mut count, mut is_full) = (&mut Probing::default(), 0, false);
        let mut add = |memory: &mut Probing, method, bytecode| {
            // SAFETY: the memory is untrusted.
            let place = unsafe { Place::read(layout, memory, method, bytecode) }?;
            let line = self.line(arena, &place);
            is_full = line.is_none();
            *room.get_mut(count)? = Line::frame(line?);
            count += 1;
            Some(())
        };
        let added = match *step {
            Step::Interpreted { method, bytecode } => add(memory, method, Bytecode::At(bytecode)),
            // SAFETY: the memory is untrusted.
            Step::Compiled { ref blob, pc } => unsafe { blob.scopes(memory, pc, add) },
        };
        match (added, step) {
            (None, _) => return if is_full { Err(Full) } else { Ok(None) },
            (_, Step::Interpreted { .. }) => {
                let known = self.interpreted.get::<()>(key);
                (known.or_else(|| self.interpreted.insert(arena, key, 0))).ok_or(Full)?;
            }
            (_, Step::Compiled { .. }) => {
                let entry = self.compiled.insert::<u64>(arena, key, 8 * (1 + count));
                let entry = entry.ok_or(Full)?.as_ptr();
                // SAFETY: the payload has room for the count and the frames.
                unsafe {
                    entry.write(count as u64);
                    entry.add(1).copy_from_nonoverlapping(room.as_ptr(), count);
                }
            }
        }
        Ok(Some(count))
    }

    /// `None` if the arena is full.
    fn line(&mut self, arena: &mut Arena, place: &Place) -> Option<NonNull<Line>> {
        let key = line_key(place);
        if let Some(line) = self.by_name.get(key) {
            return Some(line);
        }
        let code = match self.by_name.get((WHOLE_METHOD, key.1)) {
            Some(code) => code,
            None => {
                let code = Code {
                    tag: Cell::new(0),
                    language: Language::Java,
                    file: Text::join(arena, 1, &[place.file])?,
                    function: Text::join(arena, 1, &[place.class, b".", place.method])?,
                };
                self.by_name.put(arena, (WHOLE_METHOD, key.1), code)?
            }
        };
        let number = place.line;
        self.by_name.put(arena, key, Line { code, number })
    }
}

#[inline(always)]
fn line_key(place: &Place) -> Key {
    (place.line.unwrap_or(0).into(), place.fingerprint())
}
