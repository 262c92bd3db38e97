//! The walk from a thread's anchor through its interpreted and compiled frames.

use core::ops::Range;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use wakeline_arch::{HOTSPOT_WRAPPER_SLOT, hotspot_bytecode_slot, without_signature};

use super::blobs::{Blob, Kind};
use super::layout::Layout;
use crate::memory::{Memory, Probing};

/// glibc has no more thread-specific keys.
const KEYS: u32 = 1024;

/// The key under which HotSpot keeps each thread, once that is found.
static KEY: AtomicU32 = AtomicU32::new(KEYS);

/// Below an interpreted frame's pointer, in words.
const CALLERS_SP_SLOT: u64 = 1;
const METHOD_SLOT: u64 = 3;

/// What a walk meets.
pub(super) enum Step<'a> {
    Interpreted { method: u64, bytecode: u64 },
    Compiled { blob: Blob<'a>, pc: u64 },
}

#[derive(Clone, Copy)]
struct Frame {
    pc: u64,
    sp: u64,
    fp: u64,
}

/// The calling thread, while it is outside Java code.
pub(super) struct Thread<'a> {
    layout: &'a Layout,
    /// The part of its machine stack that holds Java's frames. Nothing else is read as one.
    stack: Range<u64>,
    /// Where the whole stack ends.
    limit: u64,
    anchor: u64,
}

impl<'a> Thread<'a> {
    /// HotSpot's object for the calling thread. It is null if there is none, or the key is not known.
    #[inline(always)]
    pub(super) fn object(layout: &Layout) -> u64 {
        (layout.get_specific)(KEY.load(Relaxed))
    }

    /// The same, if it is that of a thread with Java frames. The key is the one whose value knows
    /// this stack.
    #[inline(never)]
    pub(super) fn find_object(layout: &Layout, sp: u64) -> Option<u64> {
        let known = KEY.load(Relaxed);
        let mut keys = if known == KEYS {
            0..KEYS
        } else {
            known..known + 1
        };
        let mut memory = Probing::default();
        keys.find_map(|key| {
            let object = Some((layout.get_specific)(key)).filter(|object| *object != 0)?;
            // SAFETY: the memory is untrusted.
            unsafe { Thread::of(layout, &mut memory, object) }.filter(|thread| {
                key == known || (thread.limit..thread.stack.start).contains(&sp)
            })?;
            KEY.store(key, Relaxed);
            Some(object)
        })
    }

    /// # Safety
    /// Unless the memory is untrusted, `object` must be the calling thread's.
    #[inline(always)]
    pub(super) unsafe fn of(
        layout: &'a Layout,
        memory: &mut impl Memory,
        object: u64,
    ) -> Option<Self> {
        let (at, anchor) = (&layout.thread, object.wrapping_add(layout.thread.anchor));
        // SAFETY: the caller's promise.
        let [base, size, sp]: [u64; 3] = unsafe {
            [
                memory.field(object, at.stack_base)?,
                memory.field(object, at.stack_size)?,
                memory.field(anchor, at.sp)?,
            ]
        };
        let limit = base.checked_sub(size)?;
        (limit < sp && sp < base).then(|| Self {
            layout,
            limit,
            // The return address is the word below.
            stack: sp.saturating_sub(8)..base,
            anchor,
        })
    }

    #[inline(always)]
    unsafe fn slot(&self, memory: &mut impl Memory, address: u64) -> Option<u64> {
        (self.stack.contains(&address) && address.is_multiple_of(8)).then_some(())?;
        // SAFETY: the word is in the part of the thread's stack that is in use.
        unsafe { memory.read(address) }
    }

    /// `Some(None)` if the anchor has no frame.
    #[inline(always)]
    unsafe fn frame_at(&self, memory: &mut impl Memory, anchor: u64) -> Option<Option<Frame>> {
        let at = &self.layout.thread;
        // SAFETY: the anchor is the thread's, or on its stack.
        unsafe {
            let sp: u64 = memory.field(anchor, at.sp)?;
            if sp == 0 {
                return Some(None);
            }
            let pc = match memory.field(anchor, at.pc)? {
                0 => self.slot(memory, sp.wrapping_sub(8))?,
                pc => pc,
            };
            let fp = memory.field(anchor, at.fp)?;
            Some(Some(Frame { pc, sp, fp }))
        }
    }

    /// Visits Java's frames, innermost first, passing over native code between them. `None` if the
    /// first was not reached, as on a virtual thread, whose outer frames are on the heap.
    ///
    /// # Safety
    /// Unless the memory is untrusted, no signal may have interrupted the thread.
    #[inline(always)]
    pub(super) unsafe fn walk<M: Memory>(
        &self,
        memory: &mut M,
        mut visit: impl FnMut(&mut M, Step) -> Option<()>,
    ) -> Option<()> {
        let (layout, at) = (self.layout, &self.layout.thread);
        // SAFETY: the caller's promise, and each return address is read from a live frame.
        unsafe {
            let entry_return: u64 = memory.read(at.entry_return)?;
            let mut frame = self.frame_at(memory, self.anchor)??;
            loop {
                let (pc, sp, fp) = (without_signature(frame.pc), frame.sp, frame.fp);
                let below_fp = |words: u64| fp.wrapping_sub(8 * words);
                if pc == entry_return {
                    let wrapper = self.slot(memory, below_fp(HOTSPOT_WRAPPER_SLOT))?;
                    let anchor = wrapper.wrapping_add(at.wrapper_anchor);
                    self.slot(memory, anchor.wrapping_add(at.sp.max(at.fp).max(at.pc)))?;
                    let Some(outer) = self.frame_at(memory, anchor)? else {
                        return Some(());
                    };
                    frame = outer;
                } else {
                    let blob = Blob::holding(layout, memory, pc)?;
                    // A frame ends with its caller's frame pointer and the return address.
                    let (link, callers_sp) = match blob.kind {
                        Kind::Interpreter => {
                            let bytecode = below_fp(hotspot_bytecode_slot(layout.version));
                            let step = Step::Interpreted {
                                method: self.slot(memory, below_fp(METHOD_SLOT))?,
                                bytecode: self.slot(memory, bytecode)?,
                            };
                            visit(memory, step)?;
                            (fp, self.slot(memory, below_fp(CALLERS_SP_SLOT))?)
                        }
                        _ => {
                            let end = sp.checked_add(blob.frame_bytes(memory)?)?;
                            let pc = match blob.displaced(memory, pc) {
                                Some(offset) => self.slot(memory, sp.wrapping_add(offset))?,
                                None => pc,
                            };
                            if blob.kind != Kind::Stub {
                                visit(memory, Step::Compiled { blob, pc })?;
                            }
                            (end.wrapping_sub(16), end)
                        }
                    };
                    frame = Frame {
                        fp: self.slot(memory, link)?,
                        pc: self.slot(memory, link + 8)?,
                        sp: callers_sp,
                    };
                }
                (frame.sp > sp).then_some(())?;
            }
        }
    }
}
