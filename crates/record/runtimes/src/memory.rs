//! Reading a runtime's memory, with or without believing its pointers.

use core::mem::MaybeUninit;
use core::slice;

use wakeline_unwind::{Input, Question, page_of, page_size, readable};

/// A way of reading. What it returns is valid while the frames that were walked stay suspended.
pub(crate) trait Memory {
    /// Whether the pointers that are followed may be stale or uninitialised.
    const IS_UNTRUSTED: bool;
    /// Whether a walk may start part of its reading again, when another thread has got in its way.
    const MAY_READ_AGAIN: bool = true;

    /// Whether these bytes can be read.
    fn has(&mut self, address: u64, length: usize) -> bool;

    /// # Safety
    /// Unless the memory is untrusted, a `T` must be at `address`. Any bytes must be a valid `T`.
    #[inline(always)]
    unsafe fn read<T: Copy>(&mut self, address: u64) -> Option<T> {
        let is_there = (!Self::IS_UNTRUSTED || address.is_multiple_of(align_of::<T>() as u64))
            && self.has(address, size_of::<T>());
        // SAFETY: the address was checked, or the caller vouches for it.
        is_there.then(|| unsafe { (address as *const T).read_volatile() })
    }

    /// The field at `offset` in the structure at `base`.
    ///
    /// # Safety
    /// As for [`read`](Self::read).
    #[inline(always)]
    unsafe fn field<T: Copy>(&mut self, base: u64, offset: u64) -> Option<T> {
        // SAFETY: the caller's promise.
        unsafe { self.read(base.wrapping_add(offset)) }
    }

    /// A field that a remembered walk need not check, because what it does check decides the value.
    ///
    /// # Safety
    /// As for [`read`](Self::read).
    #[inline(always)]
    unsafe fn implied_field<T: Copy>(&mut self, base: u64, offset: u64) -> Option<T> {
        // SAFETY: the caller's promise.
        unsafe { self.field(base, offset) }
    }

    /// # Safety
    /// Unless the memory is untrusted, that many bytes must be at `address`.
    #[inline(always)]
    unsafe fn bytes(&mut self, address: u64, length: usize) -> Option<&'static [u8]> {
        // SAFETY: the range was checked, or the caller vouches for it.
        (self.has(address, length))
            .then(|| unsafe { slice::from_raw_parts(address as *const u8, length) })
    }
}

/// For a call that the interpreter made itself, at which point its structures are consistent.
pub(crate) struct Trusted;

impl Memory for Trusted {
    const IS_UNTRUSTED: bool = false;

    #[inline(always)]
    fn has(&mut self, _: u64, _: usize) -> bool {
        true
    }
}

/// Trusted memory that lists every word read, for a walk that is to be remembered.
pub(crate) struct Logging<'a> {
    list: &'a mut [MaybeUninit<Input>],
    /// Past the end of the list once that is incomplete.
    count: usize,
}

impl<'a> Logging<'a> {
    pub(crate) fn new(list: &'a mut [MaybeUninit<Input>], first: Input) -> Self {
        list[0].write(first);
        Self { list, count: 1 }
    }

    /// Everything that was read, in order, if it could all be listed.
    pub(crate) fn inputs(&self) -> Option<&[Input]> {
        // SAFETY: the first `count` items have been written.
        Some(unsafe { self.list.get(..self.count)?.assume_init_ref() })
    }
}

impl Memory for Logging<'_> {
    const IS_UNTRUSTED: bool = false;
    /// Each word on the list must follow from those before it.
    const MAY_READ_AGAIN: bool = false;

    /// Only a walk that had to work out a line reads a range, and it may have seen missing hashes.
    fn has(&mut self, _: u64, _: usize) -> bool {
        self.count = usize::MAX;
        true
    }

    unsafe fn implied_field<T: Copy>(&mut self, base: u64, offset: u64) -> Option<T> {
        // SAFETY: the caller's promise.
        unsafe { Trusted.field(base, offset) }
    }

    unsafe fn read<T: Copy>(&mut self, address: u64) -> Option<T> {
        let word = address & !7;
        let question = Question::Slot(word);
        // Frames of one file or function share words, and one check of each is enough.
        let mut listed = self.inputs().into_iter().flatten();
        let known = listed.find(|it| it.question == question);
        let answer = known.map(|it| it.answer).unwrap_or_else(|| {
            // SAFETY: a field is aligned, so it lies within one word, which is in the same page.
            let answer = unsafe { (word as *const u64).read_volatile() };
            if let Some(item) = self.list.get_mut(self.count) {
                item.write(Input { question, answer });
            }
            self.count = self.count.saturating_add(1);
            answer
        });
        let field = (&raw const answer).wrapping_byte_add((address - word) as usize);
        // SAFETY: as above, and any bytes are a valid `T`.
        Some(unsafe { field.cast::<T>().read() })
    }
}

/// For a call that may come from a signal handler. Each page costs a system call.
#[derive(Default)]
pub(crate) struct Probing {
    readable_pages: [u64; 16],
}

/// No object that is read comes near this size; a stray length must not take seconds to refute.
const MAX_PROBED_BYTES: usize = 64 << 20;

impl Memory for Probing {
    const IS_UNTRUSTED: bool = true;

    #[inline(never)]
    fn has(&mut self, address: u64, length: usize) -> bool {
        let last = address.checked_add(length.saturating_sub(1) as u64);
        let Some(last) = last.filter(|_| page_of(address) != 0 && length <= MAX_PROBED_BYTES)
        else {
            return false;
        };
        (page_of(address)..=page_of(last)).all(|page| {
            let known = &mut self.readable_pages[page as usize % self.readable_pages.len()];
            if *known != page && readable(page as usize * page_size()) {
                *known = page;
            }
            *known == page
        })
    }
}
