//! A queue whose items keep their positions.

use std::ops::{Index, IndexMut};

/// A queue indexed by the number of items pushed before. It grows to the most that it has held.
pub(crate) struct Ring<T> {
    /// Its length is a power of two.
    items: Vec<T>,
    head: u64,
    tail: u64,
}

impl<T: Copy + Default> Ring<T> {
    pub fn new() -> Self {
        Self {
            items: vec![T::default(); 64],
            head: 0,
            tail: 0,
        }
    }

    /// The position of the oldest item.
    pub fn head(&self) -> u64 {
        self.head
    }

    /// The position that the next item gets.
    pub fn tail(&self) -> u64 {
        self.tail
    }

    pub fn len(&self) -> usize {
        (self.tail - self.head) as usize
    }

    #[inline]
    pub fn holds(&self, position: u64) -> bool {
        position.wrapping_sub(self.head) < self.tail - self.head
    }

    pub fn front(&self) -> Option<&T> {
        (self.head != self.tail).then(|| &self[self.head])
    }

    pub fn back(&self) -> Option<&T> {
        (self.head != self.tail).then(|| &self[self.tail - 1])
    }

    #[inline]
    pub fn push(&mut self, item: T) {
        if self.len() == self.items.len() {
            self.grow();
        }
        let position = self.tail;
        self.tail += 1;
        self[position] = item;
    }

    pub fn drop_front(&mut self) {
        self.drop_before(self.head + 1);
    }

    pub fn drop_back(&mut self) {
        debug_assert!(self.head < self.tail);
        self.tail -= 1;
    }

    pub fn drop_before(&mut self, position: u64) {
        debug_assert!((self.head..=self.tail).contains(&position));
        self.head = position;
    }

    pub fn clear(&mut self) {
        self.head = self.tail;
    }

    #[cold]
    fn grow(&mut self) {
        // Both halves then hold every item, so each is found under the longer mask.
        self.items.extend_from_within(..);
    }
}

impl<T> Index<u64> for Ring<T> {
    type Output = T;

    #[inline]
    fn index(&self, position: u64) -> &T {
        debug_assert!((self.head..self.tail).contains(&position));
        &self.items[position as usize & (self.items.len() - 1)]
    }
}

impl<T> IndexMut<u64> for Ring<T> {
    #[inline]
    fn index_mut(&mut self, position: u64) -> &mut T {
        debug_assert!((self.head..self.tail).contains(&position));
        let mask = self.items.len() - 1;
        &mut self.items[position as usize & mask]
    }
}
