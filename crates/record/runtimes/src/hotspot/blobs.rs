//! Generated code: which **blob** holds an address, and which methods were compiled into it there.

use super::layout::{Layout, Section};
use super::methods::Bytecode;
use super::numbers::Numbers;
use crate::memory::Memory;

/// In a heap's map. Any other byte says how many segments to go back, and 0 that a block starts.
const FREE_SEGMENT: u8 = 0xff;
const MOST_HEAPS: u32 = 8;

#[derive(PartialEq, Eq)]
pub(super) enum Kind {
    Interpreter,
    Compiled,
    /// Calls a native method.
    Wrapper,
    Stub,
}

pub(super) struct Blob<'a> {
    layout: &'a Layout,
    address: u64,
    pub(super) kind: Kind,
}

impl<'a> Blob<'a> {
    /// # Safety
    /// Unless the memory is untrusted, the virtual machine must be running, and `pc` must not be in a
    /// blob that is being freed.
    #[inline(always)]
    pub(super) unsafe fn holding(
        layout: &'a Layout,
        memory: &mut impl Memory,
        pc: u64,
    ) -> Option<Self> {
        let at = &layout.heaps;
        // SAFETY: the caller's promise. A heap only grows, and its map covers all of it.
        unsafe {
            let (heaps, count) = match at.array {
                Some((length, data)) => {
                    let array: u64 = memory.read(at.root)?;
                    (memory.field(array, data)?, memory.field(array, length)?)
                }
                None => (at.root, 1),
            };
            let (heap, low) = (0..MOST_HEAPS.min(count)).find_map(|index| {
                let heap: u64 = memory.field(heaps, 8 * u64::from(index))?;
                let range = memory.field(heap, at.low)?..memory.field(heap, at.high)?;
                range.contains(&pc).then_some((heap, range.start))
            })?;
            let shift = memory.field::<u32>(heap, at.segment_shift)? % 64;
            let map: u64 = memory.field(heap, at.map)?;
            let mut segment = (pc - low) >> shift;
            loop {
                match memory.field(map, segment)? {
                    FREE_SEGMENT => return None,
                    0 => break,
                    back => segment = segment.checked_sub(back.into())?,
                }
            }
            let block = low + (segment << shift);
            (memory.field::<u8>(block, at.is_used)? != 0).then_some(())?;

            let address = block + at.header_bytes;
            let name: u64 = memory.field(address, layout.blob.name)?;
            let mut is_named = |wanted: &[u8]| {
                let mut bytes = wanted.iter().zip(name..);
                name != 0 && bytes.all(|(byte, at)| memory.read(at) == Some(*byte))
            };
            let kind = match () {
                () if is_named(b"nmethod\0") => Kind::Compiled,
                () if is_named(b"Interpreter\0") => Kind::Interpreter,
                () if is_named(b"native nmethod\0") => Kind::Wrapper,
                () => Kind::Stub,
            };
            Some(Self {
                layout,
                address,
                kind,
            })
        }
    }

    /// # Safety
    /// For this and the next functions: unless the memory is untrusted, the blob must have a live
    /// frame, and but for this one it must be of a method.
    #[inline(always)]
    pub(super) unsafe fn frame_bytes(&self, memory: &mut impl Memory) -> Option<u64> {
        // SAFETY: the caller's promise.
        let words: i32 = unsafe { memory.field(self.address, self.layout.blob.frame_words) }?;
        (words > 0).then_some(8 * words as u64)
    }

    /// Its method, and a number that no other compilation has.
    #[inline(always)]
    pub(super) unsafe fn identity(&self, memory: &mut impl Memory) -> Option<(u64, u32)> {
        let at = &self.layout.blob;
        // SAFETY: the caller's promise.
        unsafe {
            let method = memory.field(self.address, at.method)?;
            Some((method, memory.field(self.address, at.compile_id)?))
        }
    }

    /// If `pc` has been put in place of a frame's return address, where in the frame that went.
    #[inline(always)]
    pub(super) unsafe fn displaced(&self, memory: &mut impl Memory, pc: u64) -> Option<u64> {
        let at = &self.layout.blob;
        // SAFETY: the caller's promise. No call returns to a method's stubs.
        unsafe {
            (self.kind == Kind::Compiled && pc >= self.start_of(memory, at.stubs)?).then_some(())?;
            Some(memory.field::<u32>(self.address, at.original_pc)?.into())
        }
    }

    #[inline(always)]
    unsafe fn start_of(&self, memory: &mut impl Memory, section: Section) -> Option<u64> {
        // SAFETY: the caller's promise.
        unsafe {
            let mut start = match section.pointer {
                Some(pointer) => memory.field(self.address, pointer)?,
                None => self.address,
            };
            for (field, is_short) in section.addends.into_iter().flatten() {
                start = start.wrapping_add(match is_short {
                    true => memory.field::<u16>(self.address, field)?.into(),
                    false => memory.field::<u32>(self.address, field)?.into(),
                });
            }
            Some(start)
        }
    }

    /// Visits the methods that stand at the return address `pc`, the innermost inlined one first.
    pub(super) unsafe fn scopes<M: Memory>(
        &self,
        memory: &mut M,
        pc: u64,
        mut visit: impl FnMut(&mut M, u64, Bytecode) -> Option<()>,
    ) -> Option<()> {
        let at = &self.layout.blob;
        // SAFETY: the caller's promise. The points lead to the scopes, and those to the metadata.
        unsafe {
            if self.kind == Kind::Wrapper {
                let (method, _) = self.identity(memory)?;
                return visit(memory, method, Bytecode::Index(0));
            }
            let offset = u32::try_from(pc.checked_sub(self.start_of(memory, at.code)?)?).ok()?;
            let points =
                self.start_of(memory, at.points[0])?..self.start_of(memory, at.points[1])?;
            let mut points = points.step_by(at.point_bytes.max(1) as usize);
            let point =
                points.find_map(|point| match memory.field::<u32>(point, at.point_pc) {
                    Some(found) => (found == offset).then_some(Some(point)),
                    None => Some(None),
                })??;
            let scopes = self.start_of(memory, at.scopes)?;
            let metadata = self.start_of(memory, at.metadata)?;
            let mut scope = memory.field::<u32>(point, at.point_scope)?;
            (scope != 0).then_some(())?;
            while scope != 0 {
                let start = scopes.wrapping_add(scope.into());
                let mut numbers = Numbers::new(start, self.layout.version);
                scope = numbers.unsigned(memory)?;
                let index = numbers.unsigned(memory)?.checked_sub(1)?;
                // A method that is taking its lock stands before its first bytecode.
                let bytecode = Bytecode::Index(numbers.unsigned(memory)?.saturating_sub(1));
                let method = memory.field(metadata, 8 * u64::from(index))?;
                visit(memory, method, bytecode)?;
            }
            Some(())
        }
    }
}
