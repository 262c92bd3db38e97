//! The buffer in which a record is put together.

use std::fmt;

/// One record: on the stack, and on the heap only once it is longer than [`Line::STACK_BYTES`].
pub struct Line {
    stack: [u8; Self::STACK_BYTES],
    /// [`SPILLED`] once `heap` holds the record.
    stack_used: usize,
    heap: Vec<u8>,
    is_out_of_memory: bool,
}

/// More than the stack holds, so that the fast path needs only its bounds check.
const SPILLED: usize = Line::STACK_BYTES + 1;

const MOST_DIGITS: usize = u64::MAX.ilog10() as usize + 1;

#[inline(always)]
fn put_digits(field: &mut [u8], mut number: u64) {
    let (odd, pairs) = field.as_rchunks_mut();
    for pair in pairs.iter_mut().rev() {
        let last_two = (number % 100) as u8;
        *pair = [b'0' + last_two / 10, b'0' + last_two % 10];
        number /= 100;
    }
    if let [digit] = odd {
        *digit = b'0' + (number % 10) as u8;
    }
}

impl Line {
    /// The longest record that allocates nothing.
    pub const STACK_BYTES: usize = 512;

    /// An empty record.
    #[inline]
    pub const fn new() -> Self {
        Self {
            stack: [0; Self::STACK_BYTES],
            stack_used: 0,
            heap: Vec::new(),
            is_out_of_memory: false,
        }
    }

    /// The record, or `None` if there was no memory for some of it.
    #[inline]
    pub fn bytes(&self) -> Option<&[u8]> {
        (!self.is_out_of_memory).then(|| self.held())
    }

    /// Appends bytes as they are.
    #[inline(always)]
    pub fn push(&mut self, bytes: &[u8]) {
        let end = self.stack_used + bytes.len();
        match self.stack.get_mut(self.stack_used..end) {
            Some(room) => {
                room.copy_from_slice(bytes);
                self.stack_used = end;
            }
            None => self.push_to_heap(bytes),
        }
    }

    /// Appends a number in decimal.
    #[inline]
    pub fn push_number(&mut self, number: u64) {
        match number {
            0..10 => self.push(&[b'0' + number as u8]),
            _ => self.push_digits(number, number.ilog10() as usize + 1),
        }
    }

    /// Appends the last `count` decimal digits of a number, with leading zeros; at most 20.
    #[inline]
    pub fn push_digits(&mut self, number: u64, count: usize) {
        let count = count.min(MOST_DIGITS);
        // They are written in place: copying bytes just after storing them stalls the processor.
        match (self.stack).get_mut(self.stack_used..self.stack_used + count) {
            Some(room) => {
                put_digits(room, number);
                self.stack_used += count;
            }
            None => {
                let digits = &mut [0; MOST_DIGITS][..count];
                put_digits(digits, number);
                self.push_to_heap(digits);
            }
        }
    }

    #[cold]
    fn push_to_heap(&mut self, bytes: &[u8]) {
        let on_stack = self.stack.get(..self.stack_used).unwrap_or_default();
        // A failed allocation must not abort the program that is only logging.
        if self.heap.try_reserve(on_stack.len() + bytes.len()).is_err() {
            self.is_out_of_memory = true;
            return;
        }
        self.heap.extend_from_slice(on_stack);
        self.heap.extend_from_slice(bytes);
        self.stack_used = SPILLED;
    }

    #[inline]
    fn held(&self) -> &[u8] {
        self.stack.get(..self.stack_used).unwrap_or(&self.heap)
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.held().len()
    }

    pub(crate) fn truncate(&mut self, length: usize) {
        match self.stack_used {
            SPILLED => self.heap.truncate(length),
            used => self.stack_used = used.min(length),
        }
    }
}

impl Default for Line {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Write for Line {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}
