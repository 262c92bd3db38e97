//! Following the calling thread's chain of frames.

use core::ops::Range;

use super::interpreter::Interpreter;
use super::layout::{
    CODE_COPIES, Chain, FIRST_ENTRY_OWNER, Layout, Loops, OBJECT_LENGTH, OWNED_BY_GENERATOR,
};
use super::objects::Code;
use crate::memory::Memory;

/// The most Python frames in one stack. It is above Python's default recursion limit.
pub(crate) const MAX_PYTHON_FRAMES: usize = 1024;

/// From 3.14, the low bits of a frame's reference to its code are flags.
const REFERENCE_FLAGS: u64 = 3;

/// Ends a walk along untrusted pointers that form a circle.
const MAX_LINKS: usize = 4 * MAX_PYTHON_FRAMES;

/// No thread state that holds a `CFrame` is larger.
const MAX_THREAD_STATE_BYTES: u64 = 512;

/// What a walk meets, innermost first.
pub(crate) enum Step {
    /// A frame that runs the code object at `code`, at the instruction with this index.
    Frame { code: u64, instruction: i32 },
    /// The frames since the previous `Loop` were run by the native function whose machine stack
    /// frame holds this address, or by the next call of the loop if that is 0.
    Loop(u64),
}

/// Shows `visit` each step. Returns `None` if `visit` did, or if the chain makes no sense.
/// `code_type` is the type of code objects, or 0 until that has been learnt. `layout` is the
/// interpreter's, given apart so that it can be a constant.
///
/// # Safety
/// The interpreter must be loaded. Unless the memory is untrusted, the thread must be within a call
/// that the interpreter made.
#[inline(always)]
pub(crate) unsafe fn walk<M: Memory>(
    mut at: Position,
    layout: &Layout,
    memory: &mut M,
    code_type: &mut u64,
    mut visit: impl FnMut(&mut M, Step) -> Option<()>,
) -> Option<()> {
    // SAFETY: each read is of a field that the layout gives, in a structure that the interpreter
    // linked for this thread.
    unsafe {
        let mut is_between_loops = true;
        for _ in 0..MAX_LINKS {
            let frame = at.frame;
            if frame == 0 || frame == at.base_frame {
                // A generator that yields drops its link to its caller while it is still current.
                let is_whole = is_between_loops || matches!(layout.chain, Chain::Objects);
                return (is_whole || !M::IS_UNTRUSTED).then_some(());
            }
            // Where a link is published before it is filled in, a signal can find an old pointer.
            if M::IS_UNTRUSTED && at.unused_frames.contains(&frame) {
                return None;
            }
            at.frame = memory.field(frame, layout.frame.previous)?;
            let owner = match layout.chain {
                Chain::Objects => 0,
                // Entry frames are the only ones on the machine stack.
                _ => memory.implied_field(frame, layout.frame.owner)?,
            };
            if owner < FIRST_ENTRY_OWNER {
                let code = memory.field::<u64>(frame, layout.frame.code)? & !REFERENCE_FLAGS;
                if *code_type == 0 {
                    *code_type = Code::type_at(memory, layout, code)?;
                }
                Code::has_type(memory, layout, code, *code_type).then_some(())?;
                if let Some(instruction) = instruction(memory, layout, frame, code, owner)? {
                    visit(memory, Step::Frame { code, instruction })?;
                }
            }

            let record = match layout.chain {
                Chain::Objects if layout.loops.is_none() => Some(0),
                Chain::Objects => at.c_frame(),
                Chain::Flagged { flag } if memory.field::<u8>(frame, flag)? == 0 => None,
                Chain::Flagged { .. } => at.c_frame(),
                Chain::EntryFrames => (owner >= FIRST_ENTRY_OWNER).then_some(frame),
            };
            is_between_loops = record.is_some();
            if let Some(record) = record {
                at.leave_loop(memory)?;
                visit(memory, Step::Loop(record))?;
            }
        }
    }
    None
}

/// A place in the chain of frames, and in the list of `CFrame` records where there is one.
#[derive(Clone)]
pub(crate) struct Position {
    /// 0 past the outermost.
    pub(crate) frame: u64,
    pub(crate) c_frame: u64,
    loops: Option<Loops>,
    /// Ends the chain, if it is not 0. It is within the thread state, which must not be read again.
    base_frame: u64,
    thread_state: u64,
    /// The memory of frames that have been popped.
    unused_frames: Range<u64>,
}

impl Position {
    /// Where the calling thread is now, if it has a state that is safe to read.
    ///
    /// # Safety
    /// As for [`walk`].
    #[inline(always)]
    pub(crate) unsafe fn innermost<M: Memory>(
        interpreter: &Interpreter,
        layout: &Layout,
        memory: &mut M,
    ) -> Option<Self> {
        let state = interpreter.thread_state()?;
        let (thread, loops) = (&interpreter.thread, layout.loops);
        // Finalisation frees a daemon thread's state at any moment, though it leaks the thread's
        // frames and their code. So the fields are believed only if the state is alive afterwards.
        // SAFETY: the state was alive just now, and is a small block within the allocator's heap.
        let mut field = |offset| unsafe { memory.field::<u64>(state, offset) };
        let mut position = Self {
            frame: field(thread.top)?,
            c_frame: loops.map_or(Some(0), |loops| field(loops.first))?,
            loops,
            base_frame: thread.base_frame.map_or(Some(0), &mut field)?,
            thread_state: state,
            unused_frames: match thread.unused_frames.filter(|_| M::IS_UNTRUSTED) {
                Some(at) => field(at)?..field(at + 8)?,
                None => 0..0,
            },
        };
        // SAFETY: it only reads the thread pointer.
        let is_ours = field(thread.id)? == unsafe { libc::pthread_self() };
        (is_ours && interpreter.thread_state() == Some(state)).then_some(())?;
        if let Some(top) = loops.and_then(|loops| loops.top) {
            // SAFETY: the `CFrame` belongs to a loop that this thread is running.
            position.frame = unsafe { memory.field(position.c_frame()?, top)? };
        }
        Some(position)
    }

    /// The list ends within the thread state, which must not be read again.
    #[inline(always)]
    fn c_frame(&self) -> Option<u64> {
        let is_root = self.c_frame.wrapping_sub(self.thread_state) < MAX_THREAD_STATE_BYTES;
        (self.c_frame != 0 && !is_root).then_some(self.c_frame)
    }

    /// Moves to the enclosing loop, in which `frame` must be the innermost.
    ///
    /// # Safety
    /// As for [`walk`].
    #[inline(always)]
    unsafe fn leave_loop<M: Memory>(&mut self, memory: &mut M) -> Option<()> {
        let Some((loops, c_frame)) = self.loops.zip(self.c_frame()) else {
            return Some(());
        };
        // SAFETY: both records belong to loops that this thread is running.
        unsafe {
            self.c_frame = memory.field(c_frame, loops.previous)?;
            match loops.top.zip(self.c_frame()) {
                Some((top, outer)) if M::IS_UNTRUSTED => {
                    (memory.field(outer, top) == Some(self.frame)).then_some(())
                }
                _ => Some(()),
            }
        }
    }
}

/// The index of a frame's instruction; `Some(None)` for a frame that Python's own tracebacks hide,
/// because it has not started or is a trampoline.
///
/// # Safety
/// As for [`walk`], which must have found `frame` and its `code`.
#[inline(always)]
unsafe fn instruction<M: Memory>(
    memory: &mut M,
    layout: &Layout,
    frame: u64,
    code: u64,
    owner: u8,
) -> Option<Option<i32>> {
    // SAFETY: the fields are the layout's.
    unsafe {
        if let Chain::Objects = layout.chain {
            let last: i32 = memory.field(frame, layout.frame.instruction)?;
            // 3.9 counts bytes.
            return Some(Some(last >> u8::from(layout.minor == 9)));
        }
        let pointer: u64 = memory.field(frame, layout.frame.instruction)?;
        let index = pointer.wrapping_sub(instructions(memory, layout, frame, code)?) as i64 >> 1;
        if M::IS_UNTRUSTED && !(-1..memory.field(code, layout.at(OBJECT_LENGTH))?).contains(&index)
        {
            return None;
        }
        // It follows from the line table.
        let first: i32 = memory.implied_field(code, layout.code.first_traceable)?;
        Some((index >= i64::from(first) || owner == OWNED_BY_GENERATOR).then_some(index as i32))
    }
}

/// Where the instructions start that a frame runs.
///
/// # Safety
/// As for [`instruction`].
#[inline(always)]
unsafe fn instructions<M: Memory>(
    memory: &mut M,
    layout: &Layout,
    frame: u64,
    code: u64,
) -> Option<u64> {
    let own = code.wrapping_add(layout.code.size);
    let Some((index, copies)) = layout.frame.copy else {
        return Some(own);
    };
    // SAFETY: the fields are the layout's. Another thread may replace and free the array of copies
    // at any moment, but it is a small block within the allocator's heap.
    unsafe {
        let index = u64::from(memory.field::<u32>(frame, index)?);
        if index == 0 {
            return Some(own);
        }
        loop {
            let array: u64 = memory.field(code, copies)?;
            let start = memory.field(array, CODE_COPIES + 8 * index)?;
            if memory.implied_field(code, copies) == Some(array) {
                return Some(start);
            }
            M::MAY_READ_AGAIN.then_some(())?;
        }
    }
}
